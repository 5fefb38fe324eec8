"""Colours and text attributes (SGR), in words. Two spellings of one look, such as 1;31 and 31;01, give the same."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from shadow_oracle.model.terminal import COLOURS

_SET = {1: "bold", 2: "dim", 3: "italic", 4: "underline", 5: "blink", 6: "blink", 7: "reverse", 8: "hidden"}
_SET |= {9: "strike", 21: "underline", 53: "overline"}
_UNSET = {22: {"bold", "dim"}, 23: {"italic"}, 24: {"underline"}, 25: {"blink"}, 27: {"reverse"}, 28: {"hidden"}}
_UNSET |= {29: {"strike"}, 55: {"overline"}}
_SHOWN_ON_A_SPACE = frozenset({"underline", "reverse", "strike", "overline"})


class Style(NamedTuple):
    colour: str = ""
    background: str = ""
    attributes: frozenset[str] = frozenset()
    link: str = ""

    def words(self, character: str) -> str:
        """Of a space, only what can be seen counts."""
        if character == " " and not self.attributes & _SHOWN_ON_A_SPACE:
            return self.background and f"on {self.background}"
        around = (self.background and f"on {self.background}", self.link and f"link {self.link}")
        return " ".join(filter(None, (*sorted(self.attributes), self.colour, *around)))


def restyled(style: Style, parameters: str) -> Style:
    codes = iter(parameters.split(";"))
    for given in codes:
        code, *details = map(_number, given.split(":"))
        if code in (38, 48, 58):
            # With colons, an RGB colour may name its colour space first.
            colour = _colour(iter(details[:1] + details[1:][-3:]) if details else map(_number, codes))
            style = style._replace(**{38: {"colour": colour}, 48: {"background": colour}, 58: {}}[code])  # type: ignore[arg-type]
        else:
            style = _with_code(style, 24 if code == 4 and details == [0] else code)
    return style


def _number(digits: str) -> int:
    return int(digits[:9]) if digits.isdigit() else 0


def _with_code(style: Style, code: int) -> Style:
    if code == 0:
        return Style(link=style.link)
    if code in _SET:
        return style._replace(attributes=style.attributes | {_SET[code]})
    if code in _UNSET:
        return style._replace(attributes=style.attributes - _UNSET[code])
    tens, last = divmod(code, 10)
    colour = COLOURS[last + 8 * (tens >= 9)] if last < 8 else ""
    if tens in (3, 9):
        return style._replace(colour=colour)
    return style._replace(background=colour) if tens in (4, 10) else style


def _colour(numbers: Iterator[int]) -> str:
    if next(numbers, 0) == 2:
        return "#" + "".join(f"{min(part, 255):02x}" for part in islice(numbers, 3))
    index = min(next(numbers, 0), 255)
    if index < 16:
        return COLOURS[index]
    if index >= 232:
        return "#" + f"{8 + 10 * (index - 232):02x}" * 3
    levels = ((index - 16) // 36, (index - 16) // 6 % 6, (index - 16) % 6)
    return "#" + "".join(f"{level and 55 + 40 * level:02x}" for level in levels)
