"""`junit.xml`. CI systems show a skipped test as harmless, so only a named gap is one: INCOMPLETE is an error."""

from collections.abc import Iterable, Iterator

from shadow_oracle.model.verdict import CellResult, Report, Verdict
from shadow_oracle.report import terminal, wording
from shadow_oracle.report.markup import all_escaped, escaped
from shadow_oracle.report.selecting import batches

_SUITE = "shadow-oracle"
_ELEMENTS = {Verdict.FAIL: "failure", Verdict.INCOMPLETE: "error", Verdict.GAP: "skipped"}


def junit_xml(report: Report) -> Iterator[str]:
    totals = report.totals
    gate = _gate_element(report)
    counts = (
        f'tests="{totals.registered + bool(gate)}" failures="{totals.failed + (gate == "failure")}" '
        f'errors="{totals.incomplete + (gate == "error")}"'
    )
    name = _SUITE + (" (part of the corpus)" if report.selection else "")
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="{_SUITE}" {counts}>\n'
    yield f'<testsuite name="{name}" {counts} skipped="{totals.gap}">\n<properties>\n'
    yield from (f'<property name="{key}" value="{escaped(value)}"/>\n' for key, value in _properties(report) if value)
    yield "</properties>\n"
    if gate:
        why = escaped("; ".join(report.problems) or report.verdict)
        yield f'<testcase classname="{_SUITE}" name="the gate as a whole">'
        # GitLab shows the element's text, and not its message.
        yield f'<{gate} type="{report.verdict}" message="{why}">{why}</{gate}></testcase>\n'
    for passed, batch in batches(report):
        if passed:
            ids = all_escaped([result.id for result in batch])
            yield "".join([f'<testcase classname="{name.partition("|")[0]}" name="{name}"/>\n' for name in ids])
        else:
            yield from map(_case, batch)
    summary = [*wording.notices(report), f"{report.verdict}  {wording.tally(report)}  {wording.sides(report, 64)}"]
    yield f"<system-out>{_text(summary)}</system-out>\n</testsuite>\n</testsuites>\n"


def _gate_element(report: Report) -> str | None:
    """A gate can fail though no cell does, and must not look green then."""
    shown = {Verdict.FAIL: report.totals.failed, Verdict.INCOMPLETE: report.totals.incomplete}
    if report.verdict is Verdict.PASS or (shown[report.verdict] and not report.problems):
        return None
    return _ELEMENTS[report.verdict]


def _properties(report: Report) -> Iterator[tuple[str, str | None]]:
    yield "verdict", report.verdict
    yield "selection", wording.selection_notice(report)
    for name, side in (("golden", report.golden), ("candidate", report.candidate)):
        if side is not None:
            yield from ((name, side.binary), (f"{name}.version", side.version), (f"{name}.sha256", side.sha256))


def _case(result: CellResult) -> str:
    name = escaped(result.id)
    text = _text(terminal.cell_lines(result, forgiven_too=True))
    if element := _ELEMENTS.get(result.verdict):
        inner = f'<{element} type="{result.verdict}" message="{escaped(wording.headline(result))}">{text}</{element}>'
    else:
        inner = f"<system-out>{text}</system-out>"
    return f'<testcase classname="{name.partition("|")[0]}" name="{name}">{inner}</testcase>\n'


def _text(lines: Iterable[str]) -> str:
    return "\n".join(map(escaped, lines))
