"""The report as lines for a terminal or a CI log. Passing work shrinks to one line."""

from collections.abc import Callable, Iterable, Iterator

from shadow_oracle.model.errors import listing
from shadow_oracle.model.verdict import CellResult, Difference, Report, Verdict, as_shown
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report import cost, selecting, wording
from shadow_oracle.report.wording import command_line

Paint = Callable[[str, str], str]  # text, and the verdict whose colour it takes

_MOST_CELLS = 40
_FEW_CELLS = 10  # so few failing cells are all shown
_FEW_FINDINGS = 5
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
    listed = [d for d in as_shown(result.differences) if whole or forgiven_too or d.forgiven_by is None]
    shown = listed if whole else _a_few_of_each_class(listed, result.classes)
    if whole:
        yield from (f"  {line}" for line in wording.input_lines(result.input, 2000, 100))
    elif result.verdict is Verdict.FAIL or forgiven_too:
        yield from (f"  {line}" for line in wording.input_lines(result.input, differences=shown))
    yield from (difference_line(difference, 2000 if whole else 100) for difference in shown)
    if len(shown) < len(listed):
        yield f"  … {plural(max(result.difference_count, len(listed)), 'difference')} in all"
    yield from (f"  note: {visible(note)}" for note in result.notes)


def _a_few_of_each_class(differences: list[Difference], classes: tuple[str, ...]) -> list[Difference]:
    open_first = sorted(differences, key=lambda difference: difference.forgiven_by is not None)
    return [d for name in classes for d in [d for d in open_first if d.class_ == name][:_MOST_DIFFERENCES]]


def masked_lines(masked: Iterable[selecting.Masked]) -> Iterator[str]:
    for side, rule, change in masked:
        yield visible(f"  masked in the {side} by {rule}: {wording.one_line(change)}")


def finding_lines(report: Report, paint: Paint = plain) -> Iterator[str]:
    """Each finding: its cause, then a few of its cells with their input and both results."""
    cells = selecting.failing(report)
    has_room_for_all = len(cells) <= _FEW_CELLS
    most = _FEW_CELLS if has_room_for_all else 3 if len(report.groups) <= _FEW_FINDINGS else 1
    noted: set[str] = set()
    for number, found in enumerate(report.groups[:_MOST_CELLS], 1):
        yield f"{number:>2}. {visible(found.summary):<70}  ({wording.reach(found, report)})"
        examples = selecting.examples(found, cells, most, repeats=has_room_for_all)
        for example in examples:
            lines = cell_lines(example._replace(notes=()) if example.id in noted else example, paint)
            yield from (f"    {line}" for line in lines)
            noted.add(example.id)
        if others := [cell_id for cell_id in found.members if all(cell_id != each.id for each in examples)]:
            values = "the same" if found.variants == 1 else "other"
            yield visible(f"    Also, with {values} values: {listing(others, 4)}")
    if len(report.groups) > _MOST_CELLS:
        yield f"… and {plural(len(report.groups) - _MOST_CELLS, 'more finding')}, which the report lists"


def report_lines(report: Report, paint: Paint = plain, report_flag: tuple[str, ...] = ()) -> Iterator[str]:
    """`report_flag` is what `show` and `review` need to find this report."""
    in_findings = selecting.failing(report)
    notable = selecting.notable(report, _MOST_CELLS, failing_too=not in_findings)
    for result in notable:
        yield from cell_lines(result, paint)
    if left_out := report.totals.registered - report.totals.passed - len(in_findings) - len(notable):
        yield f"… and {plural(left_out, 'more cell')}, which the report lists"
    if report.groups:
        yield from ("", "By cause:") if notable else ("By cause:",)
        yield from finding_lines(report, paint)
    if notable or report.groups:
        yield ""
    yield from cost.summary(report)
    yield from wording.notices(report)
    yield f"{paint(report.verdict, report.verdict)}  {wording.tally(report)}        {wording.sides(report)}"
    if first := next(iter(in_findings), None):
        inspect = command_line("show", *report_flag, *(["--"] if first.startswith("-") else []), first)
        yield f"Inspect: {inspect}     Accept: {command_line('review', *report_flag)}"
