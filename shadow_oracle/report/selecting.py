"""Which cells a rendering has room for, and in what order."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from operator import attrgetter
from typing import NamedTuple

from shadow_oracle.model.verdict import CellResult, Difference, Group, Report, Verdict

_RANKS = {Verdict.FAIL: 0, Verdict.INCOMPLETE: 1, Verdict.ACCEPTED: 2, Verdict.GAP: 3}
_BATCH = 1000


class Masked(NamedTuple):
    """One thing that a rule changed: `golden` is the raw value, and `candidate` what stands for it."""

    side: str
    rule: str
    change: Difference


Masks = Mapping[str, Sequence[Masked]]  # by cell id
Outputs = Mapping[str, Mapping[str, str]]  # cell id -> class -> the start of what the candidate gave


def examples(found: Group, cells: Mapping[str, CellResult], most: int, *, repeats: bool = False) -> list[CellResult]:
    """A finding's cells with other values, each with only the finding's differences. `repeats` adds those alike."""
    chosen = {example.cell: example.differences for example in found.examples[:most]}
    for cell_id, marks in islice(found.members.items(), most if repeats or not chosen else 0):
        if len(chosen) < most and cell_id not in chosen:
            chosen[cell_id] = tuple(each for each in cells[cell_id].differences if each.fingerprint in marks)
    return [cells[cell_id]._replace(differences=differences) for cell_id, differences in chosen.items()]


def failing(report: Report) -> dict[str, CellResult]:
    return {result.id: result for result in report.cells if result.verdict is Verdict.FAIL} if report.groups else {}


def notable(report: Report, most: int | None = None, *, failing_too: bool = True) -> list[CellResult]:
    """The cells that did not pass, worst first.

    Where there is no room for all, one cell of each finding and of each reason comes before any repeat, so that 200
    alike cannot crowd out the one that differs.
    """
    if report.totals.passed == len(report.cells):
        return []
    left_out = {Verdict.PASS} if failing_too else {Verdict.PASS, Verdict.FAIL}
    cells = sorted([r for r in report.cells if r.verdict not in left_out], key=lambda r: _RANKS[r.verdict])
    if most is None or len(cells) <= most:
        return cells
    firsts = [next(iter(found.members)) for found in report.groups if failing_too]
    reasons = {r.reason: r.id for r in reversed(cells) if r.verdict is Verdict.INCOMPLETE}
    by_id = {result.id: result for result in cells}
    in_turn = dict.fromkeys([*firsts[: most - len(reasons)], *reasons.values(), *by_id])
    return sorted((by_id[cell_id] for cell_id in islice(in_turn, most)), key=lambda r: _RANKS[r.verdict])


def batches(report: Report) -> Iterator[tuple[bool, list[CellResult]]]:
    """All the cells in order, as runs that passed or did not. A run that passed is rendered in one go."""
    for verdict, alike in groupby(report.cells, attrgetter("verdict")):
        while batch := list(islice(alike, _BATCH)):
            yield verdict is Verdict.PASS, batch
