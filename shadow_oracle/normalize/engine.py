"""Applies rules to a capture.

`read` and `decode` go first, so that the others act inside what they open, and then the sorts within a line. Rewrites
(`mask`, `intern`, `drop`, `bucket`) follow, in the order written. Sorting comes next, so that it sees steady text.
Interned ids are then numbered by where they ended up, and `digest` seals what is left.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from shadow_oracle.model import bulk, exactjson, places
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.errors import Overrun, ShadowError, Unrunnable
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.patterns import compiled
from shadow_oracle.model.rule import Rule
from shadow_oracle.normalize import generated_values
from shadow_oracle.normalize.actions import Action, Shared, action_of
from shadow_oracle.normalize.renumber import renumber

_INLINE_SORT, _REWRITE, _LAST_REWRITE, _SORT, _DIGEST, _TOLERANCE = range(6)
_PHASES = {"sort": _SORT, "digest": _DIGEST, "tolerance": _TOLERANCE}


def normalize(capture: Capture, rules: Sequence[Rule], next_step: Callable[[], object] = lambda: None) -> Capture:
    """`next_step` is called where a time limit may start anew: after `read`, and before each rule on a large value."""
    if not any(rule.action == "read" for rule in rules):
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
    content = with_contents(capture, rules)[0] if any(rule.action == "read" for rule in rules) else capture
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
    values = _Values(capture.classes(), next_step)
    fired = [rule for rule in rules if rule.action == "decode" and values.apply(rule, Shared((), {}, {}))]
    all_text = values.all_text()
    spellings_found = generated_values.found(capture.draws, all_text)
    active = [rule for rule in rules if _could_fire(rule, spellings_found, capture, all_text)]
    if not active and not fired and "<" not in all_text:
        return capture._replace(draws={}) if capture.draws else capture

    lookalikes = (
        _lookalikes(rules, values.all_text(with_repeats=True)) if "<" in all_text and not capture.applied else ()
    )
    shared = Shared(rules, spellings_found, capture.draws, capture.measured)
    steps = sorted(((phase, rule) for rule in active for phase in _phases(rule)), key=lambda step: step[0])
    fired += [rule for phase, rule in steps if phase <= _SORT and values.apply(rule, shared)]
    if random is not None:
        random.update(shared.random_ids)
    if shared.interned:
        values = _Values(renumber(values.by_class, shared), next_step)
    fired += [rule for phase, rule in steps if phase > _SORT and values.apply(rule, shared)]

    applied = {*capture.applied, *lookalikes, *(rule.id for rule in fired)}
    optional = {*capture.optional, *(rule.id for rule in fired if rule.may_fire_alone)}
    tolerances = (*capture.tolerances, *_for_the_judge(rule for rule in fired if rule.id not in capture.applied))
    return capture.with_classes(values.by_class)._replace(
        draws={}, applied=tuple(sorted(applied)), optional=tuple(sorted(optional)), tolerances=tolerances
    )


def _phases(rule: Rule) -> tuple[int, ...]:
    if rule.sorts_inline:
        # Elements may differ only in what is masked, so they are sorted once more.
        return (_INLINE_SORT, _LAST_REWRITE) if "children" in rule.argument else (_INLINE_SORT,)
    if rule.draw == "created":
        return (_LAST_REWRITE,)  # a stored rule may mask the same value, and must keep its meaning
    return (_PHASES.get(rule.action, _REWRITE),)


def _for_the_judge(fired: Iterable[Rule]) -> Iterator[Json]:
    for rule in fired:
        if rule.action == "tolerance":
            yield {"rule": rule.id, **rule.selector.as_json(), **rule.argument}
        elif any(map(rule.retains, ("time", "magnitude", "host", "user"))):
            yield {"rule": rule.id, "readings": rule.label}


def _could_fire(rule: Rule, spellings_found: dict[str, list[str]], capture: Capture, all_text: str) -> bool:
    if rule.draw is not None:
        return rule.draw in spellings_found
    header = rule.selector.header
    return rule.action != "decode" and (header is None or header in capture.headers or header in all_text)


class _Values:
    """A capture's classes while the rules rewrite them.

    Rebuilding a large document costs far more than searching its texts, and most rules match few or none of them. So
    its distinct texts are searched first, and only those that match are handed to the rule.
    """

    def __init__(self, by_class: dict[str, Json], next_step: Callable[[], object]) -> None:
        self.by_class, self._next_step = by_class, next_step
        # Of the large classes; None while it is out of date.
        self._distinct: dict[str, set[str] | None] = {
            name: None for name, value in by_class.items() if type(value) is not str and bulk.is_large(value)
        }

    def _texts(self, name: str) -> set[str]:
        if (texts := self._distinct[name]) is None:
            texts = self._distinct[name] = exactjson.distinct_texts(self.by_class[name])
        return texts

    def all_text(self, with_repeats: bool = False) -> str:
        joined: list[str] = []
        for name, value in self.by_class.items():
            joined += self._texts(name) if name in self._distinct and not with_repeats else exactjson.texts(value)
        return "\0".join(joined)

    def apply(self, rule: Rule, shared: Shared) -> bool:
        """Gives whether it fired."""
        action, fired = action_of(rule, shared), False
        if self._distinct:
            self._next_step()
        try:
            for name, value in self.by_class.items():
                matching = self._matching(name, action) if name in self._distinct else None
                if matching is not None and not matching:
                    continue
                action.fired = False
                self.by_class[name] = places.edit(name, value, action.selector, action, matching)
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
        if not selector.covers(name) or (selector.header is not None and selector.header not in self._texts(name)):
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
