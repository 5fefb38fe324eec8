"""Applies rules to a capture.

`read` and `decode` go first, so that the others act inside what they open, and then the sorts within a line. Rewrites
(`mask`, `intern`, `drop`, `bucket`) follow, in the order written. Sorting comes next, so that it sees steady text.
Interned ids are then numbered by where they ended up, and `digest` seals what is left.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from shadow_oracle.model import exactjson, places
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
_MANY_TEXTS = 2000


def normalize(capture: Capture, rules: Sequence[Rule], once_read: Callable[[], object] = lambda: None) -> Capture:
    """`once_read` is called between the `read` rules and the others, if there are any of the first."""
    if not any(rule.action == "read" for rule in rules):
        return _rewritten(capture, rules)
    content, fired = with_contents(capture, rules)
    once_read()
    done = _rewritten(content, [rule for rule in rules if rule.action != "read"])
    if not fired:
        return done
    return done._replace(
        applied=tuple(sorted({*done.applied, *fired})), optional=tuple(sorted({*done.optional, *fired}))
    )


def random_ids(capture: Capture, rules: Sequence[Rule]) -> set[str]:
    """The values in a raw capture that its rules expect to be different in every run."""
    found: set[str] = set()
    content = with_contents(capture, rules)[0] if any(rule.action == "read" for rule in rules) else capture
    _rewritten(content, [rule for rule in rules if rule.action != "read"], found)
    return found


def with_contents(capture: Capture, rules: Sequence[Rule]) -> tuple[Capture, tuple[str, ...]]:
    """The capture under the `read` rules alone, and the ids of those that read something."""
    from shadow_oracle.readers.captures import read_capture

    try:
        return read_capture(capture, rules)[:2]
    except Unrunnable as problem:
        raise ShadowError(problem.detail) from None


def _rewritten(capture: Capture, rules: Sequence[Rule], random: set[str] | None = None) -> Capture:
    values = _Values(capture.classes())
    fired = [rule for rule in rules if rule.action == "decode" and values.apply(rule, Shared((), {}, {}))]
    all_text = values.all_text()
    spellings_found = generated_values.found(capture.draws, all_text)
    active = [rule for rule in rules if _could_fire(rule, spellings_found, capture, all_text)]
    if not active and not fired and "<" not in all_text:
        return capture._replace(draws={}) if capture.draws else capture

    shared = Shared(rules, spellings_found, capture.draws, capture.measured)
    steps = sorted(((phase, rule) for rule in active for phase in _phases(rule)), key=lambda step: step[0])
    fired += [rule for phase, rule in steps if phase <= _SORT and values.apply(rule, shared)]
    if random is not None:
        random.update(shared.random_ids)
    if shared.interned:
        values = _Values(renumber(values.by_class, shared))
    fired += [rule for phase, rule in steps if phase > _SORT and values.apply(rule, shared)]

    applied = {*capture.applied, *(rule.id for rule in fired)}
    optional = {*capture.optional, *(rule.id for rule in fired if rule.may_fire_alone)}
    tolerances = (*capture.tolerances, *_for_the_judge(rule for rule in fired if rule.id not in capture.applied))
    if not capture.applied and "<" in all_text:
        applied.update(_lookalikes(rules, all_text))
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

    Rebuilding a large document costs far more than searching its texts, and most rules match none of them. So its
    distinct texts are searched first, and it is left alone unless one matches.
    """

    def __init__(self, by_class: dict[str, Json]) -> None:
        self.by_class = by_class
        self._distinct: dict[str, set[str] | None] = {}  # of the large classes; None once it is out of date

    def all_text(self) -> str:
        joined = []
        for name, value in self.by_class.items():
            texts = list(exactjson.texts(value))
            if len(texts) > _MANY_TEXTS:
                self._distinct[name] = set(texts)
            joined += texts
        return "\0".join(joined)

    def apply(self, rule: Rule, shared: Shared) -> bool:
        """Gives whether it fired."""
        action, fired = action_of(rule, shared), False
        try:
            for name, value in self.by_class.items():
                if name in self._distinct and not self._may_match(name, action):
                    continue
                action.fired = False
                self.by_class[name] = places.edit(name, value, action.selector, action)
                fired |= action.fired
                if action.fired and name in self._distinct:
                    self._distinct[name] = None
        except Overrun:
            raise ShadowError(
                f'the rule "{rule.id}" ran past its time limit; avoid nested repeats such as (a+)+ in its regex'
            ) from None
        return fired

    def _may_match(self, name: str, action: Action) -> bool:
        selector = action.selector
        if not selector.covers(name):
            return False
        if (texts := self._distinct[name]) is None:
            texts = self._distinct[name] = set(exactjson.texts(self.by_class[name]))
        if selector.header is not None and selector.header not in texts:
            return False
        if action.generated is not None and not any(value in text for value in action.generated for text in texts):
            return False
        # Under a pointer or a key, a text may be printed JSON, of which the regex is given one value.
        if selector.match is None or selector.pointer is not None or selector.key is not None:
            return True
        return any(map(compiled(selector.match).search, texts))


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
