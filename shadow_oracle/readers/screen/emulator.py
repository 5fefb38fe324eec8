"""An xterm's screen, on pyte's.

pyte keeps the grid, the cursor, the margins and the tab stops. What it lacks or gets wrong would hide a change or make
one up, so that is done here: the alternate screen, the lines that scroll away, scrolling and repeating, line drawing,
most styles, and characters that have no width. Its parser prints some sequences as text and raises on others, so the
sequences are found here too. One that we do not know is kept in `unknown`, where it is still compared.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import groupby
from typing import Any

import pyte
from pyte import modes
from pyte.screens import wcwidth

from shadow_oracle.model.terminal import CURSOR, SEQUENCE, styled
from shadow_oracle.readers.screen.styles import Style, restyled

_TOKEN = re.compile(rf"(?P<text>[^\x00-\x1f\x7f-\x9f]+)|{SEQUENCE}|(?P<control>[\x00-\x1f\x7f-\x9f])")
_CONTROLS = {"\b": "backspace", "\t": "tab", "\r": "carriage_return", "\x0e": "shift_out", "\x0f": "shift_in"}
_CONTROLS |= dict.fromkeys("\n\v\f", "linefeed")
_SHORT = {"7": "save_cursor", "8": "restore_cursor", "D": "index", "E": "next_line", "H": "set_tab_stop"}
_SHORT |= {"M": "reverse_index", "c": "reset", "#8": "alignment_display"}
_BY_COUNT = {
    "@": "insert_characters",
    "P": "delete_characters",
    "X": "erase_characters",
    "b": "repeat",
    "A": "cursor_up",
    "B": "cursor_down",
    "C": "cursor_forward",
    "D": "cursor_back",
    "Z": "tab_back",
    "E": "cursor_down1",
    "F": "cursor_up1",
    "a": "cursor_forward",
    "e": "cursor_down",
    "G": "cursor_to_column",
    "`": "cursor_to_column",
    "d": "cursor_to_line",
    "g": "clear_tab_stop",
    "J": "erase_in_display",
    "K": "erase_in_line",
    "L": "insert_lines",
    "M": "delete_lines",
    "S": "scroll_up",
    "T": "scroll_down",
}
# Questions, and settings of the keyboard, the window and the cursor's shape.
_INVISIBLE = re.compile(r"\x1b(?:[=>\\]|\[[<-?].*|\[.*(?:[cnt]| q|\$p|!p)|\]\d+;(?:.*;)?\?.*|P[+$]q.*)", re.DOTALL)
_ALTERNATE_SCREEN = {47, 1047, 1049}
_PYTE_KNOWS = {6, 7, 25}  # the private modes of origin, wrapping and the cursor
_restyled = lru_cache(4096)(restyled)
_PLAIN = Style()


class Emulator(pyte.Screen):
    """A cell's `fg` holds its whole `Style`."""

    def __init__(self, columns: int, rows: int, before_alternate_ends: Callable[[], None]) -> None:
        self.scrolled_away: list[str] = []
        self.unknown: set[str] = set()
        self.main_screen: Any = None  # the buffer, while the alternate one is shown
        self._before_alternate_ends = before_alternate_ends
        super().__init__(columns, rows)

    def reset(self) -> None:
        super().reset()
        self._use(_PLAIN)
        self._last_drawn = " "
        self._saved: dict[bool, tuple[int, int, Style, str]] = {}

    def _use(self, style: Style) -> None:
        self._style = style
        self.cursor.attrs = _blank(style.background)  # pyte erases with this

    def feed(self, output: str) -> None:
        for found in _TOKEN.finditer(output):
            if found["text"]:
                self.draw(found["text"])
            elif found["control"] in _CONTROLS:
                getattr(self, _CONTROLS[found["control"]])()
            elif not found["control"] and not self._obey(found) and not _INVISIBLE.fullmatch(found[0]):
                self.unknown.add(found[0])

    def _obey(self, found: re.Match[str]) -> bool:
        if (short := found["short"]) is not None:
            if short in _SHORT:
                getattr(self, _SHORT[short])()
            elif is_charset := short in ("(0", "(B", ")0", ")B"):
                self.define_charset(short[1], short[0])
            return short in _SHORT or is_charset
        if (string := found["string"]) is not None:
            code, _, text = string.partition(";")
            if code == "]8":
                self._use(self._style._replace(link=text.partition(";")[2]))
            elif code in ("]0", "]2"):
                self.title = text
            return code in ("]0", "]1", "]2", "]8")
        parameters, command = found["parameters"], found["command"]
        if command == "m" and not parameters.startswith(("<", "=", ">", "?")):
            self._use(_restyled(self._style, parameters))
            return True
        if not re.fullmatch(r"\??[\d;]*", parameters):
            return False
        numbers = [min(int(digits[:9] or 0), 9999) for digits in parameters.lstrip("?").split(";")]
        if parameters.startswith("?") and command in ("h", "l"):
            for mode in numbers:
                self._set_private_mode(mode, command == "h")
            return True
        return (not parameters.startswith("?") or command in ("J", "K")) and self._control(command, numbers)

    def _control(self, command: str, numbers: list[int]) -> bool:
        first, second, *_ = (*numbers, 0)
        if command in _BY_COUNT and (command not in "JK" or first <= 2):
            if command not in "JKST":
                self.ensure_hbounds()  # pyte keeps a cursor that is about to wrap beyond the last column
            getattr(self, _BY_COUNT[command])(first)
        elif command in ("H", "f"):
            self.cursor_position(first, second)
        elif command == "r":
            self.set_margins(first or 1, second or self.lines)
        elif command in ("h", "l") and numbers == [modes.IRM]:
            (self.set_mode if command == "h" else self.reset_mode)(modes.IRM)
        elif command in ("s", "u"):
            (self.save_cursor if command == "s" else self.restore_cursor)()
        else:
            return False
        return True

    def _set_private_mode(self, mode: int, is_on: bool) -> None:
        if mode in _PYTE_KNOWS:
            (self.set_mode if is_on else self.reset_mode)(mode, private=True)
        elif mode in _ALTERNATE_SCREEN and is_on and self.main_screen is None:
            self.save_cursor()
            self.main_screen = dict(self.buffer)
            self.buffer.clear()
        elif mode in _ALTERNATE_SCREEN and not is_on and self.main_screen is not None:
            self._before_alternate_ends()
            self.buffer.clear()
            self.buffer.update(self.main_screen)
            self.main_screen = None
            if mode == 1049:
                self.restore_cursor()

    def draw(self, data: str) -> None:
        cursor, style = self.cursor, self._style
        for character in data.translate(self.g1_charset if self.charset else self.g0_charset):
            if (width := wcwidth(character)) <= 0:
                line, at = self.buffer[cursor.y], max(cursor.x - 1, 0)
                line[at] = line[at]._replace(data=line[at].data + character)
                continue
            if cursor.x + width > self.columns:
                if modes.DECAWM in self.mode:
                    self.next_line()
                else:
                    cursor.x = max(self.columns - width, 0)
            if modes.IRM in self.mode:
                self.insert_characters(width)
            line = self.buffer[cursor.y]
            line[cursor.x] = _cell(character, style)
            if width == 2:
                line[cursor.x + 1] = _cell("", style)
            cursor.x = min(cursor.x + width, self.columns)
            self._last_drawn = character

    def repeat(self, count: int) -> None:
        self.draw(self._last_drawn * (count or 1))

    def next_line(self) -> None:
        self.carriage_return()
        self.index()

    def tab_back(self, count: int) -> None:
        earlier = [0, *sorted(stop for stop in self.tabstops if stop < self.cursor.x)]
        self.cursor.x = earlier[max(len(earlier) - (count or 1), 0)]

    def save_cursor(self) -> None:
        self._saved[self.main_screen is None] = self.cursor.x, self.cursor.y, self._style, self.g0_charset

    def restore_cursor(self) -> None:
        unsaved = 0, 0, _PLAIN, self.g0_charset
        x, y, style, self.g0_charset = self._saved.get(self.main_screen is None, unsaved)
        self.cursor.x, self.cursor.y = min(x, self.columns - 1), min(y, self.lines - 1)
        self._use(style)

    def _region(self) -> tuple[int, int]:
        return self.margins or (0, self.lines - 1)

    def _shift(self, top: int, count: int) -> None:
        """Moves the rows from `top` to the bottom margin up, or for a negative count down."""
        rows = range(top, self._region()[1] + 1)
        moved = {row: self.buffer.pop(row) for row in rows if row in self.buffer}
        self.buffer.update({row - count: line for row, line in moved.items() if row - count in rows})
        for row in rows if self._style.background else ():
            if row + count not in rows:
                self._erase_row(row)

    def _erase_row(self, row: int) -> None:
        self.buffer.pop(row, None)
        if self._style.background:
            self.buffer[row].update(dict.fromkeys(range(self.columns), self.cursor.attrs))

    def scroll_up(self, count: int) -> None:
        top, bottom = self._region()
        if top == 0 and self.main_screen is None:
            self.scrolled_away += map(self.row, range(min(count or 1, bottom + 1)))
        self._shift(top, count or 1)

    def scroll_down(self, count: int) -> None:
        self._shift(self._region()[0], -(count or 1))

    def index(self) -> None:
        if self.cursor.y == self._region()[1]:
            self.scroll_up(1)
        else:
            self.cursor.y = min(self.cursor.y + 1, self.lines - 1)

    def reverse_index(self) -> None:
        if self.cursor.y == self._region()[0]:
            self.scroll_down(1)
        else:
            self.cursor.y = max(self.cursor.y - 1, 0)

    def delete_lines(self, count: int | None = None) -> None:
        self._shift_from_cursor(count or 1)

    def insert_lines(self, count: int | None = None) -> None:
        self._shift_from_cursor(-(count or 1))

    def _shift_from_cursor(self, count: int) -> None:
        top, bottom = self._region()
        if top <= self.cursor.y <= bottom:
            self._shift(self.cursor.y, count)
            self.carriage_return()

    def erase_in_display(self, how: int = 0, *_: Any, **__: Any) -> None:
        for row in (range(self.cursor.y + 1, self.lines), range(self.cursor.y), range(self.lines))[how]:
            self._erase_row(row)
        self.erase_in_line(how)

    def change_size(self, columns: int, rows: int) -> None:
        """Lines are not wrapped again, as in xterm. The cursor's row stays in view."""
        self.margins = None
        if (excess := self.cursor.y + 1 - rows) > 0:
            self.scroll_up(excess)
            self.cursor.y -= excess
        for row in range(rows, self.lines):
            self.buffer.pop(row, None)
        self.lines = rows
        self.resize(rows, columns)
        self.tabstops = set(range(8, columns, 8))
        self.ensure_hbounds()

    def row(self, number: int, cursor_at: int | None = None) -> str:
        """Its text with the styles marked, and without the blanks at its end."""
        line: dict[int, Any] = self.buffer.get(number, {})
        width = min(max(*line, cursor_at or 0, 0) + 1, self.columns)
        cells = [_seen(line[x]) if x in line else (" ", "") for x in range(width)]
        while len(cells) > (cursor_at or 0) and cells[-1] == (" ", ""):
            cells.pop()
        _join_words(cells)
        if cursor_at is None:
            return _marked(cells)
        return _marked(cells[:cursor_at]) + CURSOR + _marked(cells[cursor_at:])


@lru_cache(4096)
def _cell(character: str, style: Any) -> pyte.screens.Char:
    return pyte.screens.Char(character, style)


def _blank(background: str) -> pyte.screens.Char:
    return _cell(" ", Style(background=background))


@lru_cache(4096)
def _seen(cell: Any) -> tuple[str, str]:
    return cell.data, cell.fg.words(cell.data) if isinstance(cell.fg, Style) else ""


def _join_words(cells: list[tuple[str, str]]) -> None:
    """A space between two words of one colour is given that colour, so that a phrase is marked once."""
    for at in range(1, len(cells) - 1):
        (character, own), words = cells[at], cells[at - 1][1]
        if character == " " and words != own and words == cells[at + 1][1] and _on_a_space(words) == own:
            cells[at] = character, words


def _on_a_space(words: str) -> str | None:
    if re.search(r"\b(?:underline|reverse|strike|overline)\b", words):
        return None
    return found[0] if (found := re.search(r"\bon \S+", words)) else ""


def _marked(cells: list[tuple[str, str]]) -> str:
    runs = groupby(cells, lambda cell: cell[1])
    return "".join(styled("".join(character for character, _ in run), words) for words, run in runs)
