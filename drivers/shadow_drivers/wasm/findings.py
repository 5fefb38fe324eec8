"""What a cell found: counts and a digest for each export, and the simplest few of its mismatches."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shadow_drivers.wasm import values
from shadow_drivers.wasm.values import Signature, Vector
from shadow_oracle.driver import Json

SHOWN_PER_KIND = 3  # of generated vectors, for each export and kind of mismatch; as many again of listed ones
MOST_SHOWN = 40
SHOWN_OUTCOMES = 4


class Mismatch(NamedTuple):
    kind: str  # such as result, trap, memory, or a register's name
    expected: str
    actual: str


class Failure(NamedTuple):
    complexity: int
    args: Vector
    mismatch: Mismatch
    line: int = 0


def show_outcome(outcome: Vector | str, kinds: Sequence[str]) -> str:
    if isinstance(outcome, str):
        return outcome
    return values.show_all(outcome, kinds) if outcome else "a return"


class Tally:
    """Of one export."""

    def __init__(self, export: str, signature: Signature) -> None:
        self.export, self.signature = export, signature
        self.calls = self.traps = self.mismatches = 0
        self.inconclusive: Counter[str] = Counter()
        self.outcomes: dict[str, Json] = {}
        self.digest = hashlib.sha256()
        self.failures: dict[tuple[str, bool], list[Failure]] = {}  # by kind, and whether the cell listed them

    def name_of(self, args: Vector) -> str:
        return f"{self.export}({values.show_all(args, self.signature.params)})"

    def keep(self, args: Vector, mismatches: Sequence[Mismatch], listed: bool, line: int = 0) -> None:
        complexity = values.complexity(args, self.signature.params)
        for mismatch in mismatches:
            kept = self.failures.setdefault((mismatch.kind, listed), [])
            if not any(failure.args == args for failure in kept):
                kept[:] = sorted([*kept, Failure(complexity, args, mismatch, line)])[:SHOWN_PER_KIND]

    def summary(self) -> dict[str, Json]:
        counts = {"traps": self.traps, "inconclusive": self.inconclusive.total()}
        summary: dict[str, Json] = {"calls": self.calls, "mismatches": self.mismatches}
        summary |= {name: count for name, count in counts.items() if count}
        return {
            **summary,
            **({"first": self.outcomes} if self.outcomes else {}),
            "digest": self.digest.hexdigest()[:16],
        }

    def listing(self, prefix: str) -> Iterator[Json]:
        """The simplest of each kind come first, so that a common fault does not hide a rare one."""
        by_kind: dict[str, dict[Vector, Failure]] = {}
        for (kind, _), kept in self.failures.items():
            by_kind.setdefault(kind, {}).update({failure.args: failure for failure in kept})
        ranked = sorted(pair for kept in by_kind.values() for pair in enumerate(sorted(kept.values())))
        for number, (_, failure) in enumerate(ranked):
            notes = [f"line {failure.line}"] if failure.line else []
            if number == 0:
                notes.append(f"{self.mismatches} of {self.calls} calls differ")
            yield item(prefix + self.name_of(failure.args), failure.mismatch, "; ".join(notes))


def item(path: str, mismatch: Mismatch, note: str = "") -> Json:
    return {"path": path, "expected": mismatch.expected, "actual": mismatch.actual, "note": note}


def capped(listings: Sequence[Sequence[Json]]) -> list[Json]:
    """Every export's first item comes before any second one."""
    ranked = sorted((rank, order) for order, listing in enumerate(listings) for rank in range(len(listing)))
    return [listings[order][rank] for rank, order in ranked[:MOST_SHOWN]]
