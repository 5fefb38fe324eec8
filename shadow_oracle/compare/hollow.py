"""Hollow cells: those in which the golden only refused. A candidate that refuses everything would pass them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.errors import listing
from shadow_oracle.model.recorded import Recorded
from shadow_oracle.model.remarks import Kind, Remark
from shadow_oracle.model.verdict import CellResult

_REFUSED = Remark(Kind.REFUSED)


def hollow_cells(golden: Recorded | None, results: Sequence[CellResult]) -> tuple[str, ...]:
    rows = (golden.rows.get(result.id) for result in results) if golden else ()
    return tuple(row.id for row in rows if row is not None and row.state == "PASS" and _REFUSED in row.remarks)


def hollow_warnings(hollow: Sequence[str], selected: Sequence[CellInfo]) -> Iterator[str]:
    if not hollow:
        return
    yield (
        f"In {len(hollow)} cell{'s' if len(hollow) > 1 else ''} the golden only refused, which shows little of the "
        f"candidate: {listing(hollow)}. Where the refusal is the point, say so in expect.status."
    )
    ids = set(hollow)
    sizes, hollow_sizes = Counter(c.family for c in selected), Counter(c.family for c in selected if c.id in ids)
    families = [f'"{family}"' for family, count in hollow_sizes.items() if count == sizes[family]]
    if families:
        subject = f"families {listing(families)} have" if families[1:] else f"family {families[0]} has"
        yield f"The {subject} nothing else; check the arguments, files and credentials that those cells use."
