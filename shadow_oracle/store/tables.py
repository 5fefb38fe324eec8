"""The columns of `corpus.tsv`. A field that holds several values has one on each line."""

from functools import lru_cache

from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.recorded import Row
from shadow_oracle.model.remarks import Kind, Remark

CORPUS_COLUMNS = (*CellInfo._fields, "inputs", "checksum", "applied", "counts", "remarks")

_Listed = tuple[tuple[str, ...], tuple[tuple[str, int], ...], tuple[Remark, ...]]


def corpus_fields(cell: CellInfo, row: Row | None) -> list[str]:
    """A cell that was not tried has no row."""
    row = row or Row(cell.id, "SKIP")
    described = [cell.id, cell.family, cell.plane, str(cell.body_weight), "yes" if cell.reference else "", cell.unit]
    return [*described, row.inputs, row.checksum, *_joined(row.applied, row.counts, row.remarks)]


@lru_cache(maxsize=1024)
def _joined(applied: tuple[str, ...], counts: tuple[tuple[str, int], ...], remarks: tuple[Remark, ...]) -> list[str]:
    counted = [f"{unit}={count}" for unit, count in counts]
    remarked = [f"{kind}={' '.join(text.splitlines())}" for kind, text in remarks]
    return ["\n".join(applied), "\n".join(counted), "\n".join(remarked)]


@lru_cache(maxsize=1024)  # most rows are alike here, and can share one value
def listed_values(applied: str, counts: str, remarks: str) -> _Listed:
    """The last three columns. Raises `ValueError`."""
    counted = [line.rpartition("=") for line in counts.split("\n") if line]
    remarked = [line.partition("=") for line in remarks.split("\n") if line]
    return (
        tuple(applied.split("\n")) if applied else (),
        tuple((unit, int(count)) for unit, _, count in counted),
        tuple(Remark(Kind(kind), text) for kind, _, text in remarked),
    )


def from_format_1(row: Row) -> Row:
    """Format 1 kept one remark in the ledger, as the detail of a cell that ran."""
    word, _, text = row.detail.partition(": ")
    if row.state != "PASS" or word not in (Kind.BYPASS, Kind.CAUTION, Kind.UNMATCHED):
        return row
    texts = text.split(", ") if word == Kind.UNMATCHED else [text]
    return row._replace(detail="", remarks=tuple(Remark(Kind(word), each) for each in texts))
