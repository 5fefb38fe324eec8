"""Draws the screens of a terminal on the page, from the marked text of `model.terminal`."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from shadow_oracle.model.terminal import BRACKET, COLOURS, CURSOR, MARK
from shadow_oracle.model.verdict import Difference
from shadow_oracle.report.markup import escaped

_SHADES = ("#000000", "#e5484d", "#3fb950", "#d6b422", "#3b74e8", "#c864d0", "#2bb3c0", "#d0d0d0")
_BRIGHT = ("#7f7f7f", "#ff7b76", "#6be080", "#f5e050", "#7aa5ff", "#f08cf5", "#62e3ee", "#ffffff")
_PALETTE = dict(zip(COLOURS, (*_SHADES, *_BRIGHT), strict=True))
_TEXT, _BACKGROUND = "#d0d0d0", "#101216"
_LOOKS = {"bold": "font-weight:700", "dim": "opacity:.6", "italic": "font-style:italic", "hidden": "opacity:0"}
_LINES = {"underline": "underline", "link": "underline", "strike": "line-through", "overline": "overline"}


def row(difference: Difference) -> str:
    """A row of a table of differences, or nothing. The lines that differ are marked in the margin."""
    if len(difference.screens) != 2:
        return ""
    sides = [screen.split("\n") for screen in difference.screens]
    alike = SequenceMatcher(None, sides[0], sides[1], autojunk=False).get_matching_blocks()
    figures = (
        _figure(name, sides[side], {block[side] + offset for block in alike for offset in range(block.size)})
        for side, name in enumerate(("Golden", "Candidate"))
    )
    return f'<tr><td colspan="3"><div class="screens">{"".join(figures)}</div>'


def _figure(caption: str, lines: list[str], unchanged: set[int]) -> str:
    rows = (
        f"<div{'' if number in unchanged else ' class=changed'}>{''.join(_pieces(line))}</div>"
        for number, line in enumerate(lines)
    )
    return f'<figure><figcaption>{caption}</figcaption><div class="screen">{"".join(rows)}</div></figure>'


def _pieces(text: str) -> Iterator[str]:
    style = ""
    for number, piece in enumerate(re.split(MARK, text)):
        if number % 2 and f"⟦{piece}⟧" == CURSOR:
            yield '<span class="cursor"></span>'
        elif number % 2 and f"⟦{piece}⟧" != BRACKET:
            style = _style(piece)
        elif shown := "⟦" if number % 2 else escaped(piece):
            yield f'<span style="{style}">{shown}</span>' if style else shown


def _style(words: str) -> str:
    """Only words that we know reach the page, so a program's text cannot."""
    before_link, link, _ = words.partition("link ")
    own, _, background = f" {before_link}".partition(" on ")
    names = [*own.split(), link.strip()]
    colours = [next(filter(None, map(_colour, names)), ""), _colour(background.strip())]
    if "reverse" in names:
        colours = [colours[1] or _BACKGROUND, colours[0] or _TEXT]
    rules = [f"{name}:{colour}" for name, colour in zip(("color", "background"), colours, strict=True) if colour]
    if lines := dict.fromkeys(_LINES[name] for name in names if name in _LINES):
        rules.append(f"text-decoration:{' '.join(lines)}")
    return ";".join([*rules, *(_LOOKS[name] for name in names if name in _LOOKS)])


def _colour(word: str) -> str:
    return word if re.fullmatch("#[0-9a-f]{6}", word) else _PALETTE.get(word, "")
