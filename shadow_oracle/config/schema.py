"""The shapes that data may have. One definition validates a file and describes it as JSON Schema.

Reading gives plain values and adds no defaults, so a cell's digest depends only on what its author wrote.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from shadow_oracle.config import shell_lines
from shadow_oracle.config.nodes import Node
from shadow_oracle.model import exactjson, limits, pointer
from shadow_oracle.model.errors import ShadowError, Where, listing, suggest
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.patterns import compiled
from shadow_oracle.model.placeholders import PLACEHOLDER, ShellLine, fill_text

_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_CONTAINERS: dict[type, str] = {list: "a list", dict: "a map"}
_VARIABLE_LEVELS = 20
_FLAG_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Scope:
    """Fills a cell's own variables while it is read, and notes the placeholders left for run time."""

    def __init__(self, variables: Mapping[str, Node] | None = None) -> None:
        self.variables = variables or {}
        self.pending: dict[str, Where] = {}
        self._expanding: list[Node] = []
        self._expanded = 0

    def variable(self, name: str) -> Node | None:
        """`case.args` reaches into a variable whose value is a map."""
        first, *rest = name.split(".")
        node = self.variables.get(first)
        for part in rest:
            node = node.value.get(part) if node is not None and isinstance(node.value, dict) else None
        return node

    def resolve(self, node: Node) -> Node:
        """A scalar that is exactly one variable stands for that variable's value, whatever its shape."""
        if self.variables and isinstance(node.value, str) and (found := PLACEHOLDER.fullmatch(node.value)):
            return self.variable(found[1]) or node
        return node

    def read_variable(self, shape: "Shape", use: Node, value: Node, name: str) -> Any:
        """A list or a map may use variables in its turn, so it could go on for ever."""
        self._expanded += len(value.value)
        if value in self._expanding:
            raise use.error(f"{use.value} is used inside its own value; give one of the two another name")
        if self._expanded > limits.ALIAS_NODES or len(self._expanding) >= _VARIABLE_LEVELS:
            limit = f"{limits.ALIAS_NODES} values or {_VARIABLE_LEVELS} levels of variables"
            raise use.error(f"{use.value} expands this cell past {limit}; put the data in a file")
        self._expanding.append(value)
        try:
            return shape.read(value, self, name)
        finally:
            self._expanding.pop()

    def fill(self, text: str, node: Node) -> str:
        if "{{" not in text:
            return text
        filled = fill_text(text, self._words)
        for found in PLACEHOLDER.finditer(filled):
            self.pending.setdefault(found[1], node.where)
        return filled

    def _words(self, name: str) -> str | list[str] | None:
        node = self.variable(name)
        if node is None:
            return None
        if isinstance(node.value, list) and all(isinstance(item.value, str) for item in node.value):
            return [item.value for item in node.value]
        return node.value if isinstance(node.value, str) else exactjson.dumps(AnyJson().read(node))


class Fields(dict[str, Any]):
    """A record's values, which remember where they were written."""

    __slots__ = ("node",)
    node: Node

    def where(self, key: str | None = None) -> Where:
        member: Node | None = self.node.value.get(key) if isinstance(self.node.value, dict) else None
        return member.key_where if member else self.node.where

    def error(self, key: str | None, message: str) -> ShadowError:
        return self.where(key).error(message)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def distinct_by_id(items: Iterable[Fields]) -> Iterator[Fields]:
    first: dict[str, Fields] = {}
    for item in items:
        if first.setdefault(item["id"], item) is not item:
            raise item.error("id", f'repeated id "{item["id"]}" (first at {first[item["id"]].where()}); rename one')
        yield item


