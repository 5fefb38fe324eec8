"""Finds the places that a selector names, and rebuilds a class's value with each one edited.

- `match` alone reaches every text, number and key, apart from the structure that a driver puts around them.
- `header` reaches the response's headers, and any `headers` map in a driver's structure.
- `pointer` and `key` count from the class's own value, and from each JSON document inside it: a decoded body or
  frame, or JSON printed as text. Text is edited in place, so its other bytes are still compared.
- A sealed value is never edited, and two keys that become equal are both kept.
"""

import re
from collections.abc import Callable, Container
from typing import Protocol

from shadow_oracle.model import jsonspans
from shadow_oracle.model import pointer as pointers
from shadow_oracle.model.capture import unwrap
from shadow_oracle.model.content import MARK, reader_of
from shadow_oracle.model.exactjson import Json, dumps, is_number, loads, quote, same
from shadow_oracle.model.jsonspans import Span
from shadow_oracle.model.observations import STRUCTURE_KEYS, declared
from shadow_oracle.model.rule import Selector
from shadow_oracle.model.text import is_sealed

DROP = object()
_CONTAINERS = (dict, list)


class Editor(Protocol):
    def __call__(self, value: Json, in_document: bool, /) -> Json:
        """The value to put in a place, or `DROP`. `in_document` is true inside the product's own JSON.

        An editor may also have `takes_repeats_together` (a repeated header comes as one list), `reorders` (a container
        in a text comes as its members' source texts) or `edit_source` (called with a value's source text instead).
        """


def edit(name: str, value: Json, selector: Selector, editor: Editor, matching: Container[str] | None = None) -> Json:
    """The value of class `name` with `editor` applied wherever `selector` points.

    A caller that knows in which texts `match` is found may give them as `matching`, and the others are passed over.
    """
    if not selector.covers(name):
        return value
    if selector.header is not None:
        return _edit_header(value, selector, editor) if name == "headers" else _find_headers(value, selector, editor)
    wrapper, content = unwrap(value) if name == "body" else (None, value)
    in_document = wrapper == "json"
    if selector.pointer is not None or selector.key is not None:
        if name in ("headers", "status"):
            return value
        edited = _Navigator(selector, editor).root(content, in_document)
    elif name == "headers":
        edited = _edit_members(content, lambda _, item: _edit_repeats(item, editor, selector.match is None))
    elif selector.match is None:
        edited = _edit_whole(name, content, editor, in_document)
    elif matching is not None and in_document:
        edited = _edit_matching(content, editor, matching)
    else:
        edited = _edit_leaves(content, editor, in_document, declared(name).structure)
    if edited is DROP:
        return ""
    return {wrapper: edited} if wrapper else edited


def _edit_members(members: dict[str, Json], edit_member: Callable[[str, Json], Json]) -> dict[str, Json]:
    # Sorted, so that an editor that counts places meets them in one order whatever the product's key order.
    edited = {key: edit_member(key, members[key]) for key in sorted(members)}
    return {key: edited[key] for key in members if edited[key] is not DROP}


def _edit_items(items: list[Json], edit_item: Callable[[int, Json], Json]) -> list[Json]:
    return [edited for index, item in enumerate(items) if (edited := edit_item(index, item)) is not DROP]


def _edit_whole(name: str, value: Json, editor: Editor, in_document: bool) -> Json:
    if name == "effects.files" and isinstance(value, dict):

        def edit_file(_: str, file: Json) -> Json:
            has_content = isinstance(file, dict) and "content" in file
            content = _edit_whole("", file["content"], editor, False) if has_content else None
            return file if content is None else DROP if content is DROP else {**file, "content": content}

        return _edit_members(value, edit_file)
    if getattr(editor, "reorders", False) and not in_document and reader_of(value):
        return _edit_texts_inside(value, editor)
    return editor(value, in_document)


def _edit_texts_inside(value: Json, editor: Editor) -> Json:
    """The text of each member of what a reader read."""

    def visit(key: str, item: Json) -> Json:
        if key == "content" and isinstance(item, str):
            return editor(item, False)
        return item if key == "json" else _edit_texts_inside(item, editor)

    return _edit_members(value, visit) if isinstance(value, dict) and not is_sealed(value) else value


