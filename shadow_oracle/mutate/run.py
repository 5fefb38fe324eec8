"""`shadow mutate`: every selected cell of a recording, under today's rules, registers and budget."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple, NoReturn

from shadow_oracle.compare.reconcile import registered
from shadow_oracle.compare.standing import Standing
from shadow_oracle.config.secrets import secrets_of
from shadow_oracle.gate.record import Progress, selected_cells
from shadow_oracle.gate.replay import default_golden
from shadow_oracle.model.cell import Cell, Product
from shadow_oracle.model.errors import Overrun, ShadowError
from shadow_oracle.model.selection import Selection
from shadow_oracle.model.verdict import Side
from shadow_oracle.mutate import budget as budgets
from shadow_oracle.mutate import ledger, mutants
from shadow_oracle.mutate.control import with_control
from shadow_oracle.mutate.findings import CellFinding, Findings, MutantFinding
from shadow_oracle.mutate.ledger import Sighting
from shadow_oracle.mutate.proof import prove_capture
from shadow_oracle.sandbox import pool
from shadow_oracle.store.opening import open_recording
from shadow_oracle.store.recording import Recording

CELL_SECONDS = 300.0  # for all the mutations of one cell


class MutateOptions(NamedTuple):
    selection: Selection = Selection()
    jobs: int | None = None
    seed: int = 0
    mutants: Sequence[str] | None = None  # empty: all of them
    adopt: bool = False
    keep_ledger: bool = True
    progress: Progress | None = None


def mutate(product: Product, golden: str | None, options: MutateOptions) -> Findings:
    data, filters = product.settings.data, options.selection.as_json()
    cells = selected_cells(product, options.selection)
    recording = _open(product, golden)
    budget = budgets.load_budget(data)
    if options.adopt:
        budgets.check_adoptable(budget, filtered=filters is not None)
    if options.keep_ledger:
        ledger.read_ledger(data)  # a damaged one is refused before the work, not after
    meta = recording.meta
    side = Side(str(meta.get("binary")), meta.get("binary_sha256"), meta.get("version"), recording.path)
    today = time.strftime("%Y-%m-%d", time.gmtime())
    standing = _standing(product, recording, today, side.version and str(side.version))
    planned: dict[str, list[Cell]] = {}
    if options.mutants is not None:
        planned = mutants.plan(product, options.mutants, {cell.id for cell in cells})
        if options.selection.shard is None:  # else another shard has them
            if not planned:
                raise ShadowError("no mutant names any of the selected cells; loosen the filter")
            for name in (name for name in options.mutants if name not in planned):
                raise ShadowError(f"--mutant {name} would be ignored: none of its cells is selected; loosen the filter")

    found = _mutate_cells(product, recording, standing, cells, options)
    found, notes = with_control(product, recording, standing, found, options.jobs)
    caught = [mutants.run_mutant(product, recording, standing, *item, options.jobs) for item in planned.items()]
    blind = {cell.id: cell.proof.unproven for cell in found if cell.proof.unproven}
    proven = [cell.id for cell in found if cell.state == "proven"]
    measured = budgets.measure(product, None if filters else len(proven), None if filters else len(blind))
    if options.adopt:
        if not proven and not blind:
            raise ShadowError("no cell could be mutated, so there is nothing to adopt; record the golden first")
        budget = budgets.adopt(data, measured, blind)
        notes.append(f"Wrote {budget.path}. Commit it; from here on, only new blindness fails.")
    if budget is not None:
        found = [
            cell._replace(state="allowed") if budget.allows(cell.id, blind.get(cell.id)) else cell for cell in found
        ]
        notes += budget.slack(product, {cell.id: cell.proof.unproven for cell in found if cell.proof.mutations})
    if options.keep_ledger:
        _keep_ledger(product, found, caught, today)
    selection = filters and {**filters, "selected": len(cells), "corpus": len(product.cells)}
    overruns = tuple(budget.overruns(measured)) if budget else ()
    return Findings(side, options.seed, selection, tuple(found), tuple(caught), overruns, tuple(notes))


def _open(product: Product, golden: str | None) -> Recording:
    if (golden := golden or default_golden(product)) is None:
        raise ShadowError("there is no golden; record one with `shadow record --bin BIN`, or name one with --golden")
    recording = open_recording(golden)
    if not recording.has_raw:
        raise ShadowError(
            f"{golden} has no raw/ captures to start from, and mutations must go through the rules; "
            "record it again with `shadow record`"
        )
    return recording


def _standing(product: Product, recording: Recording, today: str, version: str | None) -> Standing:
    """A premise is about a candidate that does not exist yet and may well meet it, so its entry counts as in force."""
    register = product.register
    register = register._replace(entries=tuple(entry._replace(premise=None) for entry in register.entries))
    standing = Standing(register, registered({cell.id: cell.info for cell in product.cells}, recording, register.owed))
    standing.test_conditions(today, version, lambda _: None)
    return standing


def _mutate_cells(
    product: Product, recording: Recording, standing: Standing, cells: Sequence[Cell], options: MutateOptions
) -> list[CellFinding]:
    secrets = secrets_of(product.settings)

    def finding(cell: Cell) -> CellFinding:
        row = recording.rows.get(cell.id)
        if row is not None and row.state == "FAIL":
            return CellFinding(cell.id, "broken", detail=f"golden: {row.detail}")
        if row is None or row.state == "SKIP":
            reason, detail = (row.reason, row.detail) if row else ("no-golden", "the golden has no recording of it")
            state = "gap" if standing.gap(cell.id, reason) else "incomplete"
            return CellFinding(cell.id, state, detail=f"{reason}: {detail}")
        if (raw := recording.raw(cell.id)) is None:
            detail = f"{os.path.relpath(recording.file(cell.id, 'raw'), recording.path)} is gone; record it again"
            return CellFinding(cell.id, "incomplete", detail=detail)
        raw = secrets.scrub_capture(raw) if secrets else raw
        proof = prove_capture(cell.info, raw, product.rules.all_of(cell), standing.entries(cell.id), options.seed)
        return CellFinding(cell.id, "blind" if proof.unproven else "proven", proof)

    def work(number: int) -> Iterator[CellFinding]:
        pool.limit_time(CELL_SECONDS)
        try:
            result = finding(cells[number])
        except Overrun:
            lost(number, 0, f"it ran past {CELL_SECONDS:g} s; look for a slow regex in its rules")
        except ShadowError as problem:
            lost(number, 0, str(problem))
        finally:
            pool.limit_time(0)
        yield result

    def lost(number: int, sent: int, why: str) -> NoReturn:
        raise ShadowError(f'cell "{cells[number].id}" could not be mutated: {why}')

    found: dict[str, CellFinding] = {}
    with closing(pool.Pool(len(cells), work, lost).run(options.jobs or pool.usable_cores())) as results:
        for result in results:
            found[result.id] = result
            if options.progress:
                options.progress("mutating", len(found), len(cells))
    return [found[cell.id] for cell in cells]


def _keep_ledger(product: Product, cells: Sequence[CellFinding], caught: Sequence[MutantFinding], today: str) -> None:
    sightings = []
    for cell in cells:
        if cell.proof.mutations:
            red = ",".join(f"{name}={kind}" for name, kind in cell.proof.proven.items())
            sightings.append(Sighting(cell.id, ledger.CAPTURE, red, ",".join(cell.proof.unproven), today))
    for mutant in caught:
        sightings += [Sighting(c, f"mutant:{mutant.name}", ",".join(red), "", today) for c, red in mutant.red.items()]
    ids = {cell.id for cell in product.cells}
    sources = {ledger.CAPTURE, *(f"mutant:{name}" for name in product.settings.config.get("mutants", ()))}
    refuted = {(cell_id, f"mutant:{mutant.name}") for mutant in caught for cell_id in mutant.green}

    def outdated(row: Sighting) -> bool:
        if row.source.startswith(ledger.SUITE):
            return False
        return row.cell not in ids or row.source not in sources or (row.cell, row.source) in refuted

    ledger.update_ledger(product.settings.data, sightings, outdated)
