"""`shadow learn`: runs the cells, proposes rules, and offers only those that hold on runs they were not made from."""

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from shadow_oracle.config import locate
from shadow_oracle.config.inputs import InputDigests
from shadow_oracle.config.product import load_product
from shadow_oracle.config.rules import load_rules
from shadow_oracle.disk import locked, replace_file
from shadow_oracle.gate import live
from shadow_oracle.gate.cellrun import normalized
from shadow_oracle.gate.record import Progress, named_gaps
from shadow_oracle.gate.runner import run_cells
from shadow_oracle.learn import sides
from shadow_oracle.learn.clocks import Window
from shadow_oracle.learn.evidence import Evidence, Learned, disagreement, reader_for
from shadow_oracle.learn.propose import propose
from shadow_oracle.learn.stored import LearnedFile, read_learned
from shadow_oracle.learn.tokens import cue
from shadow_oracle.model import exactjson
from shadow_oracle.model.capture import MISSED_EXPECT, Capture, Outcome
from shadow_oracle.model.cell import Binary, Cell, Product, is_kept
from shadow_oracle.model.clock import clock_of
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_INCOMPLETE, EXIT_PASS, ShadowError
from shadow_oracle.model.inputs import Inputs
from shadow_oracle.model.rule import Rule
from shadow_oracle.model.text import fingerprint
from shadow_oracle.normalize.engine import normalize
from shadow_oracle.store.recording import Recording

DEFAULT_RUNS = 5
MOST_RUNS = 1000
_SPREAD_SECONDS = 1.05
_FRESH_RUNS = 3
# A cell with noise, or with a timing in it, is run on while that is cheap: rare noise shows only in many runs.
_MORE_RUNS, _MORE_FRESH_RUNS = 20, 5
_CHEAP_SECONDS = 0.2  # allowed for each of those runs
_ROUNDS = 4
_WRITES = "it may write to a server that is already running, and would do so in each run; --repeat-writes allows that"
_BY_PRODUCT = re.compile(r"(?i)^~/|cache|(?:^|/)\.?te?mp|\.(?:pyc|log|lock|pid|tmp|swp)$")

Proposal = Sequence[Learned] | str


class Lesson(NamedTuple):
    file: LearnedFile  # as it would be written
    found: Mapping[str, Proposal]  # for each cell that ran: its rules, or why it is unstable
    broken: Mapping[str, str]
    unrunnable: Mapping[str, str]
    gaps: Mapping[str, str]
    runs: int  # the fewest that any cell had
    findings: Mapping[str, str] = {}  # for each cell with noise that only a candidate has: what that is
    warnings: Sequence[str] = ()

    @property
    def unstable(self) -> dict[str, str]:
        return {cell_id: cause for cell_id, cause in self.found.items() if isinstance(cause, str)}

    @property
    def exit_code(self) -> int:
        if self.broken or self.findings:
            return EXIT_FAIL
        return EXIT_INCOMPLETE if self.unstable or self.unrunnable or not self.found else EXIT_PASS


