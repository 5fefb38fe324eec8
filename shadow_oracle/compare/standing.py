"""Which register entries are in force in one run, on which cells, and which have gone stale."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from shadow_oracle.model import exactjson, expectation, patterns, pointer
from shadow_oracle.model.capture import Capture, unwrap
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.exactjson import Json, dumps, same
from shadow_oracle.model.register import Entry, Gap, Register
from shadow_oracle.model.verdict import CellResult

Counted = TypeVar("Counted", Entry, Gap)


class Standing:
    """`ids` are all the registered cells, whatever was selected: an entry's scope must not depend on a filter."""

    def __init__(self, register: Register, ids: Collection[str]) -> None:
        self.register = register
        self.scopes = {entry.id: _scope(entry, ids) for entry in register.entries}
        self.gap_scopes = [(gap, _scope(gap, ids)) for gap in register.gaps]
        self.off: dict[str, str] = {}
        self._entries: dict[str, list[Entry]] = {}
        self._gaps: dict[tuple[str, str], Gap] = {}
        for entry in register.entries:
            for cell_id in self.scopes[entry.id]:
                self._entries.setdefault(cell_id, []).append(entry)
        for gap, scope in self.gap_scopes:
            for cell_id in scope:
                self._gaps.setdefault((cell_id, gap.reason), gap)

    def test_conditions(self, today: str, version: str | None, candidate: Callable[[str], Capture | None]) -> None:
        """Turn off each entry that has expired, or whose premise is false of the candidate."""
        for entry in self.register.entries:
            why = _expired(entry, today, version) or (entry.premise and _unmet(entry.premise, candidate))
            if why:
                self.off[entry.id] = why

    def entries(self, cell_id: str) -> list[Entry]:
        return [entry for entry in self._entries.get(cell_id, ()) if entry.id not in self.off]

    def annotated(self, result: CellResult) -> CellResult:
        """With the entries that would have applied to the cell, and why they do not."""
        off = tuple(entry.id for entry in self._entries.get(result.id, ()) if entry.id in self.off)
        notes = tuple(f'entry "{entry_id}" is off: {self.off[entry_id]}' for entry_id in off)
        return result._replace(notes=result.notes + notes, entries_off=off)

    def gap(self, cell_id: str, reason: str) -> Gap | None:
        return self._gaps.get((cell_id, reason))

    def stale(self, results: Iterable[CellResult]) -> dict[str, str]:
        if not self.scopes and not self.gap_scopes:
            return {}
        used = {result.id: result.entries for result in results}
        stale = {}
        counted: list[tuple[Entry | Gap, list[str]]] = [(e, self.scopes[e.id]) for e in self.register.entries]
        for item, scope in [*counted, *self.gap_scopes]:
            if not scope and (not item.expected_cells or (isinstance(item, Gap) and item.names_a_suite)):
                continue
            if len(scope) < item.expected_cells:
                stale[item.id] = f"it expects {item.expected_cells} cells and matches {len(scope)}"
            # Under a filter, an entry may well be needed by a cell that was not judged.
            elif all(cell_id in used and item.id not in used[cell_id] for cell_id in scope):
                stale[item.id] = self.off.get(item.id, "it forgives nothing")
        return stale


def premise_cells(premise: Json) -> list[str]:
    if not premise:
        return []
    if "not" in premise:
        return premise_cells(premise["not"])
    return [cell for part in premise["all"] for cell in premise_cells(part)] if "all" in premise else [premise["cell"]]


def _scope(item: Counted, ids: Collection[str]) -> list[str]:
    try:
        scope = patterns.matching(item.cells, ids)
    except ShadowError as problem:
        raise item.where.error(str(problem)) from None
    if len(scope) > item.expected_cells:
        raise item.where.error(
            f'"{item.id}" matches {len(scope)} cells ({listing(scope)}) but expected_cells is {item.expected_cells}; '
            'narrow its pattern (in a regex, write an id\'s "|" as "\\|"), or raise the count after review'
        )
    return scope


def _expired(entry: Entry, today: str, version: str | None) -> str | None:
    if today > entry.expires.get("by", today):
        return f"it expired after {entry.expires['by']}"
    baseline = entry.expires.get("baseline")
    if baseline is None or re.search(rf"(?:^|[\s(/]|[A-Za-z]-)v?{re.escape(baseline)}(?:$|[\s),])", version or ""):
        return None
    if not version:
        return f"it is for the golden {baseline}, and this golden has no version; give its binary a `version`"
    return f"it is for the golden {baseline}, not {version}"


class _Untestable(Exception):
    """A premise that is neither true nor false, so that `not` cannot make it hold."""


def _unmet(premise: Json, candidate: Callable[[str], Capture | None]) -> str | None:
    try:
        return _false_premise(premise, candidate)
    except _Untestable as why:
        return str(why)


def _false_premise(premise: Json, candidate: Callable[[str], Capture | None]) -> str | None:
    if "all" in premise:
        # Every part is tested, since one that cannot be tested outweighs one that is false.
        return next(filter(None, [_false_premise(part, candidate) for part in premise["all"]]), None)
    if "not" in premise:
        is_met = _false_premise(premise["not"], candidate) is not None
        return None if is_met else f"its premise denies what is true: {dumps(premise['not'])[:200]}"
    is_false = f'its premise on "{premise["cell"]}" is false'
    if (capture := candidate(premise["cell"])) is None:
        raise _Untestable(f"{is_false}: the candidate has no capture of it")
    try:
        failure = _failed_test(premise, capture)
    except _Untestable as why:
        raise _Untestable(f"{is_false}: {why}") from None
    return failure and f"{is_false}: {failure}"


def _pointed_at(place: str, capture: Capture) -> Json:
    """The body comes first, since it may have a member called `effects` too."""
    form, content = unwrap(capture.body)
    try:
        return pointer.resolve(exactjson.loads(content) if form is None else content, place)
    except (ValueError, TypeError, LookupError):
        if not place.startswith("/effects/"):
            raise
    return pointer.resolve({"effects": dict(capture.effects)}, place)


def _failed_test(premise: Json, capture: Capture) -> str | None:
    expect = {"body_contains": [premise["body_contains"]] if "body_contains" in premise else []}
    status = {"status": premise["status"]} if "status" in premise else {}
    if miss := expectation.missed({**expect, **status}, capture._replace(alarm=None)):
        return miss
    if "pointer" not in premise:
        return None
    try:
        value = _pointed_at(premise["pointer"], capture)
    except (ValueError, TypeError):
        raise _Untestable("its body is not JSON") from None
    except LookupError:
        return None if premise.get("exists") is False and "equals" not in premise else f"{premise['pointer']} is absent"
    if premise.get("exists") is False or ("equals" in premise and not same(value, premise["equals"])):
        return f"{premise['pointer']} is {dumps(value)[:200]}"
    return None
