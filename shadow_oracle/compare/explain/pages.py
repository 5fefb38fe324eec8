"""One changed word on a page of a PDF also moves its drawing and its font subsets. This tells it as one change."""

import re
from collections.abc import Sequence

from shadow_oracle.model.content import MARK
from shadow_oracle.model.verdict import Part

_KINDS = ("content", "drawing", "properties/json/Resources/Font")
_PAGE = re.compile(rf"(.*{re.escape(MARK)}pdf/page \d+)/({'|'.join(_KINDS)})(?:/|$)")
_FEW_LINES = 3


def told_together(paths: Sequence[str], parts: Sequence[tuple[Part, ...]]) -> list[tuple[Part, ...]]:
    """The parts for the difference at each path. Those of one page all get the same, which are then shown once."""
    pages: dict[str, dict[str, list[Part]]] = {}
    matches = [_PAGE.match(path) for path in paths]
    for found, own in zip(matches, parts, strict=True):
        if found:
            pages.setdefault(found[1], {}).setdefault(found[2], []).extend(own)
    told = {page: _of_page(*(kinds.get(kind, []) for kind in _KINDS)) for page, kinds in pages.items()}
    return [told[found[1]] if found else own for found, own in zip(matches, parts, strict=True)]


def _of_page(text: list[Part], drawing: list[Part], fonts: list[Part]) -> tuple[Part, ...]:
    if len(drawing) > _FEW_LINES or (text and drawing):
        more = f"and at least {len(drawing) - 1} more in the drawing" if len(drawing) > 1 else drawing[0].note
        drawing = [drawing[0]._replace(note=more)]
    if text and fonts:
        page = fonts[0].place.partition(" properties Resources Font")[0]
        fonts = [Part(f"{page} fonts", note="these differ too, as embedded subsets do when the text changes")]
    return (*text, *drawing, *fonts)
