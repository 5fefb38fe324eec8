"""A finding while it is still being formed: the causes that belong together, each in its cell."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar

from shadow_oracle.compare.causes.cause import Cause, Detail
from shadow_oracle.model.verdict import CellResult, Difference

Item = TypeVar("Item")
Name = TypeVar("Name", bound=Hashable)

FEW = 5  # cells that each change in a way of their own are still worth a finding each
EXCEPTION = 3  # a finding is an exception to one that is at least this many times as common


class Seen(NamedTuple):
    """A cause in one cell."""

    cell: CellResult
    cause: Cause
    stands_for: str = ""  # the fingerprint of the difference "and N more", if the cause is among those

    def detail(self, name: str) -> Detail | None:
        return next((detail for detail in self.cause.details if detail.name == name), None)


class Finding(NamedTuple):
    seen: list[Seen]
    summary: str
    is_exception: bool = False

    @property
    def cells(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.cell.id for each in self.seen))


def by(items: Iterable[Item], key: Callable[[Item], Name]) -> dict[Name, list[Item]]:
    sorted_out: dict[Name, list[Item]] = {}
    for item in items:
        sorted_out.setdefault(key(item), []).append(item)
    return sorted_out


def differences_of(seen: list[Seen]) -> list[Difference]:
    return [difference for each in seen for difference in each.cause.differences]


def with_same_cells(findings: list[Finding]) -> Iterable[list[Finding]]:
    return by(findings, lambda finding: frozenset(finding.cells)).values()
