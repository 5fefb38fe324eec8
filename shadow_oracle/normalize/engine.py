"""Applies rules to a capture.

`read` and `decode` go first, so that the others act inside what they open, and then the sorts within a line. Rewrites
(`mask`, `intern`, `drop`, `bucket`) follow, in the order written. Sorting comes next, so that it sees steady text.
Interned ids are then numbered by where they ended up, and `digest` seals what is left.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from shadow_oracle.model import bulk, exactjson, places
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.errors import Overrun, ShadowError, Unrunnable
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.patterns import compiled
from shadow_oracle.model.rule import Rule, Selector
from shadow_oracle.normalize import generated_values
from shadow_oracle.normalize.actions import Action, Shared, action_of
from shadow_oracle.normalize.plan import plan_of
from shadow_oracle.normalize.renumber import renumber


def normalize(capture: Capture, rules: Sequence[Rule], next_step: Callable[[], object] = lambda: None) -> Capture:
    """`next_step` is called where a time limit may start anew: after `read`, and before each rule on a large value."""
    if not plan_of(rules).reads:
        return _rewritten(capture, rules, next_step)
    content, fired = with_contents(capture, rules)
    next_step()
    done = _rewritten(content, [rule for rule in rules if rule.action != "read"], next_step)
    if not fired:
        return done
    return done._replace(
        applied=tuple(sorted({*done.applied, *fired})), optional=tuple(sorted({*done.optional, *fired}))
    )


def random_ids(capture: Capture, rules: Sequence[Rule]) -> set[str]:
    """The values in a raw capture that its rules expect to be different in every run."""
    found: set[str] = set()
    content = with_contents(capture, rules)[0] if plan_of(rules).reads else capture
    _rewritten(content, [rule for rule in rules if rule.action != "read"], lambda: None, found)
    return found


def with_contents(capture: Capture, rules: Sequence[Rule]) -> tuple[Capture, tuple[str, ...]]:
    """The capture under the `read` rules alone, and the ids of those that read something."""
    from shadow_oracle.readers.captures import read_capture

    try:
        return read_capture(capture, rules)[:2]
    except Unrunnable as problem:
        raise ShadowError(problem.detail) from None


def _rewritten(
    capture: Capture, rules: Sequence[Rule], next_step: Callable[[], object], random: set[str] | None = None
) -> Capture:
    plan, values = plan_of(rules), _Values(capture.classes(), next_step)
    fired = [step for step in plan.decoding if values.apply(step.rule, Shared((), {}, {}))]
    all_text = values.all_text()
    values.may_nest_headers = "headers" in all_text or "trailers" in all_text
    spellings_found = generated_values.found(capture.draws, all_text)
    steps = plan.steps_that_could_fire(spellings_found, capture.headers, all_text)
    if not steps and not fired and "<" not in all_text:
        return capture._replace(draws={}) if capture.draws else capture

    lookalikes = (
        _lookalikes(rules, values.all_text(with_repeats=True)) if "<" in all_text and not capture.applied else ()
    )
    shared = Shared(rules, spellings_found, capture.draws, capture.measured)
    fired += [step for step in steps if not step.is_final and values.apply(step.rule, shared)]
    if random is not None:
        random.update(shared.random_ids)
    if shared.interned:
        values = _Values(renumber(values.by_class, shared), next_step)
    fired += [step for step in steps if step.is_final and values.apply(step.rule, shared)]

    applied = {*capture.applied, *lookalikes, *[step.rule.id for step in fired]}
    optional = {*capture.optional, *[step.rule.id for step in fired if step.may_fire_alone]}
    told = [step.for_the_judge for step in fired if step.for_the_judge and step.rule.id not in capture.applied]
    return capture.with_classes(
        values.by_class,
        draws={},
        applied=tuple(sorted(applied)),
        optional=tuple(sorted(optional)),
        tolerances=(*capture.tolerances, *told),
    )


class _Values:
    """A capture's classes while the rules rewrite them.

    Rebuilding a large document costs far more than searching its texts, and most rules match few or none of them. So
    its distinct texts are searched first, and only those that match are handed to the rule.
    """

    def __init__(self, by_class: dict[str, Json], next_step: Callable[[], object]) -> None:
        self.by_class, self._next_step = by_class, next_step
        self.may_nest_headers = True  # in a class other than `headers`, as the responses of a flow do
        # Of the large classes; None while it is out of date.
        self._distinct: dict[str, set[str] | None] = {}
        if bulk.is_large(by_class):
            self._distinct = {name: None for name, value in by_class.items() if bulk.is_large(value)}

    def _texts(self, name: str) -> set[str]:
        if (texts := self._distinct[name]) is None:
            texts = self._distinct[name] = exactjson.distinct_texts(self.by_class[name])
        return texts

    def all_text(self, with_repeats: bool = False) -> str:
        if with_repeats or not self._distinct:
            return "\0".join(exactjson.texts(list(self.by_class.values())))
        joined: list[str] = []
        for name, value in self.by_class.items():
            joined += self._texts(name) if name in self._distinct else exactjson.texts(value)
        return "\0".join(joined)

    def apply(self, rule: Rule, shared: Shared) -> bool:
        """Gives whether it fired."""
        action, fired = action_of(rule, shared), False
        selector = action.selector
        if self._distinct:
            self._next_step()
        try:
            present = tuple(self.by_class) if selector.header is None or self.may_nest_headers else ("headers",)
            for name in _reached(tuple(selector.classes), present):
                value = self.by_class[name]
                matching = self._matching(name, action) if name in self._distinct else None
                if matching is not None and not matching:
                    continue
                action.fired = False
                self.by_class[name] = places.edit(name, value, selector, action, matching)
                fired |= action.fired
                if action.fired and name in self._distinct:
                    self._distinct[name] = None
        except Overrun:
            raise ShadowError(
                f'the rule "{rule.id}" ran past its time limit; avoid nested repeats such as (a+)+ in its regex'
            ) from None
        return fired

    def _matching(self, name: str, action: Action) -> set[str] | None:
        """The texts of a large class that the action could change, or None if it could be any."""
        selector = action.selector
        if selector.header is not None and selector.header not in self._texts(name):
            return set()
        if selector.match is None:
            return None
        texts = self._texts(name)
        if action.generated is not None:
            texts = {text for value in action.generated for text in texts if value in text}
        matching = set(filter(compiled(selector.match).search, texts))
        # Under a pointer or a key, a text may be printed JSON, of which the regex is given one value.
        is_navigated = selector.pointer is not None or selector.key is not None
        return None if is_navigated and any("{" in text or "[" in text for text in texts) else matching


@lru_cache(maxsize=1024)
def _reached(wanted: tuple[str, ...], present: tuple[str, ...]) -> list[str]:
    """Which of a capture's classes a rule's `in` covers."""
    return list(filter(Selector(wanted).covers, present))


def _lookalikes(rules: Sequence[Rule], all_text: str) -> Iterable[str]:
    """Output that spells a placeholder must not pass for the value that the placeholder stands for."""
    spellings = {rule.argument for rule in rules if rule.action == "mask"}
    counts = {text: all_text.count(text) for text in spellings if text.startswith("<") and text.endswith(">")}
    for prefix in {f"{rule.argument[:-1]}:" for rule in rules if rule.draw is not None}:
        counts[f"{prefix}…>"] = all_text.count(prefix)
    for label in {rule.argument for rule in rules if rule.action == "intern"}:
        counts[f"<{label}:n>"] = len(re.findall(rf"<{re.escape(label)}:\d+>", all_text))
    for label in {rule.label for rule in rules if rule.retention}:
        counts[f"<{label}:…>"] = len(re.findall(rf"<{re.escape(label)}(?:-V\w|:\D)", all_text))
    return [f"literal {text} x{count}" for text, count in counts.items() if count]
