"""The control: runs each cell for real against a program that only fails.

Damage to a capture shows that the rules and the register would let a change through to the verdict. It cannot show that
the capture depends on the binary at all, as it does not for a script that checks nothing, or a line that ends in
`>/dev/null; true`. A cell that stays green here is not proven, whatever the damage showed.
"""

import os
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

from shadow_oracle.compare.standing import Standing
from shadow_oracle.config.digests import file_sha256
from shadow_oracle.model import remarks
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.errors import listing
from shadow_oracle.model.remarks import Kind
from shadow_oracle.mutate.findings import CellFinding
from shadow_oracle.mutate.mutants import Result, run_against
from shadow_oracle.mutate.proof import Proof
from shadow_oracle.mutate.trial import Blind
from shadow_oracle.sandbox.witness import NEVER_STARTED
from shadow_oracle.store.recording import Recording

_EXIT_CODES = (9, 7)  # the second is for a cell whose golden happens to fail just as the first does
_STAYS_GREEN = "it stays green when the binary is replaced by a program that only fails, so it checks nothing of it"


class Controlled(NamedTuple):
    findings: list[CellFinding]
    notes: list[str]


def with_control(
    product: Product, golden: Recording, standing: Standing, findings: Sequence[CellFinding], jobs: int | None
) -> Controlled:
    proven = {finding.id for finding in findings if finding.proof.proven}
    cells = [cell for cell in product.cells if cell.id in proven and _can_run(product, cell)]
    results: dict[str, Result] = {}
    for code in _EXIT_CODES:
        with tempfile.TemporaryDirectory(prefix="shadow-control-") as folder:
            results |= run_against(product, golden, standing, _failing_binary(folder, code), cells, jobs)
        if not (cells := [cell for cell in cells if results[cell.id].red == ()]):
            break

    # A binary with variables of its own may be reached through those, and the control has none.
    spec = product.settings.binaries.get(str(golden.meta.get("binary")))
    has_other_way = spec is not None and bool(spec.env)
    controlled, left_out = [], []
    for finding in findings:
        result = results.get(finding.id)
        why_not_started = remarks.texts([golden.rows[finding.id]], Kind.BYPASS) if finding.id in proven else []
        was_missed = result is not None and any(remark.text == NEVER_STARTED for remark in result.remarks)
        if finding.id not in proven:
            pass
        elif why_not_started:
            finding = CellFinding(finding.id, "incomplete", detail=f"unmet-precondition: {why_not_started[0]}")
        elif result is None or result.red is None or (was_missed and has_other_way):
            left_out.append(finding.id)
        elif not result.red:
            finding = _unproven(finding)
        controlled.append(finding)
    if not left_out:
        return Controlled(controlled, [])
    note = f"{listing(left_out)} could not be run against a failing binary here, so only their captures were tried."
    return Controlled(controlled, [note])


def _can_run(product: Product, cell: Cell) -> bool:
    """A server at a URL is nobody's binary, and must get no requests that the user did not ask for."""
    service = product.settings.services.get(cell.service or "")
    if service is not None and (service.url or service.is_implied):
        return False
    return all(name[4:] in os.environ for name in cell.placeholders if name.startswith("env."))


def _failing_binary(folder: str, code: int) -> Binary:
    path = os.path.join(folder, "fails")
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o755), "w") as file:
        file.write(f"#!/bin/sh\nexit {code}\n")
    return Binary("the control", (path,), file_sha256(path))


def _unproven(finding: CellFinding) -> CellFinding:
    earlier = finding.proof
    places = tuple(Blind(name, "", None, "", "control", "failing binary") for name in earlier.proven)
    proof = Proof({}, (*earlier.proven, *earlier.unproven), places + earlier.blind, earlier.mutations)
    return CellFinding(finding.id, "blind", proof, _STAYS_GREEN)
