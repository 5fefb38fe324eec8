"""`read: screen`: what a person would have seen, in place of the bytes that drew it.

The last screen alone says little, since a full-screen program takes its picture with it when it ends. So there is a
screen for each time that the program waited for the script, and one at the end. At a prompt, a screen keeps only the
lines that the next no longer shows, so a session is mostly one long screen. Lines that scrolled away stand above it.
"""

import re
from collections.abc import Iterable, Mapping
from itertools import takewhile

from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.terminal import CURSOR, USUAL_SIZE, stored_pauses
from shadow_oracle.model.text import encode, lines, sealed
from shadow_oracle.readers.screen.emulator import Emulator

_LONGEST_UNKNOWN = 200  # characters; a longer sequence, such as a picture, is kept by its digest


def screens(output: str, terminal: Mapping[str, Json] | None = None, generated: Iterable[str] = ()) -> Json:
    """`terminal` is what the `tty` driver measured. Without it, this is the output of a pipe, as if it had a terminal.

    `generated` are the paths and ports that the harness chose, which must stay whole to be masked.
    """
    viewer = _Viewer(terminal["size"] if terminal else USUAL_SIZE, generated)
    if terminal is None:
        output = output.replace("\n", "\r\n")
    shown = 0
    for label, offset, size in stored_pauses(output, terminal) if terminal else ():
        viewer.emulator.feed(output[shown:offset])
        viewer.look(f"screen {label}")
        if size:
            viewer.emulator.change_size(*size)
        shown = offset
    viewer.emulator.feed(output[shown:])
    viewer.look("last screen")
    unknown = sorted(viewer.emulator.unknown)
    kept = [sealed(encode(each)) if len(each) > _LONGEST_UNKNOWN else each for each in unknown]
    return {**viewer.screens, **({"other sequences": kept} if kept else {})}


class _Viewer:
    def __init__(self, size: Iterable[int], generated: Iterable[str]) -> None:
        columns, rows = size
        self.emulator = Emulator(columns, rows, self._before_alternate_ends)
        self.screens: dict[str, dict[str, Json]] = {}
        self._generated = sorted(generated, key=len, reverse=True)
        self._above: list[str] = []  # the scrolled lines of the latest screen
        self._alternate_seen: object = None  # the main screen that was hidden at the latest look

    def _before_alternate_ends(self) -> None:
        """A full-screen program that needed no key would otherwise never be seen."""
        if self._alternate_seen is not self.emulator.main_screen:
            self.look(f"full screen {sum(label.startswith('full') for label in self.screens) + 1}")

    def look(self, label: str) -> None:
        emulator, cursor = self.emulator, self.emulator.cursor
        has_cursor = [row == cursor.y and not cursor.hidden for row in range(emulator.lines)]
        rows = [emulator.row(row, cursor.x if is_here else None) for row, is_here in enumerate(has_cursor)]
        above, emulator.scrolled_away = emulator.scrolled_away, []
        title = {"title": emulator.title} if emulator.title else {}
        if self._is_after_a_prompt(title):
            above = self._above + above
            self._shorten_latest(self._text([*above, *rows]))
        self.screens[label] = {"content": self._text([*above, *rows]), **title}
        self._above, self._alternate_seen = above, emulator.main_screen

    def _is_after_a_prompt(self, title: Mapping[str, str]) -> bool:
        """Whether the latest screen ended at its cursor, and neither it nor this one is the alternate screen."""
        latest = next(reversed(self.screens.values()), None)
        if latest is None or self._alternate_seen is not None or self.emulator.main_screen is not None:
            return False
        return bool(latest["content"].endswith(CURSOR + "\n") and latest.get("title") == title.get("title"))

    def _shorten_latest(self, now: str) -> None:
        """To the lines that have since been drawn over, so that a change is listed once, and not for every key."""
        label, latest = self.screens.popitem()
        if not now.replace(CURSOR, "").startswith(latest["content"].removesuffix(CURSOR + "\n")):
            then = lines(latest["content"])
            still_shown = list(takewhile(lambda pair: pair[0] == pair[1], zip(then, lines(now), strict=False)))
            self.screens[label] = {**latest, "content": "".join(then[len(still_shown) :])}

    def _text(self, rows: list[str]) -> str:
        text = "\n".join(rows).rstrip("\n") + "\n"
        for value in self._generated:
            text = re.sub("\n?".join(map(re.escape, value)), lambda found: found[0].replace("\n", ""), text)
        return text
