"""What is worth knowing about a cell that ran, beside its capture. A recording keeps these in the cell's row."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol

from shadow_oracle.model.errors import listing


class Kind(StrEnum):
    BYPASS = "bypass"  # the cell did not run the binary, so it cannot pass
    CAUTION = "caution"  # a warning that changes no verdict
    UNMATCHED = "unmatched"  # the filters of the probe that the text names left it nothing to compare
    SEEDED = "seeded"  # the database of the probe that the text names had rows before any cell, and they were left out
    BOOTED = "booted"  # the probe that the text names compared the rows that its service started with
    GOLDEN = "golden"  # the cell ran the binary with this sha256 as the golden
    LAYOUT = "layout"  # which of the files that it uses were executable, and which folders were empty
    MISMATCH = "mismatch"  # the capture differs from its driver's own reference
    REFUSED = "refused"  # the program only refused, and no `expect.status` says that this was meant


class Remark(NamedTuple):
    kind: Kind
    text: str = ""


WITH_FINDINGS = Remark(Kind.REFUSED, "findings")  # the exit code is that of a refusal, but the output looks like work


class Remarked(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def remarks(self) -> tuple[Remark, ...]: ...


def texts(cells: Iterable[Remarked], kind: Kind) -> list[str]:
    return [remark.text for cell in cells for remark in cell.remarks if remark.kind is kind]


def warnings(cells: Iterable[Remarked], kind: Kind, side: str = "", known: Collection[str] = ()) -> Iterator[str]:
    """One sentence for each distinct remark of this kind, naming its cells. Those that are `known` are left out."""
    ids: dict[str, list[str]] = {}
    for cell in cells:
        for text in texts([cell], kind) if cell.remarks else ():
            ids.setdefault(text, []).append(cell.id)
    consequence = ", which cannot pass" if kind is Kind.BYPASS else ""
    return (f"In {listing(named)}{side}{consequence}: {text}." for text, named in ids.items() if text not in known)


def seeded_row_warnings(cells: Sequence[Remarked]) -> Iterator[str]:
    for name in sorted(set(texts(cells, Kind.SEEDED)) - set(texts(cells, Kind.BOOTED))):
        yield (
            f'The probe "{name}" did not compare the rows that were there when its service had started. '
            "A cell with `boot: {}` compares them."
        )


def silent_probe_warnings(probes: Iterable[str]) -> Iterator[str]:
    for name in probes:
        yield f'The probe "{name}" saw nothing in any cell. Check its source, and that the service flushes it.'
