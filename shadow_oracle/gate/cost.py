"""`replay --cost`: runs each cell with both binaries in turns, until its cost is clear or its budget is spent.

A machine's speed drifts, so a figure from another run, or even from a minute ago, says little. Each round therefore
runs both binaries, one straight after the other, and a coin decides which goes first. The replay that came before has
warmed the caches, and its runs are not counted.
"""

import random
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cache
from typing import Any

from shadow_oracle.compare.cost import allowance
from shadow_oracle.gate.cellrun import Runner
from shadow_oracle.gate.record import Progress
from shadow_oracle.gate.runner import units_of
from shadow_oracle.model.capture import Capture, Outcome
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.cost import LEAST_ROUNDS_TO_FAIL, MEASURES, USUAL_LIMIT, Cost, Measurement
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.register import Entry
from shadow_oracle.observe.cost import Meter
from shadow_oracle.sandbox import pool
from shadow_oracle.sandbox.context import Context
from shadow_oracle.store.recording import Recording

_USUAL_SECONDS = 30.0  # for one cell, though a slow one still gets the rounds that it takes to fail
_USUAL_ROUNDS = 60
_ROUNDS_ONCE_FAILED = 15  # no other measure can change the verdict then
_MOST_ROUNDS = 300  # where `seconds` is given
_SIDES = ("golden", "candidate")
_AT_A_URL = "its service is at a url, where its cost cannot be measured; give the cell `cost: false`"

Entries = Callable[[str], Sequence[Entry]]  # by cell id


def require_binaries(golden: Recording | Binary | None, candidate: Recording | Binary) -> tuple[Binary, Binary]:
    if sys.platform != "linux":
        raise ShadowError("--cost needs Linux, to follow the processes of a cell")
    if isinstance(golden, Binary) and isinstance(candidate, Binary):
        if url := golden.url or candidate.url:
            raise ShadowError(f"--cost needs both binaries, to run them on this machine, but {url} is a running server")
        return golden, candidate
    name, side = ("candidate", candidate) if isinstance(golden, Binary) else ("golden", golden)
    found = f"the {name} is a recording ({side.path})" if isinstance(side, Recording) else "there is no golden"
    raise ShadowError(
        f"--cost needs both binaries, since it runs them in turns on this machine, but {found}; "
        f"name that binary with --{name} BIN"
    )


def settings_of(product: Product, cell: Cell) -> Mapping[str, float] | None:
    """The cell's `cost` over that of oracle.yaml. None if it is not to be measured."""
    common, own = product.settings.config.get("cost", True), cell.definition.get("cost")
    if own is False or (own is None and common is False):
        return None
    return {key: value for layer in (common, own) if isinstance(layer, Mapping) for key, value in layer.items()}