class Shape:
    expected = "a value"
    holds: type | tuple[type, ...] = str

    def __init__(self, doc: str = "") -> None:
        self.doc = doc

    def read(self, node: Node, scope: Scope | None = None, name: str = "this file") -> Any:
        """Without a scope, text is literal: `{{name}}` in it is no placeholder."""
        if scope is not None and scope.variables:
            use, node = node, self.resolve(node, scope)
            if node is not use and not isinstance(node.value, str):
                return scope.read_variable(self, use, node, name)
        if not isinstance(node.value, self.holds):
            if not node.is_null or self.holds not in (list, dict):
                raise self.mismatch(node, name)
            node = node.holding([] if self.holds is list else {})
        return self.convert(node, scope, name)

    def resolve(self, node: Node, scope: Scope) -> Node:
        return scope.resolve(node)

    def mismatch(self, node: Node, name: str) -> ShadowError:
        found = _CONTAINERS.get(type(node.value)) or exactjson.quote(node.value[:60])
        hint = "; put text that looks like one in quotes" if self.holds is str and found[0] == "a" else ""
        return node.error(f"{name} must be {self.expected}, not {found}{hint}")

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        raise NotImplementedError

    def describe(self) -> dict[str, Json]:
        return {}

    def json_schema(self) -> dict[str, Json]:
        return {**({"description": self.doc} if self.doc else {}), **self.describe()}


class Text(Shape):
    """Any scalar, as it was typed."""

    expected = "text"

    def resolve(self, node: Node, scope: Scope) -> Node:
        return node

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        return node.value if scope is None or "{{" not in node.value else scope.fill(node.value, node)

    def describe(self) -> dict[str, Json]:
        return {"type": ["string", "number", "boolean", "null"]}


class Prose(Text):
    """Text for people, in which nothing is a placeholder."""

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        return node.value


class Name(Text):
    """Text that is not empty."""

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        text = super().convert(node, scope, name)
        if not text.strip():
            raise node.error(f"{name} is empty; give it a value")
        return text


class Shell(Name):
    """A line for `/bin/sh`. Each placeholder's value is quoted for the place where it stands."""

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        line = super().convert(node.holding(ShellLine(node.value)), scope, name)
        shell_lines.note(line, node.where)
        return line


class Checked(Text):
    """Text that `check` accepts. It raises `ValueError` to say what is wrong."""

    def __init__(self, check: Callable[[str], object], doc: str = "") -> None:
        super().__init__(doc)
        self.check = check

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        text = super().convert(node, scope, name)
        try:
            self.check(text)
        except ValueError as problem:
            raise node.error(f"{name}: {problem}") from None
        return text


def _check_regex(text: str) -> None:
    if "\b" in text:
        raise ValueError('inside double quotes "\\b" is a backspace; put the regex in single quotes')
    try:
        compiled(text)
    except re.error as problem:
        raise ValueError(f"not a valid regex: {problem}") from None


class Regex(Checked):
    def __init__(self, doc: str = "") -> None:
        super().__init__(_check_regex, doc)


class Pointer(Checked):
    def __init__(self, doc: str = "") -> None:
        super().__init__(pointer.split, doc)


class Choice(Text):
    def __init__(self, choices: Sequence[str], doc: str = "") -> None:
        super().__init__(doc)
        self.choices = choices
        self.expected = f"one of {listing(choices, 20)}"

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        text = super().convert(node, scope, name)
        if text not in self.choices:
            raise node.error(f'{name} cannot be "{text}"{suggest(text, self.choices)}')
        return text

    def describe(self) -> dict[str, Json]:
        return _or_placeholder({"enum": [*self.choices, *(each for word in self.choices for each in _unquoted(word))]})


def _unquoted(word: str) -> list[Json]:
    """What else than text an editor may take it for."""
    if word.lower() in _FLAG_WORDS:
        return [_FLAG_WORDS[word.lower()]]
    return [exactjson.loads(word)] if word == "null" or exactjson.is_number_text(word) else []


def _or_placeholder(schema: dict[str, Json], as_text: str = "") -> dict[str, Json]:
    """We read every scalar from its text, quoted or not. `as_text` is the pattern of the texts that we take."""
    pattern = r"\{\{.+\}\}" + (f"|^(?:{as_text})$" if as_text else "")
    return {"anyOf": [schema, {"type": "string", "pattern": pattern}]}


