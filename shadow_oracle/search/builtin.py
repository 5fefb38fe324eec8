"""The built-in claim: on every input, the candidate behaves as the golden.

Its proof is a run of the whole space, and nothing less. Its counterexample is an input on which they steadily differ.
"""

import hashlib
import itertools
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from random import Random
from typing import TypeVar

from shadow_oracle.model import exactjson
from shadow_oracle.model.exactjson import dumps
from shadow_oracle.model.words import plural
from shadow_oracle.sandbox.pool import usable_cores
from shadow_oracle.search import journal as words
from shadow_oracle.search.engine import Budget, Check, Proposal
from shadow_oracle.search.inputs import Input, Space
from shadow_oracle.search.journal import Candidate
from shadow_oracle.search.trials import Trials

SAMPLES, ROUNDS = 32, 8  # the defaults
SHRINK_CANDIDATES = 5000
_SHRINK_ROUND = 32

Item = TypeVar("Item")
Progress = Callable[[str, int, int], None]


def _batches(items: Iterable[Item], first: int, most: int) -> Iterator[list[Item]]:
    """Small at first, so that an early hit wastes few runs; then larger, so that starting workers costs little."""
    remaining, size = iter(items), first
    while batch := list(itertools.islice(remaining, size)):
        yield batch
        size = min(2 * size, most)


def _proposal(step: str, inputs: Iterable[Input]) -> Proposal:
    return Proposal(step, [Candidate(words.NOT_TRIED, dumps(given)) for given in inputs])


class Enumerator:
    name = words.PROVER

    def __init__(self, space: Space, trials: Trials, limit: int, progress: Progress | None) -> None:
        self.space, self.trials, self.progress = space, trials, progress
        self.feasible = space.size is not None and space.size <= limit
        self.hit: Input | None = None
        self.notes: list[str] = []

    def certificate(self) -> str:
        """What a full run covers. The digest is of every input in order, one JSON object a line."""
        lines = hashlib.sha256()
        for given in self.space.every():
            lines.update(exactjson.to_bytes(dumps(given) + "\n"))
        covered = {name: domain.describe() for name, domain in self.space.domains.items()}
        return dumps({"inputs": self.space.size, "covered": covered, "inputs_sha256": lines.hexdigest()})

    def propose(self) -> Generator[Proposal, Candidate | None, None]:
        if self.feasible:
            yield Proposal("enumerate", [Candidate(words.NOT_TRIED, self.certificate())])

    def check(self, artifacts: Sequence[str]) -> Iterator[Check]:
        for artifact in artifacts:
            fits = self.feasible and artifact == self.certificate()
            yield self._run_all() if fits else Check(False, "the certificate is not of this input space")

    def _run_all(self) -> Check:
        trials, size = self.trials, self.space.size or 0
        statuses: Counter[str] = Counter()
        outcomes = set()
        done = 0
        for batch in _batches(self.space.every(), 8, 8 * max(8, trials.jobs or usable_cores())):
            for given, trial in zip(batch, trials.run(batch), strict=True):
                if trial.agrees and trial.reference is not None:
                    statuses[dumps(trial.reference.status)] += 1
                    outcomes.add(trial.outcome_digest)
                elif trial.result is not None:
                    self.hit = given
                    return Check(False, f"{dumps(given)} differs in {', '.join(trial.result.classes)}")
            done += len(batch)
            if self.progress:
                self.progress("enumerating", done, size)
            if trials.gave_up:
                break
        if statuses.total() != size:
            return Check(False, f"only {statuses.total()} of {plural(size, 'input')} could be compared")
        if size > 1 and len(outcomes) == 1:
            self.notes.append("Every input gave the same outcome; check that the cell does what it is meant to.")
        seen = ", ".join(f"{status} on {count}" for status, count in sorted(statuses.items())[:10])
        return Check(True, f"agreed on all {plural(size, 'input')}: {plural(len(outcomes), 'outcome')}, status {seen}")


class Searcher:
    name = words.REFUTER

    def __init__(self, enumerator: Enumerator, budget: Budget) -> None:
        self.enumerator, self.budget = enumerator, budget
        self.space, self.trials, self.progress = enumerator.space, enumerator.trials, enumerator.progress
        self.notes: list[str] = []

    def _searches(self) -> Iterator[Proposal]:
        enumerator = self.enumerator
        if enumerator.hit is not None:
            yield _proposal("enumerate", [enumerator.hit])
        elif enumerator.feasible:
            return  # every input has been run
        yield _proposal("boundaries", self.space.edges())
        random = Random(f"seed {self.budget.seed}")
        for number in range(self.budget.rounds):
            if self.progress:
                self.progress("sampling", number, self.budget.rounds)
            yield _proposal("sample", (self.space.draw(random) for _ in range(self.budget.samples)))

    def propose(self) -> Generator[Proposal, Candidate | None, None]:
        for proposal in self._searches():
            if self.trials.gave_up:
                return
            result = yield proposal
            if result is not None and result.status == words.ACCEPTED:
                yield from self._shrink(exactjson.loads(result.artifact))
                return

    def _shrink(self, smallest: Input) -> Generator[Proposal, Candidate | None, None]:
        steps = self.space.simpler(smallest)
        proposed = 0
        while batch := list(itertools.islice(steps, _SHRINK_ROUND)):
            if proposed >= SHRINK_CANDIDATES or self.trials.gave_up:
                self.notes.append("Shrinking stopped at its limit, so a smaller counterexample may exist.")
                return
            proposed += len(batch)
            if self.progress:
                self.progress("shrinking", proposed, SHRINK_CANDIDATES)
            result = yield _proposal("shrink", batch)
            if result is not None and result.status == words.ACCEPTED:
                steps = self.space.simpler(exactjson.loads(result.artifact))

    def _input(self, artifact: str) -> Input | None:
        try:
            given = exactjson.loads(artifact)
        except ValueError:
            return None
        return given if self.space.holds(given) else None

    def check(self, artifacts: Sequence[str]) -> Iterator[Check]:
        for batch in _batches(map(self._input, artifacts), 4, 16):
            if self.trials.gave_up:
                return
            trials = iter(self.trials.run([given for given in batch if given is not None]))
            for given in batch:
                if given is None:
                    yield Check(False, "not an input of this spec")
                elif (trial := next(trials)).result is None:
                    yield Check(False, f"not covered: {trial.why_not}")
                else:
                    yield Check(False, "no difference") if trial.agrees else Check(*self.trials.confirm(given, trial))
