"""YAML and JSON files as one tree that keeps each scalar as it was typed, and the line that it is on.

A usual YAML loader would turn `3.10` into a float and `off` into a boolean, and would forget where each stood. Here
every scalar stays text until a shape (see `schema`) says what it must be, and every error can name its line.
"""

import os
import re
import sys
from bisect import bisect
from collections.abc import Callable
from typing import Any

from shadow_oracle.model import exactjson, jsonspans, limits
from shadow_oracle.model.errors import ShadowError, Where
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode_file

_NULLS = ("", "~", "null", "Null", "NULL")


class Node:
    """`value` is a str, a list of nodes, or a dict of them. `plain` marks an unquoted scalar."""

    __slots__ = ("file", "key_line", "line", "plain", "value")

    def __init__(self, value: Any, file: str, line: int, plain: bool = False) -> None:
        self.value = value
        self.file = file
        self.line = line
        self.key_line = line
        self.plain = plain

    @property
    def where(self) -> Where:
        return Where(self.file, self.line)

    @property
    def key_where(self) -> Where:
        return Where(self.file, self.key_line)

    @property
    def is_null(self) -> bool:
        return self.plain and self.value in _NULLS

    def holding(self, value: Any) -> "Node":
        """Another value at the same place."""
        node = Node(value, self.file, self.line, self.plain)
        node.key_line = self.key_line
        return node

    def error(self, message: str) -> ShadowError:
        return self.where.error(message)


def from_value(value: Json, file: str, line: int = 1) -> Node:
    """A tree for data that a program made."""
    if isinstance(value, Node):
        return value
    if isinstance(value, dict):
        return Node({key: from_value(item, file, line) for key, item in value.items()}, file, line)
    if isinstance(value, list | tuple):
        return Node([from_value(item, file, line) for item in value], file, line)
    return Node(str(value), file, line) if isinstance(value, str) else Node(exactjson.dumps(value), file, line, True)


def shown_path(path: str) -> str:
    """A path as the user would type it from here."""
    relative = os.path.relpath(path)
    return path if relative.startswith("..") else relative


def read_text(path: str) -> str:
    """A data file's text, however an editor saved it."""
    name = shown_path(path)
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            data = file.read(min(size, limits.DATA_FILE_BYTES) + 1)
            if len(data) > size:  # a pipe does not tell its size
                data += file.read(limits.DATA_FILE_BYTES + 1 - len(data))
    except OSError as problem:
        raise ShadowError(f"{name}: cannot be read: {problem.strerror}") from None
    except ValueError:
        raise ShadowError(f"{name!a} cannot be the name of a file; correct it") from None
    if len(data) > limits.DATA_FILE_BYTES:
        raise ShadowError(f"{name}: larger than {limits.DATA_FILE_BYTES >> 20} MiB; split it into several files")
    try:
        return decode_file(data).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as problem:
        line = problem.object.count(b"\n", 0, problem.start) + 1
        cause = f"byte 0x{problem.object[problem.start]:02X} is not valid {problem.encoding.upper()}"
        raise Where(name, line).error(f"{cause}; save the file as UTF-8") from None


def read_file(path: str, text: str | None = None) -> Node:
    parse = parse_json if path.lower().endswith(".json") else parse_yaml
    return parse(read_text(path) if text is None else text, shown_path(path))


def _add_member(members: dict[str, Node], key: str, node: Node) -> None:
    if key in members and not key.startswith("_comment") and key != "_":
        raise node.key_where.error(f'repeated key "{key}" (first on line {members[key].key_line}); keep one')
    members[key] = node


def parse_json(text: str, file: str) -> Node:
    breaks, at = [], -1
    while (at := text.find("\n", at + 1)) >= 0:
        breaks.append(at)

    def line_of(offset: int) -> int:
        return bisect(breaks, offset - 1) + 1

    def build(span: jsonspans.Span) -> Node:
        line = line_of(span.start)
        if span.kind == "string":
            return Node(jsonspans.string_at(text, span.start, span.end), file, line)
        if span.kind == "word":
            word = text[span.start : span.end]
            if word not in ("true", "false", "null") and not exactjson.is_number_text(word):
                raise jsonspans.NotJson(f"{word[:40]} is not a JSON value; text goes in double quotes", span.start)
            return Node(word, file, line, True)
        if span.kind == "array":
            return Node([build(child) for child in span.children], file, line)
        members: dict[str, Node] = {}
        for child in span.children:
            node = build(child)
            node.key_line = line_of(child.key_start)
            _add_member(members, child.key, node)
        return Node(members, file, line)

    start = jsonspans.skip_space(text, 0)
    if start == len(text):
        return Node("", file, 1, True)
    try:
        root = jsonspans.scan(text, start)
        if (end := jsonspans.skip_space(text, root.end)) != len(text):
            raise jsonspans.NotJson("more text follows the first value", end)
        return build(root)
    except jsonspans.NotJson as problem:
        offset = problem.offset if text[start] in "[{" else start
        comment = text.startswith(("//", "/*", "#"), offset)
        cause = 'JSON has no comments; use a key that starts with "_", or YAML' if comment else problem
        hint = _likely_cause(text[offset : offset + 3].strip("\t"))
        raise Where(file, line_of(offset)).error(f"not valid JSON: {cause}{hint}") from None


def _likely_cause(nearby: str) -> str:
    """What pasting from a page or a chat leaves in a file."""
    causes = {
        "```": "remove the Markdown fence",
        "\u00a0": "replace the no-break space with a plain one",
        "\u201c": "replace the curly quotes with straight ones",
        "\t": "indent with spaces, not tabs",
    }
    return next((f"; {fix}" for sign, fix in causes.items() if sign in nearby), "")


