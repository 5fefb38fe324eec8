"""Reads a recording that busbar-oracle wrote. All that is particular to those is here.

Such a recording has no format number, no corpus table and no raw captures. Its rows do not say what a cell's inputs
were, so two of them are comparable only if they were made under the same harness revisions. A cell that it skipped is
a gap by that fact alone, and every cell in its ledger is owed.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import cast, get_args

from shadow_oracle.model import exactjson
from shadow_oracle.model.capture import Capture, State, as_body
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.recorded import Row
from shadow_oracle.store.recording import Recording

_PROBES = ("usage", "metrics", "audit")
# Older cells leave out what newer ones store empty.
_EMPTY_EFFECTS: dict[str, object] = {"usage": {}, "metrics": {}, "stderr": "", "readback": [], "files": []}
# Whether these fire on one side says nothing of the product. The first five sort what happened to be out of order, and
# the last drops a line about the recording machine.
_RULES_OF_CHANCE = {
    "boot.pool-order",
    "boot.error-order",
    "boot.exhaustion-order",
    "boot.pair-order",
    "keys.order",
    "stderr.platform-capability",
}


class BusbarRecording(Recording):
    skips_are_gaps = True
    lacks_inputs = "was written by busbar-oracle, under rules of its own"

    def owes(self, cell_id: str) -> bool:
        return True

    def corpus_to_judge(self, candidate: Mapping[str, CellInfo]) -> dict[str, CellInfo]:
        return {cell_id: info for cell_id, info in candidate.items() if cell_id in self.rows}

    def revision_skew(self, other: Recording) -> str | None:
        mine, theirs = _revisions(self.meta), _revisions(other.meta)
        if mine == theirs and isinstance(other, BusbarRecording):
            return None
        return f"the recordings' revisions differ ({', '.join(sorted(rev[:12] for rev in mine ^ theirs))})"

    def require_writable(self) -> None:
        raise ShadowError(f"{self.path} was written by busbar-oracle, and can only be read by `shadow diff`")

    def _read_tables(self) -> None:
        rows: dict[str, Row] = {}
        for line, fields in self.table("ledger.tsv", escaped=False):
            cell_id, state, *said = [*fields, ""]
            if not cell_id or state not in get_args(State):
                raise self.corrupt("ledger.tsv", line, "this is not a ledger row")
            reason = {"SKIP": "absent-fixture", "FAIL": "broken"}.get(state, "")
            rows[cell_id] = Row(cell_id, cast(State, state), reason, "; ".join(filter(None, said)))
        for cell_id, row in rows.items():
            if row.state == "PASS" and (error := self._harness_error(cell_id)):
                rows[cell_id] = Row(cell_id, "FAIL", "broken", f"its script reported a harness_error: {error}")
        self.rows = rows
        self.corpus = {cell_id: CellInfo(cell_id, cell_id.partition("|")[0]) for cell_id in rows}

    def _harness_error(self, cell_id: str) -> str | None:
        """Older recorders let such a cell pass. A file that cannot be read is reported when the cell is judged."""
        with suppress(OSError, ValueError), open(self.file(cell_id), "rb") as file:
            if b'"harness_error"' in (data := file.read()):
                effects = self.parse(cell_id, data).effects
                return exactjson.dumps(effects["harness_error"]) if "harness_error" in effects else None
        return None

    def file(self, cell_id: str, folder: str = "cells") -> str:
        return f"{self.path}/{folder}/{re.sub(r'[^A-Za-z0-9._+-]', '_', cell_id.replace('|', '__'))}.json"

    def as_written(self, cell_id: str) -> bytes | None:
        return None

    def parse(self, cell_id: str, data: bytes) -> Capture:
        cell = exactjson.loads(data.decode("utf-8-sig"))
        if not isinstance(cell, dict) or not cell.keys() & {"status", "body"}:
            raise ValueError("it is not a cell")
        headers, effects = cell.pop("headers", None) or {}, cell.pop("effects", None) or {}
        if not isinstance(headers, dict) or not isinstance(effects, dict):
            raise ValueError("its headers and effects must be objects")
        rules = [cell.pop("applied", None) or [], effects.pop("exec_rules", None) or []]
        if not all(isinstance(part, list) for part in rules):
            raise ValueError("its applied rules must be a list")
        status, body, frames = cell.pop("status", None), as_body(cell.pop("body", "")), cell.pop("ws", None)
        effects = {**_EMPTY_EFFECTS, **effects, **({"$unknown": cell} if cell else {})}
        applied = tuple(sorted({str(rule) for part in rules for rule in part} - _RULES_OF_CHANCE))
        return Capture(status, headers, body, effects, frames, probes=_PROBES, applied=applied)


def _revisions(meta: Mapping[str, Json]) -> set[str]:
    """Every harness revision that a recording's cells came from."""
    parts: list[Json]
    history: list[Json]
    parts, history = (
        meta[key] if isinstance(meta.get(key), list) else [] for key in ("merged_from", "harness_rev_history")
    )
    found = [meta.get("harness_rev"), meta.get("harness_rev_recorded"), *history]
    found += [part.get("harness_rev") for part in parts if isinstance(part, dict)]
    return {str(revision) for revision in found if revision}
