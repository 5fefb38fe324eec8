"""A recording as the judge sees it."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from shadow_oracle.model.capture import MISSED_EXPECT, Capture, State
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.remarks import Remark


class Row(NamedTuple):
    """A recording's account of one cell that it tried to run. The first four fields are its ledger row."""

    id: str
    state: State
    reason: str = ""
    detail: str = ""
    inputs: str = ""  # see `model.inputs`
    checksum: str = ""  # of its file, as written
    applied: tuple[str, ...] = ()  # the rules that fired
    counts: tuple[tuple[str, int], ...] = ()  # evidence of work: a unit and its count
    remarks: tuple[Remark, ...] = ()

    @property
    def has_capture(self) -> bool:
        return self.state == "PASS" or self.reason == MISSED_EXPECT


class Recorded(Protocol):
    path: str
    meta: dict[str, Json]
    corpus: Mapping[str, CellInfo]  # every cell that the data directory had, selected or not
    rows: Mapping[str, Row]
    skips_are_gaps: bool  # its cells may go unrun with no entry in a register

    def owes(self, cell_id: str) -> bool:
        """As a golden: whether the candidate must answer for this cell even after it has left the corpus."""

    def capture(self, cell_id: str) -> Capture | None:
        """None if its file is gone."""

    def raw(self, cell_id: str) -> Capture | None:
        """As it was before any rule. None if the recording does not keep that."""

    def as_written(self, cell_id: str) -> bytes | None:
        """Its file's bytes, if they are still those that were recorded, and a side with the same bytes would pass."""
