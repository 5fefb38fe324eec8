"""Finds how much of an order held while the rest moved: the ranks of a ranking, or each worker's own lines.

Both are told by a key that the lines or items carry. Each field and column is tried as that key, and taken if sorting
by it, which frees less than a plain sort, is enough to make the runs agree.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from shadow_oracle.learn.discretion import could_be_secret
from shadow_oracle.learn.order import Runs, shape, unnumbered
from shadow_oracle.learn.tokens import literal
from shadow_oracle.normalize.actions import group_of

_WORD = r"(?:<[^<>\n]*>|[\w.]++)"
_GAP = r"[^\w.<]*+"
_COLUMNS = 10
_FIELDS = 40


def finer_grouping(runs: Runs) -> dict[str, str] | None:
    """The argument of a `sort`, or None if all the order moved. Interned ids in the runs have their numbers."""
    runs = list(dict.fromkeys(map(tuple, runs)))
    keys = [regex for regex in dict.fromkeys(_keys(runs[0][0])) if all(group_of(regex, item) for item in runs[0])]
    ranked = {regex: count for regex in keys if (count := _ranks(regex, runs))}
    interleaved = {regex: found for regex in keys if (found := streams(regex, runs))}
    by_rank = max(ranked, key=ranked.__getitem__, default=None)
    by_stream = min(interleaved, key=lambda regex: len(interleaved[regex]), default=None)
    # Workers that keep in step look like a ranking by step, until one of them falls behind.
    if by_stream and (not by_rank or _do_the_same(by_stream, interleaved[by_stream])):
        return {"streams": by_stream}
    return {"ties": by_rank} if by_rank else None


def _keys(item: str) -> Iterator[str]:
    """Those with a name come first, since they read best."""
    for name in re.findall(r'([A-Za-z_]\w*)"?[:=]', item)[:_FIELDS]:
        if not could_be_secret(name):
            yield rf'\b{literal(name)}"?[:=]\s*"?(?P<value>[^,"}}\]\s]+)'
    if item.startswith("{"):
        return  # the order of an object's members is not fixed
    for name, gap in re.findall(r"\b([A-Za-z]{2,19})([ #_-]?)(?=[\d<])", item)[:_FIELDS]:
        yield rf"\b{name}{gap}(?P<value>{_WORD})"
    for column in range(_COLUMNS):
        yield rf"\A{_GAP}(?:{_WORD}{_GAP}){{{column}}}(?P<value>{_WORD})" if column else rf"(?P<value>{_WORD})"
    yield rf"(?<![\w.])(?P<value>{_WORD}){_GAP}\Z"


def _ranks(regex: str, runs: Runs) -> int:
    """How many there are, if only items of equal rank changed places; else 0."""
    seen = [
        [(rank, sorted(map(unnumbered, tied))) for rank, tied in groupby(run, lambda item: group_of(regex, item))]
        for run in runs
    ]
    return len(seen[0]) if len(seen[0]) > 1 and all(ranks == seen[0] for ranks in seen) else 0


def streams(regex: str, runs: Runs) -> list[tuple[str, ...]]:
    """Each one's items, if they came in the same order in every run; else nothing."""
    seen = []
    for run in runs:
        by_key: dict[str | None, list[str]] = {}
        for item in run:
            by_key.setdefault(group_of(regex, item), []).append(unnumbered(item))
        seen.append(Counter(map(tuple, by_key.values())))
    found = list(seen[0].elements())
    has_order = 2 * sum(len(set(stream)) > 1 for stream in found) >= len(found) > 1
    return found if has_order and all(other == seen[0] for other in seen) else []


def _do_the_same(regex: str, found: Sequence[Sequence[str]]) -> bool:
    steps = {tuple(shape(item.replace(group_of(regex, item) or "", "")) for item in stream) for stream in found}
    return len(steps) == 1 or len({tuple(re.sub(regex, "", item) for item in stream) for stream in found}) == 1
