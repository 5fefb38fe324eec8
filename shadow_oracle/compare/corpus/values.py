"""Compares JSON, JSON Lines, CSV and TSV by value.

A float is a double, however it is spelled. A number that no double holds is compared exactly, as are infinities.
"""

import csv
import io
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal, DecimalException
from typing import Any

from shadow_oracle.compare.corpus.findings import LISTED, Findings, Mismatch, Tolerance, deviation_text
from shadow_oracle.compare.tolerance import within
from shadow_oracle.model import pointer
from shadow_oracle.model.exactjson import Json, Number, quote

Path = Sequence[str | int]


class Malformed(Exception):
    """One side is not in the format that its name promises."""

    def __init__(self, side: str, why: str) -> None:
        super().__init__(why)
        self.side = side


class _NeedsCare(Exception):
    """The fast parser has lost a number's value."""


class _Exact:
    """A number outside the doubles."""

    __slots__ = ("text", "value")

    def __init__(self, text: str, value: object) -> None:
        self.text, self.value = text, value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Exact) and self.value == other.value


def _careful_float(text: str) -> float | _Exact:
    if math.isfinite(value := float(text)):
        return value
    try:
        return _Exact(text, Decimal(text))
    except DecimalException:
        return _Exact(text, text)


def _careful_int(text: str) -> int | _Exact:
    return int(text) if len(text) <= 600 else _Exact(text, text)


def _constant(name: str) -> _Exact:
    return _Exact(name, name)


# An object is a tuple of pairs, which keeps its order and its repeated keys at no cost.
_FAST = json.JSONDecoder(object_pairs_hook=tuple, parse_constant=_constant)
_CAREFUL = json.JSONDecoder(
    object_pairs_hook=tuple, parse_constant=_constant, parse_float=_careful_float, parse_int=_careful_int
)
_KINDS = {float: "float", int: "integer", str: "string", bool: "boolean", list: "array", tuple: "object"}


def _kind(value: Any) -> str:
    if isinstance(value, _Exact):
        return "integer" if value.text.lstrip("-").isdigit() else "float"
    return _KINDS.get(type(value), "null")


def _shown(value: Any) -> Json:
    if isinstance(value, list | tuple):
        return f"<{_kind(value)} of {len(value)}>"
    if isinstance(value, _Exact):
        return Number(value.text) if value.text[-1].isdigit() else f"<{value.text}>"
    return repr(value) if isinstance(value, float) and not math.isfinite(value) else value


def _as_pointer(path: Path) -> str:
    return "".join(pointer.child("", step) for step in path)


