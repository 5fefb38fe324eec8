"""The causes in a text: lines that moved, came or went, and a message that replaced another."""

import re
from collections import Counter
from collections.abc import Iterator

from shadow_oracle.compare.causes.cause import Cause, Detail, errors_of, exact_values, is_clipped
from shadow_oracle.compare.causes.reading import STDERR, Reading
from shadow_oracle.compare.causes.values import changed
from shadow_oracle.compare.edits import outline
from shadow_oracle.compare.phrases import (
    quoted,
    with_gaps,
)
from shadow_oracle.model.verdict import Difference


def in_text(cell: Reading, lines: list[Difference], place: tuple[str, str]) -> Iterator[Cause]:
    subject = cell.subject(*place)
    old, new = (Counter(side for each in lines if (side := each[n]) is not None) for n in (2, 3))
    if old == new and len(lines) > 1:
        summary = f"{subject}: the same lines come in another order"
        yield Cause((*place, "order"), summary, tuple(lines), (Detail("exact", "", summary),), place)
    elif place[0] == STDERR and lines[0].kind == "changed" and _is_another_text(lines[0]):
        yield _replaced_message(cell, lines, place, subject)
    else:
        for block in _blocks(lines):
            is_one_line = block[0].kind == "changed"
            yield changed(cell, block[0], place) if is_one_line else _block(cell, block, place, subject)


def _replaced_message(cell: Reading, lines: list[Difference], place: tuple[str, str], subject: str) -> Cause:
    """An error that gave way to another is known by the old one, since the input now gets further than it did."""
    old, new = lines[0].golden.strip(), lines[0].candidate.strip()
    general = cell.echoes.message(old)
    exact = Detail("exact", exact_values(lines), f"{subject}: {quoted(old)} -> {quoted(new)}")
    details = (
        exact,
        Detail("message", outline(old), f"{subject}: another message replaced {quoted(old, 100)}"),
        Detail("new", cell.echoes.message(new), f"{subject}: {quoted(new)} replaced {with_gaps(general)}"),
    )
    summary = f"{subject}: another message replaced {with_gaps(general)}"
    is_wording = all(cell.is_message(each, place[1]) for each in lines)
    key = (*place, "replaced", general, str(is_wording))
    literal = (*key[:3], outline(old), key[-1])
    return Cause(
        key, summary, tuple(lines), details, literal=literal, is_wording=is_wording, errors=errors_of(lines[0])
    )


def _block(cell: Reading, block: list[Difference], place: tuple[str, str], subject: str) -> Cause:
    kind = block[0].kind
    content = [each.candidate if kind == "added" else each.golden for each in block]
    first = next((line for line in content if line.strip()), content[0]).removesuffix("\n")
    outlines = "\n".join(dict.fromkeys(_without_lengths(cell.echoes.message(line)) for line in content))
    if any(map(is_clipped, content)):
        outlines += exact_values(block)
    count = "a line was" if len(block) == 1 else f"{len(block)} lines were"
    head = f"{subject}: {count} {kind}{':' if len(block) == 1 else ', starting with'} "
    note = f" ({block[0].note})" if block[0].note else ""
    details = (
        Detail("exact", exact_values(block), head + quoted(first, 100) + note),
        Detail("value", "".join(content), ""),
        Detail("echo", cell.echoes.without("".join(content)), ""),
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
        literal=() if any(map(is_clipped, content)) else (*place, kind, *map(outline, content)),
        is_wording=all(cell.is_message(each, place[1]) for each in block),
        is_vague=not re.search(r"[^\W\d]{2}|[\^~]" if place[0] == STDERR else r"[^\W\d]{2}", outlines),
    )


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
