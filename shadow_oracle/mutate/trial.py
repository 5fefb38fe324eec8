"""Sends damaged captures through the real rules, register and judge, and says what swallowed those that got by."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.compare.differ import compare
from shadow_oracle.model import exactjson
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.register import Entry
from shadow_oracle.model.rule import Rule
from shadow_oracle.mutate.damage import STRANGER, Mutation, Worth
from shadow_oracle.normalize.engine import normalize, with_contents


class Blind(NamedTuple):
    class_: str
    path: str
    line: int | None
    by: str  # a rule's or an entry's id
    source: str  # "rule", "entry" or "control"; "judge" would be a bug of ours
    mutation: str

    def as_json(self) -> dict[str, Json]:
        return dict(zip(("class", *self._fields[1:]), self, strict=True))


class Attempt(NamedTuple):
    blind: Blind | None  # None if it is caught: its own class differs, and no entry forgives that
    fired: Sequence[Rule]  # on either side


class Trial:
    def __init__(self, info: CellInfo, raw: Capture, rules: Sequence[Rule], entries: Sequence[Entry]) -> None:
        if any(rule.action == "read" for rule in rules):  # damage is done inside the content, where the rules act
            raw, rules = with_contents(raw, rules)[0], [rule for rule in rules if rule.action != "read"]
        self.info, self.raw, self.rules, self.entries = info, raw, rules, entries
        self.classes = raw.classes()
        self.golden = normalize(raw, rules)
        self.count = 0
        self._goldens: dict[tuple[str, ...], Capture] = {}

    def attempt(self, name: str, mutation: Mutation, suspect: Rule | None = None) -> Attempt:
        self.count += 1
        damaged = self._damaged(name, mutation)
        mutant = normalize(damaged, self.rules)
        fired = [rule for rule in self.rules if rule.id in self.golden.applied or rule.id in mutant.applied]

        def blind(by: str, source: str) -> Attempt:
            return Attempt(Blind(name, mutation.path, mutation.line, by, source, mutation.kind), fired)

        found = [d for d in judge_cell(self.info, self.golden, mutant, self.entries).differences if d.class_ == name]
        if name == "reference":  # a mismatch that the golden has too is not this mutation's doing
            found = [difference for difference in found if difference.path == mutation.path]
        if found and all(difference.forgiven_by for difference in found):
            return blind(str(found[0].forgiven_by), "entry")
        hides = _hides_stranger if mutation.worth is Worth.SHAPE else _hides_difference
        if found and (mutation.worth is not Worth.SHAPE or not hides(name, self.golden, mutant)):
            return Attempt(None, fired)
        culprit = self._culprit(fired, suspect, damaged, lambda old, new: hides(name, old, new))
        return blind(culprit.id, "rule") if culprit else blind("", "judge")

    def is_accident(self, name: str, mutation: Mutation, fired: Sequence[Rule]) -> bool:
        """Whether it was caught only by moving a value from one rule's placeholder to another's."""
        fired = [rule for rule in fired if rule.selector.covers(name)]
        if len(fired) < 2 or name == "reference":
            return False
        damaged = self._damaged(name, mutation)
        alone = ([rule] for rule in fired if rule.draw is None)
        return any(_hides_difference(name, self._golden_under(rules), normalize(damaged, rules)) for rules in alone)

    def _damaged(self, name: str, mutation: Mutation) -> Capture:
        if name == "reference":
            return self.raw._replace(reference=mutation.value)
        return self.raw.with_classes({**self.classes, name: mutation.value})

    def _golden_under(self, rules: list[Rule]) -> Capture:
        key = tuple(rule.id for rule in rules)
        if key not in self._goldens:
            self._goldens[key] = normalize(self.raw, rules)
        return self._goldens[key]

    def _culprit(
        self, fired: list[Rule], suspect: Rule | None, damaged: Capture, hides: Callable[[Capture, Capture], bool]
    ) -> Rule | None:
        """A rule that hides it alone, else the one with which the rules before it begin to."""
        if len(fired) == 1:
            return fired[0]
        alone = [[rule] for rule in sorted(fired, key=lambda rule: rule is not suspect)]
        for rules in [*alone, *(fired[:count] for count in range(2, len(fired) + 1))]:
            if hides(self._golden_under(rules), normalize(damaged, rules)):
                return rules[-1]
        return None


def _hides_difference(name: str, golden: Capture, mutant: Capture) -> bool:
    if golden.tolerances:
        return name not in compare(golden, mutant).classes
    return exactjson.same(golden.classes().get(name), mutant.classes().get(name))


def _hides_stranger(name: str, golden: Capture, mutant: Capture) -> bool:
    def strangers(capture: Capture) -> int:
        return sum(text.count(STRANGER) for text in exactjson.texts(capture.classes().get(name)))

    return strangers(mutant) <= strangers(golden)