class _Walk:
    """Walks both sides at once. Each loop holds the common case itself: a call per number would double the time."""

    def __init__(self, name: str, tolerance: Tolerance, place: Callable[[Path], str] = _as_pointer) -> None:
        self.name, self.tolerance, self.place = name, tolerance, place
        self.found = Findings()
        self.path: list[str | int] = []
        self.quiet = 0.0  # a deviation up to this is neither a difference nor the largest so far
        self.containers = 0

    def differ(self, kind: list[Mismatch], steps: Path, expected: Any, actual: Any, note: str) -> None:
        if len(kind) >= LISTED:
            self.found.count += 1
            return
        place = self.place([*self.path, *steps])
        self.found.add(kind, Mismatch(self.name, place, _shown(expected), _shown(actual), note))

    def floats(self, step: str | int, expected: float, actual: float) -> None:
        if math.isinf(expected) or math.isinf(actual):
            raise _NeedsCare
        found, (absolute, relative) = self.found, self.tolerance
        deviation = abs(expected - actual)
        if deviation > found.largest:
            found.largest, found.largest_at = deviation, f"{self.name} {self.place([*self.path, step])}".rstrip()
            self.quiet = min(deviation, absolute)
        bound = max(absolute, relative * abs(expected))
        if deviation <= bound:
            return
        # Subtraction rounds, and 1.000000001 must be within 1e-9 of 1.0.
        at_the_edge = deviation <= bound + 4 * math.ulp(max(abs(expected), abs(actual)))
        if not (at_the_edge and within(repr(expected), repr(actual), repr(absolute), repr(relative))):
            note = f"off by {deviation_text(deviation)}" if len(found.of_values) < LISTED else ""
            self.differ(found.of_values, [step], expected, actual, note)

    def unequal(self, step: str | int, expected: Any, actual: Any) -> None:
        old, new = _kind(expected), _kind(actual)
        if old == new:
            self.differ(self.found.of_values, [step], expected, actual, "")
        else:
            self.differ(self.found.of_structure, [step], expected, actual, f"{old} became {new}")

    def items(self, expected: list[Any], actual: list[Any], noun: str = "items") -> None:
        if len(expected) != len(actual):
            self.differ(self.found.of_structure, [], len(expected), len(actual), f"length: the number of {noun}")
            return
        self.found.values += len(expected)
        quiet, floats, step = self.quiet, 0, -1
        for old, new in zip(expected, actual):  # noqa: B905
            step += 1
            kind = type(old)
            if kind is not type(new):
                self.unequal(step, old, new)
            elif kind is float:
                floats += 1
                if not -quiet <= old - new <= quiet:
                    self.floats(step, old, new)
                    quiet = self.quiet
            elif kind is list or kind is tuple:
                self.containers += 1
                self.path.append(step)
                self.items(old, new) if kind is list else self.members(old, new)
                self.path.pop()
            elif old != new:
                self.unequal(step, old, new)
        self.found.floats += floats

    def members(self, expected: Sequence[tuple[str, Any]], actual: Sequence[tuple[str, Any]]) -> None:
        """The loop of `items` is written out again, since a call for each value would cost more than its parsing."""
        if len(expected) != len(actual):
            return self.other_keys(expected, actual, 0)
        done = 0
        for (step, old), (key, new) in zip(expected, actual):  # noqa: B905
            if step != key:
                self.other_keys(expected, actual, done)
                break
            done += 1
            kind = type(old)
            if kind is not type(new):
                self.unequal(step, old, new)
            elif kind is float:
                self.found.floats += 1
                if not abs(old - new) <= self.quiet:
                    self.floats(step, old, new)
            elif kind is list or kind is tuple:
                self.containers += 1
                self.path.append(step)
                self.items(old, new) if kind is list else self.members(old, new)
                self.path.pop()
            elif old != new:
                self.unequal(step, old, new)
        self.found.values += done
        return None

    def other_keys(self, expected: Sequence[tuple[str, Any]], actual: Sequence[tuple[str, Any]], done: int) -> None:
        """Says how the keys after the first `done` differ, and goes on with those that both sides have."""
        old, new = _by_occurrence(expected, done), _by_occurrence(actual, done)
        structure = self.found.of_structure
        for own, other, verb in ((old, new, "missing"), (new, old, "added")):
            for key, repeat in (key for key in own if key not in other):
                self.differ(structure, [key], None, None, f"{'a repeat of the ' if repeat else ''}key {verb}")
        shared = [key for key in old if key in new]
        moved = [(a, b) for a, b in zip(shared, (key for key in new if key in old), strict=True) if a != b]
        if moved:
            (first, _), (second, _) = moved[0]
            self.differ(structure, [], None, None, f"key order: {quote(second)} now comes before {quote(first)}")
        self.members([(key[0], old[key]) for key in shared], [(key[0], new[key]) for key in shared])

    def finish(self) -> Findings:
        self.found.values -= self.containers
        return self.found


def _by_occurrence(pairs: Sequence[tuple[str, Any]], skipped: int) -> dict[tuple[str, int], Any]:
    seen: Counter[str] = Counter()
    members = {}
    for number, (key, value) in enumerate(pairs):
        if number >= skipped:
            members[key, seen[key]] = value
        seen[key] += 1
    return members


def _parsed(side: str, decoder: json.JSONDecoder, text: str, line: int = 0) -> Any:
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as problem:
        raise Malformed(side, f"not valid JSON at line {line or problem.lineno}: {problem.msg}") from None
    except RecursionError:
        raise Malformed(side, "nested too deeply to compare by value") from None
    except ValueError:  # an integer of thousands of digits
        raise _NeedsCare from None


