"""`shadow bisect`: replays two revisions, and follows each failing cell to its commit. `history` does the searching."""

import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.builds import git, revisions
from shadow_oracle.builds.binaries import meaning_of
from shadow_oracle.builds.revisions import BuildFailed
from shadow_oracle.builds.sources import Tree
from shadow_oracle.disk import replace_file
from shadow_oracle.gate.history import Graph, Search, State, Step, Trail
from shadow_oracle.gate.judging import JudgeOptions
from shadow_oracle.gate.record import Progress
from shadow_oracle.gate.replay import replay
from shadow_oracle.model.cell import Product
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.notices import announce
from shadow_oracle.model.selection import Selection
from shadow_oracle.model.verdict import CellResult, Difference, Report, Verdict
from shadow_oracle.store.opening import open_recording
from shadow_oracle.store.recording import Recording

UNCOMMITTED = "."  # stands in the graph for the working tree's changes
# A program that needs no building shows in this way that it would not have built.
_DOES_NOT_LOAD = (
    r"(?m)^(Syntax|Indentation|Tab|Import|ModuleNotFound)Error\b|: [Ss]yntax error\b|\bCannot find (module|package) "
    r"|error while loading shared libraries"
)


class Change(NamedTuple):
    commits: tuple[str, ...]  # several where some do not build; the newest comes last
    differences: tuple[Difference, ...]  # from the golden, which the cell has from here on and had not before
    is_missing: bool = False  # the golden has the commit, and the candidate lacks it


class Blame(NamedTuple):
    cell: str
    changes: tuple[Change, ...] = ()  # the first made it fail
    why_none: str = ""


class Bisection(NamedTuple):
    report: Report
    blames: tuple[Blame, ...] = ()
    subjects: Mapping[str, str] = {}
    skipped: Mapping[str, str] = {}  # commit -> why it could not be tried
    tried: int = 0
    commits: int = 0


