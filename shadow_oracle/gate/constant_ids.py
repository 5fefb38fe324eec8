"""Finds ids that should be random and are the same in every run.

One run cannot show that: a constant id looks like any other. So a cell in which a rule with `retain: randomness` fired
is run again. An id that comes back may still only follow a clock that counts whole seconds, so its cell is run a third
time a second later. What is the same even then is noted in the raw capture, where the rule finds it and masks it as
constant.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence

from shadow_oracle.gate import live
from shadow_oracle.gate.runner import run_cells
from shadow_oracle.model.capture import Capture, Outcome
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.clock import CONSTANT_IDS, clock_of
from shadow_oracle.model.recorded import Row
from shadow_oracle.model.remarks import Kind, Remark
from shadow_oracle.normalize.engine import random_ids

_CLOCK_SECONDS = 1.05
_NOT_REPEATED = Remark(
    Kind.CAUTION, "an id that has become a constant would pass, since requests to a running server are not repeated"
)


def with_caution(product: Product, binary: Binary, cells: Sequence[Cell], rows: Mapping[str, Row]) -> dict[str, Row]:
    """The rows of the cells that cannot be run again, since their server outlasts the run."""
    live_cells = (cell for cell in _with_ids(product, cells, rows) if live.is_live(product, binary, cell))
    return {cell.id: rows[cell.id]._replace(remarks=(*rows[cell.id].remarks, _NOT_REPEATED)) for cell in live_cells}


def _with_ids(product: Product, cells: Sequence[Cell], rows: Mapping[str, Row]) -> list[Cell]:
    retaining = {rule.id for rule in product.rules.own if rule.retains("randomness")}
    return [cell for cell in cells if not retaining.isdisjoint(rows[cell.id].applied)]


def with_constant_ids(
    product: Product,
    binary: Binary,
    cells: Sequence[Cell],
    rows: Mapping[str, Row],
    read_raw: Callable[[str], Capture],
    jobs: int | None,
) -> Iterator[tuple[Cell, Capture]]:
    """The cells that have any, each with its raw capture and that note."""
    suspects = [cell for cell in _with_ids(product, cells, rows) if not live.is_live(product, binary, cell)]
    constant: dict[str, set[str]] = {}

    def came_back(cell: Cell, again: Outcome) -> tuple[str, set[str], float]:
        rules, first = product.rules.all_of(cell), read_raw(cell.id)
        ids = constant.get(cell.id) or random_ids(first, rules)
        clock = clock_of(first.measured)
        return cell.id, ids & random_ids(again.capture, rules) if again.capture else set(), clock.ended if clock else 0

    first_ended = 0.0
    for _ in range(2):
        if not suspects:
            return
        time.sleep(min(_CLOCK_SECONDS, max(0.0, first_ended + _CLOCK_SECONDS - time.time())))
        results = [result for result in run_cells(product, binary, suspects, jobs, came_back) if result[1]]
        constant = {cell_id: ids for cell_id, ids, _ in results}
        first_ended = max((ended for _, _, ended in results), default=0.0)
        suspects = [cell for cell in suspects if cell.id in constant]
    for cell in suspects:
        raw = read_raw(cell.id)
        yield cell, raw._replace(measured={**raw.measured, CONSTANT_IDS: sorted(constant[cell.id])})