def _with_either_parser(compare: Callable[[json.JSONDecoder], Findings]) -> Findings:
    try:
        try:
            return compare(_FAST)
        except _NeedsCare:
            pass
        return compare(_CAREFUL)
    except RecursionError:
        raise Malformed("expected", "nested too deeply to compare by value") from None


def compare_json(name: str, expected: str, actual: str, tolerance: Tolerance) -> Findings:
    def compare(decoder: json.JSONDecoder) -> Findings:
        walk = _Walk(name, tolerance, lambda path: _as_pointer(path[1:]))
        walk.items([_parsed("expected", decoder, expected)], [_parsed("actual", decoder, actual)])
        return walk.finish()

    return _with_either_parser(compare)


def compare_json_lines(name: str, expected: str, actual: str, tolerance: Tolerance) -> Findings:
    old, new = (
        [(n, line) for n, line in enumerate(t.split("\n"), 1) if line.strip(" \t\r")] for t in (expected, actual)
    )

    def place(path: Path) -> str:
        return f"line {old[int(path[0])][0]} {_as_pointer(path[1:])}".rstrip() if path else ""

    def compare(decoder: json.JSONDecoder) -> Findings:
        walk = _Walk(name, tolerance, place)
        before = [_parsed("expected", decoder, line, number) for number, line in old]
        walk.items(before, [_parsed("actual", decoder, line, number) for number, line in new], "records")
        return walk.finish()

    return _with_either_parser(compare)


_INTEGER = re.compile(r" *[-+]?[0-9]+ *")
_FLOAT = re.compile(r" *[-+]?(?:(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+) *")
_NOT_FINITE = re.compile(r" *([-+]?)(nan|inf)(?:(?<=f)inity)? *", re.IGNORECASE | re.ASCII)


def _field(text: str) -> Any:
    if _FLOAT.fullmatch(text):
        value = float(text)
        return value if math.isfinite(value) else text
    if found := _NOT_FINITE.fullmatch(text):
        return _constant("NaN" if found[2].lower() == "nan" else f"{found[1].strip('+')}Infinity")
    return text


def _rows(side: str, text: str, delimiter: str) -> list[list[str]]:
    csv.field_size_limit(2**31 - 1)
    source = io.StringIO(text, newline="")
    # A quote in TSV is text.
    reader = csv.reader(source, delimiter=delimiter, strict=True, quotechar='"' if delimiter == "," else None)
    try:
        rows = list(reader)
    except csv.Error as problem:
        raise Malformed(side, f"not valid CSV at line {reader.line_num}: {problem}") from None
    while rows and len(rows[0]) > 1 and not rows[-1]:  # in one column, a blank line is a value
        rows.pop()
    return rows


def compare_table(name: str, expected: str, actual: str, tolerance: Tolerance, delimiter: str) -> Findings:
    old_rows, new_rows = _rows("expected", expected, delimiter), _rows("actual", actual, delimiter)
    old, new = ([list(map(_field, row)) for row in rows] for rows in (old_rows, new_rows))
    titles = {n: title for row in old[:1] for n, title in enumerate(row) if isinstance(title, str)}

    def place(path: Path) -> str:
        words = [f"{noun} {int(step) + 1}" for noun, step in zip(("row", "column"), path, strict=False)]
        title = titles.get(int(path[1]), "") if len(path) == 2 and path[0] else ""
        return " ".join(words) + (f" ({title[:60]})" if title and not _INTEGER.fullmatch(title) else "")

    # `%g` writes the float 1.0 as 1, so in a column of floats a whole number that faces a float is one too.
    float_columns = {n for row in old for n, value in enumerate(row) if type(value) is float}
    for before, after in zip(old, new, strict=False):
        for n in float_columns:
            if n < len(before) and n < len(after) and type(before[n]) is not type(after[n]):
                for row in (before, after):
                    if type(row[n]) is str and _INTEGER.fullmatch(row[n]) and abs(float(row[n])) < 2**53:
                        row[n] = float(row[n])
    walk = _Walk(name, tolerance, place)
    walk.items(old, new, "rows")
    return walk.finish()
