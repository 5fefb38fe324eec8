"""JSON with nothing lost.

- `1`, `1.0` and `true` are three values, so compare with `same`, never with `==`.
- A number that is not a plain integer keeps its spelling as a `Number`.
- A repeated key, `NaN` and nesting past the limit are not JSON here. Such a text is compared as text.
"""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from operator import attrgetter
from typing import Any, TypeAlias

from shadow_oracle.model import bulk, limits

# None, bool, int, Number, str, and lists and str-keyed dicts of them.
Json: TypeAlias = Any

NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_LONGEST_INT = 600  # Python may refuse to convert more than 640 digits

quote: Callable[[str], str] = json.encoder.encode_basestring


class Number:
    """A JSON number, as it was spelled."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Number) and other.text == self.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __float__(self) -> float:
        return float(self.text)

    def __repr__(self) -> str:
        return self.text


_EXACT_SCALARS = {type(None), bool, int, Number, str}
_EXACT_TYPES = {*_EXACT_SCALARS, list, dict}
# These are tested for every value of every cell, and `list | tuple` would build a new object each time.
_SEQUENCES, _NUMBERS, _MAPPINGS = (list, tuple), (int, float, Number), (dict, Mapping)


def number(text: str) -> int | Number:
    """The value of a text that matches `NUMBER`."""
    plain = len(text) <= _LONGEST_INT and text != "-0" and text.lstrip("-").isdigit()
    return int(text) if plain else Number(text)


def is_number(value: Json) -> bool:
    return type(value) is int or type(value) is Number


def type_name(value: Json) -> str:
    if value is None:
        return "null"
    if isinstance(value, str):
        return "string"
    if isinstance(value, dict):
        return "object"
    return {bool: "boolean", list: "array"}.get(type(value), "number")


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("an object repeats a key")
    return members


def _refuse_constant(name: str) -> Json:
    raise ValueError(f"{name} is not JSON")


def decoder(make_object: Callable[[list[tuple[str, Json]]], Json] = _object) -> json.JSONDecoder:
    return json.JSONDecoder(
        object_pairs_hook=make_object, parse_float=Number, parse_int=number, parse_constant=_refuse_constant
    )


_DECODER = decoder()
# Python's own reading of an integer is far quicker, and right unless the text holds -0 or a very long one.
_PLAIN_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=Number, parse_constant=_refuse_constant)
_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"0" * 9)


def _has_plain_integers(text: str) -> bool:
    digits = text.encode("ascii", "replace").translate(_DIGITS_ALIKE)
    return b"0" * _LONGEST_INT not in digits and not re.search(r"-0(?![\w.])", text)


def loads(text: str) -> Json:
    """Parse exactly, or raise `ValueError`."""
    try:
        value = (_PLAIN_DECODER if len(text) > 10_000 and _has_plain_integers(text) else _DECODER).decode(text)
        too_deep = text.count("[") + text.count("{") > limits.NESTING and depth(value) > limits.NESTING
    except RecursionError:
        too_deep = True
    if too_deep:
        raise ValueError(f"nested more than {limits.NESTING} levels deep")
    return value


def depth(value: Json) -> int:
    return sum(any(issubclass(each, dict | list) for each in level.present) for level, _ in bulk.levels(value))


def dumps(value: Json, *, sort: bool = False) -> str:
    """One line, with no spaces. With `sort`, equal values give equal text."""
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, dict):
        members = sorted(value.items()) if sort else value.items()
        parts = [
            f"{quote(key)}:{quote(item) if type(item) is str else dumps(item, sort=sort)}" for key, item in members
        ]
        return "{" + ",".join(parts) + "}"
    if isinstance(value, _SEQUENCES):
        return "[" + ",".join([quote(item) if type(item) is str else dumps(item, sort=sort) for item in value]) + "]"
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, _NUMBERS):
        return repr(value)
    raise TypeError(f"{type(value).__name__} is not JSON")


def pretty(value: Json, indent: str = "") -> str:
    """One member or item a line."""
    if not value or not isinstance(value, dict | list | tuple):
        return dumps(value)
    inner = indent + "  "
    if isinstance(value, dict):
        members = [f"{inner}{quote(key)}: {pretty(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(members) + f"\n{indent}}}"
    return "[\n" + ",\n".join([inner + pretty(item, inner) for item in value]) + f"\n{indent}]"


def to_bytes(json_text: str) -> bytes:
    """UTF-8 for JSON text. A byte that was not UTF-8 becomes the escape that `loads` turns back into it."""
    return json_text.encode("utf-8", "backslashreplace")


def same(left: Json, right: Json) -> bool:
    return bool(left == right) and _same_booleans(left, right)


def _same_booleans(left: Json, right: Json) -> bool:
    if isinstance(left, dict):
        return all(_same_booleans(item, right[key]) for key, item in left.items())
    if isinstance(left, list):
        return all(map(_same_booleans, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


def exact(value: object) -> Json:
    """Ordinary Python values, as a driver may hand them over, in this module's terms."""
    if type(value) in _EXACT_SCALARS:
        return value
    if isinstance(value, (dict, list)) and len(value) >= bulk.MANY and _is_exact(value):
        return value
    if isinstance(value, _SEQUENCES):
        return [item if type(item) in _EXACT_SCALARS else exact(item) for item in value]
    if isinstance(value, _MAPPINGS):
        members = {
            key if type(key) is str else str(key): item if type(item) in _EXACT_SCALARS else exact(item)
            for key, item in value.items()
        }
        if len(members) != len(value):
            raise TypeError("two keys of one mapping are the same as text")
        return members
    if isinstance(value, Number):
        return value
    if isinstance(value, bytes | bytearray):
        return value.decode("utf-8", "surrogateescape")
    if isinstance(value, float):
        return Number(repr(float(value))) if math.isfinite(value) else {"$float": repr(float(value))}
    if isinstance(value, int):
        return int(value)
    if isinstance(value, str):
        return str(value)
    raise TypeError(f"{type(value).__name__} is not JSON")


def _is_exact(value: object) -> bool:
    for number, (level, objects) in enumerate(bulk.levels(value)):
        keys = set(chain.from_iterable(objects))
        if number > limits.NESTING or not level.present <= _EXACT_TYPES or any(type(key) is not str for key in keys):
            return False
    return True


def distinct_texts(value: Json) -> set[str]:
    """The same as `set(texts(value))`, and far quicker for a large value."""
    found: set[str] = set()
    for level, objects in bulk.levels(value):
        found.update(level.of(str), chain.from_iterable(objects), map(attrgetter("text"), level.of(Number)))
        found.update(map(repr, set(level.of(int, unless=bool))))
    return found


def texts(value: Json) -> Iterator[str]:
    """Every key, string and number in a value, as text."""
    found: list[str] = []
    values = [value]
    for item in values:  # which grows meanwhile
        if isinstance(item, str):
            found.append(item)
        elif isinstance(item, dict):
            found += item
            values += item.values()
        elif isinstance(item, _SEQUENCES):
            values += item
        elif is_number(item):
            found.append(repr(item))
    return iter(found)


def is_number_text(text: str) -> bool:
    return re.fullmatch(NUMBER, text) is not None
