"""The search: batches of new inputs, each followed by the shrinking of what it turned up.

The parent makes every random choice, and it reads results only between batches and in order. The size of a batch
depends on nothing but the runs so far. So one seed and one number of runs give one result, with any number of workers.
Only where the budget is in seconds does the clock decide more: the search then goes on beside an input that is slow
(see `crew`), and learns to avoid slow inputs as it does those that hang (see `stalls`).

Changed wording is plentiful and worth little. It is put aside, and shrunk at the end with a small share of the runs.
"""

import math
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from random import Random
from statistics import median
from typing import NamedTuple

from shadow_oracle.compare.causes.cause import Key
from shadow_oracle.gate.record import Progress
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.search.explore.cases import Case, Role
from shadow_oracle.search.explore.corpus import NEW_FINDING, Corpus, Kept
from shadow_oracle.search.explore.crew import Crew
from shadow_oracle.search.explore.findings import Findings
from shadow_oracle.search.explore.inventor import Invented, Inventor
from shadow_oracle.search.explore.pairs import FIRST_TIMEOUT, Pairs, Trial
from shadow_oracle.search.explore.reach import SLOWER, Reach
from shadow_oracle.search.explore.safety import is_safe
from shadow_oracle.search.explore.shrinking import Hit, Shrunk, shrink
from shadow_oracle.search.explore.signs import Rank
from shadow_oracle.search.explore.stalls import FLOOD, HANG, Stalls
from shadow_oracle.search.explore.traits import ABOUT_ITSELF, asked, traits

_SMALLEST_BATCH, _LARGEST_BATCH = 24, 256
_SHRUNK_AT_ONCE = 8
_REQUESTS_A_BOOT = 12
_RERUNS_OF_THE_WAVERING = 4  # a first test; shrinking has the strict one
MOST_WORDINGS = 10
_WORDING_SHARE = 0.05
_FIRST_MEASURED, _MEASURED_SHARE = 4, 0.4
_OVERTIME = 0.25  # of the budget, for shrinking what was found by its end
_LEAST_SECONDS = 5  # for the first new inputs, if the cells have used up the time
_MOST_HANGS = 20  # of the golden, before a search in which it mostly hangs is given up
_LEAST_TIMEOUT, _TIMEOUT_FACTOR = 2, 10
_KNOWN_TO_THE_PARENT = Case(0, ())  # stands in for an input on its way back, which costs more than its result
_FAILURE_TO_START = re.compile(r"ModuleNotFoundError|ImportError|shared libraries|Can't locate|: (command )?not found")
_SLOW = 0.25  # of the time limit
_WAIT_FOR_AN_INPUT, _WAIT_FOR_SHRINKING = 0.1, 1.0  # seconds for which workers may stand idle


class Budget(NamedTuple):
    runs: int | None = None  # of each side
    seconds: float | None = None
    seed: int = 0