class _Runs:
    """Every run so far, under the product's own rules alone."""

    def __init__(
        self,
        product: Product,
        stored: LearnedFile,
        binary: Binary,
        jobs: int | None,
        progress: Progress | None,
        is_candidate: bool,
    ) -> None:
        self.binary, self.jobs, self.progress = binary, jobs, progress
        self._is_candidate = is_candidate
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
        self.earlier: dict[str, list[Learned]] = {}
        for scoped in stored.rules:
            for cell_id in scoped.cells:
                self.earlier.setdefault(cell_id, []).append(scoped.learned)
        self.outcomes: dict[str, list[Outcome]] = {}
        self._alike: dict[tuple[str, str], Outcome] = {}
        self._started = time.time()
        self._count = 0

    def run(self, cells: Sequence[Cell]) -> None:
        def with_digest(cell: Cell, outcome: Outcome) -> tuple[tuple[str, str], Outcome | None]:
            if self._is_candidate and outcome.reason == MISSED_EXPECT:  # `expect` binds only a golden
                outcome = Outcome(cell.id, "PASS", capture=outcome.capture)
            ruled = outcome.capture and normalized(self.product, cell, outcome.capture)
            key = cell.id, fingerprint([outcome[:4], ruled and [ruled.classes(), ruled.applied]], 32)
            return key, None if key in self._alike else outcome

        self._count += 1
        with closing(run_cells(self.product, self.binary, cells, self.jobs, with_digest)) as results:
            for done, (key, outcome) in enumerate(results, 1):
                # Runs that did the same share one capture, so a steady cell costs the memory of one run.
                if outcome is not None:
                    self._alike[key] = outcome
                self.outcomes.setdefault(key[0], []).append(self._alike[key])
                if self.progress:
                    self.progress(f"run {self._count} of {self.binary.name}", done, len(cells))

    def ran(self, cell: Cell) -> bool:
        return all(outcome.state == "PASS" for outcome in self.outcomes[cell.id])

    def captures(self, cell: Cell) -> list[Capture]:
        return [outcome.capture for outcome in self.outcomes[cell.id] if outcome.capture is not None]

    def has_varied(self, cell: Cell) -> bool:
        first, *others = self.outcomes[cell.id]
        return any(other is not first for other in others)

    def evidence(self, cell: Cell) -> Evidence:
        own, keep = self.product.rules.all_of(cell), cell.options.keep
        first, last = (
            [rule for rule in own if rule.id in self._first],
            [rule for rule in own if rule.id not in self._first],
        )

        unlearned: dict[int, tuple[Capture, Capture]] = {}  # each with its raw one, whose id then stays its own

        def under(capture: Capture, learned: Sequence[Rule]) -> Capture:
            if learned:
                return normalize(capture, [*first, *(rule for rule in learned if not is_kept(rule.id, keep)), *last])
            if id(capture) not in unlearned:
                unlearned[id(capture)] = capture, normalize(capture, [*first, *last])
            return unlearned[id(capture)][1]

        captures = self.captures(cell)
        given = "\n".join(exactjson.texts(cell.definition))
        reader = reader_for(captures, Window(int(self._started), int(time.time())), given)
        is_live = live.is_live(self.product, self.binary, cell)
        return Evidence(captures, under, reader, self.earlier.get(cell.id, ()), is_live)

    def is_doubtful(self, cell: Cell) -> bool:
        """Whether its runs have differed, or hold a timing that yet may."""
        if (capture := self.outcomes[cell.id][0].capture) is None or not self.ran(cell):
            return False
        return self.has_varied(cell) or any(map(cue("timing").search, exactjson.texts(capture.classes())))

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
    repeat_writes: bool = False,
) -> Lesson:
    """Prints and writes nothing. The first binary is the golden, unless a recording or a name says otherwise.

    Each is held to itself alone; `sides` says which of a candidate's rules a cell gets beside the golden's.
    """
    if not 2 <= count <= MOST_RUNS:
        raise ShadowError(f"--runs is {count}; it takes from 2 to {MOST_RUNS} runs to see what varies")
    stored, recordings = read_learned(product), list(sides.goldens(product))
    binaries = sides.golden_first(binaries, recordings)
    everything = [cell.id for cell in product.cells]
    writing = set() if repeat_writes else _live_writers(product, binaries)
    # They leave the product too, or they would run before the cells that follow them on their server.
    product = product._replace(cells=tuple(cell for cell in product.cells if cell.id not in writing))
    unrunnable = {cell.id: _WRITES for cell in cells if cell.id in writing}
    cells = [cell for cell in cells if cell.id not in writing]
    runs = [_Runs(product, stored, binary, jobs, progress, number > 0) for number, binary in enumerate(binaries)]
    lessons = [_lesson(each, stored, cells, count) for each in runs]
    unrunnable.update(item for each in lessons for item in each.unrunnable.items())
    lesson = lessons[0]._replace(
        broken={cell_id: why for each in lessons for cell_id, why in each.broken.items()},
        unrunnable=unrunnable,
        gaps={cell_id: why for each in lessons for cell_id, why in each.gaps.items()},
        runs=min(each.runs for each in lessons),
    )
    ran = [cell for cell in cells if all(cell.id in each.found for each in lessons)]
    others = [] if sides.was_recorded(binaries[0], recordings) else recordings
    lesson = _with_both_sides(lesson, stored, ran, list(zip(runs, lessons, strict=True)), others)
    return lesson._replace(file=stored.updated(lesson.found, everything))


def _live_writers(product: Product, binaries: Sequence[Binary]) -> set[str]:
    on_live = (cell for cell in product.cells if any(live.is_live(product, binary, cell) for binary in binaries))
    return {cell.id for cell in on_live if live.may_write(cell)}


