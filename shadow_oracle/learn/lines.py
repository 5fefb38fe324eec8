"""Reads the same line from every run at once, as steady text and typed tokens.

A token's type is the first that fits its value in all the runs, so an id that is all digits in one run is still an id.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from shadow_oracle.learn.clocks import Window
from shadow_oracle.learn.forms import FORMS
from shadow_oracle.learn.order import unnumbered
from shadow_oracle.learn.tokens import HOST, PADDING, PLACEHOLDER, USER, YEAR, TokenType, cue, token_types
from shadow_oracle.model.patterns import compiled
from shadow_oracle.normalize.amounts import amount_of

ATOM = re.compile(rf"{PLACEHOLDER}|\x1b\[[0-9;:]*[A-Za-z]|[^\W_]+| +|(?s:.)")
_LETTERS = re.compile(r"[A-Za-z]+(?=\d)|[^\W\x00-\x7f]+")
_FILL = re.compile(r"([-=─━])\1{2,}")
_SPACES = re.compile(" *")
_AFTER_LETTERS = ("clock", "epoch", "duration", "number", "hex", "address")
# A duration at the floor of its clock: nothing, or a tick or two of less than a second.
_FLOOR = (
    r"(?:0m ?)?(?:0+(?:\.0+)? ?(?:[mnuµμ]?s|milli\w+|m?sec\w*)|0\.0*[12] ?(?:s|sec\w*)|[12] ?(?:[mnuµμ]s|milli\w+))"
)
_FLOOR_SIGN = re.compile(rf"(?<![\d.]){_FLOOR}\b|(?i:took|elapsed)\w*\W{{0,4}}0|0:00")
_ZERO_FACE = r"0?0:00(?::00)?"
_DATE_SIGN = re.compile(r"\d[:年/._-]\d|20\d{6}|\d(?:[-/ ]|st |nd |rd |th )[A-Za-z]{3}|[A-Za-z]{3}[.,]? {1,2}\d")
_WESTERN_OFFSET = r"[\d ]-(?:0\d|1[0-2])[03]0$"
_MIDNIGHT = re.compile(r"[T ](?:00:00:00|23:59:59)")
_COARSE = 0.01  # seconds; a real timing with finer digits than this does not read the same in every run
_STEPS_PER_CHARACTER = 8
_LONGEST_LEAD = 4096

Positions = tuple[int, ...]


class Piece(NamedTuple):
    """Steady text (no kind, one value), or a token with its value in each run."""

    kind: TokenType | None
    values: tuple[str, ...]
    # Why a token that did not move is expected to: "clock", "term", "name", "timed", "floor", "face" or "room".
    presumed: str = ""

    @property
    def text(self) -> str:
        return self.values[0]


class Reader(NamedTuple):
    window: Window
    given: str  # all that the cell's definition spells out; a date in it is input, not the clock
    host: str = ""
    user: str = ""
    seconds: float = 0  # that the cell's quickest run took

    def _known_words(self) -> dict[str, TokenType]:
        """What reads the same in every run here, and differently next year or on another machine."""
        names = {self.user: USER, self.host: HOST, self.host.partition(".")[0]: HOST}
        return {**dict.fromkeys(self.window.years, YEAR), **{name: kind for name, kind in names.items() if name}}

    def may_presume(self, text: str) -> bool:
        """A quick test of steady text, which lets nearly all of it go unread."""
        if _FLOOR_SIGN.search(text) or any(word in text for word in self._known_words()):
            return True
        if self.seconds >= _COARSE and cue("timing").search(text):
            return True
        if not _DATE_SIGN.search(text):
            return False
        return any(self._follows_the_clock(self._date_in(value)) for value in set(_clock().findall(text)))

    def _date_in(self, value: str) -> str:
        """Without a number that only stood before it, as a size does in `ls -l`, or a time that stands for none."""
        number, _, rest = value.partition(" ")
        if number.isdigit() and _clock().fullmatch(rest) and self.window.distance(rest) < self.window.distance(value):
            return rest
        return _MIDNIGHT.split(value)[0]

    def _follows_the_clock(self, value: str) -> str:
        if value in self.given:
            return ""
        return "clock" if self.window.holds(value) else "term" if self.window.is_a_term_away(value) else ""

    def read(self, lines: Sequence[str], label: str = "") -> list[Piece] | None:
        """None if the lines differ in more than typed tokens. `label` is the name that the text stands under."""
        start, end = (0,) * len(lines), tuple(map(len, lines))
        stack = [(start, self._steps(lines, start, "", label))]
        pieces: list[Piece] = []
        seen = set()
        for _ in range(_STEPS_PER_CHARACTER * (max(end) + 8)):
            if not stack:
                break
            if stack[-1][0] == end:
                return _with_room(pieces)
            piece = next(stack[-1][1], None)
            if piece is None:
                stack.pop()
                del pieces[-1:]
                continue
            values = piece.values if piece.kind else piece.values * len(lines)
            after = tuple(at + len(value) for at, value in zip(stack[-1][0], values, strict=True))
            if after not in seen:
                seen.add(after)
                pieces.append(piece)
                in_word = values[0][-1:].isalnum() and lines[0][after[0] : after[0] + 1].isalnum()
                state = "" if not in_word or values[0][0] == "\x1b" else "token" if piece.kind else "letters"
                stack.append((after, self._steps(lines, after, state, label)))
        return None

    def _steps(self, lines: Sequence[str], at: Positions, in_word_after: str, label: str) -> Iterator[Piece]:
        """What could come next, the likeliest first."""
        atoms = _each(ATOM, lines, at)
        steady = len(set(atoms)) == 1
        is_plain = steady and (atoms[0][0] in ' "=:,()[]{}<>' or (atoms[0].isalpha() and len(atoms[0]) > 1))
        if in_word_after != "token" and (not is_plain or _clock().match(lines[0], at[0])):
            yield from self._tokens(lines, at, in_word_after == "letters", label)
        if steady and not in_word_after:
            yield from self._foreseen(lines, at, label)
        if not in_word_after and len(set(letters := _each(_LETTERS, lines, at))) == 1:
            after = tuple(start + len(letters[0]) for start in at)
            if any(token.kind for token in self._tokens(lines, after, True, label)):
                yield Piece(None, letters[:1])
        if steady:
            fills = _each(_FILL, lines, at)
            if len(set(fills)) > 1:
                yield Piece(PADDING, fills)
            elif fills:
                yield Piece(None, fills[:1])
            yield Piece(None, atoms[:1])
        elif len({(len(atom), unnumbered(atom)) for atom in atoms}) == 1:
            yield Piece(None, atoms[:1])
        if len(set(spaces := _each(_SPACES, lines, at) or ())) > 1:
            yield Piece(PADDING, spaces)

    def _foreseen(self, lines: Sequence[str], at: Positions, label: str) -> Iterator[Piece]:
        for word, kind in self._known_words().items():
            if not lines[0].startswith(word, at[0]) or _each(compiled(kind.find), lines, at) != (word,) * len(lines):
                continue
            before, after = lines[0][max(0, at[0] - 60) : at[0]], lines[0][at[0] + len(word) :][:2]
            if kind is YEAR:
                if not re.match(r"\w|\.\d", after) and not re.search(r"\d\.\Z", before):
                    yield Piece(kind, (word,) * len(lines), "clock")
            elif not cue("common-name").match(word) or after[:1] == "@" or _is_called_a_name(label, before, after):
                yield Piece(kind, (word,) * len(lines), "name")

    def _tokens(self, lines: Sequence[str], at: Positions, after_letters: bool, label: str) -> Iterator[Piece]:
        for kind, regex in token_types():
            if kind.after and not compiled(kind.after).search(lines[0], max(0, at[0] - _LONGEST_LEAD), at[0]):
                continue
            if (after_letters and kind.form not in _AFTER_LETTERS) or not (values := _each(regex, lines, at)):
                continue
            if kind.form == "clock":
                date = self._date_in(values[0])
                if not values[0].startswith(date):
                    continue
                if len(set(values)) == 1 and self._follows_the_clock(date):
                    values = (date,) * len(values)
            if len(set(values)) == 1:
                if presumed := self._presumed(kind, values[0], label + " " + lines[0][max(0, at[0] - 60) : at[0]]):
                    yield Piece(kind, values, presumed)
                elif kind.form in ("clock", "uuid") and not after_letters:
                    yield Piece(None, values[:1])
                continue
            values = _without_steady_end(kind, values)
            if FORMS[kind.form].fits(values) and not (after_letters and kind.form == "hex" and len(values[0]) < 8):
                yield Piece(kind, values)

    def _presumed(self, kind: TokenType, value: str, before: str) -> str:
        if kind.form == "clock":
            if re.fullmatch(_ZERO_FACE, value):
                return "timed" if cue("timed").search(before) else "face"
            return self._follows_the_clock(value)
        if kind.name == "duration" and re.fullmatch(_FLOOR, value):
            return "timed" if cue("timed").search(before) else "" if cue("setting").search(before) else "floor"
        if kind.name == "duration" and cue("timed").search(before) and (amount := amount_of(value)):
            # Its digits must be too coarse to show the jitter, and the cell must really take that long.
            return "timed" if amount.step >= _COARSE and amount.value - amount.step / 2 <= self.seconds else ""
        if kind.form == "number" and re.fullmatch(r"0(?:\.0*[012])?", value):
            return "timed" if re.search(r"(?i)(?:took|elapsed)\w*\W{0,4}\Z", before) else ""
        return ""


def _is_called_a_name(label: str, before: str, after: str) -> bool:
    if not before and not after:  # it is the whole of a line, or of a member's value
        return not label or cue("before-name").search(label) is not None
    return bool(before.strip()) and cue("before-name").search(before) is not None


@cache
def _clock() -> re.Pattern[str]:
    find = next(kind.find for kind, _ in token_types() if kind.form == "clock")
    return re.compile(rf"(?<!\d)(?=[\dADFJMNOSTWadfjmnostw]){find}", re.ASCII)


def _each(regex: re.Pattern[str], lines: Sequence[str], at: Positions) -> tuple[str, ...]:
    """What the regex matches in each line, or nothing if it misses one."""
    values = []
    for line, start in zip(lines, at, strict=True):
        if (found := regex.match(line, start)) is None:
            return ()
        values.append(found[0])
    return tuple(values)


def _without_steady_end(kind: TokenType, values: tuple[str, ...]) -> tuple[str, ...]:
    """A token's regex may run on into the next field: a column after a time, or a suffix after a random name."""
    if kind.form not in ("clock", "random") or len({value[-1] for value in values}) > 1:
        return values
    if kind.form == "clock" and re.search(_WESTERN_OFFSET, values[0]):
        return values
    ends = re.finditer(
        r"[,_-](?=\d{3,}$)" if kind.form == "clock" else r"[-_/+=.](?=.{1,100}$)(?=\W*\w)|[-_/+.]$", values[0]
    )
    for end in (values[0][found.start() :] for found in ends):
        if all(value.endswith(end) and value != end for value in values):
            return tuple(value.removesuffix(end) for value in values)
    return values


def _with_room(pieces: list[Piece]) -> list[Piece]:
    """Spaces that line a number up will shrink when it gains a digit, even if it gained none in these runs."""
    for index, piece in enumerate(pieces):
        if piece.kind is None or not FORMS[piece.kind.form].changes_width or len(set(map(len, piece.values))) > 1:
            continue
        for beside in (index - 1, index + 1):
            if not 0 <= beside < len(pieces) or pieces[beside].kind is not None or pieces[beside].text.strip(" "):
                continue
            opens = beside < index and (beside == 0 or pieces[beside - 1].text in "[(=")
            if len(pieces[beside].text) > 1 or opens:
                pieces[beside] = Piece(PADDING, pieces[beside].values * len(piece.values), "room")
    return pieces
