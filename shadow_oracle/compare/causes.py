"""Reads the differences of one cell as causes: what changed, with the cell's own values and input taken out.

Two differences with the same `Cause.key` are the same kind of change in the same place, whichever cells they are in.
`/price: 2.5 -> "2.5"` and `/price: 7 -> "7"` share a key, and `/price: 92.5 -> "192.5"` does not.

Some differences only follow from another. When a program starts or stops refusing an input, its status, its output
and its error all change, and the error names the cause. A member that is removed and added under another name is one
renaming, and lines that are added together are one block. Each of these is one cause.

A key keeps all that can be told from one cell. What takes many cells to see, such as that every price but one was
multiplied by 100, is left to `groups`, which works from each cause's `details`.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from shadow_oracle.compare import edits
from shadow_oracle.compare.edits import Echoes, TextEdit, outline
from shadow_oracle.compare.phrases import (
    BRIEF,
    brief,
    brief_status,
    brief_value,
    edit_in_words,
    quoted,
    with_article,
    with_gaps,
)
from shadow_oracle.compare.texts import NORMALIZATION, STRETCH
from shadow_oracle.model import cost, pointer
from shadow_oracle.model.content import MARK
from shadow_oracle.model.errors import listing
from shadow_oracle.model.exactjson import Json, dumps, is_number, same, texts, type_name
from shadow_oracle.model.invocation import UNKNOWN, Invocation
from shadow_oracle.model.observations import declared
from shadow_oracle.model.text import is_sealed
from shadow_oracle.model.verdict import CellResult, Difference, Part, as_shown

Key = tuple[str, ...]

_STDERR = "effects.stderr"
_MESSAGE_MEMBERS = r"(?i)/(?:message|msg|error|errors/\*|detail|description|error_description|reason|:reason|hint)$"
_CRASH = r"Traceback \(most|panic(?:ked at|:)|Assertion .* failed|Sanitizer|Segmentation fault|core dumped"
_ASKS_FOR_HELP = r" (?:--help|--version|--usage|help)(?: |$)"
_BARE_WORDS = r"(?i)true|false|null|none|yes|no|on|off|ok"


class Detail(NamedTuple):
    """One way to tell the causes with one key apart, such as by the factor that a number changed by."""

    name: str
    value: str
    summary: str  # the cause in words, where all its differences have this value


class Cause(NamedTuple):
    key: Key
    summary: str  # true of every cause with this key
    differences: tuple[Difference, ...]  # the one that shows it best comes first
    details: tuple[Detail, ...] = ()  # the first is named "exact": the very values
    site: Key = ()  # where it is; a rare cause at the site of a common one is an exception to it
    family: Key = ()  # a wider key, for when every cell changes in a way of its own
    family_summary: str = ""
    literal: Key = ()  # the key with the input left in, since the program's own words may be in the input by chance
    is_wording: bool = False  # only the text of a message changed, and not what the program did
    is_vague: bool = False  # the key says little, as with a bare number, so one key may stand for several causes
    is_complete: bool = False  # the key says all that changed, so that its values are nothing to split it by
    errors: tuple[Key, ...] = ()  # ("gone" or "new", a message) for each that went or came


def causes(result: CellResult, given: Invocation = UNKNOWN, apart: Collection[Key] = ()) -> list[Cause]:
    """Each unforgiven difference of the cell is in exactly one.

    `apart` holds keys that are known to be causes by themselves, and so never count as following from a new status.
    """
    return causes_of([each for each in result.differences if each.forgiven_by is None], given, apart)


def causes_of(differences: Sequence[Difference], given: Invocation, apart: Collection[Key] = ()) -> list[Cause]:
    reader = _Reader(given)
    found = [
        cause
        for _, alike in groupby(differences, lambda each: each.class_)
        for cause in reader.in_one_class(list(alike))
    ]
    if (turn := turning_status(differences)) is None:
        return found
    following = [cause for cause in found if _follows_status(cause, apart)]
    joined = reader.turned(turn, [each for cause in following for each in cause.differences])
    return [joined, *(cause for cause in found if not _follows_status(cause, apart))]


def is_only_wording(result: CellResult, given: Invocation = UNKNOWN) -> bool:
    return all(cause.is_wording for cause in causes(result, given))


def summary_of(summaries: Sequence[str]) -> str:
    """Several changes in one line: the first two, and a count of the rest."""
    named = list(dict.fromkeys(summaries))
    if (more := len(named) - 2) > 0:
        named[2:] = [f"and {more} more change{'s' if more > 1 else ''}"]
    return "; ".join(named)


def with_places_named(summary: str, differences: Iterable[Difference], given: Invocation) -> str:
    """Puts each index or number back in a place, where it is the same in all the differences that are summed up."""
    if "*" not in summary:
        return summary
    reader = _Reader(given)
    exact: dict[str, set[str]] = {}
    for name, path in {(shown.class_, shown.path) for each in differences for shown in (each, *as_shown([each]))}:
        if "*" in (general := reader.subject(*reader.place(name, path))):
            exact.setdefault(general, set()).add(reader.subject(name, path))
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
    if first.class_ not in ("body", _STDERR):
        return first.class_ == "status"
    return cause.key not in apart or cause.is_vague or (first.line is not None and first.kind != "changed")


def _dearer(difference: Difference) -> Cause:
    """No two cells have the same figures, so only what was measured tells one such cause from another."""
    summary = f"more {difference.path[1:]}"
    return Cause((cost.CLASS, difference.path), summary, (difference,), (Detail("exact", difference.note, summary),))


class _Reader:
    def __init__(self, given: Invocation) -> None:
        self.given, self.echoes = given, Echoes(given)

    def in_one_class(self, differences: list[Difference]) -> Iterator[Cause]:
        if differences[0].class_ == cost.CLASS:
            yield from map(_dearer, differences)
            return
        for parts, alike in groupby(differences, _explanation):
            run = list(alike)
            yield from [self._explained(run)] if parts else self._as_listed(run)

    def _explained(self, wholes: list[Difference]) -> Cause:
        """A file or a long line is accepted whole, so all the changes inside it are one cause."""
        inner = list(self._as_listed(as_shown(wholes[:1])))
        kinds = {cause.key: cause for cause in inner}
        summary = summary_of([cause.summary for cause in kinds.values()])
        exact = Detail("exact", _exact(wholes), summary_of([cause.details[0].summary for cause in inner]))
        details = [exact]
        for name in dict.fromkeys(detail.name for cause in inner for detail in cause.details[1:]):
            named = dict.fromkeys(detail for cause in inner for detail in cause.details if detail.name == name)
            said = next(iter(named)).summary if len(named) == len(kinds) == 1 else ""
            details.append(Detail(name, "\n".join(sorted({detail.value for detail in named})), said))
        place = self.place(wholes[0].class_, wholes[0].path)
        key = (*place, *(part for each in sorted(kinds) for part in each))
        several = f"{self.subject(*place)} changed in a different way in each cell"
        is_wording = all(cause.is_wording for cause in inner)
        return Cause(key, summary, tuple(wholes), tuple(details), place, place, several, is_wording=is_wording)

    def _as_listed(self, differences: list[Difference]) -> Iterator[Cause]:
        for (path, is_text), alike in groupby(differences, lambda each: (each.path, each.line is not None)):
            if is_text:
                yield from self._in_text(list(alike), self.place(differences[0].class_, path))
        yield from self._in_members([each for each in differences if each.line is None])

    def turned(self, status: Difference, following: list[Difference]) -> Cause:
        """The error is on the side that refused. What the other side printed is its ordinary output."""
        was_refused = _refusals(status)[0]
        said = (
            text
            for each in sorted(following, key=lambda each: each.class_ != _STDERR)
            if each.class_ in ("body", _STDERR) and not re.search("/(?:headers|request|status)(?:/|$)", each.path)
            for text in texts(each.golden if was_refused else each.candidate)
        )
        worded = [text.strip() for text in said if re.search(r"[^\W\d]{2}", text)]
        message = next((text for text in worded if " " in text), worded[0] if worded else "")
        if message.startswith("Traceback (most recent call last)"):  # Python names the error at the end
            message = next((text for text in worded[::-1] if re.match(r"[\w.]*(Error|Exception)\b", text)), message)
        head = f"{self.given.label('status')} {brief_status(status.golden)} -> {brief_status(status.candidate)}"
        key = ("turn", dumps(status.golden), dumps(status.candidate), self.echoes.message(message))
        differences = (status, *(each for each in following if each is not status))
        site = ("status", dumps(status.golden))
        if not message:
            return Cause(key, head, differences, (Detail("exact", _exact(differences), head),), site, is_vague=True)
        head += ", and this error is gone: " if was_refused else ", with the error: "
        detail = Detail("message", outline(message), head + brief(message, 100))
        exact = Detail("exact", _exact(differences), detail.summary)
        literal = (*key[:-1], detail.value)
        summary, error = head + with_gaps(key[-1]), ("gone" if was_refused else "new", message)
        return Cause(key, summary, differences, (exact, detail), site, literal=literal, errors=(error,))

    def place(self, name: str, path: str) -> tuple[str, str]:
        """The class and the path, with each index and id in it left open."""
        if name == "headers" or not re.search(r"\d", path):
            return name, path
        if not path.startswith("/"):  # a reader's place, in words
            return name, re.sub(rf"\d+|{edits.VALUE}", "*", outline(path))
        if declared(name).has_named_items:
            _, slash, rest = path[1:].partition("/")
            return name, pointer.child("", outline(pointer.split(path)[0]).replace(edits.VALUE, "*")) + slash + rest
        return name, re.sub(r"/(?:\d+|(?=[^/]*\d)[0-9a-fA-F-]{8,})(?=/|$)", "/*", path)

    def subject(self, name: str, path: str) -> str:
        if not path:
            return self.given.label(name)
        if not path.startswith("/"):
            return path
        if MARK in path:  # inside what a reader made of it
            steps = (step for step in pointer.split(path) if not step.startswith(MARK) and step != "content")
            return " ".join(steps) or self.given.label(name)
        if declared(name).has_named_items:
            first, *rest = pointer.split(path)
            return " ".join((declared(name).item, first, *(part for part in rest if part != "content")))
        return path if name == "body" else f"{self.given.label(name)} {path}"

    def _is_message(self, difference: Difference, path: str) -> bool:
        if any(re.search(_CRASH, text) for text in texts(difference.candidate)):
            return False
        if difference.class_ in (_STDERR, "effects.logs"):
            return True
        if difference.line is not None:
            return difference.class_ == "body" and bool(re.search(_ASKS_FOR_HELP, self.given.line))
        is_reworded = isinstance(difference.golden, str) and isinstance(difference.candidate, str)
        is_prose = is_reworded and (" " in difference.golden or difference.class_ == "headers")
        return is_prose and bool(re.search(_MESSAGE_MEMBERS, path))

    def _in_text(self, lines: list[Difference], place: tuple[str, str]) -> Iterator[Cause]:
        subject = self.subject(*place)
        old, new = (Counter(side for each in lines if (side := each[n]) is not None) for n in (2, 3))
        if old == new and len(lines) > 1:
            summary = f"{subject}: the same lines come in another order"
            yield Cause((*place, "order"), summary, tuple(lines), (Detail("exact", "", summary),), place)
        elif place[0] == _STDERR and lines[0].kind == "changed" and _is_another_text(lines[0]):
            yield self._replaced_message(lines, place, subject)
        else:
            for block in _blocks(lines):
                is_one_line = block[0].kind == "changed"
                yield self._changed(block[0], place) if is_one_line else self._block(block, place, subject)

    def _replaced_message(self, lines: list[Difference], place: tuple[str, str], subject: str) -> Cause:
        """An error that gave way to another is known by the old one, since the input now gets further than it did."""
        old, new = lines[0].golden.strip(), lines[0].candidate.strip()
        general = self.echoes.message(old)
        exact = Detail("exact", _exact(lines), f"{subject}: {quoted(old)} -> {quoted(new)}")
        details = (
            exact,
            Detail("message", outline(old), f"{subject}: another message replaced {quoted(old, 100)}"),
            Detail("new", self.echoes.message(new), f"{subject}: {quoted(new)} replaced {with_gaps(general)}"),
        )
        summary = f"{subject}: another message replaced {with_gaps(general)}"
        is_wording = all(self._is_message(each, place[1]) for each in lines)
        key = (*place, "replaced", general, str(is_wording))
        literal = (*key[:3], outline(old), key[-1])
        return Cause(
            key, summary, tuple(lines), details, literal=literal, is_wording=is_wording, errors=_errors(lines[0])
        )

    def _block(self, block: list[Difference], place: tuple[str, str], subject: str) -> Cause:
        kind = block[0].kind
        content = [each.candidate if kind == "added" else each.golden for each in block]
        first = next((line for line in content if line.strip()), content[0]).removesuffix("\n")
        outlines = "\n".join(dict.fromkeys(_without_lengths(self.echoes.message(line)) for line in content))
        if any(map(_is_clipped, content)):
            outlines += _exact(block)
        count = "a line was" if len(block) == 1 else f"{len(block)} lines were"
        head = f"{subject}: {count} {kind}{':' if len(block) == 1 else ', starting with'} "
        note = f" ({block[0].note})" if block[0].note else ""
        details = (
            Detail("exact", _exact(block), head + quoted(first, 100) + note),
            Detail("value", "".join(content), ""),
            Detail("echo", self.echoes.without("".join(content)), ""),
        )
        summary = f"{subject}: lines were {kind}, such as {quoted(first, 100)}"
        return Cause(
            (*place, kind, outlines),
            summary,
            tuple(block),
            details,
            (*place, kind, outlines),
            (*place, kind, re.sub(r"[\w\s]+", "", outlines)),
            summary,
            literal=() if any(map(_is_clipped, content)) else (*place, kind, *map(outline, content)),
            is_wording=all(self._is_message(each, place[1]) for each in block),
            is_vague=not re.search(r"[^\W\d]{2}|[\^~]" if place[0] == _STDERR else r"[^\W\d]{2}", outlines),
        )

    def _in_members(self, differences: list[Difference]) -> Iterator[Cause]:
        if move := _moved_together(differences):
            yield self._moved(*move)
            taken = {id(each) for each in (move[0], *move[1].values())}
            yield from self._in_members([each for each in differences if id(each) not in taken])
            return
        added = [each for each in differences if each.kind == "added"]
        renamed: list[Difference] = []
        for removed in differences:
            if removed.kind == "removed" and (twin := _under_another_name(removed, added)):
                added = [each for each in added if each is not twin]
                renamed += [removed, twin]
                yield self._renamed(removed, twin)
        for each in differences:
            if not any(each is other for other in renamed):
                place = self.place(each.class_, each.path)
                yield self._changed(each, place) if each.kind == "changed" else self._member(each, place)

    def _moved(self, holder: Difference, members: dict[str, Difference]) -> Cause:
        place, held = self.place(holder.class_, holder.path), _only_side(holder)
        edited = [name for name, each in members.items() if not same(held[name], _only_side(each))]
        others = [name for name in held if name not in members]
        summary = f"members moved {'into' if holder.kind == 'added' else 'out of'} {self.subject(*place)}"
        summary += f", and {listing(edited, 3)} changed" if edited else ", with the same values"
        summary += f", and {listing(others, 3)} was {holder.kind}" if others else ""
        differences = (holder, *members.values())
        key = (*place, "moved", holder.kind, *edited, "", *others)
        return Cause(key, summary, differences, (Detail("exact", _exact(differences), summary),), place)

    def _renamed(self, removed: Difference, added: Difference) -> Cause:
        old, new = self.place(removed.class_, removed.path), self.place(added.class_, added.path)
        if old == new:
            summary = f"{self.subject(*old)}: the same item is at another place"
        else:
            summary = f"{self.subject(*old)} is now {self.subject(*new)}, with the same value"
        return Cause((*old, "renamed", new[1]), summary, (removed, added), (Detail("exact", "", summary),), old)

    def _member(self, difference: Difference, place: tuple[str, str]) -> Cause:
        subject, kind = self.subject(*place), difference.kind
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
        details = [Detail("exact", _exact([difference]), with_value)]
        if kind == "added":
            echo = self.echoes.without(text)
            details.append(Detail("value", text, with_value))
            details.append(Detail("echo", echo, f"{summary}: {with_gaps(echo)}" if is_shown else summary))
            details.append(Detail("outline", outline(text), ""))
        key = (*place, kind, deed or (type_name(value) if kind == "added" else ""))
        family = (place[0], re.sub("[^/]*$", "", place[1]), happened)
        several = f"{self.subject(place[0], family[1].rstrip('/'))}: something {happened}, under various names"
        return Cause(key, summary, (difference,), tuple(details), place, family, several)

    def _changed(self, difference: Difference, place: tuple[str, str]) -> Cause:
        subject, old, new = self.subject(*place), difference.golden, difference.candidate
        is_opaque = difference.trait == "bytes" or is_sealed(old) or is_sealed(new)
        if is_opaque or (old is None and new is None):
            summary = f"{subject}: {brief(difference.note, 120) or 'its digest changed'}"
            exact = Detail("exact", _exact([difference]), summary)
            key = (*place, difference.fingerprint if is_opaque else difference.note)
            family = (*place, "bytes") if is_opaque else (*place, self.echoes.message(difference.note))
            several = f"{subject}: the bytes differ" if is_opaque else f"{subject}: {with_gaps(family[-1])}"
            return Cause(key, summary, (difference,), (exact,), (), family, several)
        is_text = isinstance(old, str) and isinstance(new, str) and place[0] not in ("status", "reference")
        cause = self._changed_text(difference, place) if is_text else self._changed_value(difference, place)
        is_wording = self._is_message(difference, place[1])
        return cause._replace(is_wording=is_wording, errors=_errors(difference) if is_wording and is_text else ())

    def _changed_value(self, difference: Difference, place: tuple[str, str]) -> Cause:
        subject, old, new = self.subject(*place), difference.golden, difference.candidate
        joint, said = (" ", brief_status) if place[0] == "status" else (": ", brief_value)
        note = f" ({brief(difference.note)})" if difference.note and place[0] == "reference" else ""
        exact = Detail("exact", _exact([difference]), f"{subject}{joint}{said(old)} -> {said(new)}{note}")
        if place[0] == "status":
            return Cause(
                (*place, dumps(old), dumps(new)), exact.summary, (difference,), (exact,), ("status", dumps(old))
            )
        details = [exact]
        plain_old, plain_new = _plain(old), _plain(new)
        is_joined = isinstance(old, list) and isinstance(new, str)  # a list of one item is then no other kind of change
        is_same = edits.is_same_number(plain_old, plain_new) and not is_joined
        outcome = ", with the same value" if is_same else ""
        if type_name(old) != type_name(new) and place[0] != "reference":
            what = f"{subject} is now {with_article(type_name(new))}"
            if old is None or new is None:
                summary = f"{what}, and was {with_article(type_name(old))}"
            else:
                outcome = outcome or (" that holds the old value" if _holds(new, old) else ", and its value changed")
                summary = what + outcome
                details[0] = exact._replace(summary=summary)
        else:
            summary = f"{subject} has the same value, written another way" if is_same else f"{subject} changed"
        if not is_same:
            details.append(Detail("new", plain_new, f"{subject} is now always {brief_value(new)}"))
            details += [Detail(name, by, f"{summary} {by}") for name, by in edits.arithmetic([(plain_old, plain_new)])]
        key = (*place, type_name(new), outcome, outline(difference.note) if place[0] == "reference" else "")
        family = (place[0], self.echoes.without(place[1]), *key[2:])
        return Cause(key, summary, (difference,), tuple(details), place, family, summary, is_complete=is_same)

    def _changed_text(self, difference: Difference, place: tuple[str, str]) -> Cause:
        subject, old, new = self.subject(*place), difference.golden, difference.candidate
        is_line = difference.line is not None
        site = (*place, self.echoes.message(old)) if is_line else place
        both = f"{subject}: {quoted(old)} -> {quoted(new)}"
        if manner := _manner(difference):
            summary = f"{subject}: {manner}"
            return Cause((*place, manner), summary, (difference,), (Detail("exact", "", summary),), site)
        edit = edits.text_edit(old, new)
        words = dict.fromkeys(self._word_key(each, edit) for each in edit.words)
        labels = dict.fromkeys(each.label if each.label not in self.echoes.words else "" for each in edit.values)
        is_whole = not _is_clipped(old) and not _is_clipped(new)
        key = (*place, *words, "values", *labels, "" if is_whole else difference.fingerprint)
        summary = f"{subject}: {edit_in_words(edit, list(labels), new)}"
        literal = dumps([each[:2] for each in (*edit.words, *edit.values)])
        is_short = max(len(old), len(new)) <= BRIEF
        details = [Detail("exact", _exact([difference]), both if is_short else summary)]
        if edit.values:
            pairs = [(each.old, each.new) for each in edit.values]
            details.append(Detail("edit", literal, f"{summary}: {brief(', '.join(' -> '.join(p) for p in pairs))}"))
            details.append(Detail("new", dumps([each.new for each in edit.values]), f"{summary} to {pairs[0][1]}"))
            details += [Detail(name, by, f"{summary} {by}") for name, by in edits.arithmetic(pairs)]
        elif edit.words:
            details.append(Detail("edit", literal, summary))
            details.append(Detail("echo", self.echoes.without("\n".join(each.new for each in edit.words)), ""))
        family = (*place, self.echoes.without(edit.frame)) if is_line and is_whole else place
        several = f"{subject} changed in a different way in each cell, as in {quoted(old)} -> {quoted(new)}"
        is_vague = is_line and not edit.words and not any(labels)
        spelled = [f"{each.old_outline}\0{each.new_outline}" for each in edit.words if not _is_bare(each)]
        as_is = (*place, *spelled, *key[2 + len(words) :]) if len(spelled) == len(edit.words) else ()
        return Cause(key, summary, (difference,), tuple(details), site, family, several, as_is, is_vague=is_vague)

    def _word_key(self, word: edits.WordEdit, edit: TextEdit) -> str:
        old, new = self.echoes.without(word.old_outline), self.echoes.without(word.new_outline)
        return f"{old}\0{new}\0{self.echoes.without(edit.frame) if _is_bare(word) else ''}"


def _errors(message: Difference) -> tuple[Key, ...]:
    return ("gone", message.golden.strip()), ("new", message.candidate.strip())


def _explanation(difference: Difference) -> tuple[Part, ...]:
    """A text that is there in whole says more of its cause than the stretches that it is shown in."""
    is_whole = difference.trait != "excerpt" and all(part.trait == STRETCH for part in difference.parts)
    return () if is_whole else difference.parts


def _is_bare(word: edits.WordEdit) -> bool:
    """`true` -> `false` says nothing without the words around it."""
    return all(re.fullmatch(_BARE_WORDS, side) for side in (word.old, word.new))


def _blocks(lines: list[Difference]) -> Iterator[list[Difference]]:
    """Each changed line alone, and each run of added or of removed lines together."""
    block: list[Difference] = []
    for line in lines:
        if block and (line.kind == "changed" or line.kind != block[-1].kind or _distance(block[-1], line) > 1):
            yield block
            block = []
        block.append(line)
    yield block


def _without_lengths(line: str) -> str:
    """A rule under a heading, or the marks that point at an error, are as long as what they go with."""
    return re.sub(r"([ ^~=_\-\u2500-\u257f])\1+", r"\1", line)


def _distance(first: Difference, second: Difference) -> int:
    return (second.line or 0) - (first.line or 0)


def _is_another_text(difference: Difference) -> bool:
    """Whether most of a line's words are new, so that it was replaced rather than edited."""
    old, new = (set(re.findall(r"(?<![<\w])[^\W\d]{2,}", side)) for side in (difference.golden, difference.candidate))
    return len(old) > 1 and 2 * len(old & new) <= min(len(old), len(new)) + 1 and not old <= new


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
    return next((each for each in added if same(each.candidate, removed.golden) and not _is_clipped(each[3])), None)


