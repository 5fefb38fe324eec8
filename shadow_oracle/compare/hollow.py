"""Hollow cells: those in which the golden only refused. A candidate that refuses everything would pass them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.errors import listing
from shadow_oracle.model.recorded import Recorded
from shadow_oracle.model.remarks import WITH_FINDINGS, Kind, Remark
from shadow_oracle.model.verdict import CellResult
from shadow_oracle.model.words import plural

_REFUSED = Remark(Kind.REFUSED)


def hollow_cells(golden: Recorded | None, results: Sequence[CellResult]) -> tuple[str, ...]:
    rows = map(golden.rows.get, [result.id for result in results]) if golden else ()
    remarked = [row for row in rows if row is not None and row.remarks and row.state == "PASS"]
    return tuple(row.id for row in remarked if _REFUSED in row.remarks or WITH_FINDINGS in row.remarks)


def hollow_warnings(golden: Recorded | None, hollow: Sequence[str], selected: Sequence[CellInfo]) -> Iterator[str]:
    if golden is None or not hollow:
        return
    with_findings = [cell_id for cell_id in hollow if WITH_FINDINGS in golden.rows[cell_id].remarks]
    errors = [cell_id for cell_id in hollow if _REFUSED in golden.rows[cell_id].remarks]
    if errors:
        yield (
            f"In {plural(len(errors), 'cell')} the golden only refused, which shows little of the candidate: "
            f"{listing(errors)}. Where the refusal is the point, say so in expect.status."
        )
    if with_findings:
        yield (
            f"In {plural(len(with_findings), 'cell')} the golden printed a result and exited 1, as a linter does when "
            f"it has findings: {listing(with_findings)}. If that is meant, add `expect: {{status: 1}}` to each, or "
            "once under their file's `defaults`. Until then they count as refused."
        )
    families, of_findings = _families_of_only(hollow, selected), _families_of_only(with_findings, selected)
    if suspect := [family for family in families if family not in of_findings]:
        yield f"{_have_nothing_else(suspect)}; check the arguments, files and credentials that those cells use."
    if of_findings:
        yield f"{_have_nothing_else(of_findings)} than such findings."


def _families_of_only(ids: Sequence[str], selected: Sequence[CellInfo]) -> list[str]:
    wanted = set(ids)
    sizes, counts = Counter(c.family for c in selected), Counter(c.family for c in selected if c.id in wanted)
    return [f'"{family}"' for family, count in counts.items() if count == sizes[family]]


def _have_nothing_else(families: Sequence[str]) -> str:
    subject = f"families {listing(families)} have" if families[1:] else f"family {families[0]} has"
    return f"The {subject} nothing else"
