"""Adds what a cell costs to its verdict.

Only a cost that is clearly over its limit fails. One that stays unclear makes the cell INCOMPLETE if it is more likely
over than not, and otherwise leaves the verdict alone and is warned of.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from shadow_oracle.model import pointer
from shadow_oracle.model.cost import CLASS, Cost, Measurement
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.register import Entry
from shadow_oracle.model.text import fingerprint
from shadow_oracle.model.verdict import CellResult, Difference, Verdict

_ROOM = 1.3
_MORE_RUNS = "use a quieter machine, or allow more runs with `cost: {seconds: N}`"


def allowance(measurement: Measurement, entries: Iterable[Entry]) -> tuple[float, Entry | None]:
    """The ratio that holds for it, and the entry that raised that above its limit."""
    entry = max(entries, key=lambda entry: entry.cost.get(measurement.key, 0), default=None)
    ratio = entry.cost.get(measurement.key, 0) if entry else 0
    return (ratio, entry) if ratio > measurement.limit else (measurement.limit, None)


def with_cost(result: CellResult, cost: Cost, entries: Sequence[Entry]) -> CellResult:
    found: list[Difference] = []
    doubts = [cost.problem] if cost.problem else []
    for each in cost.measurements:
        allowed, entry = allowance(each, entries)
        if each.against(allowed) == "over":
            whose = f'that the entry "{entry.id}" accepts' if entry else "that is the limit"
            found.append(_difference(each, f"over the {allowed:g} {whose}"))
        elif not each.seems_within(allowed):
            doubts.append(f"{_unclear(each, allowed)}; {_MORE_RUNS}")
        elif entry is not None and each.against(each.limit) != "within":
            found.append(_difference(each, f"accepted up to {allowed:g}")._replace(forgiven_by=entry.id))
    if found:
        fails = result.verdict is Verdict.FAIL or not all(each.forgiven_by for each in found)
        result = result._replace(
            verdict=Verdict.FAIL if fails else Verdict.ACCEPTED if result.verdict is Verdict.PASS else result.verdict,
            classes=(*result.classes, CLASS),
            entries=tuple(dict.fromkeys([*result.entries, *filter(None, (each.forgiven_by for each in found))])),
            differences=(*result.differences, *found),
            difference_count=result.difference_count + len(found),
        )
    if doubts and result.verdict in (Verdict.PASS, Verdict.ACCEPTED):
        reason = "unstable" if cost.measurements else "unmet-precondition"
        return result._replace(verdict=Verdict.INCOMPLETE, reason=reason, detail=doubts[0])
    return result._replace(notes=(*result.notes, *doubts))


def measurement_of(difference: Difference, cost: Cost | None) -> Measurement:
    """The one that a difference of this class was made from."""
    for each in cost.measurements if cost else ():
        if pointer.child("", each.name) == difference.path:
            return each
    raise ShadowError("the report has a cost without its runs; run `shadow replay --cost` again")


def ratios_to_accept(measured: Iterable[tuple[Difference, Cost]]) -> dict[str, float]:
    """With room for noise, so that the same candidate passes the next run. One ratio holds for wall and CPU time."""
    ratios: dict[str, float] = {}
    for difference, cost in measured:
        key = measurement_of(difference, cost).key
        highest = max(each.ratio for each in cost.measurements if each.key == key and not each.seems_within(each.limit))
        ratios[key] = max(ratios.get(key, 0), math.ceil(highest * _ROOM * 10) / 10)
    return ratios


def _difference(measurement: Measurement, judgement: str) -> Difference:
    """Its figures are never the same twice, so they are left out of its fingerprint."""
    path, note = pointer.child("", measurement.name), f"{measurement.in_words()}, {judgement}"
    return Difference(CLASS, path, None, None, note=note, fingerprint=fingerprint([CLASS, path]))


def _unclear(measurement: Measurement, allowed: float) -> str:
    runs = len(measurement.golden)
    return (
        f"its {measurement.name} is unclear after {runs} run{'s' if runs > 1 else ''} of each binary: "
        f"{measurement.in_words()}, where {allowed:g} is allowed"
    )


def warnings(costs: Mapping[str, Cost], entries: Callable[[str], Sequence[Entry]]) -> Iterator[str]:
    """Of the results that are unclear, and more likely within their limits."""
    unclear: dict[str, str] = {}
    for cell_id, cost in costs.items():
        for each in cost.measurements:
            allowed, _ = allowance(each, entries(cell_id))
            if each.against(allowed) == "unclear" and each.seems_within(allowed):
                unclear.setdefault(cell_id, _unclear(each, allowed))
    if unclear:
        first, *others = unclear
        also = f" So is the cost of {listing(others)}." if others else ""
        yield f"In {first}, {unclear[first]}.{also} To settle that, {_MORE_RUNS}."
