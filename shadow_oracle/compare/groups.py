"""The same change in many cells is one finding. Differences are grouped, not cells, so none can hide behind another."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from shadow_oracle.model import pointer
from shadow_oracle.model.exactjson import Json, dumps
from shadow_oracle.model.observations import declared, listing_order, weight
from shadow_oracle.model.verdict import CellResult, Difference, Group, Verdict

_TOKEN = r"(?s)\w+(?:\.\w+)*|."
# Too common to identify a change: `errors: 1 -> 2` is not `version: 1 -> 2`.
_BARE_VALUE = r"(?i)-?\d*(?:\.\d+)?|true|false|null|none|yes|no|on|off|ok"
_BRIEF = 60
_MOST_APART = 3  # changes of one class, in the very same cells, that are still worth a finding each


class _Cause:
    """One change, as first seen, and where else it shows."""

    __slots__ = ("example", "members", "summary", "weight")

    def __init__(self, example: Difference, summary: str) -> None:
        self.example, self.summary = example, summary
        self.weight = 0
        self.members: dict[str, tuple[str, ...]] = {}


def group(results: Iterable[CellResult]) -> tuple[Group, ...]:
    """Heaviest first, then largest. Each unforgiven difference of a failing cell is in exactly one."""
    causes: dict[tuple[str, ...], _Cause] = {}
    for result in results:
        if result.verdict is not Verdict.FAIL:
            continue
        for difference in result.differences:
            if difference.forgiven_by is None:
                key, summary = _cause(difference)
                cause = causes.get(key) or causes.setdefault(key, _Cause(difference, summary))
                cause.members[result.id] = (*cause.members.get(result.id, ()), difference.fingerprint)
                cause.weight = max(cause.weight, weight(difference.class_, result.body_weight))
    _add_detail(causes.values())
    return tuple(sorted(_joined(causes.values()), key=lambda g: (-g.weight, -len(g.members), listing_order(g.class_))))


def _add_detail(causes: Iterable[_Cause]) -> None:
    """`header x added` says what, if that varies. A short line that changed in one cell alone is quoted whole."""
    uses = Counter(cause.summary for cause in causes)
    for cause in causes:
        example = cause.example
        is_bare = example.kind in ("added", "removed") and example.line is None
        if uses[cause.summary] > 1 and declared(example.class_).has_named_items and is_bare:
            cause.summary += f": {_brief(dumps(example.candidate if example.kind == 'added' else example.golden))}"
        elif len(cause.members) == 1 and example.line is not None and example.kind == "changed" and not example.note:
            old, new = (dumps(line.removesuffix("\n")) for line in (example.golden, example.candidate))
            if max(len(old), len(new)) <= _BRIEF:
                cause.summary = f"{_subject(example.class_, example.path)}: {old} -> {new}"


def _joined(causes: Iterable[_Cause]) -> Iterator[Group]:
    """A block of lines, or many changes in one class that always come together, is one finding."""
    together: dict[tuple[str, tuple[str, ...]], list[_Cause]] = {}
    for cause in causes:
        together.setdefault((cause.example.class_, tuple(cause.members)), []).append(cause)
    for (name, cells), parts in together.items():
        if len(parts) == 1 or name == "headers" or (len(parts) <= _MOST_APART and not _is_one_block(parts)):
            yield from (Group(part.summary, name, part.weight, part.members) for part in parts)
            continue
        members = {cell: tuple(mark for part in parts for mark in part.members[cell]) for cell in cells}
        capped = any(part.example.kind == "more" for part in parts)
        more = "many more changes" if capped else f"{len(parts) - 1} more change{'s' if len(parts) > 2 else ''}"
        yield Group(f"{parts[0].summary}, and {more}", name, parts[0].weight, members)


def _is_one_block(parts: list[_Cause]) -> bool:
    return all(
        first.path == second.path and first.line and second.line and 0 <= second.line - first.line <= 1
        for first, second in pairwise(part.example for part in parts)
    )


def _cause(difference: Difference) -> tuple[tuple[str, ...], str]:
    """What two differences share if they are the same change, and that change in words."""
    name, kind, note = difference.class_, difference.kind, difference.note
    old, new = difference.golden, difference.candidate
    if kind == "more":
        return (name, difference.fingerprint), f"{name}: {note}"
    path = difference.path if declared(name).has_named_items else re.sub(r"/\d+(?=/|$)", "/*", difference.path)
    subject = _subject(name, path)
    if old is None and new is None and kind == "changed":
        return (name, path, note), f"{subject}: {_brief(note, 120)}"
    is_hex = difference.trait == "bytes"
    # What is shown of a clipped or binary value may hide more, so it joins only those that are the same throughout.
    exact = difference.fingerprint if is_hex or _is_clipped(old) or _is_clipped(new) else ""
    if difference.line is not None and kind == "changed" and not is_hex:
        old, new = _changed_words(old, new)
    before, after = dumps(old, sort=True), dumps(new, sort=True)
    if kind == "changed":
        summary = f"{subject}: {note}" if is_hex else f"{subject}: {_brief(before)} -> {_brief(after)}"
    elif declared(name).has_named_items and difference.line is None:
        summary = f"{subject} {kind}"
    else:
        line = "line " if difference.line is not None else ""
        summary = f"{subject} {line}{kind}: {_brief(after if kind == 'added' else before)}"
    if note and not is_hex and difference.trait != "excerpt" and name != "norm.rules":
        summary += f" ({_brief(note)})"
    return (name, path, kind, before, after, exact, note if name == "reference" else ""), summary


def _subject(name: str, path: str) -> str:
    if not declared(name).has_named_items or not path:
        return f"{name} {path}".strip()
    first, *rest = pointer.split(path)
    return " ".join((declared(name).item, first, *(part for part in rest if part != "content")))


def _is_clipped(value: Json) -> bool:
    return isinstance(value, str) and value.endswith("…") and len(value) > 100


def _changed_words(old: str, new: str) -> tuple[str, str]:
    """The stretch of a line that changed, in whole words. A bare value keeps the word that labels it."""
    before, after = re.findall(_TOKEN, old), re.findall(_TOKEN, new)
    start = end = 0
    shorter = min(len(before), len(after))
    while start < shorter and before[start] == after[start]:
        start += 1
    while end < shorter - start and before[-1 - end] == after[-1 - end]:
        end += 1

    def stretches() -> tuple[str, str]:
        return "".join(before[start : len(before) - end]), "".join(after[start : len(after) - end])

    if all(stretch and re.fullmatch(_BARE_VALUE, stretch) for stretch in stretches()):
        labels = [n for n in range(start) if before[n][0].isalpha()]
        if labels:
            start = labels[-1]
        else:  # `3 errors`
            end = max((n for n in range(end) if before[-1 - n][0].isalpha()), default=end)
    return stretches()


def _brief(text: str, most: int = _BRIEF) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