def _edit_leaves(value: Json, editor: Editor, in_document: bool, structure: frozenset[str]) -> Json:
    if isinstance(value, str) or is_number(value):
        return editor(value, in_document)
    if isinstance(value, list):
        return _edit_items(value, lambda _, item: _edit_leaves(item, editor, in_document, structure))
    if not isinstance(value, dict) or is_sealed(value):
        return value
    renamed: list[tuple[str, Json]] = []
    for key in sorted(value):
        item = value[key]
        if key in structure and not isinstance(item, dict):
            renamed.append((key, item))
            continue
        if key.startswith(MARK) and not in_document:
            renamed.append((key, _edit_leaves(item, editor, False, STRUCTURE_KEYS)))
            continue
        opens_document = key == "json" and not in_document
        new_key = key if opens_document or (structure and key == "content") else editor(key, in_document)
        if new_key is DROP:
            continue
        edited = _edit_leaves(item, editor, in_document or opens_document, frozenset() if opens_document else structure)
        # Text that a rule removed leaves its member behind: a lost member is a difference of its own.
        renamed.append((new_key, "" if edited is DROP else edited))
    return keep_all(renamed)


def _edit_matching(document: Json, editor: Editor, matching: Container[str]) -> Json:
    """Does what `_edit_leaves` does to the product's own JSON, with few calls."""

    def visit(value: Json) -> Json:
        if isinstance(value, list):
            return [edited for edited in map(visit, value) if edited is not DROP]
        if not isinstance(value, dict):
            text = value if isinstance(value, str) else repr(value) if is_number(value) else None
            return editor(value, True) if text in matching else value
        if is_sealed(value):
            return value
        renamed = []
        for key in sorted(value):
            item = value[key]
            if key in matching and (key := editor(key, True)) is DROP:
                continue
            if (type(item) is not str or item in matching) and (item := visit(item)) is DROP:
                item = ""
            renamed.append((key, item))
        return keep_all(renamed)

    return visit(document)


def keep_all(members: list[tuple[str, Json]]) -> dict[str, Json]:
    """A dict of the pairs, in which keys that collide are numbered in the order of their values."""
    kept = dict(members)
    if len(kept) == len(members):
        return kept
    kept = {}
    for key, item in sorted(members, key=lambda pair: (pair[0], dumps(pair[1], sort=True))):
        name, repeat = key, 1
        while name in kept:
            repeat += 1
            name = f"{key} #{repeat}"
        kept[name] = item
    return kept


def _edit_repeats(value: Json, editor: Editor, as_one: bool = False) -> Json:
    if not isinstance(value, list) or as_one:
        return editor(value, False)
    kept = _edit_items(value, lambda _, item: editor(item, False))
    return DROP if not kept else kept[0] if len(kept) == 1 else kept


def _edit_header(headers: dict[str, Json], selector: Selector, editor: Editor) -> dict[str, Json]:
    if selector.header not in headers:
        return headers
    name = str(selector.header)
    edited = _edit_repeats(headers[name], editor, getattr(editor, "takes_repeats_together", False))
    return {key: item for key, item in headers.items() if key != name} if edited is DROP else {**headers, name: edited}


def _find_headers(value: Json, selector: Selector, editor: Editor) -> Json:
    if not value or not isinstance(value, _CONTAINERS):
        return value

    def visit(key: str, item: Json) -> Json:
        if key in ("headers", "trailers") and isinstance(item, dict):
            return _edit_header(item, selector, editor)
        return item if key == "json" else _find_headers(item, selector, editor)

    if isinstance(value, list):
        return [_find_headers(item, selector, editor) for item in value]
    return _edit_members(value, visit) if not is_sealed(value) else value


Path = tuple[str, ...]


