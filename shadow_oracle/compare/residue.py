"""What a change did to the content of a cell, with its form left out.

Many intended changes only rearrange: a value is wrapped in an object, a list is joined, names get capitals. Every cell
then has other values, but the words and numbers that it lost and gained are the same in all of them. A cell in which
they are not has had something else done to it.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.compare.causes import turning_status
from shadow_oracle.compare.edits import content_of
from shadow_oracle.model.exactjson import dumps
from shadow_oracle.model.verdict import Difference, as_shown

_RARE = 5  # times as many cells must have the usual residue as have another
_SAMPLE = 50
_MOST_KINDS = 5
_MOST_NAMED = 3


class _Residue(NamedTuple):
    lost: frozenset[str]
    gained: frozenset[str]


def odd_ones(cells: Mapping[str, Sequence[Difference]]) -> list[tuple[str, list[str]]]:
    """How some cells depart from nearly all the others, in words, and their ids."""
    first = next(iter(cells.values()))
    if turning_status(first) or all(each.kind == "removed" for each in first):
        return []  # a refusal or a removal loses whatever each cell had
    sample = list(cells.values())[:: 1 + len(cells) // _SAMPLE]
    residues = list(map(_residue, sample))
    usual, count = Counter(residues).most_common(1)[0]
    values = {dumps([each.golden for each in some]) for some, own in zip(sample, residues, strict=True) if own == usual}
    if 2 * count <= len(sample) or len(values) < _RARE:  # cells with the same values agree for no deeper reason
        return []
    odd: dict[_Residue, list[str]] = {}
    for cell_id, differences in cells.items():
        if (own := _residue(differences)) != usual:
            odd.setdefault(own, []).append(cell_id)
    ids = [cell_id for same in odd.values() for cell_id in same]
    if len(ids) * _RARE > len(cells) - len(ids):
        return []
    if len(odd) > _MOST_KINDS:
        return [("the content changed too", ids)]
    return [(_beyond(usual, own), same) for own, same in odd.items()]


def _residue(differences: Iterable[Difference]) -> _Residue:
    counts: Counter[str] = Counter()
    for each in as_shown(differences):
        counts.update(content_of(each.candidate) if each.kind != "removed" else ())
        counts.subtract(content_of(each.golden) if each.kind != "added" else ())
    return _Residue(frozenset(-counts), frozenset(+counts))


def _beyond(usual: _Residue, odd: _Residue) -> str:
    """In words, how one cell's differs from the usual one."""
    facts = (
        (odd.lost - usual.lost, "is gone"),
        (odd.gained - usual.gained, "is new"),
        (usual.lost - odd.lost, "stayed"),
        (usual.gained - odd.gained, "did not come"),
    )
    said = [f'"{word[:30]}" {what}' for words, what in facts for word in sorted(words)[:_MOST_NAMED]]
    return ", ".join(said[: 2 * _MOST_NAMED])
