"""The mutations. Each gives one class of a raw capture with one thing wrong, and says what catching it would prove."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from shadow_oracle.model import exactjson, places, pointer
from shadow_oracle.model.exactjson import Json, is_number
from shadow_oracle.model.observations import STRUCTURE_KEYS, declared
from shadow_oracle.model.rule import Rule
from shadow_oracle.model.text import lines
from shadow_oracle.mutate.regressions import regressions
from shadow_oracle.mutate.sites import Site, is_digest
from shadow_oracle.normalize import blocks
from shadow_oracle.normalize.actions import InlineSort, Shared, Sort

STRANGER = "mutant"  # an ordinary word, which no rule for a typed value has reason to take
_TOKENS = r"(?P<number>(?P<digits>[0-9]+(?:\.[0-9]+)?)(?:[eE][-+]?[0-9]+)?)|(?P<word>[^\W0-9_]+)"
_TOKEN = re.compile(_TOKENS)
_TOKEN_OR_ESCAPE = re.compile(rf"\\u....|\\.|{_TOKENS}")
_NEW_FILE = {"change": "created", "type": "file", "mode": "0644", "content": STRANGER}


class Worth(Enum):
    """When a mutation that is caught proves its class."""

    CONTENT = "always"
    INCIDENTAL = "if the class has no content"
    SHAPE = "if the stranger's word comes through the rules"
    LAYOUT = "never: lines and members can be counted while all that they say is masked"


class Mutation(NamedTuple):
    kind: str
    value: Json
    worth: Worth
    path: str
    line: int | None = None


def text_of(site: Site) -> str | None:
    return site.value if isinstance(site.value, str) else repr(site.value) if is_number(site.value) else None


def tokens(site: Site, start: int = 0, end: int | None = None) -> Iterator[re.Match[str]]:
    """The numbers and words in a stretch of a site's text."""
    text = text_of(site) or ""
    end = len(text) if end is None else end
    if site.is_printed_json and "\\" in text:  # an escape is only known for one when read from the start
        found = _TOKEN_OR_ESCAPE.finditer(text, 0, end)
        return (token for token in found if token.lastgroup and token.end() > start)
    return _TOKEN.finditer(text, start, end)


def _spliced(site: Site, kind: str, start: int, end: int, new: str, worth: Worth | None = None) -> Mutation:
    text = text_of(site) or ""
    text = text[:start] + new + text[end:]
    value = text if isinstance(site.value, str) else exactjson.number(text)
    worth = worth or (Worth.CONTENT if site.is_content else Worth.INCIDENTAL)
    return Mutation(kind, site.put(value), worth, site.path, site.line(start))


def _neighbour(char: str) -> str:
    """Of the same sort: a digit for a digit, a hex letter for a hex letter, and in the same case."""
    if not char.isascii():
        return "x"
    first = ord("0" if char.isdigit() else "a" if char.islower() else "A")
    return chr(first + ((ord(char) - first) ^ 1))


def slight(site: Site, token: re.Match[str]) -> Mutation:
    """One character, so that the value keeps its shape and a rule for that shape still takes it."""
    end = token.end("digits" if token["number"] else "word")
    return _spliced(site, "digit" if token["number"] else "word", end - 1, end, _neighbour(token.string[end - 1]))


def tenfold(site: Site, number: re.Match[str]) -> Mutation:
    """At least ten times as large, and larger by at least 100. A tolerance that takes this bounds nothing."""
    return _spliced(site, "magnitude", number.start(), number.start(), "10")


def nudged(site: Site, number: re.Match[str]) -> Mutation:
    end = number.end("digits")
    return _spliced(site, "fraction", end, end, ("." if "." not in number["digits"] else "") + "0" * 17 + "1")


def regressed(site: Site, start: int, end: int) -> Iterator[Mutation]:
    """A masked value with another meaning in the same shape."""
    text = text_of(site) or ""
    for kind, new in regressions(text[start:end]):
        if isinstance(site.value, str) or exactjson.is_number_text(text[:start] + new + text[end:]):
            yield _spliced(site, kind, start, end, new, Worth.LAYOUT)


def doubled(site: Site, at: int) -> Mutation:
    return _spliced(site, "character", at, at, site.value[at], Worth.LAYOUT)


def wordless(name: str, site: Site) -> Mutation:
    """For a value with no number or word to change."""
    value = site.value
    if isinstance(value, str) and value.strip():
        at = len(value) - len(value.lstrip())
        return _spliced(site, "character", at, at, "?")
    if is_digest(value):
        digest = value["$sha256"]
        new = {**value, "$sha256": digest[:-1] + ("1" if digest.endswith("0") else "0")}
        return Mutation("digest", site.put(new), Worth.CONTENT, site.path)
    if isinstance(value, bool):
        return Mutation("flag", site.put(not value), Worth.INCIDENTAL, site.path, site.line())
    filled = _grown(name, site) if isinstance(value, dict | list) else STRANGER + (value or "")
    return Mutation("filled", site.put(filled), Worth.INCIDENTAL, site.path, site.line())


