"""Runs inputs on both sides, and says of each whether they agree, differ, or could not be compared."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.gate import cellrun, runner
from shadow_oracle.gate.replay import refuse_one_server
from shadow_oracle.model import remarks
from shadow_oracle.model.capture import Capture, Outcome
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import dumps
from shadow_oracle.model.text import fingerprint
from shadow_oracle.model.verdict import CellResult
from shadow_oracle.report import wording
from shadow_oracle.search.forgiveness import Forgiveness
from shadow_oracle.search.inputs import Input
from shadow_oracle.search.template import Template

RERUNS = 5  # of a hit. Noise that has only two values gets through once in a thousand hits.
MOST_BROKEN = 20  # inputs that hang or cannot run, before the search stops: each may cost a whole timeout
_SHOWN_DIFFERENCES = 6


class Trial(NamedTuple):
    """With no `result`, the input is not covered, and `why_not` says why."""

    result: CellResult | None = None
    why_not: str = ""
    reference: Capture | None = None  # the golden's capture, or without one the candidate's
    broke: bool = False
    is_forgiven_unproven: bool = False

    @property
    def agrees(self) -> bool:
        return self.result is not None and not self.result.classes

    @property
    def outcome_digest(self) -> str:
        return fingerprint(self.reference.classes()) if self.reference else ""


class Trials:
    def __init__(
        self, template: Template, product: Product, golden: Binary | None, candidate: Binary, jobs: int | None
    ) -> None:
        self.template, self.product, self.golden, self.candidate, self.jobs = template, product, golden, candidate, jobs
        self.compared: set[str] = set()
        self.uncovered: dict[str, str] = {}  # input -> why
        self.broken: set[str] = set()
        self.forgiven: dict[str, set[str]] = defaultdict(set)  # entry -> the inputs that needed it
        self._differed: set[str] = set()
        self._forgiveness = Forgiveness(product, golden.version if golden else None, self._candidate_captures)

    @property
    def gave_up(self) -> bool:
        return len(self.broken) >= MOST_BROKEN

    def _outcomes(self, binary: Binary | None, cells: dict[int, Cell]) -> dict[int, Outcome]:
        if binary is None or not cells:
            return {}
        numbers = {id(cell): number for number, cell in cells.items()}  # their own ids are all alike

        def normalized(cell: Cell, outcome: Outcome) -> tuple[int, Outcome]:
            capture = outcome.capture and cellrun.normalized(self.product, cell, outcome.capture)
            return numbers[id(cell)], outcome._replace(capture=capture)

        outcomes = dict(runner.run_cells(self.product, binary, list(cells.values()), self.jobs, normalized))
        if why := remarks.texts(outcomes.values(), remarks.Kind.BYPASS):
            raise ShadowError(f"the spec's cell never runs {binary.name}: {why[0]}")
        return outcomes

    def _candidate_captures(self, cells: Sequence[Cell]) -> dict[str, Capture | None]:
        outcomes = self._outcomes(self.candidate, dict(enumerate(cells)))
        return {cells[number].id: outcome.capture for number, outcome in outcomes.items()}

    def _run(self, inputs: Sequence[Input]) -> list[Trial]:
        trials, cells = {}, {}
        for number, given in enumerate(inputs):
            try:
                cells[number] = self.template.cell(given)
            except ShadowError as problem:
                trials[number] = Trial(why_not=f"it makes no valid cell: {problem}")
        if self.golden is not None:
            refuse_one_server(self.product, list(cells.values()), self.golden, self.candidate)
        old = self._outcomes(self.golden, cells)
        for number, outcome in old.items():
            if outcome.state != "PASS":
                trials[number] = _not_run("golden", outcome)
                del cells[number]
        for number, outcome in self._outcomes(self.candidate, cells).items():
            trials[number] = _judged(cells[number], old[number].capture if old else None, outcome, self._forgiveness)
        return [trials[number] for number in range(len(inputs))]

    def run(self, inputs: Sequence[Input]) -> list[Trial]:
        trials = self._run(inputs)
        for given, trial in zip(inputs, trials, strict=True):
            text = dumps(given)
            if trial.broke:
                self.broken.add(text)
            if trial.is_forgiven_unproven:
                self.compared.add(text)
            if trial.result is None:
                self.uncovered.setdefault(text, trial.why_not)
                continue
            self.compared.add(text)
            for entry_id in trial.result.entries:
                self.forgiven[entry_id].add(text)
            if not trial.agrees:
                self._differed.add(text)
            elif text in self._differed:
                self.uncovered.setdefault(text, "noise: it differed once, and then agreed")
        return trials

    def confirm(self, given: Input, hit: Trial) -> tuple[bool, str]:
        """Whether some class differs on every run while the golden stays the same in it; and that, in words."""
        assert hit.result is not None and hit.reference is not None
        steady = set(hit.result.classes)
        for count in (1, RERUNS - 1):
            for again in self._run([given] * count):
                steady &= set(again.result.classes if again.result else ())
                if self.golden is not None and again.reference is not None:
                    unsteady = judge_cell(self.template.cell(given).info, hit.reference, again.reference).classes
                    steady -= set(unsteady) - {"reference"}
            if not steady:
                why = f"noise: {', '.join(hit.result.classes)} changes from run to run; `shadow learn` finds the rules"
                self.uncovered.setdefault(dumps(given), why)
                return False, why
        found = [difference for difference in hit.result.differences if difference.class_ in steady]
        lines = list(map(wording.one_line, found[:_SHOWN_DIFFERENCES]))
        return True, "\n".join(lines + (["… and more"] if len(found) > len(lines) else []))


def _not_run(side: str, outcome: Outcome) -> Trial:
    how = f"could not run ({outcome.reason})" if outcome.state == "SKIP" else "broke"
    return Trial(why_not=f"the {side} {how}: {outcome.detail}", broke=outcome.capture is None)


def _judged(cell: Cell, golden: Capture | None, new: Outcome, forgiveness: Forgiveness) -> Trial:
    # As in the gate, a candidate that crashes or misses `expect` beside a sound golden is simply different.
    if new.capture is None or (new.state != "PASS" and golden is None):
        return _not_run("candidate", new)
    if golden is not None and golden.status in (126, 127) and new.capture.status in (126, 127):
        return Trial(why_not=f"both sides exited {golden.status}, as when a command or a shared library is missing")
    result, entry_id = forgiveness.judge(cell.info, golden, new.capture)
    if entry_id is not None:
        why = f'entry "{entry_id}" forgives it, but only a transform or a proof of growth holds for every input'
        return Trial(why_not=why, is_forgiven_unproven=True)
    return Trial(result, reference=golden or new.capture)