def bisect(
    product: Product,
    golden: str,
    candidate: str,
    out: str,
    options: JudgeOptions,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Bisection:
    old, new = (_tree(product, side) for side in (golden, candidate))
    if old.is_edited or old.commit is None or new.commit is None:
        raise ShadowError("bisect needs a commit to start from; give one as --golden git:REV")
    top, tip = new.repository, UNCOMMITTED if new.is_edited else new.commit
    own, lacked = _parents(top, new.commit, old.commit), _parents(top, old.commit, new.commit)
    if new.is_edited:
        own[UNCOMMITTED] = [new.commit]
    report = replay(product, golden, candidate, out, options, jobs, progress)
    failing = {result.id: result for result in report.cells if result.verdict is Verdict.FAIL}
    if not failing or report.golden is None:
        return Bisection(report)
    with tempfile.TemporaryDirectory(prefix="bisect") as scratch:
        trials = _Trials(product, report, tip, scratch, options, jobs)
        unfit = trials.unfit(failing, golden, candidate)
        graphs = Graph(own), Graph(lacked)
        searches = {
            cell: Trail(*graphs, old.commit, tip, _state(result)).steps()
            for cell, result in failing.items()
            if cell not in unfit
        }
        steps = trials.follow(searches)
    no_commit = "it fails in the same way before the first of these commits"
    blames = tuple(
        Blame(cell, tuple(trials.changes(cell, steps[cell])))
        if steps.get(cell)
        else Blame(cell, why_none=unfit.get(cell, no_commit))
        for cell in failing
    )
    named = {commit for blame in blames for change in blame.changes for commit in change.commits} | set(trials.skipped)
    subjects = {commit: git.subject_of(top, commit) for commit in named - {UNCOMMITTED}}
    return Bisection(report, blames, subjects, trials.skipped, len(trials.tried), len(own))


def _tree(product: Product, given: str) -> Tree:
    if not (meant := meaning_of(product.settings, given)).startswith("git:"):
        raise ShadowError(f'bisect takes two revisions, and "{given}" is not one; write git:REV, as in git:main')
    return revisions.source_of(product.settings, meant)


def _parents(top: str, commit: str, without: str) -> dict[str, list[str]]:
    listed = git.git(top, "rev-list", "--parents", "--topo-order", "--reverse", commit, f"^{without}", "--")
    parents = {words[0]: words[1:] for words in map(str.split, listed.splitlines())}
    if not all(parents.values()) and git.is_shallow(top):
        raise ShadowError("this clone is shallow, and lacks commits between the two; run `git fetch --unshallow`")
    return parents


def _failing(result: CellResult) -> list[Difference]:
    return [difference for difference in result.differences if difference.forgiven_by is None]


def _state(result: CellResult) -> State:
    if result.verdict is not Verdict.FAIL:
        return State()
    differences = _failing(result)
    marks = frozenset(difference.fingerprint for difference in differences) or frozenset({result.detail})
    return State(marks, any(difference.class_ in ("status", "broken") for difference in differences))


class _Trials:
    """Runs some of the cells at one commit after another."""

    def __init__(
        self, product: Product, report: Report, tip: str, scratch: str, options: JudgeOptions, jobs: int | None
    ) -> None:
        assert report.golden is not None
        self.product, self.scratch, self.options, self.jobs = product, scratch, options, jobs
        self.golden, self.tip = report.golden.recording, tip
        self.results = {(tip, result.id): result for result in report.cells}
        self._ends = [open_recording(side.recording) for side in (report.golden, report.candidate)]
        self.tried: set[str] = set()
        self.skipped: dict[str, str] = {}
        self._unbuilt: set[str] = set()

    def _replay(self, side: str, cells: Sequence[str]) -> Report:
        options = self.options._replace(selection=Selection(tuple(cells)), refuse_stale=False, refuse_extra=False)
        return replay(self.product, self.golden, side, self.scratch, options, self.jobs)

    def unfit(self, failing: Mapping[str, CellResult], golden: str, candidate: str) -> dict[str, str]:
        """The cells for which a search would blame a commit by chance."""
        rows = self._ends[0].rows
        unfit = {cell: "the golden cannot run it" for cell in failing if cell not in rows or rows[cell].state != "PASS"}
        for side, name in ((golden, "golden"), (candidate, "candidate")):
            cells = [cell for cell in failing if cell not in unfit]
            for again in self._replay(side, cells).cells if cells else ():
                if _state(again) != (State() if name == "golden" else _state(failing[again.id])):
                    unfit[again.id] = f"it varies from run to run on the {name}; try `shadow learn`"
        return unfit

    def follow(self, searches: Mapping[str, Search[list[Step]]]) -> dict[str, list[Step]]:
        wanted: dict[str, str] = {}  # cell -> the commit that its search waits for
        found: dict[str, list[Step]] = {}

        def advance(cell: str, state: State | None) -> None:
            try:
                wanted[cell] = searches[cell].send(state)
            except StopIteration as end:
                wanted.pop(cell, None)
                found[cell] = end.value

        for cell in searches:
            advance(cell, None)
        while wanted:
            [(commit, _)] = Counter(wanted.values()).most_common(1)
            cells = [cell for cell in wanted if wanted[cell] == commit]
            states = self._try(commit, cells)
            for cell in cells:
                advance(cell, states.get(cell))
        return found

    def _try(self, commit: str, cells: Sequence[str]) -> dict[str, State]:
        """A cell is left out if the commit says nothing of it."""
        if commit in self._unbuilt:
            return {}
        self.tried.add(commit)
        try:
            report = self._replay(f"git:{commit}", cells)
        except BuildFailed as problem:
            announce(f"Stepping around {commit[:10]}, which does not build")
            self.skipped[commit] = str(problem)
            self._unbuilt.add(commit)
            return {}
        states, here = {}, open_recording(report.candidate.recording)
        for result in report.cells:
            self.results[commit, result.id] = result
            if result.verdict is Verdict.INCOMPLETE:
                self.skipped.setdefault(commit, f"{result.id} cannot run: {result.detail}")
            elif _does_not_load(here, result.id) and not any(_does_not_load(end, result.id) for end in self._ends):
                self.skipped.setdefault(commit, f"its code does not load in {result.id}")
            else:
                states[result.id] = _state(result)
        return states

    def changes(self, cell: str, steps: Sequence[Step]) -> Iterator[Change]:
        earlier: set[str] = set()
        for step in steps:
            differences = _failing(self.results[self.tip if step.is_missing else step.commits[-1], cell])
            yield Change(step.commits, tuple(d for d in differences if d.fingerprint not in earlier), step.is_missing)
            earlier |= step.state.marks


def _does_not_load(recording: Recording, cell: str) -> bool:
    row = recording.rows[cell]
    capture = recording.capture(cell) if row.has_capture else None
    if capture is None:
        return re.search(_DOES_NOT_LOAD.replace("^", r"\b"), row.detail) is not None
    return re.search(_DOES_NOT_LOAD, str(capture.effects.get("stderr", ""))) is not None


def write(bisection: Bisection, out: str) -> None:
    def as_json(change: Change) -> dict[str, Json]:
        commits = [commit for commit in change.commits if commit != UNCOMMITTED]
        flags = {"uncommitted": UNCOMMITTED in change.commits, "missing_from_candidate": change.is_missing}
        return {"commits": commits, **{name: True for name, holds in flags.items() if holds}}

    cells = [
        {"id": blame.cell, **as_json(blame.changes[0]), "later": list(map(as_json, blame.changes[1:]))}
        if blame.changes
        else {"id": blame.cell, "commits": [], "reason": blame.why_none}
        for blame in bisection.blames
    ]
    document = {"cells": cells, "subjects": dict(sorted(bisection.subjects.items())), "skipped": bisection.skipped}
    replace_file(os.path.join(out, "bisect.json"), json.dumps(document, indent=1).encode() + b"\n")
