"""Between two revisions: which changed lines the inputs have run, and what might lead to the others.

A measured run is several times as slow as a plain one, and is never judged. So only a few of the inputs that the corpus
has kept are run once more in that way. One that runs new lines of a changed file is built on more often. The words and
numbers that stand just above a changed line that has not run, where its condition is, are tried more often.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence

from shadow_oracle.gate.cellrun import Runner
from shadow_oracle.gate.coverage import Source, against_changes
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.coverage import Coverage
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.words import plural
from shadow_oracle.observe.coverage import Meter
from shadow_oracle.observe.coverage.tool import Counts, add_counts, text_of
from shadow_oracle.report.coverage import ranges
from shadow_oracle.sandbox.site import remove_tree
from shadow_oracle.search.explore.vocabulary import aims_in

SLOWER = 5  # how many plain runs a measured one counts as
_LINES_ABOVE = 6
_TRIES = 4  # measured inputs that may show nothing, before the language is taken to have no tool


class Reach:
    def __init__(self, product: Product, base: str, source: Source) -> None:
        self._product, self._base, self._source = product, base, source
        self._counts: Counts = {}
        self.coverage: Coverage | None = None  # once anything was measured
        self.measured = 0

    @property
    def is_useful(self) -> bool:
        return bool(self.coverage.unreached) if self.coverage else self.measured < _TRIES

    def measure(self, cell: Cell) -> Counts:
        """In a worker."""
        os.chmod(scratch := os.path.realpath(tempfile.mkdtemp()), 0o711)
        try:
            meter, binary, settings = (
                Meter(scratch, self._source.folders),
                self._source.measured,
                self._product.settings,
            )
            binary = binary._replace(env={**binary.env, **meter.variables({**settings.env, **binary.env})})
            list(Runner(self._product, binary).run_unit([cell._replace(timeout=cell.timeout * SLOWER)]))
            return self._source.own_counts(meter.counts())
        except ShadowError:  # the language's tool failed, which only leaves the search without this guide
            return {}
        finally:
            remove_tree(scratch)

    def add(self, results: Sequence[Counts]) -> list[int]:
        """Gives how many lines of the changed files each was the first to run."""
        firsts = []
        for counts in results:
            ran = ((path, line) for path, lines in counts.items() for line, count in lines.items() if count)
            firsts.append([path for path, line in ran if not self._counts.get(path, {}).get(line)])
            for path, lines in counts.items():
                add_counts(self._counts, path, lines.items())
        self.measured += len(results)
        if any(firsts):
            with tempfile.TemporaryDirectory() as scratch:
                meter = Meter(scratch, self._source.folders)
                self.coverage = against_changes(self._product.settings, self._source, self._counts, self._base, meter)
        changed = (self.coverage and self.coverage.changed) or {}
        return [sum(path in changed for path in paths) for paths in firsts]

    def aims(self) -> list[str]:
        above: list[str] = []
        for path, numbers in self.coverage.unreached.items() if self.coverage else ():
            lines = text_of(os.path.join(self._source.top, path)).split("\n")
            wanted = {at for number in numbers for at in range(max(0, number - 1 - _LINES_ABOVE), number)}
            above += (lines[at] for at in sorted(wanted) if at < len(lines))
        return aims_in(above)

    def warnings(self) -> Iterator[str]:
        if self.coverage and (unreached := self.coverage.unreached):
            places = listing([f"{path}: {ranges(lines)}" for path, lines in unreached.items()], 6)
            yield f"These changed lines ran for none of the {plural(self.measured, 'input')} measured: {places}."


def reach_between(product: Product, golden: Binary, candidate: Binary) -> Reach | None:
    """It may build the candidate once more, so call it before any confinement."""
    old, new = golden.revision, candidate.revision
    if old is None or new is None or old.is_edited or not old.commit or golden.sha256 == candidate.sha256:
        return None
    try:
        return Reach(product, old.commit, Source(product.settings, candidate))
    except ShadowError:  # it does not build for measuring
        return None
