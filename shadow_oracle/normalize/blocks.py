"""Lines that a `sort` moves together. A grouping is "paragraphs", or {"blocks": a regex for each first line}."""

from collections.abc import Callable, Sequence

from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.patterns import compiled

PARAGRAPHS = "paragraphs"


def split(lines: Sequence[str], grouping: Json) -> list[list[str]]:
    """The first block is what stands before any other, and is always empty for paragraphs."""
    if grouping == PARAGRAPHS:
        blocks: list[list[str]] = [[], []]
        for line in lines:
            blocks[-1].append(line) if line else blocks.append([])
        return blocks
    opens, blocks = compiled(grouping["blocks"]).search, [[]]
    for line in lines:
        blocks.append([line]) if opens(line) else blocks[-1].append(line)
    return blocks


def rearranged(
    lines: Sequence[str], grouping: Json, arrange: Callable[[list[list[str]]], list[list[str]]]
) -> list[str]:
    before, *blocks = split(lines, grouping)
    gap = [""] if grouping == PARAGRAPHS else []
    return before + [line for block in arrange(blocks) for line in (*gap, *block)][len(gap) :]
