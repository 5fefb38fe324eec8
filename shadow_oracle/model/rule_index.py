"""Finds the rules in a cell's scope without trying each one. Most rules list their cells, and can be looked up."""

import re
from collections.abc import Sequence

from shadow_oracle.model.patterns import compiled
from shadow_oracle.model.rule import Rule

_LITERAL = r"(?:[^\\.^$*+?{}\[\]|()]|\\[^A-Za-z0-9])*+"
# As in `cli\|help$` and `cli\|(?:help|version)$`.
_CHOICE = rf"({_LITERAL})(?:\(\?:({_LITERAL}(?:\|{_LITERAL})*)\))?\$"
_KEPT = 4


def listed_ids(regex: str) -> list[str] | None:
    """The ids that a `cells` regex spells out, or None if it may match others too."""
    if one := compiled(rf"\^{_CHOICE}").fullmatch(regex):
        choices = [one]
    elif compiled(rf"\^\(\?:{_CHOICE}(?:\|{_CHOICE})*\)").fullmatch(regex):
        choices = list(compiled(rf"{_CHOICE}\|?").finditer(regex, 4))
    else:
        return None
    return [
        re.sub(r"(?s)\\(.)", lambda escaped: escaped[1], choice[1] + ending)
        for choice in choices
        for ending in compiled(rf"({_LITERAL})\|").findall(f"{choice[2] or ''}|")
    ]


class RuleIndex:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self._by_cell: dict[str, set[int]] = {}
        self._others: list[int] = []
        self._everywhere: list[int] = []
        self._latest: tuple[str | None, tuple[Rule, ...]] = None, ()
        for at, rule in enumerate(rules):
            if (ids := None if rule.cells is None else listed_ids(rule.cells)) is None:
                (self._everywhere if rule.cells is None else self._others).append(at)
            for cell_id in ids or ():
                self._by_cell.setdefault(cell_id, set()).add(at)
        self._usual = tuple(rules[at] for at in self._everywhere)

    def of(self, cell_id: str) -> tuple[Rule, ...]:
        """In their order. Each stage of a cell's run asks in turn, so the latest answer is kept."""
        if not self._others and cell_id not in self._by_cell:
            return self._usual
        if (latest := self._latest)[0] != cell_id:
            matching = [at for at in self._others if self.rules[at].applies_to(cell_id)]
            in_scope = sorted([*self._everywhere, *matching, *self._by_cell.get(cell_id, ())])
            latest = self._latest = cell_id, tuple(map(self.rules.__getitem__, in_scope))
        return latest[1]


_indexes: list[RuleIndex] = []


def index_of(rules: Sequence[Rule]) -> RuleIndex:
    """The last few are kept, by identity: hashing thousands of rules would cost as much as trying them."""
    for index in _indexes:
        if index.rules is rules:
            return index
    _indexes[:] = [RuleIndex(rules), *_indexes[: _KEPT - 1]]
    return _indexes[0]
