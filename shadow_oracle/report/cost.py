"""What `replay --cost` measured: as lines for a terminal, as JSON, and as a plot for the page."""

import math
from collections.abc import Iterator, Mapping

from shadow_oracle.model.cost import MEASURES, Cost, Measurement, times
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.verdict import Report
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report.markup import escaped

_MOST_PLOTTED = 100  # cells
_WIDTH, _MARGIN = 320, 14  # of a plot


def summary(report: Report) -> Iterator[str]:
    """For each measure, the cell in which the candidate did worst."""
    if not report.costs:
        return
    yield f"Cost in {plural(len(report.costs), 'cell')}, with the highest ratio of each kind and its 99% interval:"
    for name in MEASURES:
        found = {c: each for c, cost in report.costs.items() for each in cost.measurements if each.name == name}
        if found:
            cell_id = max(found, key=lambda cell_id: found[cell_id].ratio)
            yield f"  {name:<11}  {found[cell_id].in_words()}  in {visible(cell_id)}"


def as_json(costs: Mapping[str, Cost]) -> list[Json]:
    return [
        {"id": cell_id, "problem": cost.problem, "measures": list(map(_measure_as_json, cost.measurements))}
        for cell_id, cost in costs.items()
    ]


def _measure_as_json(each: Measurement) -> Json:
    return {
        "name": each.name,
        "ratio": round(each.ratio, 3),
        "interval": each.interval and [round(end, 3) for end in each.interval],
        "limit": each.limit,
        "result": each.against(each.limit),
        "unit": MEASURES[each.name].unit,
        "golden": each.golden,
        "candidate": each.candidate,
    }


def from_json(stored: list[Json]) -> dict[str, Cost]:
    """Raises `ValueError`, `LookupError` or `TypeError` if it is not what `as_json` gave."""

    def measurement(fields: Json) -> Measurement:
        golden, candidate = (tuple(map(int, fields[side])) for side in ("golden", "candidate"))
        if not golden or len(golden) != len(candidate):
            raise ValueError("the runs of a cost do not pair up")
        return Measurement(MEASURES[fields["name"]].name, golden, candidate, float(str(fields["limit"])))

    return {each["id"]: Cost(tuple(map(measurement, each["measures"])), each["problem"]) for each in stored}


def section(report: Report) -> Iterator[str]:
    """One row for each measure, all on one logarithmic scale."""
    measured = [(cell_id, cost.measurements) for cell_id, cost in report.costs.items() if cost.measurements]
    if not measured:
        return
    measured.sort(key=lambda pair: -max(each.ratio / each.limit for each in pair[1]))
    shown = measured[:_MOST_PLOTTED]
    ends = [end for _, own in shown for each in own for end in (each.limit, *(each.interval or [each.ratio]))]
    scale = _Scale(min(0.5, *ends), max(2, *ends))
    yield '<h2 id="cost">Cost</h2>\n<p class="dim">The candidate against the golden. A dot is the ratio, its bar the'
    yield " 99% interval, and the dashed line the limit.</p>\n"
    yield '<div class="plots"><table class="cost"><tr><th>Cell<th>Measure'
    yield f"<th>{scale.axis()}<th>Ratio<th>Golden<th>Candidate<th>Runs\n"
    for cell_id, own in shown:
        for number, each in enumerate(own):
            result = each.against(each.limit)
            interval = "{} to {}".format(*map(times, each.interval)) if each.interval else "no interval"
            yield f'<tr class="{result}">' + (
                "" if number else f'<td rowspan="{len(own)}"><code>{escaped(cell_id)}</code>'
            )
            yield f"<td>{each.name}<td>{scale.plot(each)}<td><b>{times(each.ratio)}</b> ({interval})"
            yield {"within": "", "over": ", over the limit", "unclear": ", unclear"}[result]
            yield "<td>{}<td>{}".format(*each.amounts()) + f"<td>{len(each.golden)}\n"
    yield "</table></div>\n"
    if len(measured) > len(shown):
        yield f'<p class="dim">These are the {len(shown)} cells nearest their limits. report.json has them all.</p>\n'


class _Scale:
    def __init__(self, low: float, high: float) -> None:
        self._low, self._high = math.floor(math.log2(low)), math.ceil(math.log2(high))

    def _x(self, ratio: float) -> str:
        share = (math.log2(ratio) - self._low) / (self._high - self._low)
        return f"{_MARGIN + share * (_WIDTH - 2 * _MARGIN):.1f}"

    def axis(self) -> str:
        step = 1 + (self._high - self._low) // 8
        powers = [power for power in range(self._low, self._high + 1) if power % step == 0]
        labels = (f'<text x="{self._x(2**p)}" y="14">{2**p if p >= 0 else f"1/{2**-p}"}×</text>' for p in powers)
        return f'<svg viewBox="0 0 {_WIDTH} 20" aria-hidden="true">{"".join(labels)}</svg>'

    def plot(self, each: Measurement) -> str:
        low, high = map(self._x, each.interval or (each.ratio, each.ratio))
        return (
            f'<svg viewBox="0 0 {_WIDTH} 20" role="img" aria-label="{times(each.ratio)} times">'
            f'<path class="same" d="M{self._x(1)} 0v20"/><path class="limit" d="M{self._x(each.limit)} 0v20"/>'
            f'<path class="interval" d="M{low} 10H{high}"/><circle cx="{self._x(each.ratio)}" cy="10" r="3.5"/></svg>'
        )