def measure(
    product: Product,
    sides: Sequence[tuple[Binary, Recording]],
    cells: Sequence[Cell],
    entries: Entries,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> dict[str, Cost]:
    """One cell at a time unless `jobs` says otherwise, since cells that run together slow each other."""
    recordings = [recording for _, recording in sides]
    ran = set.intersection(*({row.id for row in each.rows.values() if row.state == "PASS"} for each in recordings))
    cells = [cell for cell in cells if cell.id in ran and settings_of(product, cell) is not None]
    services = product.settings.services
    costs = {cell.id: Cost((), _AT_A_URL) for cell in cells if cell.service and services[cell.service].url}
    wanted = {cell.id for cell in cells} - costs.keys()
    units = _units(product, [cell for cell in cells if cell.id in wanted], wanted)
    meter = cache(Meter)  # made in each worker
    with ExitStack() as cleanups:
        runners = []
        for binary, _ in sides:
            runners.append(Runner(product, binary))
            cleanups.callback(runners[-1].scratch.remove)

        def work(number: int) -> Iterator[tuple[str, Cost]]:
            trials = [
                _Trial(product, cell, entries(cell.id), recordings) for cell in units[number] if cell.id in wanted
            ]
            _run_in_turns(units[number], {trial.id: trial for trial in trials}, runners, meter())
            return ((trial.id, trial.cost()) for trial in trials)

        def lost(number: int, sent: int, why: str) -> Iterator[tuple[str, Cost]]:
            ids = [cell.id for cell in units[number] if cell.id in wanted]
            return ((cell_id, Cost((), f"its cost could not be measured: {why}")) for cell_id in ids[sent:])

        def tidy(orphaned: bool) -> None:
            if orphaned:
                cleanups.close()

        with closing(pool.Pool(len(units), work, lost, tidy).run(jobs or 1)) as results:
            for cell_id, cost in results:
                costs[cell_id] = cost
                if progress is not None:
                    progress("measuring cost", len(costs), len(cells))
    return {cell.id: costs[cell.id] for cell in cells}


def _units(product: Product, cells: Sequence[Cell], wanted: set[str]) -> list[Sequence[Cell]]:
    """A stateless service keeps the memory of its earlier cells, so here each of them gets a boot of its own."""
    return units_of(product, cells, wanted, jobs=len(cells))


class _Trial:
    """The runs of one cell."""

    def __init__(self, product: Product, cell: Cell, entries: Sequence[Entry], recordings: Sequence[Recording]) -> None:
        self.id, self._entries = cell.id, entries
        self._settings = settings_of(product, cell) or {}
        self.runs: tuple[list[Mapping[str, int]], ...] = [], []
        self.problem = ""
        self._recorded = [recording.raw(cell.id) for recording in recordings]

    def add(self, side: int, outcome: Outcome, spent: Mapping[str, int]) -> None:
        """A run that ends in another way than the one that was compared may have skipped the work."""
        recorded, again = self._recorded[side], f"when it was run again for its cost, the {_SIDES[side]}"
        if outcome.state != "PASS" or outcome.capture is None:
            self.problem = f"{again} failed: {outcome.detail}"
        elif recorded is not None and str(recorded.status) != str(outcome.capture.status):
            self.problem = f"{again} ended with {outcome.capture.status}, and not with {recorded.status}"
        else:
            self.runs[side].append(spent)

    def cost(self) -> Cost:
        rounds = list(zip(*self.runs, strict=False))
        measurements = (
            Measurement(
                name,
                tuple(golden[name] for golden, _ in rounds),
                tuple(candidate[name] for _, candidate in rounds),
                self._settings.get(measure.key, USUAL_LIMIT),
            )
            for name, measure in MEASURES.items()
            if rounds and all(name in run for pair in rounds for run in pair)
        )
        return Cost(tuple(measurements), self.problem)

    def is_done(self, rounds: int, seconds: float) -> bool:
        if "seconds" in self._settings:
            is_spent = seconds >= self._settings["seconds"] or rounds >= _MOST_ROUNDS
        else:
            is_spent = (seconds >= _USUAL_SECONDS and rounds >= LEAST_ROUNDS_TO_FAIL) or rounds >= _USUAL_ROUNDS
        results = [each.against(allowance(each, self._entries)[0]) for each in self.cost().measurements]
        if rounds < LEAST_ROUNDS_TO_FAIL:  # an entry may turn out to have expired, and then the limit itself holds
            results += [each.against(each.limit) for each in self.cost().measurements]
        is_spent |= "over" in results and rounds >= _ROUNDS_ONCE_FAILED
        return bool(self.problem) or is_spent or "unclear" not in results


def _run_in_turns(unit: Sequence[Cell], trials: Mapping[str, _Trial], runners: Sequence[Runner], meter: Meter) -> None:
    """Cells that share a boot run together, so the unit goes on until the last of them is done."""
    spent: dict[str, Mapping[str, int]] = {}
    unit = [_metered(cell, meter, spent) for cell in unit]
    began, rounds, unsettled = time.monotonic(), 0, dict(trials)
    while unsettled:
        while unit[-1].id not in unsettled:
            unit.pop()
        for side in random.sample(range(2), 2):
            for cell, outcome in runners[side].run_unit(unit):
                if cell.id in unsettled:
                    unsettled[cell.id].add(side, outcome, spent.get(cell.id, {}))
        rounds, seconds = rounds + 1, (time.monotonic() - began) / len(trials)
        unsettled = {cell_id: trial for cell_id, trial in unsettled.items() if not trial.is_done(rounds, seconds)}


def _metered(cell: Cell, meter: Meter, spent: dict[str, Mapping[str, int]]) -> Cell:
    """Only its driver is measured, and not the staging of its files, its service's boot or its probes."""

    def run(block: Any, context: Context) -> Capture:
        with meter.measuring(context) as spent[cell.id]:
            return cell.driver.run(block, context)

    return cell._replace(driver=cell.driver._replace(run=run))
