"""Changing a data file that people also edit. Every other byte stays, comments and layout included.

Loading a file and dumping it again would lose its comments. So each change is spliced into the text, and new items take
the style of their neighbours. The result is parsed again, and is kept only if it holds exactly the intended values.
"""

import codecs
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple, cast

from shadow_oracle.config import nodes
from shadow_oracle.config.nodes import Node
from shadow_oracle.config.schema import AnyJson
from shadow_oracle.config.yamltext import flow_text, yaml_text
from shadow_oracle.disk import locked, replace_file
from shadow_oracle.model import exactjson, jsonspans
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode_file

__all__ = ["append_items", "with_values", "without_items", "yaml_text"]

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
    name, is_json = nodes.shown_path(path), _is_json(path)
    before, data = Node("", name, 1, True), b""
    if os.path.exists(path):
        before = nodes.read_file(path)
        with open(path, "rb") as file:
            data = file.read()
    expected = _expected(before, key, items)
    text = decode_file(data)
    text = _edited(text, (_json_edits if is_json else _yaml_edits)(text, key, items))
    if (after := _holding(text, path, expected)) is None:
        raise ShadowError(
            f"{name}: cannot be added to without changing what it holds, so it is left as it was; "
            f'add this under "{key}" yourself:\n{exactjson.pretty(items) if is_json else yaml_text(items)}'
        )
    if check is not None:
        check(after)
    return _encoded_like(data, text)


def without_items(path: str, positions: Collection[int]) -> bytes | None:
    """A file that is a list, or a map of one list, without some items and the comments above them.

    None if that would change anything else, as when another item refers to one of them.
    """
    data, text, value, root = _opened(path)
    key = next(iter(value)) if isinstance(value, dict) else None
    holder, items = (root, value) if key is None else (root.parts[key], value[key])
    kept = [item for position, item in enumerate(items) if position not in positions]
    edits = _flow_removals(holder, positions) if holder.is_flow else _block_removals(text, holder, positions)
    if not kept and not holder.is_flow:
        at = edits[0].start if key is None else text.index(":", root.start) + 1
        edits.insert(0, _Edit(at, at, "[]\n" if key is None else " []"))
    text = _edited(text, edits)
    return _encoded_like(data, text) if _holding(text, path, kept if key is None else {key: kept}) else None


def with_values(path: str, values: Mapping[tuple[str | int, ...], Json]) -> bytes | None:
    """A file with other values in some places, each given by its keys and positions. None as for `without_items`."""
    data, text, expected, root = _opened(path)
    edits = []
    for place, value in values.items():
        span = root
        for step in place:
            if step not in span.parts:
                return None
            span = span.parts[step]
        reduce(getitem, place[:-1], expected)[place[-1]] = value
        edits.append(_Edit(span.start, span.end, exactjson.dumps(value)))
    text = _edited(text, sorted(edits))
    return _encoded_like(data, text) if _holding(text, path, expected) else None


class _Span(NamedTuple):
    """Where a value stands, in either syntax."""

    start: int
    end: int
    is_flow: bool
    parts: "Mapping[str | int, _Span]"


def _opened(path: str) -> tuple[bytes, str, Json, _Span]:
    """Its bytes, its text, what it holds, and where that stands."""
    value = AnyJson().read(nodes.read_file(path))
    with open(path, "rb") as file:
        text = decode_file(data := file.read())
    if _is_json(path):
        return data, text, value, _json_span(jsonspans.scan(text, jsonspans.skip_space(text, 0)))
    return data, text, value, _yaml_span(cast("_Piece", _yaml_root(text)))


def _json_span(span: jsonspans.Span) -> _Span:
    parts = {child.key if span.kind == "object" else n: _json_span(child) for n, child in enumerate(span.children)}
    return _Span(span.start, span.end, True, parts)


def _yaml_span(piece: "_Piece") -> _Span:
    if piece.kind == "Mapping":
        names: Iterable[Any] = [getattr(name.opening, "value", "") for name in piece.children[::2]]
        children = piece.children[1::2]
    else:
        names, children = range(len(piece.children)), piece.children
    return _Span(piece.start, piece.end, piece.is_flow, dict(zip(names, map(_yaml_span, children), strict=True)))


def _flow_removals(holder: _Span, positions: Collection[int]) -> list[_Edit]:
    """An item goes with the comma after it. Those at the end go with the comma before them."""
    items = list(holder.parts.values())
    last_kept = max(set(range(len(items))) - set(positions), default=None)
    if last_kept is None:
        return [_Edit(holder.start, holder.end, "[]")]
    edits = [_Edit(items[n].start, items[n + 1].start, "") for n in sorted(positions) if n < last_kept]
    return [*edits, _Edit(items[last_kept].end, items[-1].end, "")]


def _block_removals(text: str, holder: _Span, positions: Collection[int]) -> list[_Edit]:
    edits, previous_end = [], _line_start(text, holder.start)
    for position, item in holder.parts.items():
        dash = re.compile(r"(?<![^\r\n]) *(?=-\s)").search(text, previous_end)
        start, column = (dash.start(), len(dash[0])) if dash else (item.start, 0)
        previous_end = _past_comments(text, item.end, column + 1)
        # At the margin, a comment above the first item is as likely to be about the whole file.
        while (position or column) and text.startswith(" " * column + "#", above := _line_above(text, start)):
            start = above
        if position in positions:
            edits.append(_Edit(start, previous_end, ""))
    return edits


def _is_json(path: str) -> bool:
    return path.lower().endswith(".json")


def _edited(text: str, edits: Sequence[_Edit]) -> str:
    newline = found[0] if (found := _BREAK.search(text)) else "\n"
    for edit in reversed(edits):
        text = text[: edit.start] + edit.text.replace("\n", newline) + text[edit.end :]
    return text


def _holding(text: str, path: str, expected: Json) -> Node | None:
    """The text as a tree, if it holds what is expected."""
    parse = nodes.parse_json if _is_json(path) else nodes.parse_yaml
    try:
        root = parse(_BREAK.sub("\n", text), nodes.shown_path(path))
    except ShadowError:
        return None
    return root if exactjson.same(AnyJson().read(root), expected) else None


def _encoded_like(data: bytes, text: str) -> bytes:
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


def _line_above(text: str, start: int) -> int:
    """From the start of a line. The first line has the end of the text above it."""
    return _line_start(text, start - (2 if text.endswith("\r\n", 0, start) else 1)) if start else len(text)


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
