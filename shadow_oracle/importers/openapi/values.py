"""Values for a JSON Schema: a usual one, those at the edges of what it allows, and those just past the edges.

A schema's own examples come first, since a server is most likely to take them. The rest is drawn from a generator that
is seeded with the operation's name, so a document always gives the same cells, and one new operation changes no other.
"""

import re
import string
from collections.abc import Iterator
from contextlib import suppress
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from random import Random
from typing import NamedTuple

from shadow_oracle.importers.openapi.document import Document, Schema
from shadow_oracle.importers.openapi.patterns import matching
from shadow_oracle.model import exactjson
from shadow_oracle.model.exactjson import Json

ABSENT = object()
_DEEPEST_OPTIONAL, _DEEPEST = 3, 8  # levels of objects and lists; a schema may hold itself
_LONGEST_TEXT, _LONGEST_LIST = 10_000, 100  # a bound past these is not tried
_FORMATS = {
    "date": "2024-02-29", "date-time": "2024-02-29T12:30:00Z", "time": "12:30:00Z", "duration": "P1D",
    "email": "{}@example.com", "hostname": "{}.example.com", "uri": "https://example.com/{}",
    "url": "https://example.com/{}", "ipv4": "192.0.2.1", "ipv6": "2001:db8::1", "byte": "c2hhZG93",
    "uuid": "00000000-0000-4000-8000-{digits}",
}  # fmt: skip
_OF_ANOTHER_TYPE: dict[str, Json] = {"string": 12345, "integer": "text", "number": "text", "boolean": "text"}


class Case(NamedTuple):
    label: str  # completes "the value is …"
    value: Json  # or `ABSENT`
    is_valid: bool
    place: str = ""  # inside the value