def _manner(difference: Difference) -> str:
    """A change that is the same whatever the text says."""
    is_placed = difference.line is not None or difference.path
    if difference.note and difference.trait not in ("excerpt", STRETCH) and is_placed:
        return NORMALIZATION if difference.note.startswith(NORMALIZATION) else difference.note
    if _is_clipped(difference.golden) or _is_clipped(difference.candidate):
        return ""
    if difference.candidate == difference.golden.upper():
        return "the same text is now in upper case"
    if difference.candidate == difference.golden.lower():
        return "the same text is now in lower case"
    return "the case of letters changed" if difference.candidate.lower() == difference.golden.lower() else ""


def _holds(outer: Json, inner: Json) -> bool:
    content = Counter(edits.content_of(inner))
    return bool(content) and content <= Counter(edits.content_of(outer))


def _plain(value: Json) -> str:
    """A value without its type, or the one item of the list or object that wraps it."""
    if isinstance(value, list | dict) and len(value) == 1:
        return _plain(next(iter(value.values() if isinstance(value, dict) else value)))
    if type(value) is bool:
        return str(int(value))
    if isinstance(value, str):
        return {"true": "1", "false": "0"}.get(value.lower(), value)
    return str(value) if is_number(value) else dumps(value, sort=True)


def _exact(differences: Sequence[Difference]) -> str:
    """What is shown of a clipped value may hide more, and only its fingerprint covers it all."""
    return dumps(
        [
            each.fingerprint if _is_clipped(each.golden) or _is_clipped(each.candidate) else each[2:4]
            for each in differences
        ]
    )


def _is_clipped(value: Json) -> bool:
    return isinstance(value, str) and len(value) > 100 and (value.endswith("…") or value.startswith("…"))