class _Navigator:
    """Follows a `pointer`, a `key`, or a `key` below a `pointer`."""

    def __init__(self, selector: Selector, editor: Editor) -> None:
        self.parts = pointers.split(selector.pointer or "")
        self.key = re.compile(selector.key) if selector.key is not None else None
        self.editor = editor

    def names(self, path: Path) -> bool:
        if self.key is None:
            return len(path) == len(self.parts)
        return len(path) > len(self.parts) and self.key.fullmatch(path[-1]) is not None

    def leads_on(self, path: Path) -> bool:
        if len(path) > len(self.parts):
            return self.key is not None
        return not path or self.parts[len(path) - 1] in ("*", path[-1])

    def root(self, value: Json, in_document: bool) -> Json:
        if in_document:
            return self.follow(value, (), True)
        if isinstance(value, str):
            return self.in_text(value)
        return self.find_documents(value, ())

    def follow(self, value: Json, path: Path, in_document: bool) -> Json:
        if not self.leads_on(path) or is_sealed(value):
            return value
        if self.names(path):
            return self.editor(value, in_document)
        if isinstance(value, dict):
            return _edit_members(value, lambda key, item: self.follow(item, (*path, key), in_document))
        if isinstance(value, list):
            return _edit_items(value, lambda index, item: self.follow(item, (*path, str(index)), in_document))
        return value

    def find_documents(self, value: Json, path: Path | None) -> Json:
        """Walk a driver's structure. `path` is None once the pointer, counted from the class's root, has missed."""
        if path is not None and not self.leads_on(path):
            path = None
        if is_sealed(value):
            return value
        if path is not None and self.names(path):
            return self.editor(value, False)
        if isinstance(value, str):
            return self.in_text(value)

        def visit(key: str | int, item: Json) -> Json:
            below = None if path is None else (*path, str(key))
            if key != "json":
                return self.find_documents(item, below)
            edited = self.follow(item, (), True)
            # Each place is edited once: the long way round only if the document's own root found nothing.
            reached = below is None or self.key is not None or edited is DROP or not same(edited, item)
            return edited if reached or below is None else self.follow(item, below, True)

        if isinstance(value, dict):
            return _edit_members(value, visit)
        return _edit_items(value, visit) if isinstance(value, list) else value

    def in_text(self, text: str) -> str:
        if "{" not in text and "[" not in text:
            return text
        pieces, at = [], 0
        for document in jsonspans.documents(text):
            edited = self.in_span(text, document, ())
            pieces += [text[at : document.start], "" if edited is None else edited]
            at = document.end
        return "".join(pieces) + text[at:]

    def in_span(self, text: str, span: Span, path: Path) -> str | None:
        """The span's new text, or None to drop it."""
        if not self.leads_on(path):
            return text[span.start : span.end]
        if self.names(path):
            return self.edit_span(text, span)
        if not span.children:
            return text[span.start : span.end]
        members = []
        for index, child in enumerate(span.children):
            edited = self.in_span(text, child, (*path, child.key if span.kind == "object" else str(index)))
            if edited is not None:
                members.append((index, text[child.key_start : child.start] + edited))
        return _rejoin(text, span, members)

    def edit_span(self, text: str, span: Span) -> str | None:
        source = text[span.start : span.end]
        if edit_source := getattr(self.editor, "edit_source", None):
            return str(edit_source(source))
        if span.children and getattr(self.editor, "reorders", False):
            return self.reorder(text, span)
        try:
            value = loads(source)
        except ValueError:
            return source
        edited = self.editor(value, True)
        if edited is DROP:
            return None
        if same(edited, value):
            return source
        if isinstance(edited, dict) and "$masked" in edited:
            return str(edited["$masked"] + ("" if edited["type"] == "number" else f"({edited['type']})"))
        return quote(edited) if isinstance(edited, str) else dumps(edited)

    def reorder(self, text: str, span: Span) -> str:
        if span.kind == "object" and len({child.key for child in span.children}) < len(span.children):
            return text[span.start : span.end]  # of two members with one key, the later wins
        items = self.editor([text[child.key_start : child.end] for child in span.children], True)
        return _rejoin(text, span, list(enumerate(items)))


def _rejoin(text: str, span: Span, members: list[tuple[int, str]]) -> str:
    """A container's text from its surviving members, each after the separator that it had."""
    if not members:
        return text[span.start] + text[span.end - 1]
    children = span.children
    pieces = [text[span.start : children[0].key_start], members[0][1]]
    for index, member in members[1:]:
        pieces += [text[children[index - 1].end : children[index].key_start], member]
    return "".join(pieces) + text[children[-1].end : span.end]
