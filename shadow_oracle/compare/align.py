"""Lines up two sequences. The work is bounded by their size, never by a clock, so a diff is the same everywhere."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher

_SMALL = 250_000  # pairs of items that a full search may consider

Hunk = tuple[int, int, int, int]  # old[a:b] became new[c:d]


def hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[Hunk]:
    pending = [(0, len(old), 0, len(new), 0)]
    while pending:
        a, b, c, d, depth = pending.pop()
        while a < b and c < d and old[a] == new[c]:
            a, c = a + 1, c + 1
        while a < b and c < d and old[b - 1] == new[d - 1]:
            b, d = b - 1, d - 1
        if a == b and c == d:
            continue
        if (b - a) * (d - c) <= 1:
            yield a, b, c, d
        elif (b - a) * (d - c) <= _SMALL and depth == 0:
            yield from _searched(old, new, a, b, c, d)
        elif depth < 4 and (anchors := _anchors(old, new, a, b, c, d)):
            starts = [(a, c), *((i + 1, j + 1) for i, j in anchors)]
            gaps = [(i, k, j, m, depth + 1) for (i, j), (k, m) in zip(starts, [*anchors, (b, d)], strict=True)]
            pending += [gap for gap in reversed(gaps) if gap[0] < gap[1] or gap[2] < gap[3]]
        else:
            yield a, b, c, d


def _searched(old: Sequence[str], new: Sequence[str], a: int, b: int, c: int, d: int) -> Iterator[Hunk]:
    codes = SequenceMatcher(None, old[a:b], new[c:d], autojunk=False).get_opcodes()
    found = [(a + i, a + k, c + j, c + m) for tag, i, k, j, m in codes if tag != "equal"]
    cost = sum(max(k - i, m - j) for i, k, j, m in found)
    # Among repeated items the longest match can lie far away, when changing a few in place says it better.
    in_place = b - a == d - c and sum(x != y for x, y in zip(old[a:b], new[c:d], strict=True)) <= cost
    yield from [(a, b, c, d)] if in_place else found


def _anchors(old: Sequence[str], new: Sequence[str], a: int, b: int, c: int, d: int) -> list[tuple[int, int]]:
    """The longest run, in order on both sides, of items that occur once on each."""
    in_old, in_new = Counter(old[a:b]), Counter(new[c:d])
    position = {new[j]: j for j in range(c, d) if in_new[new[j]] == 1 == in_old[new[j]]}
    pairs = [(i, position[old[i]]) for i in range(a, b) if old[i] in position]
    tops: list[int] = []
    top_pairs: list[int] = []
    previous: list[int] = []
    for index, (_, j) in enumerate(pairs):
        pile = bisect_left(tops, j)
        previous.append(top_pairs[pile - 1] if pile else -1)
        tops[pile : pile + 1], top_pairs[pile : pile + 1] = [j], [index]
    run = []
    index = top_pairs[-1] if top_pairs else -1
    while index >= 0:
        run.append(pairs[index])
        index = previous[index]
    return run[::-1]


def pairings(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """(index in old, index in new, "changed" | "removed" | "added") for each item that is not in both."""
    for a, b, c, d in hunks(old, new):
        paired = min(b - a, d - c)
        yield from ((a + n, c + n, "changed") for n in range(paired) if old[a + n] != new[c + n])
        yield from ((i, d, "removed") for i in range(a + paired, b))
        yield from ((b, j, "added") for j in range(c + paired, d))


Alignment = Callable[[Sequence[str], Sequence[str]], Iterator[tuple[int, int, str]]]
# Every alignment that a release has used, newest first. Users' entries hold fingerprints of the differences that one of
# them gave, so never change what one does: put the better one in front, and the older entries are judged by their own.
ALIGNMENTS: list[Alignment] = [pairings]
