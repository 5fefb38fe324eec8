"""The causes among the members of a document, or the files of a folder: added, removed, renamed or moved."""

import re
from collections.abc import Iterator

from shadow_oracle.compare.causes.cause import Cause, Detail, exact_values, is_clipped
from shadow_oracle.compare.causes.reading import Reading, place_of
from shadow_oracle.compare.causes.values import changed
from shadow_oracle.compare.edits import outline
from shadow_oracle.compare.phrases import (
    brief,
    with_gaps,
)
from shadow_oracle.model import pointer
from shadow_oracle.model.errors import listing
from shadow_oracle.model.exactjson import Json, dumps, same, type_name
from shadow_oracle.model.verdict import Difference


def in_members(cell: Reading, differences: list[Difference]) -> Iterator[Cause]:
    if move := _moved_together(differences):
        yield _moved(cell, *move)
        taken = {id(each) for each in (move[0], *move[1].values())}
        yield from in_members(cell, [each for each in differences if id(each) not in taken])
        return
    added = [each for each in differences if each.kind == "added"]
    renamed: list[Difference] = []
    for removed in differences:
        if removed.kind == "removed" and (twin := _under_another_name(removed, added)):
            added = [each for each in added if each is not twin]
            renamed += [removed, twin]
            yield _renamed(cell, removed, twin)
    for each in differences:
        if not any(each is other for other in renamed):
            place = place_of(each.class_, each.path)
            yield changed(cell, each, place) if each.kind == "changed" else _member(cell, each, place)


def _moved(cell: Reading, holder: Difference, members: dict[str, Difference]) -> Cause:
    place, held = place_of(holder.class_, holder.path), _only_side(holder)
    edited = [name for name, each in members.items() if not same(held[name], _only_side(each))]
    others = [name for name in held if name not in members]
    summary = f"members moved {'into' if holder.kind == 'added' else 'out of'} {cell.subject(*place)}"
    summary += f", and {listing(edited, 3)} changed" if edited else ", with the same values"
    summary += f", and {listing(others, 3)} was {holder.kind}" if others else ""
    differences = (holder, *members.values())
    key = (*place, "moved", holder.kind, *edited, "", *others)
    return Cause(key, summary, differences, (Detail("exact", exact_values(differences), summary),), place)


def _renamed(cell: Reading, removed: Difference, added: Difference) -> Cause:
    old, new = place_of(removed.class_, removed.path), place_of(added.class_, added.path)
    if old == new:
        summary = f"{cell.subject(*old)}: the same item is at another place"
    else:
        summary = f"{cell.subject(*old)} is now {cell.subject(*new)}, with the same value"
    return Cause((*old, "renamed", new[1]), summary, (removed, added), (Detail("exact", "", summary),), old)


def _member(cell: Reading, difference: Difference, place: tuple[str, str]) -> Cause:
    subject, kind = cell.subject(*place), difference.kind
    if kind == "more":
        summary = f"{subject}: {difference.note}"
        several = f"{subject}: more differences than can be listed"
        key, exact = (*place, kind, difference.fingerprint), Detail("exact", difference.fingerprint, summary)
        return Cause(key, summary, (difference,), (exact,), (), (*place, kind), several)
    value, deed = _only_side(difference), _deed(difference)
    happened = f"{'is now' if kind == 'added' else 'is no longer'} {deed}" if deed else f"was {kind}"
    summary, text = f"{subject} {happened}", dumps(value, sort=True)
    is_shown = not deed and place[0] != "effects.files"
    with_value = f"{summary}: {brief(text)}" if is_shown else summary
    if place[1].endswith("/:version"):  # it is recorded only when it is not HTTP/1.1
        usual, unusual = ("was", "is now") if kind == "added" else ("is now", "was")
        summary = f"{subject} {usual} HTTP/1.1"
        with_value = f"{summary}, and {unusual} {brief(text)}"
    details = [Detail("exact", exact_values([difference]), with_value)]
    if kind == "added":
        echo = cell.echoes.without(text)
        details.append(Detail("value", text, with_value))
        details.append(Detail("echo", echo, f"{summary}: {with_gaps(echo)}" if is_shown else summary))
        details.append(Detail("outline", outline(text), ""))
    if is_shown and place[1].endswith("/*"):  # an item's place says nothing of what it is
        summary = f"{summary}, such as {brief(text)}"
    key = (*place, kind, deed or (type_name(value) if kind == "added" else ""))
    family = (place[0], re.sub("[^/]*$", "", place[1]), happened)
    several = f"{cell.subject(place[0], family[1].rstrip('/'))}: something {happened}, under various names"
    return Cause(key, summary, (difference,), tuple(details), place, family, several)


def _only_side(difference: Difference) -> Json:
    return difference.candidate if difference.kind == "added" else difference.golden


def _deed(difference: Difference) -> str:
    """Some classes list what was done. An item that is added there may well be a file that is now deleted."""
    if difference.class_ == "norm.rules":
        return "applied"
    is_an_item = difference.class_ in ("effects.files", "directories") and difference.path.count("/") == 1
    return str(value.get("change", "")) if is_an_item and isinstance(value := _only_side(difference), dict) else ""


def _moved_together(differences: list[Difference]) -> tuple[Difference, dict[str, Difference]] | None:
    """An object that came and the members beside it that went into it, or the reverse."""
    for holder in differences:
        if holder.kind in ("added", "removed") and isinstance(held := _only_side(holder), dict):
            parent, opposite = holder.path.rpartition("/")[0], "removed" if holder.kind == "added" else "added"
            beside = {each.path: each for each in differences if each.kind == opposite}
            members = {name: beside[path] for name in held if (path := pointer.child(parent, name)) in beside}
            if len(members) > 1:
                return holder, members
    return None


def _under_another_name(removed: Difference, added: list[Difference]) -> Difference | None:
    if _deed(removed) not in ("", "created"):
        return None
    return next((each for each in added if same(each.candidate, removed.golden) and not is_clipped(each[3])), None)
