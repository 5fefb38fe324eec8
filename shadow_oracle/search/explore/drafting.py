"""Findings as cells: to record for the report, and to keep in `cells/explored.yaml`."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from shadow_oracle.config import locate, nodes
from shadow_oracle.config.cells import CellReader
from shadow_oracle.config.editing import append_items
from shadow_oracle.model import placeholders
from shadow_oracle.model.cell import Cell, Product
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import fingerprint
from shadow_oracle.search.explore.cases import DATA, Case, Role, definition
from shadow_oracle.search.explore.findings import Finding
from shadow_oracle.search.explore.pairs import FAMILY, Pairs, Trial
from shadow_oracle.search.explore.shrinking import PATIENCE
from shadow_oracle.search.explore.signs import is_refusal


class Draft(NamedTuple):
    written: dict[str, Json]
    cell: Cell  # under the rules of the cell that it grew from, which the written one lacks
    is_blocked: bool
    finding: Finding | None = None


def drafts_of(findings: Iterable[Finding], pairs: Pairs) -> list[Draft]:
    """Two findings may have one input, and then share an id."""
    return [draft_of(finding.trial, pairs, finding) for finding in findings]


def draft_of(trial: Trial, pairs: Pairs, finding: Finding | None = None) -> Draft:
    origin, product = pairs.origins[trial.case.origin], pairs.product
    content = definition(trial.case, origin)
    written = {"id": f"{FAMILY}|{_name(trial.case)}{fingerprint(content, 6)}", **content}
    if is_refusal(trial.status) and not isinstance(trial.status, list):
        written["expect"] = {"status": trial.status}  # or a golden that crashes, or only refuses, would be suspect
    if any(sign.is_hang for sign in trial.signs):
        written["timeout_secs"] = round(pairs.cell(trial.case, PATIENCE).timeout)
    cell = CellReader(product.settings).read(nodes.from_value(written, "an invented cell"), {})
    scoped = [rule for rule in product.rules.own if origin.cell and rule.applies_to(origin.cell.id)]
    inherited = tuple(rule._replace(cells=None) for rule in scoped if not rule.applies_to(cell.id))
    alone = cell._replace(rules=cell.rules + inherited, shares_boot=False, info=cell.info._replace(unit=""))
    return Draft(written, alone, trial.is_blocked, finding)


def _name(case: Case) -> str:
    shown = (part for part in case.parts if part.role not in (*DATA, Role.HEADER))
    text = placeholders.PLACEHOLDER.sub("", " ".join(word for part in shown for word in (part.name, *part.values)))
    name = re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:32].rstrip("-")
    return name and f"{name}-"


def explored_path(data: str) -> str:
    return locate.find(os.path.join(data, "cells"), FAMILY) or os.path.join(data, "cells", f"{FAMILY}.yaml")


def write(product: Product, drafts: Sequence[Draft]) -> list[str]:
    """Gives the ids that are new. An input that the confinement stopped is left out: `replay` would not stop it."""
    known = {cell.id for cell in product.cells}
    new = {draft.cell.id: draft.written for draft in drafts if not draft.is_blocked and draft.cell.id not in known}
    append_items(explored_path(product.settings.data), "cells", list(new.values()))
    return list(new)
