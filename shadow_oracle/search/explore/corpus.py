"""What the search has learned: which inputs to build on, and which ingredients are worth using again.

An input is kept when the two binaries did something with it that they had not done before, or when it is the first in
which an option or a word was accepted. Those that the golden took, that are small, whose output is rare and on which
the two agree are picked most often: a change to such an input shows one cause, and not two on top of each other.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import accumulate
from random import Random
from typing import Generic, NamedTuple, TypeVar

from shadow_oracle.search.explore.cases import DATA, Case, Part
from shadow_oracle.search.explore.pairs import Trial
from shadow_oracle.search.explore.signs import Rank
from shadow_oracle.search.explore.traits import ABOUT_ITSELF, Traits, asked

Item = TypeVar("Item")

_NEW_BEHAVIOUR, NEW_FINDING = 1.0, 5.0  # what each earns, beside at most 1 for being accepted
_FEW_AIMS = 30
_NEW_CODE = 3.0  # a weight; any other input has at most 1


class Kept(NamedTuple):
    trial: Trial
    weight: float


class Choices(Generic[Item]):
    """Items to draw by weight."""

    def __init__(self, weights: Mapping[Item, float]) -> None:
        self.items, self._sums = list(weights), list(accumulate(weights.values()))

    def __bool__(self) -> bool:
        return bool(self.items)

    def draw(self, random: Random) -> Item:
        return random.choices(self.items, cum_weights=self._sums)[0]


class Corpus:
    def __init__(self) -> None:
        self.kept: list[Kept] = []
        self.accepted: dict[str, dict[tuple[str, ...], None]] = defaultdict(dict)  # by option or parameter: values
        self.said: dict[str, dict[str, None]] = defaultdict(dict)  # by trait, or "" for any: words of the answers
        self.aims: list[str] = []  # words and numbers that may lead to changed lines which have not run
        self.close: list[Case] = []  # that have come close to changed code since this was last emptied
        self._seen: set[Hashable] = set()
        self._outputs: Counter[str] = Counter()
        self._output_of: dict[Case, str] = {}
        self._uses: Counter[str] = Counter()
        self._gains: dict[str, float] = defaultdict(float)
        self._choices: dict[Hashable, Choices] = {}  # type: ignore[type-arg]

    def consider(self, trial: Trial, traits: Traits, made_of: Sequence[str], parent: Case | None = None) -> None:
        """`made_of` names the moves and samples that gave the input from its parent."""
        self._outputs[trial.output] += 1
        self._output_of[trial.case] = trial.output
        is_new = not trial.why_not and trial.behaviour not in self._seen
        self._seen.add(trial.behaviour)
        # An option such as --version is accepted with anything, and then hides it.
        gain = trial.is_taken_by_either / math.sqrt(self._outputs[trial.output] if trial.is_taken else 1)
        if parent is not None and self._output_of.get(parent) == trial.output and not trial.signs:
            gain /= 10  # the change had no effect
        for name in (*asked(traits), *made_of):
            self._uses[name] += 1
            self._gains[name] += gain + _NEW_BEHAVIOUR * is_new
        firsts = asked(traits) - self._seen if trial.is_taken else frozenset()
        self._seen |= firsts
        is_by_words = gain == 1 and (parent is None or _data(parent) == _data(trial.case))
        for part in trial.case.parts:
            if trial.is_taken and part.name and part.values and len(self.accepted[part.known_as or part.name]) < 50:
                self.accepted[part.known_as or part.name][part.values] = None
        if trial.said:
            given = {value for part in trial.case.parts for value in part.values}
            for name in ("", *sorted(asked(traits))):
                if len(self.said[name]) < (500 if not name else 30):
                    self.said[name].update(dict.fromkeys(word for word in trial.said if word not in given))
        if not ABOUT_ITSELF.isdisjoint(traits):
            return
        if is_new or any(name[0] == "-" or name in self.aims for name in firsts) or (firsts and is_by_words):
            differs = any(sign.rank is not Rank.WORDING for sign in trial.signs)
            weight = (1 if trial.is_taken else 0.3 if trial.is_taken_by_either else 0.05) * (0.2 if differs else 1)
            weight /= (1 + trial.case.size / 300) * (1 + len(asked(traits)) ** 2 / 4)
            self.kept.append(Kept(trial, weight))
        if trial.is_taken and not trial.signs and len(self.aims) < _FEW_AIMS:
            self._note_aims(trial.case)

    def _note_aims(self, case: Case) -> None:
        """Without coverage, an option that took a word from beside a changed line is the sign of being close."""
        named = {value for part in case.parts if part.name for value in part.values}.intersection(self.aims)
        has_data = any(part.values[0] for part in _data(case))
        if new := {("aim", value, has_data) for value in named if not value.isdigit()} - self._seen:
            self._seen |= new
            self.close.append(case)

    def favour(self, case: Case) -> None:
        """It was the first to run some of the changed code."""
        self.close.append(case)
        self.kept = [Kept(trial, _NEW_CODE if trial.case == case else weight) for trial, weight in self.kept]

    def reward(self, names: Sequence[str], amount: float) -> None:
        for name in names:
            self._gains[name] += amount

    def promise(self, name: str) -> float:
        """How well it has done, as far as its uses so far tell."""
        return min(2.0, (self._gains.get(name, 0.0) + 0.5) / (self._uses[name] + 1))

    def due(self, name: str) -> float:
        """`promise`, but less with each use, so that all which works gets its turn."""
        return min(0.5, self.promise(name)) / math.sqrt(1 + self._uses[name] / 4)

    def next_batch(self) -> None:
        self._choices.clear()

    def choices(self, name: Hashable, weights: Callable[[], Mapping[Item, float]]) -> Choices[Item]:
        """Weighed once for each batch."""
        if name not in self._choices:
            self._choices[name] = Choices(weights())
        return self._choices[name]

    def cases(self, name: Hashable, is_wanted: Callable[[Trial], bool]) -> Choices[Case]:
        def weights() -> dict[Case, float]:
            wanted = (each for each in self.kept if is_wanted(each.trial))
            return {trial.case: weight / self._outputs[trial.output] ** 0.3 for trial, weight in wanted}

        return self.choices(("cases", name), weights)


def _data(case: Case) -> list[Part]:
    return [part for part in case.parts if part.role in DATA]
