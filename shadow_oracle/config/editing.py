"""Adding to a data file that people also edit. Every byte that was there stays, comments and layout included.

Loading a file and dumping it again would lose its comments. So the new items are spliced into the text, in the style of
their neighbours. The result is parsed again, and is written only if it holds exactly the old values and the new ones.
"""

import codecs
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from shadow_oracle.config import nodes
from shadow_oracle.config.nodes import Node
from shadow_oracle.config.schema import AnyJson
from shadow_oracle.config.yamltext import flow_text, yaml_text
from shadow_oracle.disk import locked, replace_file
from shadow_oracle.model import exactjson, jsonspans
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode_file

__all__ = ["append_items", "yaml_text"]

_BREAK = re.compile(r"\r\n?|\n")


class _Edit(NamedTuple):
    start: int
    end: int
    text: str  # with "\n" for a line break


def append_items(path: str, key: str, items: Sequence[Json], check: Callable[[Node], object] | None = None) -> None:
    """Appends to the list under `key`, or to the list that the file is. A missing file or key is created.

    `check` is given the whole new content before anything is written, and raises to refuse it.
    """
    if not items:
        return
    folder = os.path.dirname(os.path.realpath(path))
    try:
        os.makedirs(folder, exist_ok=True)
        with locked(folder):
            replace_file(path, _appended(path, key, exactjson.exact(list(items)), check))
    except OSError as problem:
        raise ShadowError(f"{nodes.shown_path(path)}: cannot be written: {problem.strerror}") from None


def _appended(path: str, key: str, items: list[Json], check: Callable[[Node], object] | None) -> bytes:
    name, is_json = nodes.shown_path(path), path.lower().endswith(".json")
    before, data = Node("", name, 1, True), b""
    if os.path.exists(path):
        before = nodes.read_file(path)
        with open(path, "rb") as file:
            data = file.read()
    expected = _expected(before, key, items)
    text = decode_file(data)
    newline = found[0] if (found := _BREAK.search(text)) else "\n"
    for edit in reversed((_json_edits if is_json else _yaml_edits)(text, key, items)):
        text = text[: edit.start] + edit.text.replace("\n", newline) + text[edit.end :]
    try:
        after = (nodes.parse_json if is_json else nodes.parse_yaml)(_BREAK.sub("\n", text), name)
    except ShadowError:
        after = before
    if not exactjson.same(AnyJson().read(after), expected):
        raise ShadowError(
            f"{name}: cannot be added to without changing what it holds, so it is left as it was; "
            f'add this under "{key}" yourself:\n{exactjson.pretty(items) if is_json else yaml_text(items)}'
        )
    if check is not None:
        check(after)
    encoding: str = json.detect_encoding(data)
    if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):  # the codec would write this machine's byte order
        text, encoding = "\ufeff" + text, f"{encoding}-be"
    return text.encode(encoding, "backslashreplace")


def _expected(root: Node, key: str, items: list[Json]) -> Json:
    value = AnyJson().read(root)
    if isinstance(value, list):
        return [*value, *items]
    if value is None:
        return {key: items}
    if not isinstance(value, dict):
        raise root.error(f'this file must be a list, or a map with a list under "{key}"')
    if not isinstance(value.get(key), list | None):
        raise root.value[key].key_where.error(f"{key} must be a list")
    return {**value, key: [*(value.get(key) or ()), *items]}


def _line_start(text: str, at: int) -> int:
    return max(text.rfind("\n", 0, at), text.rfind("\r", 0, at)) + 1