def parse_yaml(text: str, file: str) -> Node:
    import yaml

    loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        return _Composer(loader(text).get_event, file).document()
    except UnicodeDecodeError as problem:  # libyaml lets through a %-escape that is not UTF-8
        escape = re.search(r"%[C-Fc-f][0-9A-Fa-f]%", text)
        line = text.count("\n", 0, escape.start() if escape else 0) + 1
        raise Where(file, line).error(
            f'not valid YAML: a tag is not UTF-8 ({problem.reason}); quote text that starts with "!"'
        ) from None
    except yaml.MarkedYAMLError as problem:
        mark = problem.problem_mark
        line = min(mark.line if mark else 0, text.count("\n"))
        hint = _likely_cause("\n".join(text.split("\n")[max(0, line - 1) : line + 1]))
        began = problem.context_mark
        context = f" ({problem.context} from line {began.line + 1})" if began and problem.context else ""
        raise Where(file, line + 1).error(f"not valid YAML: {problem.problem}{context}{hint}") from None
    except yaml.reader.ReaderError as problem:
        line = text.encode().count(b"\n", 0, problem.position) + 1
        raise Where(file, line).error(
            "a control character cannot stand in YAML; write it as an escape inside double quotes"
        ) from None


class _Composer:
    """Builds nodes straight from parser events: PyYAML's own tree would resolve scalars, and is far larger."""

    def __init__(self, next_event: Callable[[], Any], file: str) -> None:
        from yaml import events

        self.events = events
        self.next_event = next_event
        self.file = file
        self.anchors: dict[str, tuple[Node, int, int]] = {}  # name -> node, its size, its height
        self.size = 0
        self.aliased = 0
        self.deepest = 0

    def document(self) -> Node:
        root = Node("", self.file, 1, True)
        self.next_event()
        while type(self.next_event()) is not self.events.StreamEndEvent:
            node = self.node(self.next_event(), 0)
            self.next_event()
            if not node.is_null and not root.is_null:
                raise node.error('a second YAML document starts here; remove the "---", or use two files')
            root = root if node.is_null else node
        return root

    def node(self, event: Any, depth: int) -> Node:
        kind = type(event)
        line = event.start_mark.line + 1
        self.size += 1
        if kind is self.events.ScalarEvent and event.anchor is None and event.tag is None:
            return Node(event.value, self.file, line, not event.style)
        if kind is self.events.AliasEvent:
            return self.alias(event.anchor, Where(self.file, line), depth)
        if event.tag is not None and event.tag.rpartition(":")[2] not in ("str", "int", "float", "bool", "map", "seq"):
            raise Where(self.file, line).error(
                f'the YAML tag "{event.tag}" is not supported; quote text that starts with "!"'
            )
        if depth >= limits.NESTING:
            raise Where(self.file, line).error(f"nested more than {limits.NESTING} levels deep")
        size_before, deepest_before, self.deepest = self.size, self.deepest, depth
        if kind is self.events.ScalarEvent:
            node = Node(event.value, self.file, line, not event.style and not str(event.tag).endswith(":str"))
        elif kind is self.events.SequenceStartEvent:
            node = Node([], self.file, line)
            while type(item := self.next_event()) is not self.events.SequenceEndEvent:
                node.value.append(self.node(item, depth + 1))
        else:
            node = Node(self.mapping(depth), self.file, line)
        if event.anchor is not None:
            self.anchors[event.anchor] = (node, self.size - size_before + 1, self.deepest - depth)
        if deepest_before > self.deepest:
            self.deepest = deepest_before
        return node

    def alias(self, name: str, where: Where, depth: int) -> Node:
        if name not in self.anchors:
            raise where.error(f'"*{name}" names no anchor that is complete above it; quote text that starts with "*"')
        node, size, height = self.anchors[name]
        self.size += size
        self.aliased += size
        self.deepest = max(self.deepest, depth + height)
        if self.aliased > limits.ALIAS_NODES or self.deepest >= limits.NESTING:
            raise where.error(
                f"aliases expand this file past {limits.ALIAS_NODES} values or {limits.NESTING} levels; "
                "use `defaults` or `matrix` for what repeats"
            )
        return node.holding(node.value)

    def key(self, event: Any, depth: int) -> tuple[str, bool]:
        """Its text, and whether that is unquoted. All the cells share one copy of each text."""
        if type(event) is self.events.ScalarEvent and event.anchor is None and event.tag is None:
            self.size += 1
            return sys.intern(event.value), not event.style
        node = self.node(event, depth)
        if not isinstance(node.value, str):
            raise node.error('a key must be text; a value that starts with "{{" needs quotes, as in "{{bin}}"')
        return node.value, node.plain

    def mapping(self, depth: int) -> dict[str, Node]:
        members: dict[str, Node] = {}
        inherited: list[Node] = []
        while type(event := self.next_event()) is not self.events.MappingEndEvent:
            key, is_plain = self.key(event, depth + 1)
            node = self.node(self.next_event(), depth + 1)
            node.key_line = event.start_mark.line + 1
            if key == "<<" and is_plain:
                inherited += node.value if isinstance(node.value, list) else [node]
            elif members.setdefault(key, node) is not node:
                _add_member(members, key, node)
        for source in inherited:
            if not isinstance(source.value, dict):
                raise source.key_where.error('"<<" merges a map, or a list of maps')
            members.update({key: node for key, node in source.value.items() if key not in members})
        return members
