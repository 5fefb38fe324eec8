"""The causes found so far, and whether a new difference is only one of them again.

A finding is known by its signs and by its trigger: the traits that its input still had once it was shrunk. A sign that
names itself is explained by the finding with its key. Any other is explained by a finding whose trigger the input has.

How far a trigger is trusted depends on how it has done. If most inputs that hold it differ, it is *precise*: it then
explains any change in the same class, and the search steers around it. If few do, it misses part of the real condition,
and it explains only changes of a shape that it has been seen to cause.

Explaining too much hides a cause behind another, which is found once that one is mended. Explaining too little costs a
shrinking, after which the two are seen to be one. An accepted cause is never mended, so it explains only its own keys.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from shadow_oracle.compare.causes.cause import Key
from shadow_oracle.search.explore.noise import Noise
from shadow_oracle.search.explore.pairs import Trial
from shadow_oracle.search.explore.signs import Rank, Sign
from shadow_oracle.search.explore.traits import ABOUT_ITSELF, Traits, asked

_REPEATS_OF_A_BLANKET = 3  # then a cause with no trigger is taken to change any output in its way


@dataclass
class Finding:
    trial: Trial  # of the shrunk input
    sign: Sign
    trigger: Traits
    noise: Noise
    keys: set[tuple[Key, Traits]] = field(default_factory=set)  # each with what the message or the input must hold
    shapes: set[Key] = field(default_factory=set)
    triggers: list[Traits] = field(default_factory=list)
    beneath: set[Traits] = field(default_factory=set)  # triggers of the findings that showed when it was cut further
    cells: set[int] = field(default_factory=set)  # the origins that show it as they are
    inputs: int = 0  # that showed it
    repeats: int = 0
    held: int = 0  # inputs that had its trigger
    hits: int = 0  # and of those, the ones that differed in its way

    @property
    def is_precise(self) -> bool:
        return bool(self.trigger) and 2 * self.hits >= self.held

    def learn(self, signs: Iterable[Sign], trigger: Traits) -> None:
        for sign in signs:
            named = asked(trigger) & sign.named
            options = frozenset(name for name in named if name[0] == "-")  # one that is unknown is so with any value
            self.keys.add((sign.key, (options or named) if sign.names_itself else trigger))
            self.shapes.add(sign.shape)
        if trigger not in self.triggers:
            self.triggers.append(trigger)

    def explains(self, sign: Sign, traits: Traits) -> bool:
        held = sign.named if sign.names_itself else traits
        if any(key == sign.key and needed <= held for key, needed in self.keys):
            return True
        if sign.rank is self.sign.rank is Rank.WORDING and sign.exact == self.sign.exact:
            return True  # the keys differ where one input happens to hold a word of the message
        if sign.names_itself or self.sign.is_forgiven or sign.rank < self.sign.rank:
            return False
        if self.is_precise and self.trigger <= traits and sign.shape[0] in (self.sign.shape[0], "effects.files"):
            return True
        is_blanket = self.repeats >= _REPEATS_OF_A_BLANKET
        return sign.shape in self.shapes and any(each <= traits and (each or is_blanket) for each in self.triggers)

    def is_cause_of(self, other: "Finding") -> bool:
        """Both are shrunk, so whatever their inputs hold is needed."""
        mine, theirs = self.trigger, other.trigger
        is_alike = other.sign.shape in self.shapes
        if self.explains(other.sign, theirs):
            return True
        if self.sign.wavers and other.sign.wavers and mine <= theirs:
            return True
        if self.sign.is_forgiven:
            return is_alike and mine == theirs and not other.sign.names_itself
        if other.sign.rank < self.sign.rank or Rank.WORDING in (self.sign.rank, other.sign.rank):
            return False
        if mine and mine <= theirs and (self.is_precise or mine in other.beneath):
            return True
        if other.sign.names_itself:
            return is_alike and bool(asked(mine)) and asked(mine) == asked(theirs)
        return mine == theirs and (is_alike or (bool(asked(mine)) and self.sign.shape[0] == other.sign.shape[0]))


class Findings:
    def __init__(self) -> None:
        self.all: list[Finding] = []
        self._history: Counter[tuple[Traits, frozenset[Key], bool]] = Counter()

    def explaining(self, sign: Sign, traits: Traits) -> Finding | None:
        return next((finding for finding in self.all if finding.explains(sign, traits)), None)

    def unexplained(self, signs: Iterable[Sign], traits: Traits) -> list[Sign]:
        """The gravest first."""
        return sorted((sign for sign in signs if not self.explaining(sign, traits)), key=lambda sign: sign.rank)

    def is_spoiled(self, traits: Traits) -> bool:
        """Whether an input would most likely show a known cause again."""
        return any(each.trigger <= traits and each.is_precise and not each.sign.is_forgiven for each in self.all)

    def observe(self, traits: Traits, signs: Iterable[Sign], is_taken: bool) -> None:
        record = traits, frozenset(sign.shape for sign in signs), is_taken
        self._history[record] += 1
        for finding in self.all:
            if finding.trigger <= traits:
                _count(finding, record, 1)

    def add(self, new: Finding) -> Finding:
        """Gives the finding that it became, or the earlier one that it turned out to be."""
        for record, times in self._history.items():
            if new.trigger <= record[0]:
                _count(new, record, times)
        known = next((each for each in self.all if each.is_cause_of(new)), None)
        if known is not None and not (new.sign.is_forgiven and not known.sign.is_forgiven):
            _merge(known, new)
            return known
        for narrower in [each for each in self.all if not each.sign.is_forgiven and new.is_cause_of(each)]:
            self.all.remove(narrower)
            _merge(new, narrower)
        self.all.append(new)
        return new

    def in_order(self) -> Iterator[Finding]:
        """By rank, and within one the least alike first: the second unknown option waits for all that is new."""
        seen: Counter[Key] = Counter()
        placed: list[tuple[Rank, int, int, int, Finding]] = []
        for finding in sorted(self.all, key=lambda each: (len(each.trigger), each.trial.case.size)):
            sign = finding.sign
            kind = (*sign.shape, *(sign.key[-1].split()[1:3] if sign.names_itself else ()))
            repeat = seen[kind] if sign.names_itself else 0
            placed.append((sign.rank, repeat, _harmlessness(finding), len(placed), finding))
            seen[kind] += 1
        return (finding for *_, finding in sorted(placed) if not finding.sign.is_forgiven)


def _harmlessness(finding: Finding) -> int:
    """Another answer, given silently, is worse than a new refusal, and that is worse than one that is gone."""
    if finding.trigger & ABOUT_ITSELF:
        return 3
    return 2 if not finding.trial.is_taken else 1 if finding.sign.shape[0] == "status" else 0


def _count(finding: Finding, record: tuple[Traits, frozenset[Key], bool], times: int) -> None:
    """An input that both refused never got as far as the cause, and says nothing of it."""
    _, shapes, is_taken = record
    is_hit = not finding.shapes.isdisjoint(shapes)
    finding.hits += times * is_hit
    finding.held += times * (is_hit or is_taken or finding.sign.rank is Rank.WORDING)


def _merge(kept: Finding, other: Finding) -> None:
    kept.keys |= other.keys
    kept.shapes |= other.shapes
    kept.triggers += [trigger for trigger in other.triggers if trigger not in kept.triggers]
    kept.cells |= other.cells
    kept.inputs += other.inputs
    kept.repeats += 1
