"""Says where two captures differ, class by class.

Whether a class differs is decided by exact comparison alone. The rest of this file only describes the difference.
"""

from collections.abc import Iterator
from typing import NamedTuple

from shadow_oracle.compare import texts
from shadow_oracle.compare.align import pairings
from shadow_oracle.model import limits, pointer
from shadow_oracle.model.capture import Capture, unwrap
from shadow_oracle.model.classes import listing_order
from shadow_oracle.model.exactjson import Json, dumps, same, type_name
from shadow_oracle.model.places import FRAMING_KEYS
from shadow_oracle.model.text import fingerprint, is_binary, is_sealed, lines
from shadow_oracle.model.verdict import Difference

_ABSENT = object()
_NOT_PROSE = FRAMING_KEYS | {"json", "headers", "target"}  # below these, a string is one value and has no lines


class Comparison(NamedTuple):
    differences: tuple[Difference, ...]
    total: int  # exact, however many are listed
    golden: dict[str, Json]  # by class
    candidate: dict[str, Json]  # with tolerances applied

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(difference.class_ for difference in self.differences))


def compare(golden: Capture | None, candidate: Capture) -> Comparison:
    """Without a golden, only the driver's own reference is checked."""
    new = candidate.classes()
    old = new if golden is None else golden.classes()
    if golden is not None and golden.tolerances:
        from shadow_oracle.compare.tolerance import within_tolerance

        new = within_tolerance(old, new, golden.tolerances)
    if not same(old["status"], new["status"]):  # the reason phrase goes with its status, and counts once
        old, new = ({**side, "headers": _without_reason(side["headers"])} for side in (old, new))
    found: dict[str, tuple[Iterator[Difference], Json]] = {}
    for name in old.keys() | new.keys():
        before, after = old.get(name, _ABSENT), new.get(name, _ABSENT)
        if name == "effects.script":
            before, after = old.get(name, {}), new.get(name, {})
        if before is not after and not same(before, after):
            whole = [None if side is _ABSENT else side for side in (before, after)]
            found[name] = _in_class(name, before, after), whole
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


def _without_reason(headers: dict[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in headers.items() if name != ":reason"}


def _listed(name: str, differences: Iterator[Difference], whole: Json) -> tuple[list[Difference], int]:
    listed: list[Difference] = []
    count = 0
    for count, difference in enumerate(differences, 1):
        if count <= limits.LISTED_DIFFERENCES:
            earlier = sum((other.path, other.line) == (difference.path, difference.line) for other in listed)
            listed.append(finished(difference, earlier))
    if count > len(listed) or not listed:
        note = f"and {count - len(listed)} more" if listed else "differs"
        listed.append(Difference(name, "", None, None, "more", note=note, fingerprint=fingerprint([name, whole])))
    return listed, max(count, 1)


def finished(difference: Difference, earlier: int = 0) -> Difference:
    """With its fingerprint, and then cut down to a size fit to show. Lines added together share a place, and are told
    apart by how many came `earlier`."""
    golden, candidate, note = difference.golden, difference.candidate, difference.note
    if isinstance(golden, str) and isinstance(candidate, str):
        golden, candidate, note = texts.described(golden, candidate, note)
    return difference._replace(
        fingerprint=fingerprint([*difference[:6], earlier]),
        golden=_clipped(golden),
        candidate=_clipped(candidate),
        note=note,
    )


def _clipped(value: Json) -> Json:
    text = value if isinstance(value, str) else dumps(value, sort=True)
    return value if len(text) <= limits.SHOWN_CHARACTERS + 2 else text[: limits.SHOWN_CHARACTERS] + "…"


def _in_class(name: str, golden: Json, candidate: Json) -> Iterator[Difference]:
    if name == "body":
        (old_form, old), (new_form, new) = unwrap(golden), unwrap(candidate)
        if old_form == new_form:
            return _in_value(name, "", old, new, old_form is None)
        return iter([Difference(name, "", old, new, note=f"{old_form or 'text'} became {new_form or 'text'}")])
    return _in_value(name, "", golden, candidate, name not in ("status", "headers"))


def _in_value(name: str, path: str, golden: Json, candidate: Json, by_line: bool) -> Iterator[Difference]:
    if golden is _ABSENT:
        yield Difference(name, path, None, candidate, "added")
    elif candidate is _ABSENT:
        yield Difference(name, path, golden, None, "removed")
    elif isinstance(golden, str) and isinstance(candidate, str) and by_line:
        yield from _in_text(name, path, golden, candidate)
    elif is_sealed(golden) or is_sealed(candidate):
        note = "compared by digest: too large for rules" if _overflowed(golden) or _overflowed(candidate) else ""
        yield Difference(name, path, golden, candidate, note=note)
    elif isinstance(golden, dict) and isinstance(candidate, dict):
        for key in sorted(golden.keys() | candidate.keys()):
            old, new = golden.get(key, _ABSENT), candidate.get(key, _ABSENT)
            if not same(old, new):
                yield from _in_value(name, pointer.child(path, key), old, new, by_line and key not in _NOT_PROSE)
    elif isinstance(golden, list) and isinstance(candidate, list):
        keys = [[dumps(item, sort=True) for item in side] for side in (golden, candidate)]
        for i, j, kind in pairings(*keys):
            old, new = _ABSENT if kind == "added" else golden[i], _ABSENT if kind == "removed" else candidate[j]
            yield from _in_value(name, pointer.child(path, j if kind == "added" else i), old, new, by_line)
    else:
        types = type_name(golden), type_name(candidate)
        retyped = types[0] != types[1] and name not in ("status", "headers")
        yield Difference(name, path, golden, candidate, note="{} became {}".format(*types) if retyped else "")


def _overflowed(value: Json) -> bool:
    return is_sealed(value) and type(value.get("bytes")) is int and value["bytes"] > limits.STORED_BYTES


def _in_text(name: str, path: str, golden: str, candidate: str) -> Iterator[Difference]:
    if is_binary(golden) or is_binary(candidate):
        yield Difference(name, path, golden, candidate)
        return
    start, old, new = texts.differing_lines(golden, candidate)
    old_lines, new_lines = lines(old), lines(new)
    for i, j, kind in pairings(old_lines, new_lines):
        before, after = None if kind == "added" else old_lines[i], None if kind == "removed" else new_lines[j]
        yield Difference(name, path, before, after, kind, start + i + 1)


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
