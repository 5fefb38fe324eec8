"""Product mutants: binaries that are known to be broken, run for real. They prove the drivers and probes too."""

import os
import tempfile
from collections.abc import Collection, Sequence
from contextlib import closing
from typing import NamedTuple

from shadow_oracle.builds.binaries import resolve_binary
from shadow_oracle.builds.variables import variables
from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.compare.standing import Standing
from shadow_oracle.config.inputs import InputDigests
from shadow_oracle.config.schema import Fields
from shadow_oracle.gate.cellrun import normalized
from shadow_oracle.gate.runner import run_cells
from shadow_oracle.model import patterns, placeholders
from shadow_oracle.model.capture import Outcome
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.errors import ShadowError, suggest
from shadow_oracle.model.inputs import RULES_MOVED, Inputs
from shadow_oracle.model.remarks import Remark
from shadow_oracle.model.settings import Settings
from shadow_oracle.mutate.findings import MutantFinding
from shadow_oracle.sandbox import process
from shadow_oracle.store.recording import Recording

BUILD_SECONDS = 3600


def plan(product: Product, names: Sequence[str], selected: Collection[str]) -> dict[str, list[Cell]]:
    """Mutant -> the selected cells that it must turn red. No names means every mutant."""
    mutants = product.settings.config.get("mutants", {})
    if not mutants:
        raise ShadowError("oracle.yaml has no `mutants`; name a broken binary there, and the cells that it turns red")
    ids = {cell.id: None for cell in product.cells}
    planned = {}
    for name in names or mutants:
        if name not in mutants:
            raise ShadowError(f'there is no mutant "{name}" in oracle.yaml{suggest(name, mutants)}')
        spec = mutants[name]
        if "bin" not in spec and "{{out}}" not in spec.get("build", ""):
            raise mutants.error(name, f'mutant "{name}" needs `bin`, or a `build` command that writes {{{{out}}}}')
        reds: set[str] = set()
        for pattern in spec["reds"]:
            try:
                found = patterns.matching(pattern, ids)
            except ShadowError as problem:
                raise spec.error("reds", str(problem)) from None
            if not found:
                raise spec.error("reds", f'"{pattern}" matches no cell{suggest(pattern, ids)}')
            reds.update(found)
        if cells := [cell for cell in product.cells if cell.id in reds and cell.id in selected]:
            planned[name] = cells
    return planned


class Result(NamedTuple):
    """What the gate would make of one cell under another binary."""

    red: tuple[str, ...] | None  # the classes that fail; None if it could not be judged
    why: str = ""  # it stayed green, or was not judged
    remarks: tuple[Remark, ...] = ()


def run_mutant(
    product: Product, golden: Recording, standing: Standing, name: str, cells: Sequence[Cell], jobs: int | None
) -> MutantFinding:
    with tempfile.TemporaryDirectory(prefix="shadow-mutant-") as folder:
        binary = _binary(product.settings, name, os.path.join(folder, "mutant"))
        results = run_against(product, golden, standing, binary, cells, jobs)
    return MutantFinding(
        name,
        binary.sha256,
        red={cell_id: result.red for cell_id, result in results.items() if result.red},
        green={cell_id: result.why for cell_id, result in results.items() if result.red == ()},
        unjudged={cell_id: result.why for cell_id, result in results.items() if result.red is None},
    )


def run_against(
    product: Product, golden: Recording, standing: Standing, binary: Binary, cells: Sequence[Cell], jobs: int | None
) -> dict[str, Result]:
    digests = InputDigests(product)
    found = {cell.id: Result(None, why) for cell in cells if (why := _incomparable(golden, cell, digests))}
    runnable = [cell for cell in cells if cell.id not in found]
    raws = {cell.id: golden.raw(cell.id) for cell in runnable}  # here, since a worker leaves this directory

    def judged(cell: Cell, outcome: Outcome) -> tuple[str, Result]:
        raw = raws[cell.id]
        if outcome.broke:
            return cell.id, Result(("broken",))
        if outcome.capture is None or raw is None:
            return cell.id, Result(None, f"{outcome.reason}: {outcome.detail}")
        before, after = normalized(product, cell, raw), normalized(product, cell, outcome.capture)
        already = {difference.fingerprint for difference in judge_cell(cell.info, before, before).differences}
        result = judge_cell(cell.info, before, after, standing.entries(cell.id))
        failed = [d.class_ for d in result.differences if not d.forgiven_by and d.fingerprint not in already]
        why = f'entry "{result.entries[0]}" forgives it' if result.entries else "nothing differs under the rules"
        return cell.id, Result(tuple(dict.fromkeys(failed)), why, outcome.remarks)

    with closing(run_cells(product, binary, runnable, jobs, judged)) as results:
        found.update(results)
    return {cell.id: found[cell.id] for cell in cells}


def _incomparable(golden: Recording, cell: Cell, digests: InputDigests) -> str | None:
    """A cell that was edited since the golden could be red under any binary."""
    row = golden.rows.get(cell.id)
    if row is None or row.state != "PASS" or not os.path.exists(golden.file(cell.id, "raw")):
        return "the golden has no raw capture of it"
    moved = [what for what in Inputs.parse(row.inputs).moved(digests.of(cell)) if what != RULES_MOVED]
    return f"{' and '.join(moved)} changed since the golden; record it again with --update" if moved else None


def _binary(settings: Settings, name: str, out: str) -> Binary:
    spec: Fields = settings.config["mutants"][name]
    lookup = variables({"out": out, "root": settings.root, "data": settings.data, "lbrace": "{{"})
    try:
        given = placeholders.fill_text(spec.get("bin", "{{out}}"), lookup)
        if "build" in spec:
            _build(placeholders.fill_text(spec["build"], lookup), settings.root)
        if given not in settings.binaries:
            given = os.path.join(settings.data, given)
        return resolve_binary(settings, given)
    except ShadowError as problem:
        raise spec.error(None, f'mutant "{name}": {problem}') from None


def _build(line: str, root: str) -> None:
    log = bytearray()
    try:
        status = process.run_command(line, root, BUILD_SECONDS, on_stdout=log.extend, on_stderr=log.extend).status
    except TimeoutError:
        raise ShadowError(f"its build ran past {BUILD_SECONDS} s; build it beforehand, and give `bin`") from None
    if status:
        tail = log[-65536:].decode(errors="replace").splitlines()[-20:]
        raise ShadowError("\n  ".join([f"its build exited {status}", *tail]))