def _grown(name: str, site: Site) -> Json:
    if isinstance(site.value, list):
        return [*site.value, STRANGER]
    return {**site.value, STRANGER: _NEW_FILE if name == "effects.files" and not site.path else STRANGER}


def reshaped(name: str, site: Site) -> Mutation | None:
    """A line, or a JSON leaf of any type, replaced by plain words."""
    if site.framing or (isinstance(site.value, dict | list) and (name != "body" or is_digest(site.value))):
        return None
    if not isinstance(site.value, str):
        return Mutation("type", site.put(STRANGER), Worth.SHAPE, site.path, site.line())
    start, end = 0, len(site.value)
    if not site.in_document and (line := re.search(r"\S[^\r\n]*", site.value)):
        start, end = line.span()
    words = " ".join([STRANGER] * (1 + min(end - start, 1000) // len(STRANGER)))  # or `.{20,}` would look narrow
    return _spliced(site, "shape", start, end, words, Worth.SHAPE)


def replaced_member(group: Site) -> Mutation | None:
    """Tells a rule on `/id` from one on `/*`: under another name, is a value seen?"""
    if not isinstance(group.value, dict) or (group.path and not group.in_document):
        return None
    first = min(group.value)
    old, new = group.value[first], STRANGER
    members = {key: item for key, item in group.value.items() if key != first}
    if isinstance(old, dict) and not group.in_document:
        framing = {key: item for key, item in old.items() if key in STRUCTURE_KEYS}
        members[f"{first}x"] = {**framing, "content": new}
    else:
        members[f"{first}x"] = new
    return Mutation("member", group.put(members), Worth.SHAPE, pointer.child(group.path, first), group.line())


def relaid(name: str, site: Site) -> Iterator[Mutation]:
    """One line, member, header, frame or file more, and one fewer."""
    value = site.value
    if site.is_printed_json:
        return
    if isinstance(value, str) and site.host is not None and len(parts := lines(value)) > 1:
        yield _spliced(site, "line removed", 0, len(parts[0]), "", Worth.LAYOUT)
        yield _spliced(site, "line added", 0, 0, parts[0], Worth.LAYOUT)
    elif value and isinstance(value, dict | list) and not is_digest(value):
        noun = (declared(name).item or "member") if not site.path else "member"
        yield Mutation(f"{noun} added", site.put(_grown(name, site)), Worth.LAYOUT, site.path)
        last = max(value) if isinstance(value, dict) else len(value) - 1
        fewer = value.copy()
        del fewer[last]
        yield Mutation(f"{noun} removed", site.put(fewer), Worth.LAYOUT, pointer.child(site.path, last))


class _Reverse(Sort):
    def ordered(self, items: list[Json]) -> list[Json]:
        in_order = super().ordered(items)
        if not exactjson.same(in_order, items):
            return in_order
        texts = [item if isinstance(item, str) else exactjson.dumps(item, sort=True) for item in items]
        slots = [index for index, text in enumerate(texts) if self.regex is None or self.regex.search(text)]
        if isinstance(self.rule.argument, dict) and "blocks" not in self.rule.argument:
            swaps = ([*items[:at], items[at + 1], items[at], *items[at + 2 :]] for at in range(len(items[:50]) - 1))
            return next((each for each in swaps if each != items and Sort.ordered(self, each) == items), items)
        if self.rule.argument is not True:
            lines = iter(blocks.rearranged([texts[at] for at in slots], self.rule.argument, lambda found: found[::-1]))
            moving = set(slots)
            return [next(lines) if index in moving else item for index, item in enumerate(items)]
        moved = dict(zip(slots, reversed(slots), strict=True))
        return [items[moved.get(index, index)] for index in range(len(items))]


class _ReverseInline(InlineSort):
    def arranged(self, pieces: list[str]) -> list[str]:
        return sorted(pieces, key=self.key, reverse=super().arranged(pieces) == pieces)


def reordered(name: str, value: Json, rule: Rule) -> Mutation | None:
    """What a `sort` rule sorts, in another order."""
    editor = (_ReverseInline if rule.sorts_inline else _Reverse)(rule, Shared((), {}, {}))
    moved = places.edit(name, value, editor.selector, editor)
    path = pointer.child("", rule.selector.header) if rule.selector.header else rule.selector.pointer or ""
    return None if exactjson.same(moved, value) else Mutation("order", moved, Worth.LAYOUT, path)