class Values:
    def __init__(self, document: Document, seed: str) -> None:
        self._document, self._random = document, Random(seed)

    def flat(self, written: Json, depth: int = 0) -> Schema:
        """With its `$ref` followed, its `allOf` merged, and the first of its `oneOf` or `anyOf` chosen."""
        schema = dict(self._document.resolved(written))
        choices = [self._document.resolved(one) for one in schema.pop("oneOf", None) or schema.pop("anyOf", ())]
        if any(choice.get("type") == "null" for choice in choices):
            schema["nullable"] = True
        parts = [*schema.pop("allOf", ()), *[choice for choice in choices if choice.get("type") != "null"][:1]]
        for part in (self.flat(one, depth + 1) for one in parts if depth < _DEEPEST):
            joined = {
                "properties": {**part.get("properties", {}), **schema.get("properties", {})},
                "required": [*_required(part), *_required(schema)],
            }
            schema = {**part, **schema, **{key: value for key, value in joined.items() if value}}
        return schema

    def members(self, schema: Schema) -> dict[str, Schema]:
        """The properties that a client may send."""
        members = {name: self.flat(written) for name, written in schema.get("properties", {}).items()}
        return {name: member for name, member in members.items() if not member.get("readOnly")}

    def usual(self, written: Json, is_full: bool = False, depth: int = 0, uses_examples: bool = True) -> Json:
        """Unless `is_full`, an object has only what is required."""
        schema = self.flat(written)
        if "const" in schema:
            return schema["const"]
        known = [*_examples(schema), *([schema["default"]] if schema.get("default") is not None else [])]
        if known and (uses_examples or "pattern" in schema):
            return known[0]
        if schema.get("enum"):
            return schema["enum"][0 if uses_examples else -1]
        kind = _type(schema)
        goes_deeper = is_full and depth < _DEEPEST_OPTIONAL
        if kind == "object":
            return {
                name: self.usual(member, is_full, depth + 1, uses_examples)
                for name, member in self.members(schema).items()
                if depth < _DEEPEST and (goes_deeper or name in _required(schema))
            }
        if kind == "array":
            count = max(int(schema.get("minItems", 0)), min(depth < _DEEPEST_OPTIONAL, int(schema.get("maxItems", 1))))
            return self._items(schema, count if depth < _DEEPEST else 0, is_full, depth)
        if kind in ("integer", "number"):
            low, high, step = _bounds(schema)
            start = low if low is not None and low > 0 else step if high is None or high >= step else high
            wanted = start + step * self._random.randint(0, 8)
            return _number(wanted if high is None else min(wanted, high))
        if kind == "string":
            return self._text(schema)
        return uses_examples if kind == "boolean" else None

    def _items(self, schema: Schema, count: int, is_full: bool = False, depth: int = 0) -> list[Json]:
        schemas = [*schema.get("prefixItems", ())]
        schemas += [schema.get("items")] * (min(count, _LONGEST_LIST + 1) - len(schemas))
        return [self.usual(one, is_full, depth + 1, uses_examples=index == 0) for index, one in enumerate(schemas)]

    def _letters(self, count: int) -> str:
        return "".join(self._random.choices(string.ascii_lowercase, k=min(count, _LONGEST_TEXT + 1)))

    def _text(self, schema: Schema) -> str:
        least, most = int(schema.get("minLength", 0)), int(schema.get("maxLength", _LONGEST_TEXT))
        if "pattern" in schema and (text := matching(schema["pattern"], max(least, 1), most, self._random)):
            return text
        if template := _FORMATS.get(schema.get("format", "")):
            return template.format(self._letters(6), digits=f"{self._random.getrandbits(48):012x}")
        return self._letters(max(least, min(8, most)))

    def cases(self, written: Json, depth: int = 0) -> Iterator[Case]:
        """Each differs from the usual value in one place."""
        schema = self.flat(written)
        kind = _type(schema)
        yield from (Case("an example", example, True) for example in _examples(schema)[1:])
        own = self._document.resolved(written)
        shared = {key: value for key, value in own.items() if key not in ("oneOf", "anyOf", "example", "examples")}
        choices = map(self._document.resolved, own.get("oneOf") or own.get("anyOf") or ())
        for number, choice in enumerate([one for one in choices if one.get("type") != "null"][1:], 2):
            yield Case(f"its choice {number}", self.usual({**shared, "oneOf": [choice]}, depth=depth), True)
        if "const" in schema or schema.get("enum"):
            yield from (Case(exactjson.dumps(value), value, True) for value in schema.get("enum", [])[1:])
            yield Case("not in the enum", "unlisted" if kind == "string" else 987654, False)
        elif kind in ("integer", "number"):
            yield from _number_cases(schema)
        elif kind == "string":
            yield from self._text_cases(schema)
        elif kind == "boolean":
            yield Case("false", False, True)
        elif depth < _DEEPEST_OPTIONAL:
            yield from self._object_cases(schema, depth) if kind == "object" else self._list_cases(schema, depth)
        if depth:
            yield Case("null", None, bool(schema.get("nullable")) or "null" in _types(schema))
        if "type" in schema:
            yield Case("of the wrong type", _OF_ANOTHER_TYPE.get(kind, "text"), False)

    def _text_cases(self, schema: Schema) -> Iterator[Case]:
        is_free = "pattern" not in schema and schema.get("format") not in _FORMATS
        for label, count, is_valid in _length_cases(schema, "Length", _LONGEST_TEXT):
            if is_free or not is_valid:
                yield Case(label, self._letters(count), is_valid)
        if is_free and not {"minLength", "maxLength"} & schema.keys():
            yield Case("not ASCII", "Zoë 東京 <&>", True)
        with suppress(re.error):
            if not is_free and not re.search(schema.get("pattern", "^$"), "?!"):
                yield Case("malformed", "?!", False)

    def _list_cases(self, schema: Schema, depth: int) -> Iterator[Case]:
        for label, count, is_valid in _length_cases(schema, "Items", _LONGEST_LIST):
            yield Case(label, self._items(schema, count, depth=depth), is_valid)
        rest = self._items(schema, int(schema.get("minItems", 0)), depth=depth)[1:]
        for case in self.cases(schema.get("items"), depth + 1) if "items" in schema else ():
            yield case._replace(value=[case.value, *rest], place=f"/0{case.place}")

    def _object_cases(self, schema: Schema, depth: int) -> Iterator[Case]:
        def changed(name: str, value: Json) -> Json:
            # Drawn anew for each case, or a name that must be unique would be refused before the case is looked at.
            usual = self.usual({**schema, "examples": [], "example": ABSENT}, depth=depth)
            return {key: item for key, item in {**usual, name: value}.items() if item is not ABSENT}

        for name, member in self.members(schema).items():
            missing = [Case("missing", ABSENT, False)] if name in _required(schema) else []
            for case in (*missing, *self.cases(member, depth + 1)):
                yield case._replace(value=changed(name, case.value), place=f"/{name}{case.place}")
        is_closed = schema.get("additionalProperties") is False
        yield Case("not in the schema", changed("unlisted", 1), not is_closed, "/unlisted")


