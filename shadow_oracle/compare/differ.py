"""Says where two captures differ, class by class.

Whether a class differs is decided by exact comparison alone. The rest of this file lists the places: members of maps by
key, and items of lists and lines of text by aligning the two sides. Each listed difference gets a fingerprint of its
place and its whole values, which is what `shadow accept` stores.

A mistake in the listing must never let a change through unseen. So the list is checked by applying it to the golden
(see `patch`). If that does not give the candidate, or if the list is too long, one more difference stands for all the
rest, with a fingerprint of the whole class on both sides.
"""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from shadow_oracle.compare import texts
from shadow_oracle.compare.align import ALIGNMENTS, Alignment
from shadow_oracle.compare.patch import ABSENT, is_complete
from shadow_oracle.model import limits, pointer, readings
from shadow_oracle.model.capture import Capture, unwrap
from shadow_oracle.model.content import reader_of
from shadow_oracle.model.exactjson import Json, dumps, same, type_name
from shadow_oracle.model.observations import STRUCTURE_KEYS, declared, listing_order
from shadow_oracle.model.text import fingerprint, is_binary, is_sealed, lines
from shadow_oracle.model.verdict import Difference

_NOT_PROSE = STRUCTURE_KEYS | {"json", "headers", "target"}  # below these, a string is one value and has no lines


class Comparison(NamedTuple):
    differences: tuple[Difference, ...]
    total: int  # exact, however many are listed
    golden: dict[str, Json]  # by class
    candidate: dict[str, Json]  # with tolerances applied

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(difference.class_ for difference in self.differences))


def compare(golden: Capture | None, candidate: Capture, align: Alignment | None = None) -> Comparison:
    """Without a golden, only the driver's own reference is checked."""
    new = candidate.classes()
    old = new if golden is None else golden.classes()
    if golden is not None and (golden.observed or candidate.observed):
        old, new = _observed_on_both(old, new, min(golden.observations_version, candidate.observations_version))
    if golden is not None and (labels := readings.labels_of((*golden.tolerances, *candidate.tolerances))):
        from shadow_oracle.compare.readings import settled

        old, new = settled(old, new, labels)
    if golden is not None and (tolerances := [each for each in golden.tolerances if "readings" not in each]):
        from shadow_oracle.compare.tolerance import within_tolerance

        new = within_tolerance(old, new, tolerances, {**golden.pictures, **candidate.pictures})
    if not same(old["status"], new["status"]):  # the reason phrase goes with its status, and counts once
        old, new = ({**side, "headers": _without_reason(side["headers"])} for side in (old, new))
    found: dict[str, tuple[Iterator[Difference], Json]] = {}
    for name in old.keys() | new.keys():
        before, after = old.get(name, ABSENT), new.get(name, ABSENT)
        if name == "effects.script":
            before, after = old.get(name, {}), new.get(name, {})
        if before is not after and not same(before, after):
            whole = [None if side is ABSENT else side for side in (before, after)]
            found[name] = _checked(name, before, after, align or ALIGNMENTS[0]), whole
    if candidate.reference:
        found["reference"] = _mismatches(candidate.reference), candidate.reference
    if golden is not None and golden.applied != candidate.applied and (lone := list(_lone_rules(golden, candidate))):
        found["norm.rules"] = iter(lone), [golden.applied, candidate.applied]

    listed: list[Difference] = []
    total = 0
    for name in sorted(found, key=listing_order):
        described, count = _listed(name, *found[name])
        listed += described
        total += count
    total += sum(item["count"] - 1 for item in candidate.reference or () if type(item.get("count")) is int)
    if "body" in found and "effects.stderr" in found:
        listed = texts.with_stream_move(listed, old, new)
    return Comparison(tuple(listed), total, old, new)


