"""Takes one class of a raw capture apart into the values that can be damaged.

JSON printed as text is taken apart too, so that damage leaves it JSON: a syntax error would get past any `pointer`
rule, and prove nothing about it.
"""

from collections.abc import Callable
from typing import NamedTuple

from shadow_oracle.model import exactjson, jsonspans, pointer
from shadow_oracle.model.capture import unwrap
from shadow_oracle.model.exactjson import Json, dumps, is_number
from shadow_oracle.model.observations import STRUCTURE_KEYS

Put = Callable[[Json], Json]  # gives the whole class, with one value replaced


class Site(NamedTuple):
    path: str
    value: Json  # of a string inside a text, its source between the quotes
    put: Put
    framing: bool = False  # the driver's account of a file or frame, rather than the product's content
    in_document: bool = False
    host: str | None = None  # the text that it is a part of
    start: int = 0  # where in `host`

    @property
    def is_printed_json(self) -> bool:
        return self.in_document and self.host is not None

    @property
    def is_content(self) -> bool:
        """Flags, nulls, blanks and framing outlive the widest `match`, so beside content they prove nothing."""
        if self.framing:
            return False
        return (
            bool(self.value.strip()) if isinstance(self.value, str) else is_number(self.value) or is_digest(self.value)
        )

    def line(self, offset: int = 0) -> int | None:
        return None if self.host is None else self.host.count("\n", 0, self.start + offset) + 1


def is_digest(value: Json) -> bool:
    return isinstance(value, dict) and isinstance(value.get("$sha256"), str)


class Anatomy:
    """`leaves` are scalars, stretches of text, digests and empty containers. `groups` are the other containers."""

    def __init__(self, name: str, value: Json, *, open_text: bool) -> None:
        self.leaves: list[Site] = []
        self.groups: list[Site] = []
        self.characters = 0
        self._open_text = open_text
        self._by_line = name not in ("status", "headers")
        wrapper, content = unwrap(value) if name == "body" else (None, value)
        self._visit(Site("", content, lambda new: {wrapper: new} if wrapper else new, in_document=wrapper == "json"))

    def _visit(self, site: Site) -> None:
        value = site.value
        if isinstance(value, str):
            self.characters += len(value)
            if self._by_line and not site.in_document and not site.framing:
                self._visit_text(site)
                return
        if not value or not isinstance(value, dict | list) or is_digest(value):
            self.leaves.append(site)
            return
        self.groups.append(site)
        for key in sorted(value) if isinstance(value, dict) else range(len(value)):
            framing = not site.in_document and key in STRUCTURE_KEYS and not isinstance(value[key], dict | list)
            in_document = site.in_document or key == "json"
            self._visit(Site(pointer.child(site.path, key), value[key], _put_member(site, key), framing, in_document))

    def _visit_text(self, site: Site) -> None:
        text, at = site.value, 0
        opens = self._open_text and ("{" in text or "[" in text)
        for span in jsonspans.documents(text) if opens else ():
            try:
                document = exactjson.loads(text[span.start : span.end])
            except ValueError:
                continue
            self._add_stretch(site, at, span.start)
            self._visit_span(site, span, site.path, document)
            at = span.end
        self._add_stretch(site, at, len(text))

    def _add_stretch(self, text: Site, start: int, end: int) -> None:
        stretch = text.value[start:end]
        if stretch.strip() or len(stretch) == len(text.value):
            self.leaves.append(Site(text.path, stretch, _put_span(text, start, end), host=text.value, start=start))

    def _visit_span(self, text: Site, span: jsonspans.Span, path: str, value: Json) -> None:
        splice = _put_span(text, span.start, span.end)

        def put(new: Json) -> Json:
            return splice(f'"{new}"' if isinstance(new, str) else dumps(new))

        if span.kind == "string":
            value = text.value[span.start + 1 : span.end - 1]
        site = Site(path, value, put, False, True, text.value, span.start + (span.kind == "string"))
        (self.groups if span.children else self.leaves).append(site)
        for index, child in enumerate(span.children):
            key = child.key if span.kind == "object" else index
            self._visit_span(text, child, pointer.child(path, key), value[key])


def _put_member(parent: Site, key: str | int) -> Put:
    def put(new: Json) -> Json:
        copy = parent.value.copy()
        copy[key] = new
        return parent.put(copy)

    return put


def _put_span(text: Site, start: int, end: int) -> Put:
    return lambda new: text.put(text.value[:start] + new + text.value[end:])
