"""The report as lines for a terminal or a CI log. Passing work shrinks to one line."""

from collections.abc import Callable, Iterable, Iterator

from shadow_oracle.model.verdict import CellResult, Difference, Report, Verdict
from shadow_oracle.report import selecting, wording
from shadow_oracle.report.wording import command_line, plural, visible

Paint = Callable[[str, str], str]  # text, and the verdict whose colour it takes

_MOST_CELLS = 40
_MOST_DIFFERENCES = 6


def plain(text: str, verdict: str) -> str:
    return text


def difference_line(difference: Difference, width: int = 100) -> str:
    forgiven = visible(f"      [accepted: {difference.forgiven_by}]") if difference.forgiven_by else ""
    return f"  {wording.place(difference):<14}  {wording.change(difference, width)}{forgiven}"


def cell_lines(
    result: CellResult, paint: Paint = plain, *, whole: bool = False, forgiven_too: bool = False
) -> Iterator[str]:
    because = f"  ({', '.join(result.entries)})" if result.entries and result.verdict is not Verdict.FAIL else ""
    yield f"{paint(result.verdict, result.verdict)} {visible(result.id + because)}"
    if result.reason:
        yield f"  {result.reason}: {visible(result.detail)}"
    listed = [d for d in result.differences if whole or forgiven_too or d.forgiven_by is None]
    shown = listed if whole else _a_few_of_each_class(listed, result.classes)
    yield from (difference_line(difference, 2000 if whole else 100) for difference in shown)
    if len(shown) < len(listed):
        yield f"  … {plural(result.difference_count, 'difference')} in all"
    yield from (f"  note: {visible(note)}" for note in result.notes)


def _a_few_of_each_class(differences: list[Difference], classes: tuple[str, ...]) -> list[Difference]:
    open_first = sorted(differences, key=lambda difference: difference.forgiven_by is not None)
    return [d for name in classes for d in [d for d in open_first if d.class_ == name][:_MOST_DIFFERENCES]]


def masked_lines(masked: Iterable[selecting.Masked]) -> Iterator[str]:
    for side, rule, change in masked:
        yield visible(f"  masked in the {side} by {rule}: {wording.one_line(change)}")


def report_lines(report: Report, paint: Paint = plain, report_flag: tuple[str, ...] = ()) -> Iterator[str]:
    """`report_flag` is what `show` and `review` need to find this report."""
    notable = selecting.notable(report, _MOST_CELLS)
    for result in notable:
        yield from cell_lines(result, paint)
    if left_out := report.totals.registered - report.totals.passed - len(notable):
        yield f"… and {plural(left_out, 'more cell')}, which the report lists"
    if any(len(found.members) > 1 for found in report.groups):
        yield ""
        yield "By cause:"
        for number, found in enumerate(report.groups[:_MOST_CELLS], 1):
            yield f"  {number:>2}. {plural(len(found.members), 'cell'):<10}  {visible(found.summary)}"
        if len(report.groups) > _MOST_CELLS:
            yield f"  … and {plural(len(report.groups) - _MOST_CELLS, 'more finding')}"
    if notable:
        yield ""
    yield from wording.notices(report)
    yield f"{paint(report.verdict, report.verdict)}  {wording.tally(report)}        {wording.sides(report)}"
    if report.totals.failed:
        inspect = command_line("show", *report_flag, *(["--"] if notable[0].id.startswith("-") else []), notable[0].id)
        yield f"Inspect: {inspect}     Accept: {command_line('review', *report_flag)}"
