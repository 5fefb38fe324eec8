"""What a product forgives, and what it owes."""

from collections.abc import Mapping
from typing import NamedTuple

from shadow_oracle.model.errors import Where
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.observations import CRITICAL, declared, weight

KINDS = ("improvement", "breaking", "additive")


class HeaderChange(NamedTuple):
    """One header's value on each side, or its position in a list of names. None stands for absent."""

    name: str  # in lower case
    golden: Json
    candidate: Json
    is_position: bool = False


class Entry(NamedTuple):
    id: str
    kind: str
    cells: str
    expected_cells: int
    rationale: str
    classes: tuple[str, ...] = ()  # empty: the kind's default
    where: Where = Where("", 0)
    by: str | None = None
    signoff: Json = None
    changelog: str | None = None
    transform: tuple[tuple[str, str], ...] = ()
    premise: Json = None
    expires: Mapping[str, str] = {}
    # Cell id -> the fingerprints of the differences that were reviewed. None: any difference in its classes.
    change: Mapping[str, tuple[str, ...]] | None = None
    null_to_value: tuple[str, ...] = ()
    description_corrections: tuple[str, ...] = ()
    text_list_growth: bool = False
    new_route: bool = False
    headers: tuple[HeaderChange, ...] = ()
    cost: Mapping[str, float] = {}  # the ratios up to which it accepts the class `cost`

    @property
    def rewrites(self) -> bool:
        return bool(self.transform or self.headers)

    def claims(self, name: str) -> bool:
        """Whether the entry speaks of this class at all. Its proofs and limits come after."""
        if not declared(name).is_forgivable:
            return False
        if self.classes:
            return name in self.classes
        if self.kind == "additive":
            return name in ("body", "headers") or (name == "status" and self.new_route)
        return name != "missing.golden" if self.kind == "breaking" else weight(name) < CRITICAL


class Gap(NamedTuple):
    id: str
    cells: str
    expected_cells: int
    reason: str
    owner: str
    rationale: str
    where: Where = Where("", 0)
    names_a_suite: bool = False  # of rigs.yaml, so it need not match any cell


class Register(NamedTuple):
    entries: tuple[Entry, ...] = ()
    gaps: tuple[Gap, ...] = ()
    owed: tuple[str, ...] = ()  # the baseline: ids that may not disappear