class Flag(Shape):
    expected = "true or false"

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        if node.value.lower() not in _FLAG_WORDS:
            raise self.mismatch(node, name)
        return _FLAG_WORDS[node.value.lower()]

    def describe(self) -> dict[str, Json]:
        in_any_case = ("".join(f"[{letter}{letter.upper()}]" for letter in word) for word in _FLAG_WORDS)
        return _or_placeholder({"type": "boolean"}, "|".join(in_any_case))


class Integer(Shape):
    kind, json_type = "a whole number", "integer"
    as_text = r"\s*[-+]?(?:[\d_]+|0[xX][\da-fA-F_]+)\s*"

    def __init__(self, doc: str = "", *, least: float | None = None, most: float | None = None) -> None:
        super().__init__(doc)
        self.least, self.most = least, most
        bounds = [f"{words} {bound}" for words, bound in (("at least", least), ("at most", most)) if bound is not None]
        self.expected = self.kind + (f" of {' and '.join(bounds)}" if bounds else "")

    def parse(self, text: str) -> float:
        if len(text) > 100:  # Python refuses to print a very long number
            raise ValueError("too long")
        return int(text, 16 if "x" in text.lower() else 10)

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        try:
            value = self.parse(node.value)
        except ValueError:
            raise self.mismatch(node, name) from None
        if (self.least is not None and value < self.least) or (self.most is not None and value > self.most):
            raise self.mismatch(node, name)
        return value

    def describe(self) -> dict[str, Json]:
        bounds = {key: bound for key, bound in (("minimum", self.least), ("maximum", self.most)) if bound is not None}
        return _or_placeholder({"type": self.json_type, **bounds}, self.as_text)


class Real(Integer):
    kind, json_type = "a number", "number"
    as_text = r"\s*[-+.\d_eE]+\s*"

    def parse(self, text: str) -> float:
        value = float(text)
        if value - value != 0:
            raise ValueError("not finite")
        return value


class ListOf(Shape):
    """With `single`, a lone item may stand for a list of one."""

    expected = "a list"

    def __init__(self, item: Shape, doc: str = "", *, single: bool = False, least: int = 0) -> None:
        super().__init__(doc)
        self.item, self.single, self.least = item, single, least
        self.holds = (list, str, dict) if single else list

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        nodes: list[Node] = node.value if isinstance(node.value, list) else [] if node.is_null else [node]
        if scope is not None and scope.variables and isinstance(self.item, Text):
            resolved = [(item, scope.resolve(item).value) for item in nodes]
            nodes = [word for item, value in resolved for word in (value if isinstance(value, list) else [item])]
        if len(nodes) < self.least:
            raise node.error(f"{name} needs at least {self.least} item{'s' if self.least > 1 else ''}")
        item_name = name if isinstance(self.item, Record) else f"an item of {name}"
        return [self.item.read(item, scope, item_name) for item in nodes]

    def describe(self) -> dict[str, Json]:
        array = {"type": ["array", "null"], "items": self.item.json_schema(), "minItems": self.least}
        return _or_placeholder({"anyOf": [array, self.item.json_schema()]} if self.single else array)


class MapOf(Shape):
    """Keys of the user's choosing. With `verbatim` they name things outside, so `__init__.py` is no comment."""

    expected = "a map"
    holds = dict

    def __init__(self, item: Shape, doc: str = "", *, verbatim: bool = False) -> None:
        super().__init__(doc)
        self.item, self.verbatim = item, verbatim

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        members = Fields()
        members.node = node
        for key, item in node.value.items():
            if key.startswith("_comment" if self.verbatim else "_"):
                continue
            filled = key if scope is None else scope.fill(key, item)
            if filled in members:
                raise item.key_where.error(f'repeated key "{filled}" once variables are filled in')
            members[filled] = self.item.read(item, scope, key)
        return members

    def describe(self) -> dict[str, Json]:
        comments: dict[str, Json] = {"^_comment" if self.verbatim else "^_": {}}
        members = {"patternProperties": comments, "additionalProperties": self.item.json_schema()}
        return _or_placeholder({"type": ["object", "null"], **members})


