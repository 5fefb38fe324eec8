"""Says what changed inside a difference that is hard to read: bytes of an archive, a long line, JSON, a row of CSV.

This only adds `parts` to differences that have already been listed and judged. It changes no verdict and no
fingerprint, so a mistake here gives a poor message, and never a pass.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import groupby

from shadow_oracle.compare.differ import compare, differences_between, finished
from shadow_oracle.compare.explain import lines, pages, places, pretty, stretches
from shadow_oracle.model import limits, pointer
from shadow_oracle.model.capture import Capture, unwrap
from shadow_oracle.model.content import AUTO, DIGEST, MARK, is_pixels, reader_of
from shadow_oracle.model.errors import Unrunnable
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.rule import Rule, Selector
from shadow_oracle.model.text import encode, is_sealed
from shadow_oracle.model.verdict import CellResult, Difference, Part

_READ_EVERYTHING = Rule("", Selector(("*",)), "read", AUTO)
_Sides = tuple[Capture, Capture]


def explained(result: CellResult, golden: Capture, candidate: Capture) -> CellResult:
    sides = golden, candidate
    read = cache(lambda: (_Read(golden), _Read(candidate)))
    known: dict[tuple[str, str], tuple[Part, ...]] = {}

    in_json = _of_pretty_json(result.differences, sides)

    def parts(difference: Difference) -> tuple[Part, ...]:
        if by_pointer := in_json.get(id(difference)):
            return by_pointer
        if difference.kind == "more" or difference.class_ in ("status", "reference", "norm.rules"):
            return ()
        if difference.class_ == "headers":
            return _in_stretches(difference, sides)
        if (place := (difference.class_, difference.path)) not in known:
            known[place] = _of_container(difference, sides, read)
        if found := known[place] or _of_content(difference, sides):
            return tuple(each for part in found for each in _if_whole(part) or [part])
        return _in_stretches(difference, sides)

    listed = result.differences
    told = pages.told_together([each.class_ + each.path for each in listed], list(map(parts, listed)))
    return result._replace(differences=tuple(each._replace(parts=own) for each, own in zip(listed, told, strict=True)))


def _of_pretty_json(listed: Sequence[Difference], sides: _Sides) -> dict[int, tuple[Part, ...]]:
    """By the id of each difference in a text that holds such JSON."""
    found: dict[int, tuple[Part, ...]] = {}
    as_compared = cache(lambda: _as_compared(sides))
    for _, same in groupby(listed, lambda each: (each.class_, each.path)):
        own = list(same)
        if own[0].line is None:
            continue
        old, new = (_at(side, own[0]) for side in sides)
        if not isinstance(old, str) or not isinstance(new, str) or not pretty.may_be_pretty(old, new):
            continue
        old, new = (_at(side, own[0]) for side in as_compared())
        if isinstance(old, str) and isinstance(new, str):
            place = places.in_words(own[0], _root(sides[0], own[0].class_))
            found.update(zip(map(id, own), pretty.parts(own, place, old, new), strict=True))
    return found


def _as_compared(sides: _Sides) -> _Sides:
    """With values that are near enough made equal, so that none of them is told as a change."""
    if not any(side.tolerances for side in sides):
        return sides
    compared = compare(*sides)
    return sides[0].with_classes(compared.golden), sides[1].with_classes(compared.candidate)


def _if_whole(part: Part) -> tuple[Part, ...]:
    """Stretches would hide that a clipped value goes on to differ, which its note says."""
    return () if part.trait else stretches.of(part)


def _in_stretches(difference: Difference, sides: _Sides) -> tuple[Part, ...]:
    old, new = difference.golden, difference.candidate
    if not isinstance(old, str) or not isinstance(new, str) or max(len(old), len(new)) <= stretches.SHOWN_WHOLE:
        return ()
    if difference.note and difference.trait != "excerpt":  # it says what changed throughout, as with whitespace
        return ()
    if difference.trait == "excerpt":
        old, new = (_at(side, difference) for side in sides)
        if difference.line is not None and isinstance(old, str) and isinstance(new, str):
            old, new = lines.whole_lines(difference, old, new)
        elif finished(difference._replace(golden=old, candidate=new)).fingerprint != difference.fingerprint:
            return ()  # it is in a list, and the candidate has it at another index
    place = places.in_words(difference, _root(sides[0], difference.class_))
    return stretches.of(Part(place, old, new, line=difference.line))


class _Read:
    """One side with every reader applied."""

    def __init__(self, capture: Capture) -> None:
        from shadow_oracle.readers.captures import read_capture

        try:
            self.capture, _, self.notes = read_capture(capture, [_READ_EVERYTHING])
        except Unrunnable as problem:
            self.capture, self.notes = capture, (problem.detail,)


def _root(capture: Capture, name: str) -> Json:
    value = capture.classes().get(name)
    return unwrap(value)[1] if name == "body" else value


def _at(capture: Capture, difference: Difference) -> Json:
    with suppress(LookupError):
        return pointer.resolve(_root(capture, difference.class_), difference.path)
    return None


def _of_container(difference: Difference, sides: _Sides, read: Callable[[], tuple[_Read, _Read]]) -> tuple[Part, ...]:
    """For bytes that no rule has read, on one side or on both."""
    stored = [_at(side, difference) for side in sides]
    if not any(_may_be_read(value, side, difference) for value, side in zip(stored, sides, strict=True)):
        return ()
    golden, candidate = read()
    place = places.in_words(difference, _root(sides[0], difference.class_))
    old, new = _at(golden.capture, difference), _at(candidate.capture, difference)
    if difference.class_ == "body" and not difference.path:
        old, new = golden.capture.body, candidate.capture.body
    if isinstance(old, str) and isinstance(new, str) and [old, new] != stored:  # each had a content coding
        return _of_readings(difference, (golden.capture, candidate.capture), old, new)
    if isinstance(old, dict) and isinstance(new, dict) and not is_sealed(old) and not is_sealed(new):
        return _of_readings(difference, (golden.capture, candidate.capture), old, new)
    notes = []
    for name, side, value in (("golden", golden, old), ("candidate", candidate, new)):
        own = [
            note for note in side.notes if not difference.path or place.rpartition(" ")[2] in note or "extra" in note
        ]
        if reader_of(value) is None and own:
            notes.append(f"in the {name}, {own[0]}")
    if not notes and (reader_of(old) or reader_of(new)):
        notes.append(f"{reader_of(old) or 'plain bytes'} became {reader_of(new) or 'plain bytes'}")
    return tuple(Part(place, note=note) for note in notes)


def _may_be_read(value: Json, side: Capture, difference: Difference) -> bool:
    if not isinstance(value, str):
        return reader_of(value) is not None and difference.kind == "changed"
    from shadow_oracle.readers.table import HEAD_BYTES, recognized

    message = {"headers": side.headers}
    if difference.path.endswith("/body"):
        message = _at(side, difference._replace(path=difference.path.removesuffix("/body"))) or {}
    headers = message.get("headers") if difference.class_ == "body" or difference.path.endswith("/body") else None
    headers = headers if isinstance(headers, dict) else {}
    label = headers.get("content-type") or difference.path.removesuffix("/content")
    return headers.get("content-encoding") in ("br", "zstd") or bool(recognized(encode(value[:HEAD_BYTES]), str(label)))


def _of_readings(outer: Difference, sides: _Sides, old: Json, new: Json) -> tuple[Part, ...]:
    place = places.in_words(outer, _root(sides[0], outer.class_))
    if reader_of(old) != reader_of(new):
        return (Part(place, note=f"{reader_of(old)} became {reader_of(new)}"),)
    if outer.class_ == "body" and not outer.path and unwrap(old)[0] == unwrap(new)[0] == "json":
        inner = differences_between(outer.class_, "", unwrap(old)[1], unwrap(new)[1], by_line=False)
    else:
        inner = differences_between(outer.class_, outer.path, old, new)
    if not inner:
        return (Part(place, note="the same content; only the container differs", trait="container"),)
    found = [_of_content(each, sides) or (places.as_part(each, each.path),) for each in inner]
    parts = [part for own, _ in groupby(pages.told_together([each.path for each in inner], found)) for part in own]
    if any(side.has_secrets for side in sides):  # a secret cannot be masked inside bytes that were not read
        note = "differs; with `secrets` set, the values are shown only under a `read` rule"
        parts = [Part(part.place, line=part.line, note=note) for part in parts]
    return tuple(parts[: limits.LISTED_DIFFERENCES])


def _of_content(difference: Difference, sides: _Sides) -> tuple[Part, ...]:
    """For a difference in text, or inside what a reader has read."""
    is_inside = MARK in difference.path
    if not is_inside and (difference.line is None or difference.kind != "changed"):
        return ()
    roots = [_root(side, difference.class_) for side in sides]
    place = places.in_words(difference, roots[difference.kind == "added" and difference.line is None])
    if is_pixels(difference.golden) and is_pixels(difference.candidate):
        from shadow_oracle.compare import pixels

        pictures = {**sides[0].pictures, **sides[1].pictures}
        return (pixels.described(place, difference.golden, difference.candidate, pictures),)
    if place.endswith(f" {DIGEST}") and is_sealed(difference.golden) and "rows" in difference.golden:
        note = f"differs within these {difference.golden['rows']} rows; a table this large is compared by digests"
        return (Part(place.removesuffix(f" {DIGEST}"), note=note),)
    old, new = (_at(side, difference) for side in sides)
    if difference.line is not None and difference.kind == "changed" and isinstance(old, str) and isinstance(new, str):
        media_type = str(sides[0].headers.get("content-type", "")) if difference.class_ == "body" else ""
        if found := lines.parts(difference, place, old, new, media_type):
            return found
    if MARK + "database" in difference.path and (rows := places.changed_rows(difference, roots)):
        return rows
    return (places.as_part(difference, place),) if is_inside else ()
