"""`report.md`. A product's text stands only in code spans, where no markup, link or mention is live."""

import re
from collections.abc import Iterator

from shadow_oracle.model.verdict import CellResult, Report, as_shown
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report import cost, selecting, wording

_MOST_CELLS = 300
_MOST_DIFFERENCES = 10


def code(text: str) -> str:
    """Text that could be taken for HTML is written with entities instead."""
    text = visible(text)
    if not text.strip():
        return ""
    if re.search(r"<[A-Za-z/!?]|\]\(", text):
        return "<code>" + re.sub(r"[<>&\"'`*_~\[\]\\|@#$:]", lambda found: f"&#{ord(found[0])};", text) + "</code>"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if fence != "`" or text != text.strip() else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _cell_items(result: CellResult, most: int) -> Iterator[str]:
    """A cell's input and its first differences, as a list."""
    yield from (f"- {code(line)}\n" for line in wording.input_lines(result.input, differences=result.differences))
    shown = as_shown(result.differences)
    for difference in shown[:most]:
        forgiven = f", accepted by {code(difference.forgiven_by)}" if difference.forgiven_by else ""
        yield f"- {code(wording.place(difference))} {code(wording.change(difference, 200))}{forgiven}\n"
    if len(shown) > most:
        yield f"- {max(result.difference_count, len(shown))} differences in all\n"


def report_markdown(report: Report) -> Iterator[str]:
    yield f"# {report.verdict}: {wording.tally(report)}\n\n"
    yield f"- Golden: {code(wording.side_name(report.golden, 64))}\n"
    yield f"- Candidate: {code(wording.side_name(report.candidate, 64))}\n"
    if report.evidence:
        yield f"- Evidence: {code(wording.evidence(report))}\n"
    yield from (f"- {code(notice)}\n" for notice in wording.notices(report))
    if report.groups:
        yield "\n## Findings\n\n"
        cells = selecting.failing(report)
        for number, found in enumerate(report.groups[:_MOST_CELLS], 1):
            yield f"{number}. {code(found.summary)} in {wording.reach(found, report)}, id {code(found.id)}\n"
            for example in selecting.examples(found, cells, 1):
                yield from (f"{' ' * len(f'{number}. ')}{line}" for line in _cell_items(example, 3))
        if len(report.groups) > _MOST_CELLS:
            yield f"\nAnd {plural(len(report.groups) - _MOST_CELLS, 'more finding')}.\n"
    if lines := list(cost.summary(report)):
        yield f"\n## Cost\n\n{lines[0]}\n\n"
        yield from (f"- {code(line.strip())}\n" for line in lines[1:])
    if report.entries:
        yield "\n## Forgiven\n\n"
    for entry in report.entries:
        who = wording.decided_by(entry)
        yield f"- {code(entry['id'])}, {entry['kind']}, {plural(len(entry['cells']), 'cell')}"
        yield f"{', by ' + code(who) if who else ''}: {code(entry['rationale'])}"
        yield f" Changelog: {code(entry['changelog'])}\n" if entry.get("changelog") else "\n"
    notable = selecting.notable(report, _MOST_CELLS)
    if notable:
        yield "\n## Cells\n"
    for result in notable:
        yield f"\n### {result.verdict} {code(result.id)}\n\n"
        if result.reason:
            yield f"- {result.reason}: {code(result.detail)}\n"
        yield from _cell_items(result, _MOST_DIFFERENCES)
        yield from (f"- {code(note)}\n" for note in result.notes)
    if left_out := report.totals.registered - report.totals.passed - len(notable):
        yield f"\n`report.json` has {plural(left_out, 'more cell')} that did not pass.\n"
