"""The order in which a set of rules acts. Thousands of cells have the same rules, so it is worked out once."""

from collections.abc import Collection, Container, Sequence
from typing import NamedTuple

from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.rule import Rule

_INLINE_SORT, _REWRITE, _LAST_REWRITE, _SORT, _DIGEST, _TOLERANCE = range(6)
_PHASES = {"sort": _SORT, "digest": _DIGEST, "tolerance": _TOLERANCE}
_MOST_KEPT = 64


class Step(NamedTuple):
    rule: Rule
    is_final: bool  # it acts after interned ids have their numbers
    may_fire_alone: bool
    for_the_judge: Json  # what a capture must carry if the rule fired, since comparing has no rules at hand


class Plan:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = tuple(rules)
        self.reads = [rule for rule in rules if rule.action == "read"]
        self.decoding = [Step(rule, False, True, None) for rule in rules if rule.action == "decode"]
        self._reached: dict[tuple[str, ...], list[str]] = {}
        phased = [(phase, rule) for rule in rules if rule.action != "decode" for phase in _phases(rule)]
        self._steps = [
            (Step(rule, phase > _SORT, rule.may_fire_alone, _for_the_judge(rule)), rule.draw, rule.selector.header)
            for phase, rule in sorted(phased, key=lambda each: each[0])
        ]
        self._usual_steps = [each for each in self._steps if each[1] is None]  # few captures hold a generated value

    def steps_that_could_fire(self, generated_kinds: Collection[str], headers: Container[str], text: str) -> list[Step]:
        """For a capture that holds these kinds of generated value, these headers, and all of this text."""
        return [
            step
            for step, kind, header in (self._steps if generated_kinds else self._usual_steps)
            if (kind in generated_kinds if kind else header is None or header in headers or header in text)
        ]

    def reached_by_own_rules(self, classes: tuple[str, ...]) -> list[str]:
        """The harness's rules are left out, since they hide only what the tool generated, a date and a length."""
        if classes not in self._reached:
            own = [rule.selector for rule in self.rules if not rule.id.startswith("harness/")]
            self._reached[classes] = [name for name in classes if any(each.covers(name) for each in own)]
        return self._reached[classes]


_plans: dict[tuple[int, ...], Plan] = {}


def plan_of(rules: Sequence[Rule]) -> Plan:
    """Plans are kept by the identity of their rules, which each plan keeps alive. A rule cannot always be hashed."""
    key = tuple(map(id, rules))
    if (plan := _plans.get(key)) is None:
        if len(_plans) >= _MOST_KEPT:
            _plans.clear()
        plan = _plans[key] = Plan(rules)
    return plan


def _phases(rule: Rule) -> tuple[int, ...]:
    if rule.sorts_inline:
        # Elements may differ only in what is masked, so they are sorted once more.
        return (_INLINE_SORT, _LAST_REWRITE) if "children" in rule.argument else (_INLINE_SORT,)
    if rule.draw == "created":
        return (_LAST_REWRITE,)  # a stored rule may mask the same value, and must keep its meaning
    return (_PHASES.get(rule.action, _REWRITE),)


def _for_the_judge(rule: Rule) -> Json:
    if rule.action == "tolerance":
        return {"rule": rule.id, **rule.selector.as_json(), **rule.argument}
    if rule.retention is not None and any(map(rule.retains, ("time", "magnitude", "host", "user"))):
        return {"rule": rule.id, "readings": rule.label}
    return None
