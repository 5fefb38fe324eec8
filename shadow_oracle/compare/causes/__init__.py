"""Reads the differences of one cell as causes: what changed, with the cell's own values and input taken out.

Two differences with the same `Cause.key` are the same kind of change in the same place, whichever cells they are in.
`/price: 2.5 -> "2.5"` and `/price: 7 -> "7"` share a key, and `/price: 92.5 -> "192.5"` does not.

Some differences only follow from another. When a program starts or stops refusing an input, its status, its output
and its error all change, and the error names the cause. A member that is removed and added under another name is one
renaming, and lines that are added together are one block. Each of these is one cause.

A key keeps all that can be told from one cell. What takes many cells to see, such as that every price but one was
multiplied by 100, is left to `groups`, which works from each cause's `details`.

This module joins what follows from a status. `lines`, `members` and `values` read each other kind of difference.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby

from shadow_oracle.compare import edits as edits
from shadow_oracle.compare.causes.cause import Cause, Detail, Key, exact_values, summary_of
from shadow_oracle.compare.causes.cause import errors_of as errors_of
from shadow_oracle.compare.causes.cause import is_clipped as is_clipped
from shadow_oracle.compare.causes.lines import in_text
from shadow_oracle.compare.causes.members import in_members
from shadow_oracle.compare.causes.reading import STDERR, Reading, place_of
from shadow_oracle.compare.causes.values import changed as changed
from shadow_oracle.compare.edits import Echoes as Echoes
from shadow_oracle.compare.edits import TextEdit as TextEdit
from shadow_oracle.compare.edits import outline
from shadow_oracle.compare.phrases import BRIEF as BRIEF
from shadow_oracle.compare.phrases import (
    brief,
    brief_status,
    with_gaps,
)
from shadow_oracle.compare.phrases import brief_value as brief_value
from shadow_oracle.compare.phrases import edit_in_words as edit_in_words
from shadow_oracle.compare.phrases import quoted as quoted
from shadow_oracle.compare.phrases import with_article as with_article
from shadow_oracle.compare.texts import NORMALIZATION as NORMALIZATION
from shadow_oracle.compare.texts import STRETCH
from shadow_oracle.model import cost
from shadow_oracle.model import pointer as pointer
from shadow_oracle.model.content import MARK as MARK
from shadow_oracle.model.errors import listing as listing
from shadow_oracle.model.exactjson import Json as Json
from shadow_oracle.model.exactjson import dumps, texts
from shadow_oracle.model.exactjson import is_number as is_number
from shadow_oracle.model.exactjson import same as same
from shadow_oracle.model.exactjson import type_name as type_name
from shadow_oracle.model.invocation import UNKNOWN, Invocation
from shadow_oracle.model.observations import declared as declared
from shadow_oracle.model.text import is_sealed as is_sealed
from shadow_oracle.model.verdict import CellResult, Difference, Part, as_shown


def causes(result: CellResult, given: Invocation = UNKNOWN, apart: Collection[Key] = ()) -> list[Cause]:
    """Each unforgiven difference of the cell is in exactly one.

    `apart` holds keys that are known to be causes by themselves, and so never count as following from a new status.
    """
    return causes_of([each for each in result.differences if each.forgiven_by is None], given, apart)


def causes_of(differences: Sequence[Difference], given: Invocation, apart: Collection[Key] = ()) -> list[Cause]:
    cell = Reading(given)
    if (turn := turning_status(differences)) is None:
        return _each_alone(cell, differences)
    # In a flow, what an earlier step answered cannot follow from this status.
    step = _step(turn) if given.steps else None
    before = {id(each) for each in differences if step and (own := _step(each)) is not None and own < step}
    earlier = _each_alone(cell, (each for each in differences if id(each) in before))
    found = _each_alone(cell, (each for each in differences if id(each) not in before))
    following = [cause for cause in found if _follows_status(cause, apart)]
    joined = _turned(cell, turn, [each for cause in following for each in cause.differences])
    return [joined, *earlier, *(cause for cause in found if not _follows_status(cause, apart))]


def _each_alone(cell: Reading, differences: Iterable[Difference]) -> list[Cause]:
    by_class = groupby(differences, lambda each: each.class_)
    return [cause for _, alike in by_class for cause in _in_one_class(cell, list(alike))]


def _step(difference: Difference) -> int | None:
    found = difference.class_ in ("status", "body") and re.match(r"/(\d+)(?:/|$)", difference.path)
    return int(found[1]) if found else None


def with_places_named(summary: str, differences: Iterable[Difference], given: Invocation) -> str:
    """Puts each index or number back in a place, where it is the same in all the differences that are summed up."""
    if "*" not in summary:
        return summary
    cell = Reading(given)
    exact: dict[str, set[str]] = {}
    for name, path in {(shown.class_, shown.path) for each in differences for shown in (each, *as_shown([each]))}:
        if "*" in (general := cell.subject(*place_of(name, path))):
            exact.setdefault(general, set()).add(cell.subject(name, path))
    # A longer place first, since it may begin with a shorter one.
    places = "|".join(map(re.escape, sorted((each for each in exact if each in summary), key=len, reverse=True)))
    if not places:
        return summary
    return re.sub(places, lambda found: min(exact[found[0]]) if len(exact[found[0]]) == 1 else found[0], summary)


def turning_status(differences: Sequence[Difference]) -> Difference | None:
    """The status that went from success to refusal, or back."""
    statuses = (each for each in differences if each.class_ == "status" and each.kind == "changed")
    return next((each for each in statuses if len(set(_refusals(each))) == 2), None)


def _refusals(status: Difference) -> tuple[bool, bool]:
    """Whether each side refused. A status that is no number, such as a signal's name, is a refusal."""
    sides = status.golden, status.candidate
    is_http = all(side >= 100 for side in sides if type(side) is int)
    old, new = (type(side) is not int or (side >= 400 if is_http else side != 0) for side in sides)
    return old, new


