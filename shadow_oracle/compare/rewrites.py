"""An entry's `transform` and `headers`. Each takes one agreed change out of both sides, and what is left must agree."""

from collections.abc import Sequence

from shadow_oracle.model.exactjson import Json, same
from shadow_oracle.model.patterns import compiled
from shadow_oracle.model.regex_limit import regex_limit
from shadow_oracle.model.register import Entry, HeaderChange
from shadow_oracle.model.text import is_sealed

Pair = tuple[Json, Json]  # the golden's value, and the candidate's


def rewritten(entry: Entry, name: str, pair: Pair) -> Pair:
    """The two values of the class `name`, without what the entry describes."""
    if entry.headers:
        pair = _without_headers(entry.headers, name, *pair)
    return (_transformed(entry, pair[0]), _transformed(entry, pair[1])) if entry.transform else pair


def _transformed(entry: Entry, value: Json) -> Json:
    if isinstance(value, str):
        for regex, replacement in entry.transform:
            with regex_limit(regex, f'the entry "{entry.id}"'):
                value = compiled(regex).sub(replacement, value)
        return value
    if isinstance(value, list):
        return [_transformed(entry, item) for item in value]
    if isinstance(value, dict) and not is_sealed(value):
        return {key: _transformed(entry, item) for key, item in value.items()}
    return value


def _without_headers(changes: Sequence[HeaderChange], key: str, golden: Json, candidate: Json) -> Pair:
    """Headers are sought at any depth, since upstream requests and read-backs have their own. `key` names the pair."""
    if key in ("headers", "header_order"):
        agreed = {
            change.name
            for change in changes
            if change.is_position == (key == "header_order")
            and same(_find(golden, change), change.golden)
            and same(_find(candidate, change), change.candidate)
        }
        return _without(golden, agreed), _without(candidate, agreed)
    if isinstance(golden, dict) and isinstance(candidate, dict):
        golden, candidate = dict(golden), dict(candidate)
        for member in golden.keys() & candidate.keys():
            golden[member], candidate[member] = _without_headers(changes, member, golden[member], candidate[member])
    elif isinstance(golden, list) and isinstance(candidate, list) and len(golden) == len(candidate):
        pairs = [_without_headers(changes, "", *items) for items in zip(golden, candidate, strict=True)]
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    return golden, candidate


def _listed(headers: Json) -> list[tuple[str, Json]]:
    """Lower-case names and values, from a map or a list of pairs. In a list of names, a value is a position."""
    if isinstance(headers, dict):
        return [(name.lower(), value) for name, value in headers.items()]
    items = enumerate(headers if isinstance(headers, list) else [])
    return [
        (str(item[0]).lower(), item[1]) if isinstance(item, list) and len(item) == 2 else (str(item).lower(), position)
        for position, item in items
    ]


def _find(headers: Json, change: HeaderChange) -> Json:
    """None for a header that is absent, and a list for one that is repeated."""
    values = [value for name, value in _listed(headers) if name == change.name]
    return values[0] if len(values) == 1 else values or None


def _without(headers: Json, names: set[str]) -> Json:
    if isinstance(headers, dict):
        return {name: value for name, value in headers.items() if name.lower() not in names}
    if isinstance(headers, list):
        return [item for item, (name, _) in zip(headers, _listed(headers), strict=True) if name not in names]
    return headers
