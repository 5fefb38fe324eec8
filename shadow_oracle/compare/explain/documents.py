"""Finds what changed between two texts that hold JSON, and on which lines of each.

Values are compared as a JSON body's are. Since the text is what was judged, all else that can differ is a change too:
the layout, the order of keys, and how a string is escaped.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from shadow_oracle.compare.align import pairings
from shadow_oracle.compare.texts import invisible_change
from shadow_oracle.model import exactjson, jsonspans, pointer
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.jsonspans import Span
from shadow_oracle.model.text import lines
from shadow_oracle.model.verdict import Part
from shadow_oracle.model.words import plural

_LITERALS = {"true": True, "false": False, "null": None}
_CONTAINERS = ("object", "array")


class Change(NamedTuple):
    part: Part  # with whole values
    golden: range  # of lines, from 0
    candidate: range


class Text:
    """A text with the JSON documents in it that have their lines to themselves."""

    def __init__(self, text: str) -> None:
        self.text, self.lines = text, lines(text)
        self._starts = [0, *accumulate(map(len, self.lines))]
        self.documents = [span for span in jsonspans.documents(text) if self._is_document(span)]
        self.inside = {line for span in self.documents for line in self.lines_of(span)}

    def _is_document(self, span: Span) -> bool:
        """`[section]` on a line of its own is not one."""
        is_alone = not self.text[self._starts[self.lines_of(span)[0]] : span.start] and not self.after(span).strip()
        return is_alone and (span.kind == "object" or not re.fullmatch(r"\[[\w.-]+\]", self.of(span)))

    def lines_of(self, span: Span) -> range:
        return range(bisect_right(self._starts, span.key_start) - 1, bisect_right(self._starts, span.end - 1))

    def of(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def after(self, span: Span) -> str:
        """The rest of its last line."""
        return self.text[span.end : self._starts[self.lines_of(span).stop]]

    def outside(self) -> list[str]:
        return [line for number, line in enumerate(self.lines) if number not in self.inside]

    def value(self, span: Span) -> Json:
        """A bare word that is not JSON, such as the placeholder for a masked number, is given as a string."""
        if span.kind == "object":
            return {key: self.value(member) for key, member in _members(span).items()}
        if span.kind == "array":
            return list(map(self.value, span.children))
        if span.kind == "string":
            return jsonspans.string_at(self.text, span.start, span.end)
        word = self.of(span)
        return exactjson.number(word) if exactjson.is_number_text(word) else _LITERALS.get(word, word)

    def gaps(self, span: Span) -> list[str]:
        """What stands before each member or item of a container, and before its end."""
        edges = [span.start + 1, *(at for each in span.children for at in (each.key_start, each.end)), span.end - 1]
        return [self.text[start:end] for start, end in list(pairwise(edges))[::2]]

    def name(self, member: Span) -> tuple[str, str]:
        """Its key as it is spelled, and what stands between that and its value."""
        key, quote, colon = self.text[member.key_start : member.start].rpartition('"')
        return key + quote, colon


def _members(span: Span) -> dict[str, Span]:
    members = {member.key: member for member in span.children}
    if len(members) < len(span.children):
        raise ValueError("an object repeats a key")
    return members


def changes(golden: Text, candidate: Text) -> list[Change]:
    """Raises `ValueError` where an object repeats a key, since a pointer would not say which is meant."""
    found: list[Change] = []
    are_several = max(len(golden.documents), len(candidate.documents)) > 1
    for index, old, new in _paired(golden, golden.documents, candidate, candidate.documents):
        own = _Walk(golden, candidate).document(old, new)
        label = f"document {index + 1}" if are_several else ""
        found += [each._replace(part=each.part._replace(place=f"{label} {each.part.place}".strip())) for each in own]
    return found


def _paired(
    golden: Text, olds: list[Span], candidate: Text, news: list[Span]
) -> Iterator[tuple[int, Span | None, Span | None]]:
    """Each item with its index and its partner. Equal ones are there too, since their spacing may differ."""
    keys = [["".join(side.of(each).split()) for each in spans] for side, spans in ((golden, olds), (candidate, news))]
    unequal = list(pairings(*keys))
    gone = {i for i, _, kind in unequal if kind == "removed"}
    come = {j for _, j, kind in unequal if kind == "added"}
    kept = [i for i in range(len(olds)) if i not in gone], [j for j in range(len(news)) if j not in come]
    yield from ((i, olds[i], news[j]) for i, j in zip(*kept, strict=True))
    yield from ((i, olds[i], None) for i in sorted(gone))
    yield from ((j, None, news[j]) for j in sorted(come))


class _Walk:
    """Over one document on both sides."""

    def __init__(self, golden: Text, candidate: Text) -> None:
        self._golden, self._candidate = golden, candidate
        self._found: list[Change] = []
        self._layout: tuple[str, str] | None = None  # the first spacing that differs

    def document(self, old: Span | None, new: Span | None) -> list[Change]:
        self._value("", old, new)
        if old is None or new is None:
            return self._found
        lasts = [side.lines_of(span)[-1:] for side, span in ((self._golden, old), (self._candidate, new))]
        ends = self._golden.after(old), self._candidate.after(new)
        if self._layout:
            heights = len(self._golden.lines_of(old)), len(self._candidate.lines_of(new))
            self._add(Part("", note=_in_words(*self._layout, *heights, is_alone=not self._found)), old, new)
        if ends[0] != ends[1] and (note := invisible_change(*ends)) not in (each.part.note for each in self._found):
            self._found.append(Change(Part("", note=note), *lasts))
        return self._found

    def _add(self, part: Part, old: Span | None, new: Span | None) -> None:
        sides = (
            side.lines_of(span) if span else range(0) for side, span in ((self._golden, old), (self._candidate, new))
        )
        self._found.append(Change(part, *sides))

    def _spacing(self, old: str, new: str) -> None:
        if old != new and self._layout is None:
            self._layout = old, new

    def _value(self, path: str, old: Span | None, new: Span | None) -> None:
        golden, candidate = self._golden, self._candidate
        if old is None or new is None:
            values = old and golden.value(old), new and candidate.value(new)
            self._add(Part(path, *values, "removed" if old else "added"), old, new)
        elif golden.of(old) == candidate.of(new):
            return
        elif old.kind == new.kind and old.kind in _CONTAINERS:
            self._container(path, old, new)
        elif not exactjson.same(before := golden.value(old), after := candidate.value(new)):
            types = exactjson.type_name(before), exactjson.type_name(after)
            note = "{} became {}".format(*types) if types[0] != types[1] else ""
            self._add(Part(path, before, after, note=note), old, new)
        else:
            self._respelled(path, golden.of(old), candidate.of(new), old, new)

    def _respelled(self, path: str, before: str, after: str, old: Span, new: Span) -> None:
        self._add(Part(path, note=f"it is written another way: {before[:80]} -> {after[:80]}"), old, new)

    def _container(self, path: str, old: Span, new: Span) -> None:
        before, after = self._golden.gaps(old), self._candidate.gaps(new)
        if bool(old.children) == bool(new.children):
            self._spacing(before[0], after[0])
            self._spacing(before[-1], after[-1])
        between = before[1:-1], after[1:-1]
        if len(before) == len(after) or (all(between) and set(between[0]) != set(between[1])):
            for pair in zip(*between, strict=False):
                self._spacing(*pair)
            self._spacing(*(max(gaps, key=len, default="") for gaps in between))
        if old.kind == "array":
            for index, was, now in _paired(self._golden, old.children, self._candidate, new.children):
                self._value(pointer.child(path, index), was, now)
            return
        olds, news = _members(old), _members(new)
        if [key for key in olds if key in news] != [key for key in news if key in olds]:
            self._add(Part(path, note="the order of keys changed"), old, new)
        for key in {**olds, **news}:
            if key in olds and key in news:
                names, colons = zip(self._golden.name(olds[key]), self._candidate.name(news[key]), strict=True)
                self._spacing(*colons)
                if names[0] != names[1]:
                    self._respelled(pointer.child(path, key), names[0], names[1], olds[key], news[key])
            self._value(pointer.child(path, key), olds.get(key), news.get(key))


def _in_words(old: str, new: str, old_lines: int, new_lines: int, is_alone: bool) -> str:
    if old.replace("\r\n", "\n") == new.replace("\r\n", "\n"):
        return invisible_change(old, new)  # as it is said of any text, so that they make one finding
    if (old_lines == 1) != (new_lines == 1):
        how = "it is now on one line" if new_lines == 1 else "it is now on several lines"
    elif "\n" in old and "\n" in new and (was := _indentation(old)) != (now := _indentation(new)):
        how = f"an indentation of {was} is now {now}"
    else:
        how = f"the spacing {exactjson.quote(old[:40])} is now {exactjson.quote(new[:40])}"
    return f"{'only the' if is_alone else 'the'} layout of the JSON changed: {how}"


def _indentation(gap: str) -> str:
    blanks = gap.rpartition("\n")[2]
    return plural(len(blanks), "tab" if "\t" in blanks else "space")