def _examples(schema: Schema) -> list[Json]:
    listed = schema["examples"] if isinstance(schema.get("examples"), list) else []
    return [*listed, *([schema["example"]] if schema.get("example", ABSENT) is not ABSENT else [])]


def _required(schema: Schema) -> list[str]:
    return schema["required"] if isinstance(schema.get("required"), list) else []


def _types(schema: Schema) -> list[str]:
    written = schema.get("type", [])
    return written if isinstance(written, list) else [written]


def _type(schema: Schema) -> str:
    implied = "object" if "properties" in schema else "array" if "items" in schema else "string"
    return next((kind for kind in _types(schema) if kind != "null"), "null" if _types(schema) else implied)


def _length_cases(schema: Schema, unit: str, longest: int) -> Iterator[tuple[str, int, bool]]:
    if 0 <= (least := int(schema.get(f"min{unit}", -1))) <= longest:
        yield "at its shortest", least, True
        yield from [("too short", least - 1, False)] if least else []
    if (most := int(schema.get(f"max{unit}", longest + 1))) <= longest:
        yield "at its longest", most, True
        yield "too long", most + 1, False


def _bounds(schema: Schema) -> tuple[Decimal | None, Decimal | None, Decimal]:
    """The least and the greatest value that it allows, and the step between values."""
    step = Decimal(str(schema.get("multipleOf") or (1 if _type(schema) == "integer" else "0.25")))

    def bound(name: str, exclusive_name: str, inward: Decimal) -> Decimal | None:
        # In 3.0 `exclusiveMinimum` is a flag on `minimum`, and in 3.1 a number of its own.
        exclusive = schema.get(exclusive_name, False)
        written = schema.get(name) if isinstance(exclusive, bool) else exclusive
        if written is None:
            return None
        edge = nearest = Decimal(str(written))
        if "multipleOf" in schema or _type(schema) == "integer":
            nearest = (edge / step).to_integral_value(ROUND_CEILING if inward > 0 else ROUND_FLOOR) * step
        return nearest + inward if exclusive is not False and nearest == edge else nearest

    return bound("minimum", "exclusiveMinimum", step), bound("maximum", "exclusiveMaximum", -step), step


def _number(value: Decimal) -> Json:
    return int(value) if value == value.to_integral_value() else exactjson.number(f"{value.normalize():f}")


def _number_cases(schema: Schema) -> Iterator[Case]:
    low, high, step = _bounds(schema)
    if low is not None:
        yield Case("at its least", _number(low), True)
        yield Case("too small", _number(low - step), False)
    elif high is None or high >= 0:
        yield Case("zero", 0, True)
        yield Case("negative", _number(-step), True)
    if high is not None:
        yield Case("at its greatest", _number(high), True)
        yield Case("too large", _number(high + step), False)
    if _type(schema) == "integer":
        yield Case("a fraction", _number((low or 1) + Decimal("0.5")), False)
