"""`shadow learn`: runs the cells, proposes rules, and offers only those that hold on runs they were not made from."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from shadow_oracle.config import locate
from shadow_oracle.config.inputs import InputDigests
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.config.product import load_product
from shadow_oracle.config.rules import load_rules
from shadow_oracle.disk import locked, replace_file
from shadow_oracle.gate.cellrun import normalized
from shadow_oracle.gate.record import Progress, named_gaps
from shadow_oracle.gate.runner import run_cells
from shadow_oracle.learn.clocks import Window
from shadow_oracle.learn.evidence import Evidence, Learned, disagreement, in_order
from shadow_oracle.learn.lines import Reader
from shadow_oracle.learn.propose import propose
from shadow_oracle.learn.stored import LearnedFile, read_learned
from shadow_oracle.learn.tokens import cue
from shadow_oracle.model import exactjson
from shadow_oracle.model.capture import Capture, Outcome
from shadow_oracle.model.cell import Binary, Cell, Product, is_kept
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.inputs import Inputs
from shadow_oracle.model.rule import Rule
from shadow_oracle.model.text import fingerprint
from shadow_oracle.model.verdict import EXIT_FAIL, EXIT_INCOMPLETE, EXIT_PASS
from shadow_oracle.normalize.engine import normalize
from shadow_oracle.store.opening import open_recording
from shadow_oracle.store.recording import Recording, recordings_in

DEFAULT_RUNS = 5
MOST_RUNS = 1000
_SPREAD_SECONDS = 1.05
_FRESH_RUNS = 3
# A cell with noise, or with a timing in it, is run on while that is cheap: rare noise shows only in many runs.
_MORE_RUNS, _MORE_FRESH_RUNS = 20, 5
_CHEAP_SECONDS = 0.2  # allowed for each of those runs
_ROUNDS = 4

Proposal = Sequence[Learned] | str


class Lesson(NamedTuple):
    file: LearnedFile  # as it would be written
    found: Mapping[str, Proposal]  # for each cell that ran: its rules, or why it is unstable
    broken: Mapping[str, str]
    unrunnable: Mapping[str, str]
    gaps: Mapping[str, str]
    runs: int  # the fewest that any cell had

    @property
    def unstable(self) -> dict[str, str]:
        return {cell_id: cause for cell_id, cause in self.found.items() if isinstance(cause, str)}

    @property
    def exit_code(self) -> int:
        if self.broken:
            return EXIT_FAIL
        return EXIT_INCOMPLETE if self.unstable or self.unrunnable or not self.found else EXIT_PASS


class _Runs:
    """Every run so far, under the product's own rules alone."""

    def __init__(
        self, product: Product, stored: LearnedFile, binary: Binary, jobs: int | None, progress: Progress | None
    ) -> None:
        self.binary, self.jobs, self.progress = binary, jobs, progress
        relearned = {scoped.learned.rule.id for scoped in stored.rules}
        files = locate.find_all(product.settings.data, "rules")
        # `keep` may name a rule of a file that is passed over here.
        cells = [cell._replace(definition={}) for cell in product.cells]
        by_hand = load_rules(product.settings.data, cells, without=[stored.path]).unstable
        own = tuple(rule for rule in product.rules.own if rule.id not in relearned)
        self.product = product._replace(rules=product.rules._replace(own=own, unstable=by_hand))
        later = [path for path in files if _comes_after(path, stored.path)]
        earlier = load_rules(product.settings.data, cells, without=later).own
        self._first = {rule.id for rule in (*product.rules.harness, *(rule for rule in earlier if not rule.shipped))}
        self._earlier: dict[str, list[Learned]] = {}
        for scoped in stored.rules:
            for cell_id in scoped.cells:
                self._earlier.setdefault(cell_id, []).append(scoped.learned)
        self.outcomes: dict[str, list[Outcome]] = {}
        self._alike: dict[tuple[str, str], Outcome] = {}
        self._started = time.time()
        self._count = 0

    def run(self, cells: Sequence[Cell]) -> None:
        def with_digest(cell: Cell, outcome: Outcome) -> tuple[Outcome, str]:
            steadied = outcome.capture and normalized(self.product, cell, outcome.capture)
            return outcome, fingerprint([outcome[:4], steadied and [steadied.classes(), steadied.applied]], 32)

        self._count += 1
        with closing(run_cells(self.product, self.binary, cells, self.jobs, with_digest)) as results:
            for done, (outcome, digest) in enumerate(results, 1):
                # Runs that did the same share one capture, so a steady cell costs the memory of one run.
                self.outcomes.setdefault(outcome.id, []).append(self._alike.setdefault((outcome.id, digest), outcome))
                if self.progress:
                    self.progress(f"run {self._count} of {self.binary.name}", done, len(cells))

    def ran(self, cell: Cell) -> bool:
        return all(outcome.state == "PASS" for outcome in self.outcomes[cell.id])

    def evidence(self, cell: Cell) -> Evidence:
        own, keep = self.product.rules.all_of(cell), cell.options.keep
        first, last = (
            [rule for rule in own if rule.id in self._first],
            [rule for rule in own if rule.id not in self._first],
        )

        def under(capture: Capture, learned: Sequence[Rule]) -> Capture:
            return normalize(capture, [*first, *(rule for rule in learned if not is_kept(rule.id, keep)), *last])

        captures = [outcome.capture for outcome in self.outcomes[cell.id] if outcome.capture is not None]
        given = "\n".join(exactjson.texts(cell.definition))
        return Evidence(
            captures, under, Reader(Window(int(self._started), int(time.time())), given), self._earlier.get(cell.id, ())
        )

    def is_doubtful(self, cell: Cell) -> bool:
        """Whether its runs have differed, or hold a timing that yet may."""
        first, *others = self.outcomes[cell.id]
        if first.capture is None or not self.ran(cell):
            return False
        texts = exactjson.texts(first.capture.classes())
        return any(other is not first for other in others) or any(map(cue("timing").search, texts))

    def while_cheap(self, cells: Sequence[Cell], most: int) -> None:
        deadline = time.monotonic() + _CHEAP_SECONDS * most
        for _ in range(most if cells else 0):
            if time.monotonic() < deadline:
                self.run(cells)