def _observed_on_both(
    golden: dict[str, Json], candidate: dict[str, Json], version: int
) -> tuple[dict[str, Json], dict[str, Json]]:
    """An observer that saw nothing stores nothing. One that was not there for both sides has no say."""
    golden, candidate = dict(golden), dict(candidate)
    for name in golden.keys() ^ candidate.keys():
        if not (row := declared(name)).observer:
            continue
        for side in (golden, candidate):
            if row.since > version or row.is_optional:
                side.pop(name, None)
            elif row.has_named_items:
                side.setdefault(name, {})
    for name in golden.keys() & candidate.keys():
        if declared(name).has_facts:
            before, after = golden[name], candidate[name]
            golden[name], candidate[name] = _with_facts_of(before, after), _with_facts_of(after, before)
    return golden, candidate


def _with_facts_of(items: dict[str, Json], others: dict[str, Json]) -> dict[str, Json]:
    """An item that lost its last fact has changed, and must not read as if it had been removed."""
    return items | {name: dict.fromkeys(facts, "not set") | items.get(name, {}) for name, facts in others.items()}


def _without_reason(headers: dict[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in headers.items() if name != ":reason"}


def _listed(name: str, differences: Iterator[Difference], whole: Json) -> tuple[list[Difference], int]:
    listed: list[Difference] = []
    count, is_partial = 0, False
    for count, difference in enumerate(differences, 1):
        if difference.kind == "more":
            is_partial = True
        elif count <= limits.LISTED_DIFFERENCES:
            earlier = sum((other.path, other.line) == (difference.path, difference.line) for other in listed)
            listed.append(finished(difference, earlier))
    if count > len(listed):
        note = "differs in a way that could not be listed" if is_partial else f"and {count - len(listed)} more"
        mark = fingerprint(readings.without_amounts([name, whole]))
        listed.append(Difference(name, "", None, None, "more", note=note, fingerprint=mark))
    return listed, count


def finished(difference: Difference, earlier: int = 0) -> Difference:
    """With its fingerprint, and then cut down to a size fit to show. Lines added together share a place, and are told
    apart by how many came `earlier`."""
    mark = fingerprint(readings.without_amounts([*difference[:6], earlier]))
    if isinstance(difference.golden, str) and isinstance(difference.candidate, str):
        difference = texts.described(difference)
    golden, candidate = _clipped(difference.golden), _clipped(difference.candidate)
    return difference._replace(fingerprint=mark, golden=golden, candidate=candidate)


def _clipped(value: Json) -> Json:
    text = value if isinstance(value, str) else dumps(value, sort=True)
    return value if len(text) <= limits.SHOWN_CHARACTERS + 2 else text[: limits.SHOWN_CHARACTERS] + "…"


def whole_differences(
    name: str, path: str, golden: Json, candidate: Json, by_line: bool = True
) -> Iterator[Difference]:
    """Between two values that stand at `path` in a class, with nothing clipped."""
    return _in_value(name, path, golden, candidate, by_line, ALIGNMENTS[0]) if not same(golden, candidate) else iter(())


def differences_between(name: str, path: str, golden: Json, candidate: Json, by_line: bool = True) -> list[Difference]:
    """The same, as a report lists them."""
    return _listed(name, whole_differences(name, path, golden, candidate, by_line), None)[0]


def unlisted(comparison: Comparison, name: str, most: int) -> list[Difference] | None:
    """Those that the difference "and N more" of a class stands for. None if there are more than `most`."""
    if name not in comparison.golden or name not in comparison.candidate:
        return None
    every = _checked(name, comparison.golden[name], comparison.candidate[name], ALIGNMENTS[0])
    rest = list(islice(every, limits.LISTED_DIFFERENCES, limits.LISTED_DIFFERENCES + most + 1))
    return list(map(finished, rest)) if len(rest) <= most and all(each.kind != "more" for each in rest) else None


def _checked(name: str, golden: Json, candidate: Json, align: Alignment) -> Iterator[Difference]:
    """The differences in a class that is known to differ, and then one of the kind `more` unless they are all of it."""
    by_line = name not in ("status", "headers")
    if name == "body":
        (old_form, golden), (new_form, candidate) = unwrap(golden), unwrap(candidate)
        by_line = old_form is None
        if old_form != new_form:
            yield Difference(name, "", golden, candidate, note=f"{old_form or 'text'} became {new_form or 'text'}")
            return
    differences = _in_value(name, "", golden, candidate, by_line, align)
    first = list(islice(differences, limits.LISTED_DIFFERENCES + 1))
    yield from chain(first, differences)
    if len(first) <= limits.LISTED_DIFFERENCES and not (first and is_complete(first, golden, candidate)):
        yield Difference(name, "", None, None, "more")


def _in_value(
    name: str, path: str, golden: Json, candidate: Json, by_line: bool, align: Alignment
) -> Iterator[Difference]:
    if golden is ABSENT:
        yield Difference(name, path, None, candidate, "added")
    elif candidate is ABSENT:
        yield Difference(name, path, golden, None, "removed")
    elif isinstance(golden, str) and isinstance(candidate, str) and by_line:
        yield from _in_text(name, path, golden, candidate, align)
    elif is_sealed(golden) or is_sealed(candidate):
        note = "compared by digest: too large for rules" if _overflowed(golden) or _overflowed(candidate) else ""
        yield Difference(name, path, golden, candidate, note=note)
    elif reader_of(golden) != reader_of(candidate):
        yield Difference(name, path, golden, candidate)
    elif isinstance(golden, dict) and isinstance(candidate, dict):
        for key in sorted(golden.keys() | candidate.keys()):
            old, new = golden.get(key, ABSENT), candidate.get(key, ABSENT)
            if not same(old, new):
                yield from _in_value(name, pointer.child(path, key), old, new, by_line and key not in _NOT_PROSE, align)
    elif isinstance(golden, list) and isinstance(candidate, list):
        keys = [[dumps(item, sort=True) for item in side] for side in (golden, candidate)]
        for i, j, kind in align(*keys):
            old, new = ABSENT if kind == "added" else golden[i], ABSENT if kind == "removed" else candidate[j]
            yield from _in_value(name, pointer.child(path, j if kind == "added" else i), old, new, by_line, align)
    else:
        types = type_name(golden), type_name(candidate)
        retyped = types[0] != types[1] and name not in ("status", "headers")
        yield Difference(name, path, golden, candidate, note="{} became {}".format(*types) if retyped else "")


def _overflowed(value: Json) -> bool:
    return is_sealed(value) and type(value.get("bytes")) is int and value["bytes"] > limits.STORED_BYTES


def _in_text(name: str, path: str, golden: str, candidate: str, align: Alignment) -> Iterator[Difference]:
    if is_binary(golden) or is_binary(candidate):
        yield Difference(name, path, golden, candidate)
        return
    start, old, new = texts.differing_lines(golden, candidate)
    old_lines, new_lines = lines(old), lines(new)
    for i, j, kind in align(old_lines, new_lines):
        before, after = None if kind == "added" else old_lines[i], None if kind == "removed" else new_lines[j]
        own_line = start + j + 1 if kind == "added" else None
        yield Difference(name, path, before, after, kind, start + i + 1, candidate_line=own_line)


def _mismatches(reference: list[Json]) -> Iterator[Difference]:
    for item in reference:
        path, note = str(item.get("path", "")), str(item.get("note", ""))
        yield Difference("reference", path, item.get("expected"), item.get("actual"), note=note)


def _lone_rules(golden: Capture, candidate: Capture) -> Iterator[Difference]:
    for rule in sorted((set(golden.applied) ^ set(candidate.applied)) - {*golden.optional, *candidate.optional}):
        path = pointer.child("", rule)
        if rule in golden.applied:
            yield Difference("norm.rules", path, rule, None, "removed", note="in the golden only")
        else:
            yield Difference("norm.rules", path, None, rule, "added", note="in the candidate only")