def _follows_status(cause: Cause, apart: Collection[Key]) -> bool:
    first = cause.differences[0]
    if first.class_ == "headers":
        return first.path in ("/content-length", "/content-type")
    if first.class_ not in ("body", STDERR):
        return first.class_ == "status"
    return cause.key not in apart or cause.is_vague or (first.line is not None and first.kind != "changed")


def _turned(cell: Reading, status: Difference, following: list[Difference]) -> Cause:
    """The error is on the side that refused. What the other side printed is its ordinary output."""
    was_refused = _refusals(status)[0]
    said = (
        text
        for each in sorted(following, key=lambda each: each.class_ != STDERR)
        if each.class_ in ("body", STDERR) and not re.search("/(?:headers|request|status)(?:/|$)", each.path)
        if not cell.given.steps or _step(each) in (None, _step(status))
        for text in texts(each.golden if was_refused else each.candidate)
    )
    worded = [text.strip() for text in said if re.search(r"[^\W\d]{2}", text)]
    message = next((text for text in worded if " " in text), worded[0] if worded else "")
    if message.startswith("Traceback (most recent call last)"):  # Python names the error at the end
        message = next((text for text in worded[::-1] if re.match(r"[\w.]*(Error|Exception)\b", text)), message)
    head = f"{cell.given.label('status')} {brief_status(status.golden)} -> {brief_status(status.candidate)}"
    key = ("turn", dumps(status.golden), dumps(status.candidate), cell.echoes.message(message))
    differences = (status, *(each for each in following if each is not status))
    site = ("status", dumps(status.golden))
    if not message:
        return Cause(key, head, differences, (Detail("exact", exact_values(differences), head),), site, is_vague=True)
    head += ", and this error is gone: " if was_refused else ", with the error: "
    detail = Detail("message", outline(message), head + brief(message, 100))
    exact = Detail("exact", exact_values(differences), detail.summary)
    literal = (*key[:-1], detail.value)
    summary, error = head + with_gaps(key[-1]), ("gone" if was_refused else "new", message)
    return Cause(key, summary, differences, (exact, detail), site, literal=literal, errors=(error,))


def _in_one_class(cell: Reading, differences: list[Difference]) -> Iterator[Cause]:
    if differences[0].class_ == cost.CLASS:
        yield from map(_dearer, differences)
        return
    for parts, alike in groupby(differences, _explanation):
        run = list(alike)
        yield from [_explained(cell, run)] if parts else _as_listed(cell, run)


def _dearer(difference: Difference) -> Cause:
    """No two cells have the same figures, so only what was measured tells one such cause from another."""
    summary = f"more {difference.path[1:]}"
    return Cause((cost.CLASS, difference.path), summary, (difference,), (Detail("exact", difference.note, summary),))


def _explanation(difference: Difference) -> tuple[Part, ...]:
    """A text that is there in whole says more of its cause than the stretches that it is shown in."""
    is_whole = difference.trait != "excerpt" and all(part.trait == STRETCH for part in difference.parts)
    return () if is_whole else difference.parts


def _explained(cell: Reading, wholes: list[Difference]) -> Cause:
    """A file or a long line is accepted whole, so all the changes inside it are one cause."""
    inner = list(_as_listed(cell, as_shown(wholes[:1])))
    kinds = {cause.key: cause for cause in inner}
    summary = summary_of([cause.summary for cause in kinds.values()])
    exact = Detail("exact", exact_values(wholes), summary_of([cause.details[0].summary for cause in inner]))
    details = [exact]
    for name in dict.fromkeys(detail.name for cause in inner for detail in cause.details[1:]):
        named = dict.fromkeys(detail for cause in inner for detail in cause.details if detail.name == name)
        said = next(iter(named)).summary if len(named) == len(kinds) == 1 else ""
        details.append(Detail(name, "\n".join(sorted({detail.value for detail in named})), said))
    place = place_of(wholes[0].class_, wholes[0].path)
    if len(kinds) == 1 and any(each.line is not None or each.kind == "more" for each in wholes):
        # Lines that hold one kind of change are grouped as that change is where it stands alone.
        first = inner[0]._replace(differences=tuple(wholes), site=inner[0].site or place, nearby=(place,))
        return first if len(inner) == 1 else first._replace(details=tuple(details))
    key = (*place, *(part for each in sorted(kinds) for part in each))
    several = f"{cell.subject(*place)} changed in a different way in each cell"
    is_wording = all(cause.is_wording for cause in inner)
    whole = Cause(key, summary, tuple(wholes), tuple(details), place, place, several, is_wording=is_wording)
    return whole._replace(nearby=tuple(cause.site for cause in kinds.values() if cause.site))


def _as_listed(cell: Reading, differences: list[Difference]) -> Iterator[Cause]:
    for (path, is_text), alike in groupby(differences, lambda each: (each.path, each.line is not None)):
        if is_text:
            yield from in_text(cell, list(alike), place_of(differences[0].class_, path))
    yield from in_members(cell, [each for each in differences if each.line is None])
