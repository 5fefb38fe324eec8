"""GitHub Actions: annotations on the run, and the step summary."""

from collections.abc import Iterator

from shadow_oracle.model.errors import listing
from shadow_oracle.model.verdict import Report, Verdict
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report import selecting, wording
from shadow_oracle.report.markdown import report_markdown

_MOST_ERRORS = 10  # GitHub shows no more than this for one step
_SUMMARY_BYTES = 1 << 20  # and drops a step's summary whole past this
_CUT = b"\n\nThe rest is in `report.md`.\n"


def annotations(report: Report) -> Iterator[str]:
    """The verdict first, then one for each finding, however many cells it is in."""
    lines = [wording.tally(report), wording.sides(report, 64), *wording.notices(report)]
    cells = selecting.failing(report)
    errors = [
        (
            f"Finding {number}, in {plural(len(found.members), 'cell')}",
            [found.summary, *wording.input_lines(cells[next(iter(found.members))].input), listing(found.members)],
        )
        for number, found in enumerate(report.groups[:_MOST_ERRORS], 1)
    ]
    if report.totals.incomplete:
        unrun = [f"{r.id} ({r.reason})" for r in report.cells if r.verdict is Verdict.INCOMPLETE]
        errors.insert(0, (f"{plural(len(unrun), 'cell')} could not be checked", [listing(unrun)]))
    if len(report.groups) > (shown := _MOST_ERRORS - 1 - bool(report.totals.incomplete)):
        lines.append(f"The first {shown} of {len(report.groups)} findings are annotated.")
    yield _command("notice" if report.verdict is Verdict.PASS else "error", f"shadow: {report.verdict}", lines)
    yield from (_command("error", title, message) for title, message in errors[: _MOST_ERRORS - 1])


def _command(level: str, title: str, lines: list[str]) -> str:
    """Users' text is only ever in the message, where nothing but a line break could end it."""
    message = "%0A".join(visible(line).replace("%", "%25").replace("##[", "#\\#[") for line in lines)
    return f"::{level} title={title.replace(':', '%3A').replace(',', '%2C')}::{message}"


def append_summary(report: Report, path: str) -> None:
    with open(path, "ab") as file:
        room = _SUMMARY_BYTES - file.tell() - len(_CUT) - 2
        whole = "".join(report_markdown(report)).encode(errors="backslashreplace")
        if len(whole) > room:  # cut between lines, so that no code span is left open
            whole = whole[: max(room, 0)].rpartition(b"\n")[0] + _CUT
        if room > 0:
            file.write((b"\n" if file.tell() else b"") + whole + b"\n")
