"""What a run of `shadow mutate` found."""

from collections.abc import Mapping
from typing import NamedTuple

from shadow_oracle.model.errors import EXIT_FAIL, EXIT_INCOMPLETE, EXIT_PASS
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.verdict import Side
from shadow_oracle.mutate.proof import Proof

FORMAT = 1
STATES = ("proven", "allowed", "blind", "broken", "gap", "incomplete")


class CellFinding(NamedTuple):
    id: str
    state: str  # one of STATES; "allowed" is blind within the budget
    proof: Proof = Proof({}, (), (), 0)
    detail: str = ""  # why it was not mutated

    def as_json(self) -> dict[str, Json]:
        return {
            "id": self.id,
            "state": self.state,
            "proven": list(self.proof.proven),
            "unproven": list(self.proof.unproven),
            "blind": [place.as_json() for place in self.proof.blind],
            "mutations": self.proof.mutations,
            "detail": self.detail,
        }


class MutantFinding(NamedTuple):
    name: str
    sha256: str
    red: Mapping[str, tuple[str, ...]]  # cell id -> the classes that failed
    green: Mapping[str, str]  # cell id -> what let it through
    unjudged: Mapping[str, str]  # cell id -> why


class Findings(NamedTuple):
    golden: Side
    seed: int
    selection: Mapping[str, Json] | None
    cells: tuple[CellFinding, ...]
    mutants: tuple[MutantFinding, ...] = ()
    overruns: tuple[str, ...] = ()  # of the budget's ceilings and floors
    notes: tuple[str, ...] = ()

    @property
    def totals(self) -> dict[str, int]:
        return {state: sum(cell.state == state for cell in self.cells) for state in STATES}

    @property
    def proven_with_blind_places(self) -> int:
        """They are among the proven: each class can go red, but not for a change in every place."""
        return sum(cell.state == "proven" and bool(cell.proof.blind) for cell in self.cells)

    @property
    def exit_code(self) -> int:
        totals = self.totals
        if totals["blind"] or totals["broken"] or self.overruns or any(mutant.green for mutant in self.mutants):
            return EXIT_FAIL
        unjudged = totals["incomplete"] or any(mutant.unjudged for mutant in self.mutants)
        return EXIT_INCOMPLETE if unjudged or not totals["proven"] + totals["allowed"] else EXIT_PASS

    @property
    def verdict(self) -> str:
        return {EXIT_PASS: "PASS", EXIT_INCOMPLETE: "INCOMPLETE"}.get(self.exit_code, "FAIL")

    def as_json(self) -> dict[str, Json]:
        return {
            "format": FORMAT,
            "verdict": self.verdict,
            "golden": {key: getattr(self.golden, key) for key in ("binary", "sha256", "version", "recording")},
            "seed": self.seed,
            "selection": self.selection,
            "totals": {
                "selected": len(self.cells),
                **self.totals,
                "proven_with_blind_places": self.proven_with_blind_places,
            },
            "cells": [cell.as_json() for cell in self.cells],
            "mutants": [mutant._asdict() for mutant in self.mutants],
            "budget": self.overruns,
            "notes": self.notes,
        }
