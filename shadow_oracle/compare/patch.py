"""Checks a list of differences by applying it: the golden with those changes made must be exactly the candidate.

An entry forgives the differences that a person reviewed. That is safe only if the list is complete, and the code that
makes the list, with its alignment and its shortcuts, is too intricate to take on trust. This check shares none of it.
"""

from collections.abc import Sequence

from shadow_oracle.model import pointer
from shadow_oracle.model.exactjson import Json, same
from shadow_oracle.model.text import lines
from shadow_oracle.model.verdict import Difference

ABSENT = object()
_Edit = tuple[tuple[str, ...], Difference]  # with what is left of its path


def is_complete(differences: Sequence[Difference], golden: Json, candidate: Json) -> bool:
    """The differences hold their whole values, before any is cut down for showing."""
    try:
        return same(_patched(golden, [(pointer.split(each.path), each) for each in differences]), candidate)
    except (LookupError, ValueError, TypeError, AttributeError):  # a difference names a place that is not there
        return False


def _patched(value: Json, edits: Sequence[_Edit]) -> Json:
    if here := [difference for path, difference in edits if not path]:
        if here[0].line is not None:
            return _patched_text(value, here)
        if here[0].kind != "added" and not same(here[0].golden, value):
            raise ValueError
        return ABSENT if here[0].kind == "removed" else here[0].candidate

    below: dict[str, list[_Edit]] = {}
    inserted = []
    for path, difference in edits:
        if isinstance(value, list) and len(path) == 1 and difference.kind == "added" and difference.line is None:
            inserted.append((int(path[0]), difference.candidate))  # only a new item counts in the candidate's list
        else:
            below.setdefault(path[0], []).append((path[1:], difference))
    if not isinstance(value, list):
        members = {**value, **{key: _patched(value.get(key, ABSENT), inner) for key, inner in below.items()}}
        return {key: member for key, member in members.items() if member is not ABSENT}
    items = list(value)
    for index, inner in below.items():
        items[int(index)] = _patched(value[int(index)], inner)
    items = [item for item in items if item is not ABSENT]
    for position, item in inserted:
        items.insert(position, item)
    return items


def _patched_text(text: str, differences: Sequence[Difference]) -> str:
    old = [*lines(text), ""]
    for difference in reversed(differences):  # from the end, so that the earlier line numbers stay true
        at = (difference.line or 0) - 1
        if difference.kind == "added":
            old.insert(at, difference.candidate)
        elif old[at] == difference.golden:
            old[at] = difference.candidate or ""
        else:
            raise ValueError
    return "".join(old)
