"""`budget.yaml`: ceilings and floors in a tracked file, where a reviewer sees them move."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.ci_checks.rigs.baseline import read_baseline
from shadow_oracle.config import locate, nodes
from shadow_oracle.config.rules import check_class
from shadow_oracle.config.schema import Checked, Integer, ListOf, MapOf, Record
from shadow_oracle.disk import replace_file
from shadow_oracle.model import patterns
from shadow_oracle.model.cell import Product
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.exactjson import quote
from shadow_oracle.mutate.ledger import suite_rows_seen_red

FORMAT = 1
NEVER_RED_ROWS = "never_red_rows"
CEILINGS = {
    "blind_cells": "cells with a class that is wholly blind",
    "gaps": "cells that accepted-gaps names",
    "exemptions": "cells under an entry with no `change`, `transform` or additive proof to hold it",
    NEVER_RED_ROWS: "passing rows of external suites that were never seen red",
}
FLOORS = {
    "cells": "cells in the corpus",
    "proven_cells": "cells whose every class can go red",
}
BUDGET = Record(
    {
        "format": Integer("This file's format.", least=1),
        "ceilings": Record(
            {key: Integer(f"The most {what}.", least=0) for key, what in CEILINGS.items()}, "Counts that may not rise."
        ),
        "floors": Record(
            {key: Integer(f"The fewest {what}.", least=0) for key, what in FLOORS.items()}, "Counts that may not fall."
        ),
        "blind": MapOf(
            ListOf(Checked(check_class), single=True, least=1),
            "Cell id -> the classes in which it may be wholly blind.",
            verbatim=True,
        ),
    },
    "Ceilings and floors that move only in review.",
)

Measures = Mapping[str, int]


class Budget(NamedTuple):
    path: str
    ceilings: Mapping[str, int]
    floors: Mapping[str, int]
    blind: Mapping[str, Sequence[str]]

    def allows(self, cell_id: str, classes: Collection[str] | None) -> bool:
        """Whether the cell is blind, and only where it may be."""
        return bool(classes) and set(classes or ()) <= set(self.blind.get(cell_id, ()))

    def overruns(self, measured: Measures) -> Iterator[str]:
        for key, most in self.ceilings.items():
            if measured.get(key, 0) > most:
                yield f"ceilings.{key} is {most}, but there are {measured[key]} {CEILINGS[key]}"
        for key, least in self.floors.items():
            if measured.get(key, least) < least:
                yield f"floors.{key} is {least}, but there are only {measured[key]} {FLOORS[key]}"

    def slack(self, product: Product, unproven: Mapping[str, Collection[str]]) -> list[str]:
        """`unproven` has every cell that was mutated."""
        ids = {cell.id for cell in product.cells}
        spare = [
            f"{cell_id} ({name})"
            for cell_id, classes in self.blind.items()
            for name in classes
            if cell_id not in ids or name not in unproven.get(cell_id, classes)
        ]
        return [f"No longer blind, so take them out of {self.path}: {listing(spare)}."] if spare else []

    def loosenings(self, base: "Budget") -> Iterator[str]:
        for key, was in base.ceilings.items():
            if self.ceilings.get(key, was + 1) > was:
                yield f"ceilings.{key} was {was}, and is now {self.ceilings.get(key, 'gone')}"
        for key, was in base.floors.items():
            if self.floors.get(key, 0) < was:
                yield f"floors.{key} was {was}, and is now {self.floors.get(key, 'gone')}"
        for cell_id, classes in self.blind.items():
            if gained := [name for name in classes if name not in base.blind.get(cell_id, ())]:
                yield f'"{cell_id}" may now be blind in {", ".join(gained)}'


def load_budget(data: str) -> Budget | None:
    path = locate.find(data, "budget")
    return None if path is None else read_budget(nodes.read_file(path))


def read_budget(node: nodes.Node) -> Budget:
    stated = node.value.get("format") if isinstance(node.value, dict) else None
    if stated is not None and (number := BUDGET.fields["format"].read(stated, None, "format")) > FORMAT:
        raise stated.error(f"this is format {number}, and this version reads {FORMAT}; upgrade shadow-oracle")
    written = BUDGET.read(node, None, "the budget")
    budget = Budget(node.file, *(written.get(key, {}) for key in ("ceilings", "floors", "blind")))
    if not any(budget[1:]):
        raise node.error("the budget holds nothing; restore it, or delete it and run `shadow mutate --adopt`")
    return budget


def measure(product: Product, proven: int | None, blind: int | None) -> Measures:
    """A count that is None was not taken over the whole corpus, and is left out."""
    ids = {cell.id: None for cell in product.cells}
    register = product.register
    unheld = [e for e in register.entries if e.change is None and not e.rewrites and e.kind != "additive"]
    baseline = read_baseline(product.settings.data)
    counts = {
        NEVER_RED_ROWS: len(baseline.passed - suite_rows_seen_red(product.settings.data)) if baseline else None,
        "blind_cells": blind,
        "gaps": len({cell_id for gap in register.gaps for cell_id in patterns.matching(gap.cells, ids)}),
        "exemptions": len({cell_id for entry in unheld for cell_id in patterns.matching(entry.cells, ids)}),
        "cells": len(ids),
        "proven_cells": proven,
    }
    return {key: count for key, count in counts.items() if count is not None}


def check_adoptable(budget: Budget | None, *, filtered: bool) -> None:
    if budget is not None:
        raise ShadowError(f"{budget.path} exists, and --adopt would loosen it unseen; edit it, or delete it first")
    if filtered:
        raise ShadowError("--adopt measures the whole corpus; leave out the filters")


def adopt(data: str, measured: Measures, blind: Mapping[str, Sequence[str]]) -> Budget:
    """Writes the budget that the corpus meets exactly today."""
    text = f"format: {FORMAT}\n"
    for section, keys in (("ceilings", CEILINGS), ("floors", FLOORS)):
        text += f"{section}:\n"
        text += "".join(f"  {key}: {measured[key]}  # {what}\n" for key, what in keys.items() if key in measured)
    rows = [f"  {_scalar(cell_id)}: [{', '.join(map(_scalar, blind[cell_id]))}]\n" for cell_id in sorted(blind)]
    text += "blind:\n" + "".join(rows) if rows else "blind: {}\n"
    path = os.path.join(data, "budget.yaml")
    budget = read_budget(nodes.parse_yaml(text, nodes.shown_path(path)))
    replace_file(path, text.encode())
    return budget


def _scalar(text: str) -> str:
    if text.isascii() and text.replace(".", "").isalnum():
        return text
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quote(text))
