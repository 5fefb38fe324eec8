"""What the register means for an input that nobody has reviewed.

An entry applies if its pattern matches the id of the spec's cell. One that describes a change, by a rewrite or a proof
of growth, forgives that change on any input, so the input counts as agreeing. The others cannot speak for a new input:
a plain entry forgives whatever happens in its classes, and one with fingerprints was reviewed on other inputs, where
"exit 0 became exit 1" may have meant something else. The search goes past what they forgive too, but the input is not
covered, and so the claim cannot be SOUND.
"""

import time
from collections.abc import Callable, Iterator, Sequence

from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.compare.standing import Standing, premise_cells
from shadow_oracle.model import patterns
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import Cell, CellInfo, Product
from shadow_oracle.model.register import Entry, Register
from shadow_oracle.model.verdict import CellResult, Verdict

Captures = Callable[[Sequence[Cell]], dict[str, Capture | None]]


class Forgiveness:
    def __init__(self, product: Product, golden_version: str | None, candidate_captures: Captures) -> None:
        self.product, self.golden_version, self.candidate_captures = product, golden_version, candidate_captures
        self._in_force: dict[str, list[Entry]] = {}  # by cell id

    def judge(self, info: CellInfo, golden: Capture | None, candidate: Capture) -> tuple[CellResult, str | None]:
        """A result that lists only what is not forgiven; and the entry, if any, that leaves the input not covered."""
        result = judge_cell(info, golden, candidate)
        if not result.classes or not (entries := self.entries(info.id)):
            return result, None
        describing = [entry for entry in entries if describes_a_change(entry)]
        result = judge_cell(info, golden, candidate, describing)
        others = [entry for entry in entries if not describes_a_change(entry)]
        if result.verdict is Verdict.FAIL and others:
            result = judge_cell(info, golden, candidate, describing + others)
        unproven = next((entry.id for entry in others if entry.id in result.entries), None)
        left = tuple(difference for difference in result.differences if not difference.forgiven_by)
        classes = tuple(name for name in result.classes if any(difference.class_ == name for difference in left))
        return result._replace(classes=classes, differences=left), None if left else unproven

    def entries(self, cell_id: str) -> list[Entry]:
        if cell_id not in self._in_force:
            cells = {cell.id: cell for cell in self.product.cells}
            ids = {**cells, cell_id: None}
            entries = [e for e in self.product.register.entries if cell_id in patterns.matching(e.cells, ids)]
            needed = {name for entry in entries for name in premise_cells(entry.premise)}
            captures = self.candidate_captures([cell for name, cell in cells.items() if name in needed])
            standing = Standing(Register(tuple(entries)), ())
            standing.test_conditions(time.strftime("%Y-%m-%d", time.gmtime()), self.golden_version, captures.get)
            in_force = [entry for entry in entries if entry.id not in standing.off]
            self._in_force[cell_id] = [each for entry in in_force for each in _for_cell(entry, cell_id)]
        return self._in_force[cell_id]


def describes_a_change(entry: Entry) -> bool:
    return entry.rewrites or entry.kind == "additive"


def _for_cell(entry: Entry, cell_id: str) -> Iterator[Entry]:
    """What was reviewed in any of an entry's cells is forgiven in this one, if all of it shows here."""
    if entry.change is None:
        yield entry
    for fingerprints in dict.fromkeys((entry.change or {}).values()):
        yield entry._replace(change={cell_id: fingerprints})