class Record(Shape):
    """Known keys. Exactly one of `one_of` must be there, and at most one of each group in `exclusive`."""

    expected = "a map"
    holds = dict

    def __init__(
        self,
        fields: Mapping[str, Shape],
        doc: str = "",
        *,
        required: Sequence[str] = (),
        one_of: Sequence[str] = (),
        exclusive: Sequence[Sequence[str]] = (),
    ) -> None:
        super().__init__(doc)
        self.fields, self.required, self.one_of = fields, required, one_of
        self.exclusive = [*exclusive, one_of] if one_of else list(exclusive)

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        values = Fields()
        values.node = node
        for key, item in node.value.items():
            if shape := self.fields.get(key):
                values[key] = shape.read(item, scope, key)
            elif not key.startswith("_"):
                raise item.key_where.error(f'unknown key "{key}" in {name}{suggest(key, self.fields)}')
        for key in self.required:
            if key not in values:
                doc = self.fields[key].doc
                raise node.error(f'{name} needs "{key}"' + (f" ({doc[0].lower()}{doc[1:].rstrip('.')})" if doc else ""))
        if self.one_of and not any(key in values for key in self.one_of):
            raise node.error(f"{name} needs one of {listing(self.one_of, 20)}")
        for group in self.exclusive:
            if len(values) > 1 and len(given := [key for key in group if key in values]) > 1:
                raise values.error(given[1], f'"{given[0]}" and "{given[1]}" cannot both be in {name}; keep one')
        return values

    def describe(self) -> dict[str, Json]:
        return {
            "type": "object" if self.required or self.one_of else ["object", "null"],
            "properties": {key: shape.json_schema() for key, shape in self.fields.items()},
            "patternProperties": {"^_": {}},
            "additionalProperties": False,
            "required": list(self.required),
        }


class Either(Shape):
    """The first of several shapes that fits."""

    holds = (str, list, dict)

    def __init__(self, *shapes: Shape, doc: str = "") -> None:
        super().__init__(doc)
        self.shapes = shapes
        self.expected = " or ".join(dict.fromkeys(shape.expected for shape in shapes))

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        fitting = [shape for shape in self.shapes if isinstance(node.value, shape.holds)]
        if not fitting and node.is_null:
            fitting = list(self.shapes[:1])
        if len(fitting) == 1:
            return fitting[0].read(node, scope, name)
        for shape in fitting:
            try:
                return shape.read(node, scope, name)
            except ShadowError:
                if shape is fitting[-1] and not isinstance(node.value, str):
                    raise
        raise self.mismatch(node, name)

    def describe(self) -> dict[str, Json]:
        return {"anyOf": [shape.json_schema() for shape in self.shapes]}


class AnyJson(Shape):
    """Any value. An unquoted scalar is a number, boolean or null only if JSON would spell it so."""

    holds = (str, list, dict)

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        if isinstance(node.value, list):
            return [self.read(item, scope, name) for item in node.value]
        if isinstance(node.value, dict):
            return {
                key if scope is None else scope.fill(key, item): self.read(item, scope, name)
                for key, item in node.value.items()
            }
        if node.is_null:
            return None
        if node.plain and node.value in _BOOLEANS:
            return _BOOLEANS[node.value]
        if node.plain and exactjson.is_number_text(node.value):
            return exactjson.number(node.value)
        return node.value if scope is None else scope.fill(node.value, node)


class Unread(Shape):
    """The node itself, for a second pass that knows its shape. `like` describes it meanwhile."""

    holds = (str, list, dict)

    def __init__(self, doc: str = "", like: Shape | None = None) -> None:
        super().__init__(doc)
        self.like = like

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        return node

    def describe(self) -> dict[str, Json]:
        return self.like.describe() if self.like else {}
