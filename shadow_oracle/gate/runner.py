"""Runs cells against one binary, in parallel, each in a site of its own."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import TypeVar

from shadow_oracle.gate.cellrun import Runner
from shadow_oracle.gate.fixtures import FixtureWatch
from shadow_oracle.model.capture import BROKEN, Outcome
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.sandbox import pool

Result = TypeVar("Result")
_LONG_UNIT = 50  # cells


def run_cells(
    product: Product, binary: Binary, cells: Sequence[Cell], jobs: int | None, then: Callable[[Cell, Outcome], Result]
) -> Generator[Result, None, None]:
    """Yields `then(cell, outcome)` for each cell, as they finish. `then` runs in the worker, so its work is parallel
    too and only its result is pickled. Captures are raw, with secrets already taken out."""
    _check_environment(cells)
    if binary.url is not None:
        return _run_at_url(product, binary, cells, jobs, then)
    for cell in cells:
        if cell.service is not None and product.settings.services[cell.service].is_implied:
            raise cell.where.error(
                f'there is no service "{cell.service}"; describe how to start it under `services` in oracle.yaml, or '
                "give the URL of one that is running in place of the binary"
            )
    return _run(product, binary, cells, jobs, then)


def _run_at_url(
    product: Product, binary: Binary, cells: Sequence[Cell], jobs: int | None, then: Callable[[Cell, Outcome], Result]
) -> Generator[Result, None, None]:
    from shadow_oracle.gate import remote

    runnable = {}
    for cell in cells:
        if why := remote.why_not_at_url(product.settings, cell):
            yield then(cell, Outcome(cell.id, "SKIP", "unmet-precondition", f"it cannot be run against a URL: {why}"))
        else:
            runnable[cell.id] = cell
    if runnable:
        product, moved = remote.at_url(product, list(runnable.values()), str(binary.url))
        yield from _run(product, binary, moved, jobs, lambda cell, outcome: then(runnable[cell.id], outcome))


def _run(
    product: Product, binary: Binary, cells: Sequence[Cell], jobs: int | None, then: Callable[[Cell, Outcome], Result]
) -> Generator[Result, None, None]:
    jobs = jobs or pool.usable_cores()
    wanted = {cell.id for cell in cells}
    units = units_of(product, cells, wanted, jobs)
    fixtures = FixtureWatch(product.settings, [cell for unit in units for cell in unit])
    runner = Runner(product, binary)

    def work(number: int) -> Iterator[Result]:
        unit = units[number]
        has_core_to_spare = len(units) < jobs and len(unit) >= _LONG_UNIT
        for cell, outcome in runner.run_aside(unit) if has_core_to_spare else runner.run_unit(unit):
            if cell.id in wanted:
                yield then(cell, outcome)

    def lost(number: int, sent: int, why: str) -> Iterator[Result]:
        for cell in [cell for cell in units[number] if cell.id in wanted][sent:]:
            yield then(cell, Outcome(cell.id, "FAIL", BROKEN, why))

    def tidy(orphaned: bool) -> None:
        if orphaned:
            runner.scratch.remove()

    try:
        with closing(pool.Pool(len(units), work, lost, tidy).run(jobs)) as results:
            yield from results
    finally:
        runner.scratch.remove()
    fixtures.check()


def outcomes(product: Product, binary: Binary, cells: Sequence[Cell], jobs: int | None = None) -> dict[str, Outcome]:
    """Each cell's raw outcome, in memory."""
    return {outcome.id: outcome for outcome in run_cells(product, binary, cells, jobs, lambda _, outcome: outcome)}


def _check_environment(cells: Sequence[Cell]) -> None:
    for cell in cells:
        for name in cell.placeholders:
            if name.startswith("env.") and name[4:] not in os.environ and cell.options.needs_fixture is None:
                raise cell.where.error(
                    f"{{{{{name}}}}} is not set; export {name[4:]}, or add `needs_fixture: {name[4:]}` to the cell"
                )


def units_of(product: Product, cells: Sequence[Cell], wanted: set[str], jobs: int) -> list[Sequence[Cell]]:
    """The cells that share a site. Long units come first, so that no job is left with one at the end."""
    alone: list[Sequence[Cell]] = []
    sharing: dict[str, list[Cell]] = {}
    for cell in cells:
        if cell.service is not None and cell.shares_boot:
            sharing.setdefault(cell.service, []).append(cell)
        else:
            alone.append((cell,))
    units: list[Sequence[Cell]] = []
    for name, members in sharing.items():
        if product.settings.services[name].shared == "stateless":
            units += [members[job::jobs] for job in range(min(jobs, len(members)))]
            continue
        # A filter must not change a verdict, so the cells before a selected one run too.
        chosen = {cell.id: cell for cell in members}
        in_order = [chosen.pop(cell.id, cell) for cell in product.cells if cell.info.unit == name]
        while in_order and in_order[-1].id not in wanted:
            in_order.pop()
        units += ([in_order] if in_order else []) + [(cell,) for cell in chosen.values()]
    return units + alone