class Search:
    def __init__(self, pairs: Pairs, corpus: Corpus, budget: Budget, started: float, progress: Progress | None) -> None:
        self.pairs, self.corpus, self.budget, self.started, self.progress = pairs, corpus, budget, started, progress
        self.random = Random(f"seed {budget.seed}")
        self.findings = Findings()
        self.counts: Counter[str] = Counter()
        self.not_compared: Counter[str] = Counter()  # by reason
        self.errors: Counter[str] = Counter()  # the golden's
        self.noisy: list[Case] = []
        self.reach: Reach | None = None
        self.stalls = Stalls()
        self._durations: list[float] = []  # of the inputs that the golden took
        self._crew = Crew(pairs.jobs)
        self._may_go_on = False  # while some of a batch is still running
        self._being_shrunk: list[Hit] = []
        self._measured: set[Case] = set()
        self._tried: set[Case] = set()
        self._hits: list[tuple[Hit, tuple[str, ...]]] = []
        self._wordings: dict[Key, Hit] = {}
        self._wording_counts: Counter[Key] = Counter()

    def _spent(self) -> float:
        """The share of the budget."""
        if self.budget.runs is not None:
            return self.counts["runs"] / self.budget.runs
        return (time.monotonic() - self.started) / (self.budget.seconds or 1)

    def deadline(self, share: float) -> float | None:
        return None if self.budget.seconds is None else self.started + share * self.budget.seconds

    @property
    def gave_up(self) -> bool:
        lost = self.not_compared.total()
        return lost >= _MOST_HANGS and lost > self.counts["inputs"] / 2

    @property
    def only_error(self) -> str | None:
        """If the golden has given one and the same to every input."""
        error, count = (self.errors.most_common(1) or [("", 0)])[0]
        return error if error and count == self.counts["inputs"] else None

    @property
    def _cannot_start(self) -> bool:
        return not self._is_idle and bool(_FAILURE_TO_START.search(self.only_error or ""))

    def run(self, cells: Sequence[Case], reviewed: int, inventors: Sequence[tuple[Inventor, float]]) -> None:
        """The first `reviewed` cells have entries, and all run first, so that what those forgive is known."""
        with closing(self._crew):
            self._search(cells, reviewed, inventors)
            self._may_go_on = False
            self._crew.wait()
            self._being_shrunk.clear()
            self._shrink_hits()
            self._shrink_wordings()

    def _search(self, cells: Sequence[Case], reviewed: int, inventors: Sequence[tuple[Inventor, float]]) -> None:
        first = max(reviewed, _SMALLEST_BATCH)
        self._tried.update(cells[:first])
        self._batch([Invented(case) for case in cells[:first]], None)
        self._shrink_hits()
        self._may_go_on = self.budget.runs is None
        sweeps = [map(Invented, cells[first:]), *(sweep for inventor, _ in inventors for sweep in inventor.sweeps())]
        while not (self.gave_up or self._cannot_start) and (
            self._spent() < (end := 1 - _WORDING_SHARE * bool(self._wordings)) or self._is_idle
        ):
            size = min(_LARGEST_BATCH, max(_SMALLEST_BATCH, self.counts["inputs"] // 8))
            if self.budget.runs is not None:
                size = max(1, min(size, math.ceil(end * self.budget.runs) - self.counts["runs"]))
            self.corpus.next_batch()
            close, self.corpus.close = self.corpus.close, []
            sweeps += (inventor.around(case) for case in close for inventor, _ in inventors)
            if not (batch := self._invent(size, sweeps, inventors)):
                break
            deadline = self.deadline(end)
            self._batch(batch, deadline and max(deadline, time.monotonic() + _LEAST_SECONDS * self._is_idle))
            self._shrink_hits()

    @property
    def _is_idle(self) -> bool:
        """One batch of new inputs runs however small the budget is."""
        return self.counts["batches"] < 2

    def _invent(
        self, size: int, sweeps: list[Iterator[Invented]], inventors: Sequence[tuple[Inventor, float]]
    ) -> list[Invented]:
        batch: list[Invented] = []
        for attempt in range(30 * size):
            if len(batch) == size:
                break
            if sweeps and (not self.corpus.kept or self.random.random() < 0.6):
                if (new := next(sweeps[0], None)) is None:
                    del sweeps[0]
                    continue
                if self.corpus.kept:  # until then, only the first has anything to build on
                    sweeps.append(sweeps.pop(0))
            else:
                [(inventor, _)] = self.random.choices(inventors, [share for _, share in inventors])
                new = inventor.moved()
                is_choosy = attempt < 10 * size and self.random.random() < 0.95
                if is_choosy and self.findings.is_spoiled(traits(new.case)):
                    continue
            if new.case in self._tried or not is_safe(new.case, self.pairs.origins[new.case.origin].case):
                continue
            if self._is_cell(new.case) or not self.stalls.avoids(new.case):
                self._tried.add(new.case)
                batch.append(new)
        return batch

    def _batch(self, batch: Sequence[Invented], deadline: float | None) -> None:
        self.counts["batches"] += 1
        by_boot: dict[str, list[Invented]] = {}
        for new in batch:
            by_boot.setdefault(self._boot(new.case), []).append(new)
        sizes = {boot: _REQUESTS_A_BOOT if boot else 1 for boot in by_boot}
        tasks = [all_[at : at + sizes[b]] for b, all_ in by_boot.items() for at in range(0, len(all_), sizes[b])]

        def take(task: list[Invented], trials: list[Trial]) -> None:
            for new, trial in zip(task, trials, strict=True):
                self._take(new, trial._replace(case=new.case))

        self._crew.run(tasks, self._try, take, deadline, _WAIT_FOR_AN_INPUT if self._may_go_on else None)
        if self.reach is not None and self.reach.is_useful:
            self._measure(self.reach, deadline)
        self._show_progress()

    def _measure(self, reach: Reach, deadline: float | None) -> None:
        """Those that hold a word which may lead to a changed line come first."""
        due = _FIRST_MEASURED + int(_MEASURED_SHARE * self.counts["inputs"] / SLOWER) - reach.measured
        aims = set(self.corpus.aims)

        def promise(kept: Kept) -> tuple[bool, float]:
            words = {word for part in kept.trial.case.parts for word in (part.name, *part.values)}
            return not aims.isdisjoint(words), kept.weight

        waiting = sorted((each for each in self.corpus.kept if each.trial.case not in self._measured), key=promise)
        cases = [each.trial.case for each in waiting[::-1][: max(0, due)]]
        self._measured.update(cases)
        done = dict(self.pairs.each(cases, lambda case: reach.measure(self.pairs.cell(case)), deadline))
        self.counts["runs"] += len(done)
        for case, new_lines in zip(done, reach.add(list(done.values())), strict=True):
            if new_lines:
                self.corpus.favour(case)
        self.corpus.aims = reach.aims() or self.corpus.aims

    def _boot(self, case: Case) -> str:
        """Requests with the same name here may share a boot. A cell as it was written has one of its own."""
        origin = self.pairs.origins[case.origin]
        is_plain = not origin.keys.keys() & {"files", "mutation", "mock_control"} and "pre" not in origin.block
        restarts = any(part.role is Role.STEP and not part.name for part in case.parts)
        can_share = origin.is_request and is_plain and not restarts and case != origin.case
        return f"boot {origin.keys.get('service')}" if can_share else ""

    def _try(self, task: list[Invented]) -> list[Trial]:
        """In a worker. A difference that no finding explains is run once more, which is where most noise shows."""
        pairs, trials = self.pairs, []
        for new, first in zip(task, self._first_look(task), strict=True):
            if first is not None and not first.why_not and not self._is_news(first):
                trials.append(first)
                continue
            trial, pair = pairs.trial(new.case, pairs.noise)
            if pair is not None and self._is_news(trial) and trial.signs[0].shape[0] != "broken":
                seen, trial = trial.signs, pairs.steady(trial, pair, 1, pairs.noise)
                if not trial.signs:
                    trial = pairs.wavering(trial._replace(signs=seen), pair, _RERUNS_OF_THE_WAVERING)
            trials.append(trial._replace(runs=trial.runs + (first is not None)))
        return [trial._replace(case=_KNOWN_TO_THE_PARENT) for trial in trials]

    def _first_look(self, task: list[Invented]) -> list[Trial | None]:
        cells = {}
        for at, new in enumerate(task if len(task) > 1 else ()):
            try:
                cells[at] = self.pairs.cell(new.case)
            except ShadowError:
                continue
        ran = dict(zip(cells, self.pairs.run_on_one_boot(list(cells.values())), strict=True)) if cells else {}
        return [
            self.pairs.judged(new.case, ran[at], self.pairs.noise) if at in ran else None for at, new in enumerate(task)
        ]

    def _is_news(self, trial: Trial) -> bool:
        unexplained = self.findings.unexplained(trial.signs, traits(trial.case)) if trial.signs else ()
        return any(sign.rank is not Rank.WORDING or sign.key not in self._wordings for sign in unexplained)

    def _take(self, new: Invented, trial: Trial) -> None:
        case, held = trial.case, traits(trial.case)
        self.counts["runs"] += trial.runs
        self.corpus.consider(trial, held, new.made_of, new.parent)
        if not trial.runs:
            return
        self.counts["inputs"] += 1
        self._note_stall(trial)
        if trial.why_not:
            self.not_compared[trial.why_not.partition("; its last output")[0]] += 1
            return
        if case.origin not in self.pairs.timeouts and trial.seconds:
            self.pairs.timeouts[case.origin] = timeout_for(trial.seconds)
            if (cell := self.pairs.origins[case.origin].cell) and not trial.is_large:
                self.pairs.terse.add(cell.id)
        self.counts["taken"] += trial.is_taken and not held & ABOUT_ITSELF
        self.errors[trial.error] += not trial.is_taken
        self.counts["blocked"] += trial.is_blocked
        if trial.noise is not None:
            self.noisy.append(case)
            self.pairs.noise = self.pairs.noise.joined(trial.noise, for_any_input=True)
        self.findings.observe(held, trial.signs, trial.is_taken_by_either)
        for sign in trial.signs:
            if sign.rank is Rank.WORDING and not sign.is_forgiven:
                self._wording_counts[sign.key] += 1
                known = self._wordings.get(sign.key)
                if known is None or (case.size < known.trial.case.size and not self._is_cell(known.trial.case)):
                    self._wordings[sign.key] = Hit(trial, sign)
            else:
                self._hits.append((Hit(trial, sign), new.made_of))

    def _note_stall(self, trial: Trial) -> None:
        share = trial.both_seconds / 2 / self.pairs.timeouts.get(trial.case.origin, FIRST_TIMEOUT)
        self._durations += [trial.both_seconds] * trial.is_taken
        if trial.has_hung or trial.has_flooded:
            self.stalls.stalled(trial.case, HANG if trial.has_hung else FLOOD)
        elif self.budget.runs is None and share > _SLOW and self._is_unusually_slow(trial):
            self.stalls.stalled(trial.case, share)
        elif trial.is_taken and ABOUT_ITSELF.isdisjoint(traits(trial.case)):
            self.stalls.finished(trial.case)

    def _is_unusually_slow(self, trial: Trial) -> bool:
        """A program that is always slow has no inputs that are worth avoiding."""
        return trial.both_seconds > _TIMEOUT_FACTOR * median(self._durations or [trial.both_seconds])

    def _is_cell(self, case: Case) -> bool:
        origin = self.pairs.origins[case.origin]
        return origin.cell is not None and case == origin.case

    def _is_open(self, hit: Hit) -> bool:
        """Counts it for the finding that explains it, if one does."""
        finding = self.findings.explaining(hit.sign, traits(hit.trial.case))
        if finding is None:
            return True
        finding.inputs += 1
        self.counts["forgiven"] += finding.sign.is_forgiven
        if self._is_cell(hit.trial.case):
            finding.cells.add(hit.trial.case.origin)
        return False

    def _shrink_hits(self) -> None:
        """Until none is left. Those that are likely one cause wait for the first of them."""
        while hits := [each for each in self._hits if self._is_open(each[0])]:
            if self._spent() > 1 + _OVERTIME and any(self.findings.in_order()):
                self.counts["left over"] += len({hit.trial.case for hit, _ in hits})
                break
            hits.sort(key=lambda each: (not each[0].sign.is_forgiven, each[0].sign.rank, each[0].trial.case.size))
            chosen: list[tuple[Hit, tuple[str, ...]]] = []
            self._hits = []
            for each in hits:
                others = (*self._being_shrunk, *(hit for hit, _ in chosen))
                is_due = len(chosen) < _SHRUNK_AT_ONCE and not any(_may_be_one(each[0], other) for other in others)
                (chosen if is_due else self._hits).append(each)
            if not chosen:
                return
            self._shrink(chosen)
        self._hits = []

    def _shrink(self, hits: Sequence[tuple[Hit, tuple[str, ...]]]) -> None:
        """Each comes with the names of what it was made of."""
        deadline = self.deadline(1 + _OVERTIME * any(hit.sign.rank is not Rank.WORDING for hit, _ in hits))
        self._being_shrunk += (hit for hit, _ in hits)
        self._crew.run(
            hits,
            lambda each: shrink(each[0], self.pairs, self.findings, self._may_be_noisy, deadline),
            lambda each, shrunk: self._take_shrunk(*each, shrunk),
            patience=_WAIT_FOR_SHRINKING if self._may_go_on else None,
        )
        if not self._may_go_on:
            self._being_shrunk.clear()  # a worker that died has given no result
        self._show_progress()

    def _take_shrunk(self, hit: Hit, made_of: tuple[str, ...], shrunk: Shrunk) -> None:
        self._being_shrunk.remove(hit)
        self.counts["runs"] += shrunk.runs
        self.counts["shrinking"] += shrunk.runs
        if shrunk.noise is not None:
            self.noisy.append(hit.trial.case)
            self.pairs.noise = self.pairs.noise.joined(shrunk.noise, for_any_input=True)
        if shrunk.finding is not None:
            shrunk.finding.inputs = 1
            shrunk.finding.cells = {hit.trial.case.origin} if self._is_cell(hit.trial.case) else set()
            self.corpus.reward(made_of, NEW_FINDING * (self.findings.add(shrunk.finding) is shrunk.finding))

    def _may_be_noisy(self, case: Case) -> bool:
        """Whether it asks for anything that an input which varied asked for. `sort -R` casts no doubt on `-n`."""
        wanted = asked(traits(case))
        return any(not (varied := asked(traits(each))) or varied & wanted for each in self.noisy)

    def _shrink_wordings(self) -> None:
        """The most common first."""
        end = 1 + _OVERTIME * (self.budget.runs is not None)  # wording is not worth keeping anyone waiting
        hits = [self._wordings[key] for key, _ in self._wording_counts.most_common()]
        while hits := [hit for hit in hits if self._is_open(hit)]:
            room = MOST_WORDINGS - sum(each.sign.rank is Rank.WORDING for each in self.findings.in_order())
            if room <= 0 or (self._spent() > end and any(self.findings.in_order())):
                self.counts["wordings left over"] = len(hits)
                return
            count = min(room, _SHRUNK_AT_ONCE // 2)
            self._shrink([(hit, ()) for hit in hits[:count]])
            hits = hits[count:]

    def _show_progress(self) -> None:
        if self.progress:
            found = sum(1 for _ in self.findings.in_order())
            doing = f"exploring: {self.counts['inputs']:,} inputs, {found} found"
            total = self.budget.runs or round(self.budget.seconds or 0)
            self.progress(doing, min(total, round(self._spent() * total)), total)


def timeout_for(seconds: float) -> float:
    """For the inputs that grow from one that took this long. It is generous, since a loaded machine is slow."""
    return _LEAST_TIMEOUT + round(_TIMEOUT_FACTOR * seconds)


def _may_be_one(hit: Hit, other: Hit) -> bool:
    if hit.trial.case == other.trial.case or hit.sign.is_forgiven != other.sign.is_forgiven:
        return True
    own, theirs = asked(traits(hit.trial.case)), asked(traits(other.trial.case))
    if hit.sign.names_itself:
        return hit.sign.key == other.sign.key and own & hit.sign.named == theirs & other.sign.named
    return hit.sign.shape == other.sign.shape
