"""A stored report, held against today's register, data and recordings: which of its differences are still open."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from shadow_oracle.compare.cell import forgive
from shadow_oracle.compare.cost import allowance, measurement_of
from shadow_oracle.compare.differ import Comparison, compare
from shadow_oracle.config import locate, registers
from shadow_oracle.config.inputs import InputDigests
from shadow_oracle.config.product import load_product
from shadow_oracle.config.settings import load_settings
from shadow_oracle.gate import reported
from shadow_oracle.model import cost, patterns
from shadow_oracle.model.cell import Cell, CellInfo
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.register import Entry
from shadow_oracle.model.settings import Settings
from shadow_oracle.model.verdict import CellResult, Difference, Side, Verdict
from shadow_oracle.report.machine import load_report
from shadow_oracle.store.opening import open_recording
from shadow_oracle.store.recording import Recording

Taken = Mapping[str, list[Difference]]  # cell id -> some of its differences

_FINDINGS = ("broken", "missing.golden", "missing.candidate", "extra.candidate")  # made without comparing captures


def of_behaviour(differences: Iterable[Difference]) -> tuple[Difference, ...]:
    return tuple(each for each in differences if each.class_ != cost.CLASS)


class Reviewed:
    """Where the data and the register are defaults to what the report's own run was told."""

    def __init__(self, folder: str, data: str | None, root: str | None, accepted: str | None) -> None:
        self.folder = folder
        self.report = report = load_report(folder)
        self.results = {result.id: result for result in report.cells}
        self.accepted = accepted or reported.option(report, "--accepted")
        data = reported.data_option(report, data)
        self.settings: Settings | None = None
        if data or not self.accepted or os.path.isdir(locate.data_directory(None)):
            if not data and not os.path.isdir(locate.data_directory(None)):
                raise ShadowError(
                    "there is no data directory to hold the register; name one with --data, or a file with --accepted"
                )
            self.settings = load_settings(data, root or reported.option(report, "--product-root"))
        path = self.accepted or (self.settings and locate.find(self.settings.data, "accepted-differences"))
        # A file that only the report names is never created: the report may have come from elsewhere.
        entries = registers.load_entries(path if path and (os.path.lexists(path) or not accepted) else None)
        self._held: dict[str, list[Entry]] = {}  # by cell: the entries that are held to reviewed differences
        self._for_costs: list[Entry] = []
        self._comparisons: dict[str, Comparison] = {}
        self._entry_ids = {entry.id for entry in entries}
        self.used_ids = {*report.stale, *(entry["id"] for entry in report.entries)}
        for entry in entries:
            self.note(entry)

    def open_differences(self, ids: Iterable[str], members: Mapping[str, tuple[str, ...]] | None = None) -> Taken:
        """Those that nothing forgives yet, and with `members` only those of one group."""
        taken = {}
        for cell_id in ids:
            result = self.results[cell_id]
            if result.verdict is not Verdict.FAIL:
                continue
            if gone := [name for name in result.entries if name not in self._entry_ids]:
                raise self._stale(f'the entry "{gone[0]}" has left the register')
            in_force = [entry for entry in self._held.get(cell_id, ()) if entry.id not in result.entries_off]
            today = forgive(self.info(cell_id), self.comparison(cell_id), in_force)
            pairs = zip(of_behaviour(result.differences), today.differences, strict=True)
            still_open = [
                now._replace(parts=then.parts) for then, now in pairs if not (then.forgiven_by or now.forgiven_by)
            ]
            still_open += self._open_costs(result)
            if differences := [d for d in still_open if members is None or d.fingerprint in members[cell_id]]:
                taken[cell_id] = differences
        return taken

    def _open_costs(self, result: CellResult) -> Iterator[Difference]:
        """A cost is in no recording. It is held to the ratios in the register, as the report measured it."""
        for each in result.differences:
            if each.class_ == cost.CLASS and not each.forgiven_by:
                measured = measurement_of(each, self.report.costs.get(result.id))
                entries = [e for e in self._for_costs if e.id not in result.entries_off]
                entries = [e for e in entries if result.id in patterns.matching(e.cells, self.results)]
                if not measured.seems_within(allowance(measured, entries)[0]):
                    yield each

    def note(self, entry: Entry) -> None:
        """An entry that is in the register."""
        self.used_ids.add(entry.id)
        self._for_costs += [entry] if entry.cost else []
        for cell_id in entry.change or ():
            self._held.setdefault(cell_id, []).append(entry)

    def info(self, cell_id: str) -> CellInfo:
        return CellInfo(cell_id, cell_id.partition("|")[0], body_weight=self.results[cell_id].body_weight)

    def comparison(self, cell_id: str) -> Comparison:
        """With both sides' whole values if the recordings are here. Without them, nothing can be proved additive."""
        if cell_id not in self._comparisons:
            self._comparisons[cell_id] = self._compare(cell_id)
        return self._comparisons[cell_id]

    def _compare(self, cell_id: str) -> Comparison:
        result = self.results[cell_id]
        differences = of_behaviour(result.differences)
        listed = Comparison(differences, result.difference_count, {}, {})
        golden, candidate = self._recordings
        if candidate is None or any(name in _FINDINGS for name in result.classes):
            return listed
        if cell_id not in candidate.rows or (new := candidate.capture(cell_id)) is None:
            raise self._stale(f"{candidate.path} no longer has {cell_id}")
        if self._inputs(cell_id) not in (None, candidate.rows[cell_id].inputs):
            raise self._stale(f"the cell {cell_id}, or a file or rule that it uses, has changed since")
        if golden is None and self.report.golden is not None:
            return listed
        row = golden.rows.get(cell_id) if golden else None
        compared = compare(golden.capture(cell_id) if golden and row and row.state == "PASS" else None, new)
        if [d.fingerprint for d in compared.differences] != [d.fingerprint for d in differences]:
            raise self._stale(f"the recordings of {cell_id} no longer differ as it says")
        return compared

    @cached_property
    def _recordings(self) -> tuple[Recording | None, Recording | None]:
        return self._open(self.report.golden, "golden"), self._open(self.report.candidate, "candidate")

    def _open(self, side: Side | None, name: str) -> Recording | None:
        if side is None or (path := reported.recording_path(side, name, self.folder)) is None:
            return None
        recording = open_recording(path)
        if recording.meta.get("binary_sha256") != side.meta.get("binary_sha256"):
            raise self._stale(f"{path} has since been recorded from another binary")
        return recording

    def _inputs(self, cell_id: str) -> str | None:
        """Today's digest of what the cell depends on. None if the report's run did not hold it to today's data."""
        if self._today is None:
            return None
        digests, cells = self._today
        return str(digests.of(cells[cell_id])) if cell_id in cells else "gone"

    @cached_property
    def _today(self) -> tuple[InputDigests, dict[str, Cell]] | None:
        command = self.report.command
        if self.settings is None or command[:1] != ("replay",) or "--allow-harness-skew" in command:
            return None
        product = load_product(self.settings.data, self.settings.root)
        return InputDigests(product), {cell.id: cell for cell in product.cells}

    @cached_property
    def has_multiline_ids(self) -> bool:
        candidate = self._recordings[1]
        return any("\n" in cell_id for cell_id in (*self.results, *(candidate.corpus if candidate else ())))

    def _stale(self, why: str) -> ShadowError:
        again = self.report.command[0] if self.report.command else "replay"
        return ShadowError(f"the report in {self.folder} is stale: {why}; run `shadow {again}` again")
