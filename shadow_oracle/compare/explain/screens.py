"""Gives a difference on a terminal the two screens in which it shows, for the page to draw."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from shadow_oracle.model import pointer
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.content import MARK
from shadow_oracle.model.errors import Unrunnable
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.rule import Selector
from shadow_oracle.model.terminal import MEASURED, SCREEN
from shadow_oracle.model.verdict import CellResult

_MOST_SCREENS = 3  # for one cell
_MOST_ROWS, _ROWS_BEFORE = 60, 20  # of a screen with a long history, and before its first change
_MOST_CHARACTERS = 1 << 18  # of output that is drawn only to explain its bytes

Raws = Callable[[], tuple[Capture | None, Capture | None]]


def with_screens(result: CellResult, golden: Capture, candidate: Capture, raws: Raws) -> CellResult:
    """Without a `read: screen` rule, the first screen that differs is drawn from the raw captures."""
    differences = list(result.differences)
    seen: set[str] = set()
    for position, difference in enumerate(differences):
        if difference.class_ != "body" or difference.kind == "more" or len(seen) == _MOST_SCREENS:
            continue
        label = (*pointer.split(difference.path), "", "")[1]
        if label not in seen:
            seen.add(label)
            if pair := _pair(label, golden, candidate) if label else _first_changed(golden, candidate, raws):
                differences[position] = difference._replace(screens=pair)
    return result._replace(differences=tuple(differences))


def _screens(capture: Capture) -> Mapping[str, Json]:
    found = capture.body.get(MARK + SCREEN, {}) if isinstance(capture.body, dict) else {}
    return {label: screen["content"] for label, screen in found.items() if isinstance(screen, dict)}


def _pair(label: str, golden: Capture, candidate: Capture) -> tuple[str, str] | None:
    old, new = (_screens(side).get(label, "").splitlines() for side in (golden, candidate))
    if old == new:
        return None
    first = next((row for row, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    top = max(0, min(first - _ROWS_BEFORE, max(len(old), len(new)) - _MOST_ROWS))
    return "\n".join(old[top : top + _MOST_ROWS]), "\n".join(new[top : top + _MOST_ROWS])


def _first_changed(golden: Capture, candidate: Capture, raws: Raws) -> tuple[str, str] | None:
    bodies = golden.body, candidate.body
    if not all(isinstance(body, str) and len(body) <= _MOST_CHARACTERS for body in bodies):
        return None
    if not any("\x1b[" in body for body in bodies):  # plain lines read well enough as they are
        return None
    old, new = raws()
    if old is None or new is None or MEASURED not in old.measured:
        return None
    from shadow_oracle.readers.captures import as_screens

    with suppress(Unrunnable):
        old, new = (as_screens(side, Selector(("body",))) for side in (old, new))
    labels = dict.fromkeys([*_screens(old), *_screens(new)])
    return next(filter(None, (_pair(label, old, new) for label in labels)), None)
