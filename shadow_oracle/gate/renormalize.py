"""Applies today's rules to captures that were taken earlier."""

from collections.abc import Iterator
from typing import NoReturn

from shadow_oracle.config.inputs import InputDigests
from shadow_oracle.config.secrets import secrets_of
from shadow_oracle.gate.cellrun import normalized
from shadow_oracle.gate.record import own_rule_ids, provenance_step
from shadow_oracle.gate.sharing import make_shareable
from shadow_oracle.model import patterns
from shadow_oracle.model.capture import WITHHELD, Capture
from shadow_oracle.model.cell import Product
from shadow_oracle.model.errors import ShadowError, suggest
from shadow_oracle.model.inputs import Inputs
from shadow_oracle.model.recorded import Row
from shadow_oracle.normalize.engine import normalize
from shadow_oracle.normalize.stand_ins import shows_a_stand_in
from shadow_oracle.sandbox.pool import Pool, usable_cores
from shadow_oracle.store.opening import open_recording
from shadow_oracle.store.writer import RecordingWriter


def _lost(task: int, sent: int, why: str) -> NoReturn:
    raise ShadowError(f"the rules could not be applied: {why}")


def normalize_capture(product: Product, cell_id: str, capture: Capture) -> Capture:
    """Under one cell's rules; with no id, under the rules that apply to every cell."""
    if secrets := secrets_of(product.settings):
        capture = secrets.scrub_capture(capture)
    if not cell_id:
        return normalize(capture, [*product.rules.harness, *(r for r in product.rules.own if r.cells is None)])
    cells = {cell.id: cell for cell in product.cells}
    if len(found := patterns.matching(cell_id, cells)) != 1:
        raise ShadowError(f'"{cell_id}" names {len(found)} cells, not one{suggest(cell_id, cells)}')
    (result,) = Pool(1, lambda _: [normalized(product, cells[found[0]], capture)], _lost).run(1)
    return result


def renormalize(product: Product, path: str, jobs: int | None = None) -> tuple[int, int]:
    """Gives how many cells were normalized again, and how many of them changed.

    Only a cell's rule digest moves: one whose definition was edited since is still skewed afterwards.
    """
    open_recording(path)
    cells = {cell.id: cell for cell in product.cells}
    digests = InputDigests(product)
    secrets = secrets_of(product.settings)
    with RecordingWriter(path, replace=True) as writer:
        recording = open_recording(path)
        if not recording.has_raw:
            raise ShadowError(f"{path} has no raw/ captures to start from; record it again with --force")
        ids = [cell_id for cell_id, row in recording.rows.items() if row.has_capture and cell_id in cells]

        def redo(number: int) -> Iterator[Row]:
            cell, row = cells[ids[number]], recording.rows[ids[number]]
            if (raw := recording.raw(cell.id)) is None:
                raise ShadowError(f'{recording.file(cell.id, "raw")} is gone; record "{cell.id}" again with --update')
            raw = secrets.scrub_capture(raw) if secrets else raw
            inputs = str(Inputs.parse(row.inputs)._replace(rules=digests.rules(cell)))
            is_withheld = WITHHELD in raw.measured
            capture = raw._replace(measured={}) if is_withheld else normalized(product, cell, raw)
            if (is_withheld and inputs != row.inputs) or shows_a_stand_in(raw, capture):
                raise ShadowError(
                    f'today\'s rules need a value in "{cell.id}" that could be a token, and so was kept out of git; '
                    "renormalize where the golden was recorded, or run `shadow record --update` with its binary"
                )
            yield writer.write_cell(row._replace(inputs=inputs), raw, capture, cell.options.expect)

        redone = {row.id: row for row in Pool(len(ids), redo, _lost).run(jobs or usable_cores())}
        changed = sum(row.checksum != recording.rows[row.id].checksum for row in redone.values())
        for cell_id in recording.rows.keys() - redone.keys():
            writer.carry_over(recording, cell_id)
        step = provenance_step("renormalize", product.settings.data, cells=len(redone), changed=changed)
        meta = {
            **recording.meta,
            "harness_rev": step["harness_rev"],
            "rules": own_rule_ids(product),
            "provenance": [*recording.meta.get("provenance", ()), step],
        }
        writer.finish(
            meta, recording.corpus.values(), make_shareable(product, writer, {**recording.rows, **redone}, jobs)
        )
    return len(redone), changed
