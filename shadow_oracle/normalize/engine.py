"""Applies rules to a capture.

`read` goes first, so that the others act inside what it reads. Rewrites (`mask`, `intern`, `drop`, `bucket`) follow,
in the order written. Sorting comes next, so that it sees steady text. Interned ids are then numbered by where they
ended up, and `digest` seals what is left.
"""

import re
from collections.abc import Iterable, Sequence

from shadow_oracle.model import exactjson, places
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.errors import Overrun, ShadowError, Unrunnable
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.rule import Rule
from shadow_oracle.normalize import generated_values
from shadow_oracle.normalize.actions import ACTIONS, Shared
from shadow_oracle.normalize.renumber import renumber

_PHASES = {"sort": 1, "digest": 2, "tolerance": 3}


def normalize(capture: Capture, rules: Sequence[Rule]) -> Capture:
    if not any(rule.action == "read" for rule in rules):
        return _rewritten(capture, rules)
    content, fired = with_contents(capture, rules)
    done = _rewritten(content, [rule for rule in rules if rule.action != "read"])
    if not fired:
        return done
    return done._replace(
        applied=tuple(sorted({*done.applied, *fired})), optional=tuple(sorted({*done.optional, *fired}))
    )


def with_contents(capture: Capture, rules: Sequence[Rule]) -> tuple[Capture, tuple[str, ...]]:
    """The capture under the `read` rules alone, and the ids of those that read something."""
    from shadow_oracle.readers.captures import read_capture

    try:
        return read_capture(capture, rules)[:2]
    except Unrunnable as problem:
        raise ShadowError(problem.detail) from None


def _rewritten(capture: Capture, rules: Sequence[Rule]) -> Capture:
    values = capture.classes()
    all_text = "\0".join(exactjson.texts(list(values.values())))
    spellings_found = generated_values.found(capture.draws, all_text)
    active = [rule for rule in rules if _could_fire(rule, spellings_found, capture, all_text)]
    if not active and "<" not in all_text:
        return capture._replace(draws={}) if capture.draws else capture

    applied, optional = set(capture.applied), set(capture.optional)
    tolerances = list(capture.tolerances)
    shared = Shared(rules, spellings_found, capture.draws)
    numbered = False
    for rule in sorted(active, key=lambda rule: _PHASES.get(rule.action, 0)):
        if _PHASES.get(rule.action, 0) > _PHASES["sort"] and not numbered:
            values, numbered = renumber(values, shared), True
        if _apply(rule, values, shared):
            applied.add(rule.id)
            if rule.may_fire_alone:
                optional.add(rule.id)
            if rule.action == "tolerance" and rule.id not in capture.applied:
                tolerances.append({"rule": rule.id, **rule.selector.as_json(), **rule.argument})
    if not numbered:
        values = renumber(values, shared)
    if not capture.applied and "<" in all_text:
        applied.update(_lookalikes(rules, all_text))
    return capture.with_classes(values)._replace(
        draws={}, applied=tuple(sorted(applied)), optional=tuple(sorted(optional)), tolerances=tuple(tolerances)
    )


def _could_fire(rule: Rule, spellings_found: dict[str, list[str]], capture: Capture, all_text: str) -> bool:
    if rule.draw is not None:
        return rule.draw in spellings_found
    header = rule.selector.header
    return header is None or header in capture.headers or header in all_text


def _apply(rule: Rule, values: dict[str, Json], shared: Shared) -> bool:
    action = ACTIONS[rule.action](rule, shared)
    try:
        for name, value in values.items():
            values[name] = places.edit(name, value, action.selector, action)
    except Overrun:
        raise ShadowError(
            f'the rule "{rule.id}" ran past its time limit; avoid nested repeats such as (a+)+ in its regex'
        ) from None
    return action.fired


def _lookalikes(rules: Sequence[Rule], all_text: str) -> Iterable[str]:
    """Output that spells a placeholder must not pass for the value that the placeholder stands for."""
    spellings = {rule.argument for rule in rules if rule.action == "mask"}
    counts = {text: all_text.count(text) for text in spellings if text.startswith("<") and text.endswith(">")}
    for prefix in {f"{rule.argument[:-1]}:" for rule in rules if rule.draw is not None}:
        counts[f"{prefix}…>"] = all_text.count(prefix)
    for label in {rule.argument for rule in rules if rule.action == "intern"}:
        counts[f"<{label}:n>"] = len(re.findall(rf"<{re.escape(label)}:\d+>", all_text))
    return [f"literal {text} x{count}" for text, count in counts.items() if count]