def _with_both_sides(
    lesson: Lesson,
    stored: LearnedFile,
    cells: Sequence[Cell],
    learned: Sequence[tuple[_Runs, Lesson]],
    recordings: Sequence[Recording],
) -> Lesson:
    """`recordings` are goldens that none of the binaries made. Where one has the cell, all of them are candidates."""
    found: dict[str, Proposal] = {}
    findings: dict[str, str] = {}
    unchecked: set[str] = set()
    for cell in cells:
        recorded = [each for each in recordings if cell.id in each.rows and each.rows[cell.id].has_capture]
        # Until something is learned, one run of a golden does not tell what it holds steady.
        if recorded and os.path.exists(stored.path):
            rules: Proposal = learned[0][0].earlier.get(cell.id, ())
            golden = list(filter(None, (each.raw(cell.id) or each.capture(cell.id) for each in recorded)))
            candidates = learned
        else:
            (runs, first), *candidates = learned
            rules, golden = first.found[cell.id], runs.captures(cell)[:_FRESH_RUNS]
            unchecked.update(each.path for each in recorded if rules and not isinstance(rules, str))
        for runs, each in candidates:
            if isinstance(rules, str):
                break
            if isinstance(proposal := each.found[cell.id], str):
                rules = findings[cell.id] = f"only in {runs.binary.name}: {proposal}"
                break
            rules, difference = sides.admitted(rules, golden, proposal, runs.evidence(cell))
            if difference:
                findings[cell.id] = (
                    f"it varies between runs of {runs.binary.name} where the golden does not: {difference}"
                )
        found[cell.id] = _with_advice(rules, golden) if isinstance(rules, str) else rules
    warnings = tuple(
        f"{path} was recorded from another binary. These rules also hide whatever varies only in this one; to tell, "
        "learn from the golden's binary."
        for path in sorted(unchecked)
    )
    return lesson._replace(found=found, findings=findings, warnings=warnings)


def _with_advice(cause: str, captures: Sequence[Capture]) -> str:
    """Leaving a file out is advised only for a by-product, and only if the cell has something else to show."""
    if not captures or not cause.startswith("effects.files "):
        return cause
    files = captures[0].effects.get("files") or {}
    name = max((name for name in files if cause.startswith(f"effects.files {name}")), key=len, default="")
    shows_more = captures[0].body or any(other != name and "content" in entry for other, entry in files.items())
    if shows_more and _BY_PRODUCT.search(name):
        return f"{cause}; if this file is only a by-product, list it under `ignore_files`"
    return (
        f"{cause}; have the program write it reproducibly (as with SOURCE_DATE_EPOCH or a seed), compare its content "
        "with `read: auto`, or have the cell print it as text"
    )


def _lesson(runs: _Runs, stored: LearnedFile, cells: Sequence[Cell], count: int) -> Lesson:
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

    named = named_gaps(runs.product)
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
            if runs.has_varied(cell) and (difference := disagreement(runs.evidence(cell).under(offered[cell.id]))):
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
        stored = read_learned(product)
        updated = stored.updated(lesson.found, [cell.id for cell in product.cells])
        if updated != stored or not os.path.exists(stored.path):
            replace_file(stored.path, exactjson.to_bytes(updated.text()))
    return load_product(settings.data, settings.root)


def repairs(product: Product) -> Iterator[tuple[str, list[str]]]:
    """For each golden that today's rules have left behind: what is wrong, and the command's words that mend it."""
    digests = InputDigests(product)
    for recording in sides.goldens(product):
        path, binary = recording.path, str(recording.meta.get("binary"))
        rows = [(cell, row) for cell in product.cells if (row := recording.rows.get(cell.id))]
        behind = [
            cell for cell, row in rows if row.has_capture and Inputs.parse(row.inputs).rules != digests.rules(cell)
        ]
        again = ["record", "--force", "--bin", binary, "--out", path]
        if behind:
            yield f"{path} was recorded under other rules", ["renormalize", path] if recording.has_raw else again
        timed = (cell for cell in behind if any(rule.retains("time") for rule in product.rules.of(cell)))
        if (cell := next(timed, None)) and (raw := recording.raw(cell.id)) and not clock_of(raw.measured):
            yield f"{path} does not say when its cells ran, so its times are only checked for being valid", again
        if any(row.reason == "unstable" and cell.id not in product.rules.unstable for cell, row in rows):
            yield f"{path} lacks cells that are steady now", ["record", "--update", "--bin", binary, "--out", path]