def _margin(text: str, at: int) -> str:
    line = text[_line_start(text, at) : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _json_edits(text: str, key: str, items: list[Json]) -> list[_Edit]:
    if not text.strip():
        return [_Edit(0, len(text), exactjson.pretty({key: items}) + "\n")]
    root = jsonspans.scan(text, jsonspans.skip_space(text, 0))
    step = (_margin(text, root.children[0].key_start) if root.children else "") or "  "

    def laid_out(value: Json, margin: str) -> str:
        return re.sub(r"\n( *)", lambda found: f"\n{margin}{step * (len(found[1]) // 2)}", exactjson.pretty(value))

    holder = next((child for child in root.children if child.key == key), root) if root.kind == "object" else root
    if not holder.children:
        whole = {key: items} if holder is root and root.kind != "array" else items
        return [_Edit(holder.start, holder.end, laid_out(whole, _margin(text, holder.start)))]
    last = holder.children[-1]
    label, values = (f"{exactjson.quote(key)}: ", [items]) if holder.kind == "object" else ("", items)
    if _line_start(text, last.key_start) <= holder.start:
        return [_Edit(last.end, last.end, "".join(f", {label}{exactjson.dumps(value)}" for value in values))]
    margin = _margin(text, last.key_start)
    return [_Edit(last.end, last.end, "".join(f",\n{margin}{label}{laid_out(value, margin)}" for value in values))]


class _Piece(NamedTuple):
    """A YAML value and where it stands."""

    kind: str  # Scalar, Alias, Sequence or Mapping
    opening: Any  # its first event
    last: Any  # the last event that has text in the file
    children: "list[_Piece]"  # in a map, keys and values in turn

    @property
    def start(self) -> int:
        return int(self.opening.start_mark.index)

    @property
    def end(self) -> int:
        return int(self.last.end_mark.index)

    @property
    def is_flow(self) -> bool:
        return bool(getattr(self.opening, "flow_style", False))


def _piece(event: Any, events: Iterator[Any]) -> _Piece:
    kind = type(event).__name__.removesuffix("Event").removesuffix("Start")
    if kind in ("Scalar", "Alias"):
        return _Piece(kind, event, event, [])
    children = []
    while not type(inner := next(events)).__name__.endswith("EndEvent"):
        children.append(_piece(inner, events))
    return _Piece(kind, event, inner if event.flow_style else children[-1].last, children)


def _yaml_root(text: str) -> _Piece | None:
    import yaml

    events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    roots = [_piece(next(events), events) for event in events if isinstance(event, yaml.DocumentStartEvent)]
    return next((root for root in roots if root.kind != "Scalar"), None)


def _yaml_edits(text: str, key: str, items: list[Json]) -> list[_Edit]:
    root = _yaml_root(text)
    if root is None:
        return [_lines_at(text, len(text), yaml_text({key: items}), 0)]
    holder, column = root, 0
    if root.kind == "Mapping":
        names, values = root.children[::2], root.children[1::2]
        column = names[0].opening.start_mark.column if names else 0
        holder = next((v for n, v in zip(names, values, strict=True) if getattr(n.opening, "value", "") == key), root)
    if holder.is_flow and (holder.children or (root.is_flow and holder is not root)):
        added = flow_text({key: items} if holder.kind == "Mapping" else items)[1:-1]
        at = holder.children[-1].end if holder.children else holder.end - 1
        return [_Edit(at, at, (", " if holder.children else "") + added)]
    if root.is_flow and holder is not root:
        return [_Edit(holder.start, holder.end, " " + flow_text(items))]
    lines = yaml_text({key: items} if holder.kind == "Mapping" else items)
    if not holder.children:  # `[]`, `{}`, null or nothing gives way to the lines below it
        comments = re.findall(r"[ \t]+#[^\r\n]*", text[holder.start : holder.end])
        begins = len(text[: holder.start].rstrip(" \t"))
        at = _past_comments(text, holder.end, column + 1)
        indent = 0 if holder is root else column + 2
        return [_Edit(begins, holder.end, "\n".join(comments)), _lines_at(text, at, lines, indent)]
    if holder.kind == "Sequence":
        dash = re.compile(r"(?<![^\r\n]) *(?=-\s)").search(text, _line_start(text, holder.start))
        column = len(dash[0]) if dash else 0
    at = _past_comments(text, holder.end, max(column, 1))
    return [*_keep_last_text(text, holder.last), _lines_at(text, at, lines, column)]


def _past_comments(text: str, at: int, column: int) -> int:
    """The start of the next line that is not a comment indented to `column`, which belongs to what is above it."""
    rest_of_line = "" if _line_start(text, at) == at else r"[^\r\n]*(?:\r\n?|\n|\Z)"
    found = re.compile(rest_of_line + rf"(?: {{{column},}}#[^\r\n]*(?:\r\n?|\n|\Z))*").match(text, at)
    return found.end() if found else at


def _lines_at(text: str, at: int, lines: str, column: int) -> _Edit:
    opening = "" if _line_start(text, at) == at else "\n"
    return _Edit(at, at, opening + re.sub(r"(?m)^(?=.)", " " * column, lines))


def _keep_last_text(text: str, last: Any) -> list[_Edit]:
    """A `|` text that ends a file with no final newline must not gain the one that is about to follow it."""
    if getattr(last, "style", None) not in ("|", ">") or last.value.endswith("\n"):
        return []
    header = re.compile(r"([|>])(\d?)[+-]?(\d?)").search(text, last.start_mark.index)
    return [_Edit(header.start(), header.end(), header.expand(r"\1\2\3-"))] if header else []
