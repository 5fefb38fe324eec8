"""Takes a long text that changed in several places apart, so that a change far from the first is shown too."""

import re
from itertools import accumulate

from shadow_oracle.compare.align import hunks
from shadow_oracle.compare.texts import STRETCH
from shadow_oracle.model import limits
from shadow_oracle.model.verdict import Part

SHOWN_WHOLE = 100  # characters
_CONTEXT = 24
_LONGEST = 1 << 20  # past this, the note on the difference says how far it reaches
_TOKEN = r"\w+|\W+"


def of(whole: Part) -> tuple[Part, ...]:
    """Empty if a difference can hold the texts whole and they differ in one stretch, which reports then show."""
    old, new = whole.golden, whole.candidate
    if not isinstance(old, str) or not isinstance(new, str) or whole.trait == "bytes":
        return ()
    length = max(len(old), len(new))
    spans = _spans(old, new) if SHOWN_WHOLE < length <= _LONGEST else []
    if len(spans) < 2 and length <= limits.SHOWN_CHARACTERS:
        return ()
    parts = [
        whole._replace(
            golden=_excerpt(old, a, b),
            candidate=_excerpt(new, c, d),
            note=(f"change {number} of {len(spans)}, " if len(spans) > 1 else "") + _reach(a, a + max(b - a, d - c)),
            trait=STRETCH,
        )
        for number, (a, b, c, d) in enumerate(spans[: limits.LISTED_DIFFERENCES], 1)
    ]
    return tuple(parts)


def _spans(old: str, new: str) -> list[tuple[int, int, int, int]]:
    """In characters. Changes so close that their contexts would overlap are one."""
    before, after = re.findall(_TOKEN, old), re.findall(_TOKEN, new)
    at_old, at_new = ([0, *accumulate(map(len, side))] for side in (before, after))
    spans: list[tuple[int, int, int, int]] = []
    for a, b, c, d in hunks(before, after):
        # A long run of tokens that all repeat is not lined up, and its changes are found in place.
        pairs = [(a + n, c + n) for n in range(b - a) if before[a + n] != after[c + n]] if b - a == d - c else None
        for i, k, j, m in [(a, b, c, d)] if pairs is None else [(i, i + 1, j, j + 1) for i, j in pairs]:
            if spans and at_old[i] - spans[-1][1] <= _CONTEXT:
                spans[-1] = (spans[-1][0], at_old[k], spans[-1][2], at_new[m])
            else:
                spans.append((at_old[i], at_old[k], at_new[j], at_new[m]))
    return spans


def _reach(start: int, end: int) -> str:
    return f"from character {start + 1}" + (f" to {end}" if end - start > _CONTEXT else "")


def _excerpt(text: str, start: int, end: int) -> str:
    start, end = max(0, start - _CONTEXT), min(end + _CONTEXT, start + limits.SHOWN_CHARACTERS)
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
