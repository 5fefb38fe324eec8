"""Turns differences in a report into a register entry that forgives those, and nothing else.

`choose` picks the differences that the user named. `propose` works out the kind of entry that they need, by trying
entries on the judge itself, and refuses what no entry should forgive, such as a broken cell. `accept` appends the entry
with the fingerprints of exactly those differences, so that any other change in the same cell still fails.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.compare.cell import forgive
from shadow_oracle.compare.cost import ratios_to_accept
from shadow_oracle.config import editing, locate, nodes, registers
from shadow_oracle.gate.reviewed import Reviewed, Taken, of_behaviour
from shadow_oracle.model import alternation, cost, patterns
from shadow_oracle.model.errors import ShadowError, listing, suggest
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.invocation import Invocation
from shadow_oracle.model.observations import CRITICAL, listing_order, weight
from shadow_oracle.model.register import Entry
from shadow_oracle.model.verdict import Difference, Group, Verdict, as_shown
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report.wording import change, input_lines, place

_STEM = "accepted-differences"
_MOST_CELLS_SHOWN = 5
_MOST_DIFFERENCES_SHOWN = 8
_GROWTH_OPTIONS: tuple[dict[str, bool], ...] = ({}, {"text_list_growth": True})


class Reasons(NamedTuple):
    """What the person who accepts a change says of it."""

    why: str
    changelog: str | None = None
    breaking: bool = False
    by: str | None = None
    id: str | None = None


class Proposal(NamedTuple):
    """What an entry for some differences would have to say."""

    taken: Taken
    classes: tuple[str, ...]
    critical: tuple[str, ...]
    growth: Mapping[str, bool] | None  # the options under which `additive` is proved, if it is


class Written(NamedTuple):
    path: str
    entry: Mapping[str, Json]


def choose(reviewed: Reviewed, cell: str | None, groups: Sequence[int | str], count: int | None) -> Taken:
    """The open differences that `--cell` and `--group` both select."""
    ids: Iterable[str] = reviewed.results
    members = None
    if groups:
        ids = members = _members(_finding(reviewed, name) for name in groups)
    if cell is not None:
        if not (matched := patterns.matching(cell, reviewed.results)):
            raise ShadowError(f'--cell "{cell}" matches no cell of the report{suggest(cell, reviewed.results)}')
        ids = [cell_id for cell_id in matched if members is None or cell_id in members]
        if not ids:
            raise ShadowError(f'--cell "{cell}" matches no cell of group {listing(map(str, groups))}')
    if not (taken := reviewed.open_differences(ids, members)):
        raise ShadowError(f"nothing to accept: {listing(_state(reviewed, cell_id) for cell_id in ids)}")
    # A mistyped id is a regex that matches its whole family, even if only one of them fails.
    is_wide = cell is not None and cell not in taken and (len(taken) > 1 or re.search(r"(?<!\\)\|", cell))
    if count != len(taken) and (count is not None or is_wide):
        given = "" if count is None else f", not {count}"
        raise ShadowError(
            f"{'read as a regex, ' if is_wide else ''}this takes {plural(len(taken), 'failing cell')}{given} "
            f"({listing(taken)}); if that is meant, pass --count {len(taken)}"
        )
    return taken


def _members(findings: Iterable[Group]) -> dict[str, tuple[str, ...]]:
    members: dict[str, tuple[str, ...]] = {}
    for finding in findings:
        members |= {cell_id: members.get(cell_id, ()) + marks for cell_id, marks in finding.members.items()}
    return members


def _finding(reviewed: Reviewed, name: int | str) -> Group:
    """A number counts in this report alone. An id is made from the differences, so it cannot come to mean others."""
    groups = reviewed.report.groups
    if isinstance(name, str):
        if found := next((each for each in groups if each.id == name), None):
            return found
        raise ShadowError(
            f"the report in {reviewed.folder} has no finding {name}: it is from another run, in which other cells ran "
            "or they differed in other ways; name that run's report with --report, or review this one"
        )
    if not 1 <= name <= len(groups):
        known = f"groups 1 to {len(groups)}" if groups else "no failing cell, so there is nothing to accept"
        raise ShadowError(f"there is no group {name}: the report has {known}")
    return groups[name - 1]


def unlike_cells(taken: Taken) -> list[str]:
    """The first cell with each set of values."""
    firsts = {tuple(each.fingerprint for each in taken[cell_id]): cell_id for cell_id in reversed(list(taken))}
    chosen = set(firsts.values())
    return [cell_id for cell_id in taken if cell_id in chosen]


def _state(reviewed: Reviewed, cell_id: str) -> str:
    verdict = reviewed.results[cell_id].verdict
    return f"{cell_id} is {'already accepted' if verdict is Verdict.FAIL else verdict}"


def propose(reviewed: Reviewed, taken: Taken) -> Proposal:
    """Refuses what no entry should forgive."""
    for cell_id, differences in taken.items():
        for difference in differences:
            if fix := _repair(difference):
                raise ShadowError(f"{cell_id} cannot be accepted ({difference.class_}: {difference.note}); {fix}")
    # A figure that only measures the body follows it by itself, and must not make the change critical.
    own: Taken = {cell_id: [d for d in found if d.class_ != "effects.script"] for cell_id, found in taken.items()}
    if own == taken or not all(own.values()) or not _forgives(reviewed, _trial(own, "breaking"), taken):
        own = taken
    weights = {(d.class_, weight(d.class_, reviewed.results[c].body_weight)) for c, found in own.items() for d in found}
    classes = _ordered(name for name, _ in weights)
    growth = next((o for o in _GROWTH_OPTIONS if _is_growth(reviewed, own, taken, classes, o)), None)
    return Proposal(own, classes, _ordered(name for name, heavy in weights if heavy >= CRITICAL), growth)


def _repair(difference: Difference) -> str | None:
    name = difference.class_
    if name == "missing.candidate" and difference.trait != "retired":
        return "record the candidate again, with that cell"
    if name in ("missing.golden", "extra.candidate"):
        return "add it to the golden with `shadow record --update`"
    return "nothing forgives a cell that observed nothing, so repair it" if name == "broken" else None


def _ordered(classes: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(classes), key=listing_order))


def _trial(taken: Taken, kind: str) -> Entry:
    change = {cell_id: tuple(d.fingerprint for d in of_behaviour(found)) for cell_id, found in taken.items()}
    classes = _ordered(d.class_ for found in taken.values() for d in found)
    return Entry("trial", kind, "", len(taken), "", classes, change=change)


def _is_growth(reviewed: Reviewed, own: Taken, taken: Taken, classes: Iterable[str], options: dict[str, bool]) -> bool:
    provable = {"body", "headers", *(["effects.stderr"] if options else [])}
    trial = _trial(own, "additive")._replace(text_list_growth=bool(options))
    return provable.issuperset(classes) and _forgives(reviewed, trial, taken)


def _forgives(reviewed: Reviewed, entry: Entry, taken: Taken) -> bool:
    """Asks the judge itself."""
    for cell_id, wanted in taken.items():
        judged = forgive(reviewed.info(cell_id), reviewed.comparison(cell_id), [entry])
        if not {d.fingerprint for d in of_behaviour(wanted)} <= {
            d.fingerprint for d in judged.differences if d.forgiven_by
        }:
            return False
    return True


def accept(reviewed: Reviewed, proposal: Proposal, reasons: Reasons) -> Written:
    """Appends one entry. Nothing is written unless the whole register still loads."""
    path = reviewed.accepted
    if path is None:
        assert reviewed.settings is not None
        path = locate.find(reviewed.settings.data, _STEM) or os.path.join(reviewed.settings.data, f"{_STEM}.yaml")
    entry = _entry(reviewed, proposal, reasons)
    loaded: list[Entry] = []

    def check(root: nodes.Node) -> None:
        content = registers.ENTRIES_FILE.read(root, None, "the register")
        loaded.extend(map(registers.to_entry, content if isinstance(content, list) else content["accepted"]))
        if any(other.id == entry["id"] for other in loaded[:-1]):
            raise ShadowError(f'the register already has an entry "{entry["id"]}"; choose another with --id')
        if reviewed.settings is not None:
            registers.check_changelog(reviewed.settings, loaded)
        if not _forgives(reviewed, loaded[-1], proposal.taken):
            raise ShadowError("no entry would forgive these differences; run `shadow replay` again")

    editing.append_items(path, "accepted", [entry], check)
    reviewed.note(loaded[-1])
    return Written(nodes.shown_path(path), entry)


def _entry(reviewed: Reviewed, proposal: Proposal, reasons: Reasons) -> dict[str, Json]:
    for flag, text in (("--why", reasons.why), ("the changelog line", reasons.changelog)):
        if text is not None and not any(char.isalnum() for char in text):
            what = f'is only the placeholder "{text.strip()}"' if text.strip() else "is empty"
            raise ShadowError(f"{flag} {what}; say what changed, and why that is right")
    is_additive = proposal.growth is not None and reasons.changelog is not None
    if proposal.critical and not is_additive and not reasons.breaking:
        grows = " (or with --changelog LINE, since it is proved to only add)" if proposal.growth is not None else ""
        raise ShadowError(
            f"a change in {listing(proposal.critical)} is critical; accept it with --breaking LINE, "
            f"the changelog line that tells the product's users{grows}"
        )
    _check_published(reviewed, reasons.changelog)
    ids = list(proposal.taken)
    changes = [(c, of_behaviour(found)) for c, found in proposal.taken.items()]
    costs = [(d, reviewed.report.costs[c]) for c in ids for d in proposal.taken[c] if d.class_ == cost.CLASS]
    entry = {
        "id": reasons.id or _new_id(reviewed, ids, reasons.why),
        "kind": "additive" if is_additive else "breaking" if reasons.breaking else "improvement",
        "cells": alternation.strictly(ids) if reviewed.has_multiline_ids else alternation.exactly(ids),
        "expected_cells": len(ids),
        "classes": list(proposal.classes),
        "rationale": reasons.why.strip(),
        "changelog": reasons.changelog and reasons.changelog.strip(),
        "by": reasons.by,
        **((proposal.growth or {}) if is_additive else {}),
        "shows": _shown_values(reviewed, proposal.taken),
        "cost": ratios_to_accept(costs) or None,
        "change": {c: " ".join(dict.fromkeys(d.fingerprint for d in found)) for c, found in changes if found} or None,
    }
    return {key: value for key, value in entry.items() if value is not None}


def _shown_values(reviewed: Reviewed, taken: Taken) -> list[str]:
    """What the fingerprints stand for, for whoever reads the entry in a pull request. Nothing judges by it."""
    shown: list[str] = []
    unlike = unlike_cells(taken)
    for cell_id in unlike[:_MOST_CELLS_SHOWN]:
        given, differences = reviewed.results[cell_id].input, as_shown(taken[cell_id])
        shown.append(visible(f"{cell_id}, which runs {given.line[:200]}" if given.line else cell_id))
        if sent := tuple(part for part in given.parts if part[0] in ("stdin", "body")):
            shown += [f"  with the {line}" for line in input_lines(Invocation("", parts=sent), 100)]
        shown += [f"  {place(each, given)}: {change(each)}" for each in differences[:_MOST_DIFFERENCES_SHOWN]]
        if len(differences) > _MOST_DIFFERENCES_SHOWN:
            shown.append(f"  and {plural(len(differences) - _MOST_DIFFERENCES_SHOWN, 'more difference')}")
    if (others := len(taken) - min(len(unlike), _MOST_CELLS_SHOWN)) > 0:
        values = "other" if len(unlike) > _MOST_CELLS_SHOWN else "the same"
        shown.append(f"and {plural(others, 'more cell')}, with {values} values")
    return shown


def _check_published(reviewed: Reviewed, line: str | None) -> None:
    path = registers.changelog_path(reviewed.settings) if reviewed.settings and line else None
    if line and path and " ".join(line.split()) not in " ".join(nodes.read_text(path).split()):
        raise ShadowError(f"this line is not in {nodes.shown_path(path)}; add it there first: {line}")


def _new_id(reviewed: Reviewed, ids: list[str], why: str) -> str:
    words = re.findall(r"[^\W_]+", (ids[0] if len(ids) == 1 else why).lower())
    name = stem = "-".join(words[:5])[:60] or "accepted"
    number = 1
    while name in reviewed.used_ids:
        number += 1
        name = f"{stem}-{number}"
    return name
