"""Takes a changed line apart: JSON, or a long one of XML or HTML, by path, and a row of CSV by column."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from shadow_oracle.compare.align import hunks
from shadow_oracle.compare.differ import differences_between, finished, whole_differences
from shadow_oracle.compare.explain.places import as_part
from shadow_oracle.model import exactjson, limits
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.verdict import Difference, Part

_LONG_LINE = 120  # a shorter one is shown whole, and the eye finds the change
_RECORD = r'\s*(?:\[\s*)?\{\s*"'  # how a line of JSON begins, if its members have names to be shown by
_STRING = r'"(?:[^"\\]|\\.)*+"'
_TOKEN = r"<[^<>]*>|[^<]+|<"
_ATTRIBUTE = r"""(?<![^\s=<>"'])([^\s=<>"']+)=("[^"]*"|'[^']*')"""
_VOID_ELEMENTS = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_DEEPEST_SHOWN = 6
_FEW_TOKENS = 20


def parts(difference: Difference, place: str, golden: str, candidate: str, media_type: str) -> tuple[Part, ...]:
    """`golden` and `candidate` are the texts that the line is in. Empty if the line is best shown as it is."""
    delimiter = _delimiter(place, media_type, golden)
    is_long = max(len(difference.golden), len(difference.candidate)) > _LONG_LINE or difference.golden.startswith("…")
    if not delimiter and not is_long and not re.match(_RECORD, difference.golden):
        return ()
    old, new = whole_lines(difference, golden, candidate)
    if delimiter:
        found = _columns(difference, golden.partition("\n")[0], old, new, delimiter)
    elif old.lstrip().startswith("<") and new.lstrip().startswith("<"):
        found = _markup(_tokens(old), _tokens(new))
    else:
        found = _json(old, new)
        if "\n" in golden.strip():
            place = f"{place} line {difference.line}"
    listed = [part._replace(place=f"{place} {part.place}".strip()) for part in islice(found, limits.LISTED_DIFFERENCES)]
    if not delimiter and not is_long and not _are_members(listed, place):
        return ()
    if listed and (more := sum(1 for _ in found)):
        listed.append(Part(place, line=difference.line, note=f"and {more} more in this line"))
    return tuple(listed)


def _are_members(found: list[Part], place: str) -> bool:
    """A short line says more than its parts do where its layout changed, or its whole value."""
    return all(part.place != place.strip() for part in found)


def whole_lines(difference: Difference, golden: str, candidate: str) -> tuple[str, str]:
    """A listed difference holds only as much of a long line as can be shown."""
    if "…" not in difference.golden + difference.candidate:
        return difference.golden, difference.candidate
    for whole in whole_differences(difference.class_, difference.path, golden, candidate):
        if whole.line == difference.line and finished(whole).fingerprint == difference.fingerprint:
            return whole.golden, whole.candidate
    return "", ""


def _changed(place: str, old: str | None, new: str | None) -> Part:
    kind = "added" if old is None else "removed" if new is None else "changed"
    return as_part(finished(Difference("", "", old, new, kind)), place)


def _delimiter(place: str, media_type: str, text: str) -> str:
    """Of a CSV text, known by its name or its label, or else by a header and rows that are all as wide."""
    if place.lower().endswith(".tsv") or "tab-separated" in media_type:
        return "\t"
    header = text[:4096].partition("\n")[0]
    if place.lower().endswith(".csv") or "csv" in media_type:
        return max(",;", key=header.count)
    if not re.fullmatch(r'(?:"?[^\W\d][\w .-]*"?,)+"?[^\W\d][\w .-]*"?\r?', header) or ", " in header:
        return ""
    rows = text[:4096].split("\n")[:-1]
    return "," if len(rows) > 1 and len({len(_fields(row, ",")) for row in rows}) == 1 else ""


def _fields(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, strict=True), [])
    except csv.Error:
        return []


def _columns(difference: Difference, header: str, old: str, new: str, delimiter: str) -> Iterator[Part]:
    names, before, after = (_fields(line, delimiter) for line in (header.lstrip("\ufeff"), old, new))
    changed = [index for index, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]]
    # A change of quoting or of the line's end is seen only in the line itself.
    is_in_fields = old.count('"') == new.count('"') and old[len(old.rstrip()) :] == new[len(new.rstrip()) :]
    if difference.line == 1 or not len(names) == len(before) == len(after) > len(changed) or not is_in_fields:
        return
    row = f"row {difference.line}" if 0 in changed else f"row {difference.line} ({before[0][:40]})"
    for index in changed:
        yield _changed(f"{row}, column {names[index] or index + 1}", before[index], after[index])


def _json(old: str, new: str) -> Iterator[Part]:
    try:
        before, after = exactjson.loads(old), exactjson.loads(new)
    except ValueError:
        return
    found = differences_between("", "", before, after, by_line=False)
    yield from (as_part(difference, difference.path) for difference in found)
    if not _keeps_order(before, after):
        yield Part("", note="the order of keys changed")
    if _spacing(old, new) != _spacing(new, old):
        yield Part("", note="the spacing changed")
    if "\\" in old + new and (respelled := _respelled(old, new)):
        yield Part("", note=f"a string is escaped another way: {respelled[0][:80]} -> {respelled[1][:80]}")


def _respelled(old: str, new: str) -> tuple[str, str] | None:
    before, after = ({exactjson.loads(text): text for text in re.findall(_STRING, line)} for line in (old, new))
    return next(((text, after[value]) for value, text in before.items() if after.get(value, text) != text), None)


def _keeps_order(old: Json, new: Json) -> bool:
    if isinstance(old, list) and isinstance(new, list):
        return all(map(_keeps_order, old, new))
    if not isinstance(old, dict) or not isinstance(new, dict):
        return True
    common = [key for key in old if key in new]
    return common == [key for key in new if key in old] and all(_keeps_order(old[key], new[key]) for key in common)


def _spacing(line: str, other: str) -> set[str]:
    """What follows a comma or a colon counts only if the other line has one to compare it with."""
    bare, other = (re.sub(_STRING, "", text) for text in (line, other))
    return {gap for gap in re.findall(r"[:,]?\s+", bare) if gap[0].isspace() or gap[0] in other}


class _Token(NamedTuple):
    text: str  # a tag, or what is between two; together they are the whole line
    path: str


def _tokens(line: str) -> list[_Token]:
    """The line need not be well formed. It may be HTML, or only part of a document."""
    tokens = []
    never_closed = {name for name in _VOID_ELEMENTS if f"</{name}>" not in line}
    opened: list[tuple[str, str, Counter[str]]] = [("", "", Counter())]  # a name, its path, and its children so far
    for text in re.findall(_TOKEN, line):
        tag = re.match(r"<(/?)([^\s/<>!?]+)", text)
        _, path, children = opened[-1]
        if tag and not tag[1]:
            children[tag[2]] += 1
            steps = [*path.split("/")[1:], f"{tag[2]}[{children[tag[2]]}]" if children[tag[2]] > 1 else tag[2]]
            path = "/" + "/".join(steps if len(steps) <= _DEEPEST_SHOWN else [*steps[:3], "…", *steps[-2:]])
            if not text.endswith("/>") and tag[2].lower() not in never_closed:
                opened.append((tag[2], path, Counter()))
        elif tag and tag[2] in (names := [name for name, _, _ in opened[-limits.NESTING :]][::-1]):
            del opened[-1 - names.index(tag[2]) :]
        tokens.append(_Token(text, path))
    return tokens


def _markup(before: list[_Token], after: list[_Token], by_path: bool = False) -> Iterator[Part]:
    """Tokens are paired by their text. In a long stretch of tokens that all repeat, their paths tell them apart."""
    keys = ([token.path + token.text if by_path else token.text for token in side] for side in (before, after))
    for a, b, c, d in hunks(*keys):
        if b - a == d - c:
            for gone, come in zip(before[a:b], after[c:d], strict=True):
                yield from _token_changes(gone, come)
        elif min(b - a, d - c) > _FEW_TOKENS and not by_path:
            yield from _markup(before[a:b], after[c:d], by_path=True)
        else:
            texts = ("".join(token.text for token in side) or None for side in (before[a:b], after[c:d]))
            yield _changed(before[a].path if a < b else after[c].path, *texts)


def _token_changes(old: _Token, new: _Token) -> Iterator[Part]:
    if old.text.startswith("<") and re.sub(_ATTRIBUTE, r"\1", old.text) == re.sub(_ATTRIBUTE, r"\1", new.text):
        pairs = zip(re.findall(_ATTRIBUTE, old.text), re.findall(_ATTRIBUTE, new.text), strict=False)
        changed = [(name, was[1:-1], now[1:-1]) for (name, was), (_, now) in pairs if was != now]
        if changed and all(was != now for _, was, now in changed):
            yield from (_changed(f"{old.path}/@{name}", was, now) for name, was, now in changed)
            return
    if old.text != new.text:
        yield _changed(old.path, old.text, new.text)
