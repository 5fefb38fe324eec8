"""Tells the changed lines of pretty-printed JSON by pointer.

The lines are what was judged, and what an entry forgives. So each must be told as all that changed in it. `documents`
gives the changes with the lines that each covers. Lines that share a change form a run, and every line of a run gets
all the run's changes as its parts, which makes the run one cause. A line that no change covers, such as one that only
gained a comma, joins the nearest run.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shadow_oracle.compare.align import pairings
from shadow_oracle.compare.differ import finished
from shadow_oracle.compare.explain.documents import Change, Text, changes
from shadow_oracle.compare.explain.places import as_part
from shadow_oracle.compare.texts import differing_lines
from shadow_oracle.model import limits
from shadow_oracle.model.exactjson import type_name
from shadow_oracle.model.text import lines
from shadow_oracle.model.verdict import Difference, Part

_OPENING = r"(?m)^[\[{][ \t]*\r?\n"
_MOST_CHARACTERS = 2 * limits.MIB  # of one side; a longer text is told by line


class _Pair(NamedTuple):
    """The lines of one difference, from 0."""

    golden: int | None
    candidate: int | None
    position: int  # grows with the lines of both sides


def may_be_pretty(golden: str, candidate: str) -> bool:
    sides = golden, candidate
    return max(map(len, sides)) <= _MOST_CHARACTERS and any(re.search(_OPENING, side) for side in sides)


def parts(listed: Sequence[Difference], place: str, golden: str, candidate: str) -> list[tuple[Part, ...]]:
    """For each of a text's listed differences, of which the last may be "and N more"."""
    old, new = Text(golden), Text(candidate)
    pairs = list(_differing(golden, candidate))
    is_json = [
        {line in side.inside for line, side in zip(pair[:2], (old, new), strict=True) if line is not None}
        for pair in pairs
    ]
    nothing: list[tuple[Part, ...]] = [()] * len(listed)
    # In a list, the candidate may have the text at another index. These are then not the lines that were listed.
    if not all(map(_is_listed_as, pairs, listed)) or len(pairs) < len(listed):
        return nothing
    if not old.documents or not new.documents or {True, False} in is_json:
        return nothing
    if len(old.documents) != len(new.documents) and old.outside() != new.outside():
        return nothing  # a document may be there still, and no longer be valid
    try:
        found = changes(old, new)
    except ValueError:
        return nothing
    inside = [number for number, each in enumerate(is_json) if True in each]
    if not found or not inside:
        return nothing
    # "And N more" is accepted whole, so the lines that it stands for count as one.
    last = len(listed) - 1 if listed[-1].kind == "more" else len(pairs)
    told = list(nothing)
    for numbers, own in _runs(found, pairs, inside, last):
        described = _described(own, place) if numbers[0] < len(told) else ()
        for number in numbers:
            if number < len(told) and (number < last or {False} not in is_json[last:]):
                told[number] = described
    return told


def _differing(golden: str, candidate: str) -> Iterator[_Pair]:
    """In the order in which the differ lists them."""
    start, old, new = differing_lines(golden, candidate)
    for i, j, kind in pairings(lines(old), lines(new)):
        yield _Pair(None if kind == "added" else start + i, None if kind == "removed" else start + j, i + j)


def _is_listed_as(pair: _Pair, difference: Difference) -> bool:
    if difference.kind == "added":
        return pair.golden is None and pair.candidate == (difference.candidate_line or 0) - 1
    return difference.kind == "more" or pair.golden == (difference.line or 0) - 1


def _runs(
    found: list[Change], pairs: list[_Pair], inside: list[int], last: int
) -> Iterator[tuple[list[int], list[Part]]]:
    """The numbers of each run's differences, and its changes."""
    number_of = [{pairs[number][side]: number for number in inside} for side in (0, 1)]
    reaches = []
    for change in found:
        met = [
            by_line[line] for by_line, own in zip(number_of, change[1:], strict=True) for line in own if line in by_line
        ]
        # Among lines that repeat, the differ may have taken others for the changed ones. All is then one run.
        first, final = (min(met), max(met)) if met else (inside[0], inside[-1])
        reaches.append((min(first, last), min(final, last), change.part))
    starts: list[int] = []
    ends: list[int] = []
    changed: list[list[Part]] = []
    for first, final, part in sorted(reaches, key=lambda reach: reach[0]):
        if not ends or first > ends[-1]:
            starts.append(first)
            ends.append(final)
            changed.append([])
        ends[-1] = max(ends[-1], final)
        changed[-1].append(part)
    members: list[list[int]] = [[] for _ in starts]
    for number in dict.fromkeys(min(number, last) for number in inside):
        run = min(bisect_left(ends, number), len(ends) - 1)
        if run and number < starts[run]:
            before, own, after = (pairs[each].position for each in (ends[run - 1], number, starts[run]))
            # A comma comes and goes on the line before the member that caused it, so a tie goes to the later run.
            run -= own - before < after - own
        members[run].append(number)
    return zip(members, changed, strict=True)


def _described(found: list[Part], place: str) -> tuple[Part, ...]:
    """Where there are too many to list, each kind of change comes before any repeat."""
    if len(found) > limits.LISTED_DIFFERENCES:
        seen: Counter[tuple[str, ...]] = Counter()

        def turn(part: Part) -> int:
            seen[kind := (re.sub(r"\d+", "", part.place), part.kind, type_name(part.candidate))] += 1
            return seen[kind]

        found = sorted(found, key=turn)
    described = [
        as_part(finished(Difference("", *part[:6])), f"{place} {part.place}".strip())
        for part in found[: limits.LISTED_DIFFERENCES]
    ]
    if more := len(found) - len(described):
        described.append(Part(place, note=f"and {more} more"))
    return tuple(described)
