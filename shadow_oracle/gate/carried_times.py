"""Warns where a flow's later step repeats an earlier step's time on one side only.

A mask holds a time to within seconds, and a whole flow takes less than that. So an update that resets `created` looks
like one that keeps it. The raw captures tell them apart: two requests do not read the clock in the same microsecond, so
an equal text was carried over. Some clocks print more digits than they have, which is why this only warns.
"""

import re
from collections.abc import Iterable, Iterator

from shadow_oracle.model import pointer
from shadow_oracle.model.capture import Capture, unwrap
from shadow_oracle.model.errors import listing
from shadow_oracle.model.exactjson import Json, Number
from shadow_oracle.model.recorded import Recorded

# Finer than a millisecond, by the clock's face or in seconds since 1970.
_FINE_TIME = re.compile(r".{0,20}\d:\d\d:\d\d[.,]\d{4,9}.{0,10}|\d{10}\.\d{4,9}")
_Place = tuple[int, str]  # the number of a step, and a pointer into its body


def warnings(golden: Recorded, candidate: Recorded, cell_ids: Iterable[str]) -> Iterator[str]:
    ids: dict[str, list[str]] = {}
    for cell_id in cell_ids:
        old, new = _carried(golden.raw(cell_id)), _carried(candidate.raw(cell_id))
        if place := next((place for place in old if old[place] != new.get(place, old[place])), None):
            kept, changed = ("golden", "candidate") if old[place] else ("candidate", "golden")
            what = f"the time at {place[1]} keeps an earlier step's value in the {kept}, but not in the {changed}"
            ids.setdefault(what, []).append(f"step {place[0]} of {cell_id}")
    for what, steps in ids.items():
        yield f"In {listing(steps)}, {what}. Its mask hides so small a change; check that it is meant."


def _carried(raw: Capture | None) -> dict[_Place, bool]:
    """For each time in a flow's answers, whether an earlier answer holds the same."""
    form, steps = unwrap(raw.body) if raw else (None, ())
    found: dict[_Place, bool] = {}
    earlier: set[str] = set()
    for number, step in enumerate(steps if form == "events" and isinstance(steps, list) else (), 1):
        times = dict(_times(unwrap(step.get("body"))[1], "")) if isinstance(step, dict) else {}
        found.update(((number, path), text in earlier) for path, text in times.items())
        earlier.update(times.values())
    return found


def _times(value: Json, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _times(item, pointer.child(path, key))
    elif isinstance(value, str | Number) and _FINE_TIME.fullmatch(str(value)):
        yield path, str(value)
