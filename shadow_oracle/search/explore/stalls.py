"""Learns what makes a program hang, write without end or crawl, so that the search stops paying for it.

An input that stalled is blamed on the *features* of it that have done worst: an option, a kind of value that an option
was given, a trait of the data, or failing those two of them together. No run is spent on finding that out; the inputs
that have finished so far are the evidence.

The blame may be wrong, and it is often too wide: `shuf -r` never ends, but `shuf -r -n 3` does. So an input that holds
the features is still let through now and then, and more rarely with each stall. If it finishes, the options that it
added are taken to be a *cure*, and inputs with those run freely. If it added none, that counts against the blame.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations

from shadow_oracle.search.explore.cases import ARGUMENTS, Case, Role
from shadow_oracle.search.explore.traits import asked, traits

Features = frozenset[str]

HANG, FLOOD = 1.0, 0.25  # what a stall costs, as a share of the time limit
_BACK_OFF = 8  # so many inputs are passed over after one hang, and that many times more after each further one
_VAST = 1e6
_MOST_PAIRED, _MOST_NAMED = 30, 3


@dataclass
class _Blame:
    features: Features
    options: set[str] = field(default_factory=set)  # of the inputs that stalled
    cures: list[Features] = field(default_factory=list)
    stalls: int = 0
    finishes: int = 0  # with no cure
    cost: float = 0.0
    passed_over: int = 0  # since the last stall
    avoided: int = 0

    @property
    def interval(self) -> int:
        return int(_BACK_OFF ** min(self.cost, 10))

    def holds_for(self, held: Features) -> bool:
        return self.features <= held and self.finishes < self.stalls and not any(cure <= held for cure in self.cures)


class Stalls:
    def __init__(self) -> None:
        self._blames: list[_Blame] = []
        self._stalled: list[Features] = []
        self._finished: list[Features] = []
        self._unread: list[Case] = []  # finished too; most programs never stall, and then need no features
        self._avoided: set[Case] = set()

    @property
    def avoided(self) -> int:
        return len(self._avoided)

    def culprits(self) -> str:
        """In words that follow "with". The one that was avoided most comes first."""
        standing = (each for each in self._blames if each.avoided and each.finishes < each.stalls)
        ordered = sorted(standing, key=lambda each: -each.avoided)
        named = [_in_words(each.features) for each in ordered[:_MOST_NAMED]]
        return ", or with ".join(named) + (", among others" if ordered[_MOST_NAMED:] else "")

    def finished(self, case: Case) -> None:
        """Only for an input that was taken, since one that was refused never got as far."""
        self._unread.append(case)
        held = features(case) if self._blames else frozenset()
        for blame in (each for each in self._blames if each.holds_for(held)):
            if cure := _options(held) - blame.options:
                blame.cures.append(cure)
            else:
                blame.finishes += 1
                blame.passed_over = 2 * blame.interval  # so that the next is let through too

    def stalled(self, case: Case, cost: float) -> None:
        self._finished += map(features, self._unread)
        self._unread.clear()
        self._stalled.append(held := features(case))
        blamed = [each for each in self._blames if each.holds_for(held)]
        if not blamed and (worst := self._worst(held)):
            if all(each.features != worst for each in self._blames):
                self._blames.append(_Blame(worst))
            blamed = [each for each in self._blames if each.features == worst]
        for blame in blamed or [each for each in self._blames if each.features <= held]:
            blame.cures = [cure for cure in blame.cures if not cure <= held]
            blame.options |= _options(held)
            blame.stalls, blame.cost, blame.passed_over = blame.stalls + 1, blame.cost + cost, 0

    def _worst(self, held: Features) -> Features:
        """Those that stall at least as often as not. Where several have done equally badly, it takes them all."""
        singles = [frozenset((name,)) for name in sorted(held)]
        pairs = [first | second for first, second in combinations(singles[:_MOST_PAIRED], 2)]
        stalled, finished = (Counter(each & held for each in seen) for seen in (self._stalled, self._finished))
        for suspects in (singles, pairs):
            counts = {each: (_holding(stalled, each), _holding(finished, each)) for each in suspects}
            scores = {each: bad / (bad + good + 1) for each, (bad, good) in counts.items() if bad >= good}
            if scores:
                worst = max(scores.values())
                return frozenset().union(*(each for each, score in scores.items() if score == worst))
        return frozenset()

    def avoids(self, case: Case) -> bool:
        """Whether to pass this input over. One with a new option may show a cure, and gets its turn sooner."""
        held = features(case) if self._blames else frozenset()
        blames = [each for each in self._blames if each.holds_for(held)]
        for blame in blames:
            if blame.passed_over < blame.interval * (1 if _options(held) - blame.options else 2):
                blame.passed_over += case not in self._avoided
                blame.avoided += 1
                self._avoided.add(case)
                return True
        for blame in blames:
            blame.passed_over = 0
            self._avoided.discard(case)
        return False


def features(case: Case) -> Features:
    found = set(traits(case))
    files = {part.name for part in case.parts if part.role is Role.FILE}
    for part in case.parts:
        if part.role in (*ARGUMENTS, Role.PARAMETER):
            name = part.known_as or part.name or "an argument"
            found.update(f"{name} {_kind(value)}" for value in part.values if value not in files)
    return frozenset(found)


def _kind(value: str) -> str:
    """A vast number is slow whichever it is. Any other value stands for itself."""
    numbers = re.findall(r"(?i)\d+(?:\.\d+)?(?:e\+?\d+)?|\binf(?:inity)?\b", value, re.ASCII)
    return "of a million or more" if any(float(each) >= _VAST for each in numbers) else repr(value[:40])


def _in_words(blamed: Features) -> str:
    """An option goes without saying beside its value. A trait of some value is named only if nothing else is."""
    names = asked(blamed) or {f"such input ({name[1:]})" for name in blamed}
    said = {word.strip("'") for name in names if " " in name for word in name.split()}
    return " and ".join(sorted(names - said))


def _options(held: Iterable[str]) -> Features:
    return frozenset(name for name in held if name[0] == "-" and " " not in name)


def _holding(seen: Counter[Features], wanted: Features) -> int:
    return sum(count for held, count in seen.items() if wanted <= held)