def _comes_after(path: str, learned: str) -> bool:
    folder = os.path.dirname(learned)
    if not path.startswith(folder + os.sep) or path == learned:
        return False
    return os.path.dirname(path) != folder or os.path.splitext(os.path.basename(path))[0] > "learned"


def learn(
    product: Product,
    binaries: Sequence[Binary],
    cells: Sequence[Cell],
    count: int = DEFAULT_RUNS,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Lesson:
    """Each binary is held to itself alone, and a cell gets the rules of them all."""
    if not 2 <= count <= MOST_RUNS:
        raise ShadowError(f"--runs is {count}; it takes from 2 to {MOST_RUNS} runs to see what varies")
    stored = read_learned(product)
    lessons = [_lesson(product, stored, binary, cells, count, jobs, progress) for binary in binaries]
    broken = {cell_id: why for each in lessons for cell_id, why in each.broken.items()}
    unrunnable = {cell_id: why for each in lessons for cell_id, why in each.unrunnable.items()}
    gaps = {cell_id: why for each in lessons for cell_id, why in each.gaps.items()}
    needed = _needed_by_goldens(product, stored, binaries)
    found = {
        cell.id: _joined([*(each.found[cell.id] for each in lessons), needed.get(cell.id, ())])
        for cell in cells
        if all(cell.id in each.found for each in lessons)
    }
    file = stored.updated(found, [cell.id for cell in product.cells])
    return Lesson(file, found, broken, unrunnable, gaps, min(each.runs for each in lessons))


def _joined(proposals: Sequence[Proposal]) -> Proposal:
    rules: dict[str, Learned] = {}
    for proposal in proposals:
        if isinstance(proposal, str):
            is_in_files = proposal.startswith("effects.files")
            return proposal + ("; if the file does not matter, list it under `ignore_files`" if is_in_files else "")
        rules = {**{one.rule.id: one for one in proposal}, **rules}
    return in_order(rules.values())


def _goldens(product: Product) -> Iterator[Recording]:
    for path in map(shown_path, recordings_in(os.path.join(product.settings.data, "golden"))):
        try:
            recording = open_recording(path)
        except ShadowError:
            continue  # `replay` says what is wrong with it
        if not recording.lacks_inputs:
            yield recording


def _needed_by_goldens(product: Product, stored: LearnedFile, binaries: Sequence[Binary]) -> dict[str, list[Learned]]:
    """By cell. Learning a candidate's noise must not take away the rules that steady the golden."""
    by_id = {scoped.learned.rule.id: scoped for scoped in stored.rules}
    needed: dict[str, list[Learned]] = {}
    for golden in _goldens(product):
        if all(golden.meta.get("binary_sha256") != binary.sha256 for binary in binaries):
            for row in golden.rows.values():
                fired = (by_id[rule_id] for rule_id in row.applied if rule_id in by_id)
                needed.setdefault(row.id, []).extend(scoped.learned for scoped in fired)
    return needed


def _lesson(
    product: Product,
    stored: LearnedFile,
    binary: Binary,
    cells: Sequence[Cell],
    count: int,
    jobs: int | None,
    progress: Progress | None,
) -> Lesson:
    runs = _Runs(product, stored, binary, jobs, progress)
    runs.run(cells)
    first_ended = time.monotonic()
    active = [cell for cell in cells if runs.outcomes[cell.id][0].state != "SKIP"]
    for number in range(1, count):
        if active:
            # Each cell's last run is over a second after its first, or a clock in whole seconds could look steady.
            time.sleep(max(0.0, first_ended + _SPREAD_SECONDS * number / (count - 1) - time.monotonic()))
            runs.run(active)
            # Two timeouts are enough to wait for.
            active = [cell for cell in active if not all(outcome.broke for outcome in runs.outcomes[cell.id])]
    found = _checked_proposals(runs, active)

    named = named_gaps(product)
    broken: dict[str, str] = {}
    unrunnable: dict[str, str] = {}
    gaps: dict[str, str] = {}
    for cell in cells:
        outcomes = runs.outcomes[cell.id]
        if (bad := next((outcome for outcome in outcomes if outcome.state != "PASS"), None)) is None:
            continue
        found.pop(cell.id, None)
        if any(outcome.state == "PASS" for outcome in outcomes):
            found[cell.id] = f'it runs only some of the time: "{bad.detail or bad.reason}"'
        elif bad.state == "FAIL":
            broken[cell.id] = bad.detail
        else:
            (gaps if (cell.id, bad.reason) in named else unrunnable)[cell.id] = f"{bad.reason}: {bad.detail}"
    fewest = min((len(runs.outcomes[cell_id]) for cell_id in found), default=0)
    return Lesson(stored, found, broken, unrunnable, gaps, fewest)


def _checked_proposals(runs: _Runs, cells: Sequence[Cell]) -> dict[str, Proposal]:
    """A proposal that a fresh run refutes is made again with that run among the evidence, and checked again."""
    runs.while_cheap([cell for cell in cells if runs.is_doubtful(cell)], _MORE_RUNS)
    held: dict[str, list[Rule]] = {}
    proposals: dict[str, Proposal] = {}
    for _ in range(_ROUNDS):
        cells = [cell for cell in cells if runs.ran(cell)]
        proposals = dict(propose({cell.id: runs.evidence(cell) for cell in cells}))
        offered = {key: list(rules) for key, rules in proposals.items() if not isinstance(rules, str)}
        pending = [
            cell for cell in cells if cell.id in offered and [one.rule for one in offered[cell.id]] != held.get(cell.id)
        ]
        for _ in range(_FRESH_RUNS if pending else 0):
            runs.run(pending)
        runs.while_cheap([cell for cell in pending if offered[cell.id]], _MORE_FRESH_RUNS)
        if any(one.rule.action == "sort" for rules in offered.values() for one in rules):
            # Where one cell's order moves, another's may have held by luck.
            runs.while_cheap([cell for cell in pending if not offered[cell.id]], _MORE_RUNS)
        refuted = []
        for cell in pending:
            held[cell.id] = [one.rule for one in offered[cell.id]]
            if difference := disagreement(runs.evidence(cell).under(offered[cell.id])):
                proposals[cell.id] = f"each set of rules failed on a fresh run: {difference}"
                del held[cell.id]
                refuted.append(cell)
        if not refuted:
            break
    return proposals


def write(product: Product, lesson: Lesson) -> Product:
    """Gives the product under its new rules. The file is read again, since another run may have written it."""
    settings = product.settings
    with locked(settings.data):
        stored = read_learned(product._replace(rules=load_rules(settings.data, product.cells)))
        updated = stored.updated(lesson.found, [cell.id for cell in product.cells])
        if updated != stored or not os.path.exists(stored.path):
            replace_file(stored.path, exactjson.to_bytes(updated.text()))
    return load_product(settings.data, settings.root)


def repairs(product: Product) -> Iterator[tuple[str, list[str]]]:
    """For each golden that today's rules have left behind: what is wrong, and the command's words that mend it."""
    digests = InputDigests(product)
    for recording in _goldens(product):
        path, binary = recording.path, str(recording.meta.get("binary"))
        rows = [(cell, row) for cell in product.cells if (row := recording.rows.get(cell.id))]
        if any(row.has_capture and Inputs.parse(row.inputs).rules != digests.rules(cell) for cell, row in rows):
            again = ["record", "--force", "--bin", binary, "--out", path]
            yield f"{path} was recorded under other rules", ["renormalize", path] if recording.has_raw else again
        if any(row.reason == "unstable" and cell.id not in product.rules.unstable for cell, row in rows):
            yield f"{path} lacks cells that are steady now", ["record", "--update", "--bin", binary, "--out", path]
