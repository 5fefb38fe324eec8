"""The cause of one value or one line that changed."""

import re
from collections import Counter

from shadow_oracle.compare import edits
from shadow_oracle.compare.causes.cause import Cause, Detail, errors_of, exact_values, is_clipped
from shadow_oracle.compare.causes.reading import Reading
from shadow_oracle.compare.edits import TextEdit, outline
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
from shadow_oracle.model.exactjson import Json, dumps, is_number, type_name
from shadow_oracle.model.text import is_sealed
from shadow_oracle.model.verdict import Difference

_BARE_WORDS = r"(?i)true|false|null|none|yes|no|on|off|ok"
_INTERNED = re.compile(r"(<[A-Z][A-Z0-9_-]*:)\d+(?=>)")  # the number says only which ids are equal


def changed(cell: Reading, difference: Difference, place: tuple[str, str]) -> Cause:
    subject, old, new = cell.subject(*place), difference.golden, difference.candidate
    is_opaque = difference.trait == "bytes" or is_sealed(old) or is_sealed(new)
    if is_opaque or (old is None and new is None):
        summary = f"{subject}: {brief(difference.note, 120) or 'its digest changed'}"
        exact = Detail("exact", exact_values([difference]), summary)
        key = (*place, difference.fingerprint if is_opaque else difference.note)
        family = (*place, "bytes") if is_opaque else (*place, cell.echoes.message(difference.note))
        several = f"{subject}: the bytes differ" if is_opaque else f"{subject}: {with_gaps(family[-1])}"
        return Cause(key, summary, (difference,), (exact,), (), family, several)
    is_text = isinstance(old, str) and isinstance(new, str) and place[0] not in ("status", "reference")
    cause = _changed_text(cell, difference, place) if is_text else _changed_value(cell, difference, place)
    is_wording = cell.is_message(difference, place[1])
    return cause._replace(is_wording=is_wording, errors=errors_of(difference) if is_wording and is_text else ())


def _changed_value(cell: Reading, difference: Difference, place: tuple[str, str]) -> Cause:
    subject, old, new = cell.subject(*place), difference.golden, difference.candidate
    joint, said = (" ", brief_status) if place[0] == "status" else (": ", brief_value)
    note = f" ({brief(difference.note)})" if difference.note and place[0] == "reference" else ""
    exact = Detail("exact", exact_values([difference]), f"{subject}{joint}{said(old)} -> {said(new)}{note}")
    if place[0] == "status":
        return Cause((*place, dumps(old), dumps(new)), exact.summary, (difference,), (exact,), ("status", dumps(old)))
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
    family = (place[0], cell.echoes.without(place[1]), *key[2:])
    return Cause(key, summary, (difference,), tuple(details), place, family, summary, is_complete=is_same)


def _changed_text(cell: Reading, difference: Difference, place: tuple[str, str]) -> Cause:
    subject, old, new = cell.subject(*place), difference.golden, difference.candidate
    is_line = difference.line is not None
    site = (*place, cell.echoes.message(old)) if is_line else place
    both = f"{subject}: {quoted(old)} -> {quoted(new)}"
    if manner := _manner(difference):
        summary = f"{subject}: {manner}"
        return Cause((*place, manner), summary, (difference,), (Detail("exact", "", summary),), site)
    edit = edits.text_edit(old, new)
    words = dict.fromkeys(_word_key(cell, each, edit) for each in edit.words)
    labels = dict.fromkeys(each.label if each.label not in cell.echoes.words else "" for each in edit.values)
    is_whole = not is_clipped(old) and not is_clipped(new)
    key = (*place, *words, "values", *labels, "" if is_whole else difference.fingerprint)
    summary = f"{subject}: {edit_in_words(edit, list(labels), new)}"
    literal = dumps([each[:2] for each in (*edit.words, *edit.values)])
    is_short = max(len(old), len(new)) <= BRIEF
    details = [Detail("exact", exact_values([difference]), both if is_short else summary)]
    if edit.values:
        pairs = [(each.old, each.new) for each in edit.values]
        details.append(Detail("edit", literal, f"{summary}: {brief(', '.join(' -> '.join(p) for p in pairs))}"))
        details.append(Detail("new", dumps([each.new for each in edit.values]), f"{summary} to {pairs[0][1]}"))
        details += [Detail(name, by, f"{summary} {by}") for name, by in edits.arithmetic(pairs)]
    elif edit.words:
        details.append(Detail("edit", literal, summary))
        details.append(Detail("echo", cell.echoes.without("\n".join(each.new for each in edit.words)), ""))
    family = (*place, cell.echoes.without(edit.frame)) if is_line and is_whole else place
    several = f"{subject} changed in a different way in each cell, as in {quoted(old)} -> {quoted(new)}"
    is_vague = is_line and not edit.words and not any(labels)
    spelled = [f"{each.old_outline}\0{each.new_outline}" for each in edit.words if not _is_bare(each)]
    as_is = (*place, *spelled, *key[2 + len(words) :]) if len(spelled) == len(edit.words) else ()
    return Cause(key, summary, (difference,), tuple(details), site, family, several, as_is, is_vague=is_vague)


def _word_key(cell: Reading, word: edits.WordEdit, edit: TextEdit) -> str:
    old, new = cell.echoes.without(word.old_outline), cell.echoes.without(word.new_outline)
    return f"{old}\0{new}\0{cell.echoes.without(edit.frame) if _is_bare(word) else ''}"


def _is_bare(word: edits.WordEdit) -> bool:
    """`true` -> `false` says nothing without the words around it."""
    return all(re.fullmatch(_BARE_WORDS, side) for side in (word.old, word.new))


def _manner(difference: Difference) -> str:
    """A change that is the same whatever the text says."""
    is_placed = difference.line is not None or difference.path
    if difference.note and difference.trait not in ("excerpt", STRETCH) and is_placed:
        return NORMALIZATION if difference.note.startswith(NORMALIZATION) else difference.note
    if is_clipped(difference.golden) or is_clipped(difference.candidate):
        return ""
    if _INTERNED.sub(r"\1", difference.golden) == _INTERNED.sub(r"\1", difference.candidate):
        return "the masked ids no longer match up with each other as they did"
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
