"""`report.html`: one file that fetches nothing.

The findings and the first cells are plain HTML, so they show where scripts are blocked. Every cell is also in a block
of JSON, which the script searches, and from which it draws a screenful at a time.

A part of the page that is about the whole run is a function of the report, with a row in `_SECTIONS`. What is shown of
one cell or one finding is in `cards`.
"""

import binascii
import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator
from operator import attrgetter

from shadow_oracle.model.exactjson import dumps, quote
from shadow_oracle.model.observations import listing_order
from shadow_oracle.model.verdict import CellResult, Report, Side, Verdict
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report import cards, cost, pictures, selecting, wording
from shadow_oracle.report.markup import escaped
from shadow_oracle.report.selecting import Masks, Outputs

_MOST_FINDINGS = 200
_OPEN_AT_FIRST = 10
_EXAMPLES = 3
_PLAIN_CELLS = 100
_DIFFS_CHARACTERS = 16 << 20  # past this, a cell is listed without its differences
_PROVENANCE = {"Recorded": "at", "Host": "host_triple", "Harness": "harness_rev", "Tool": "tool_digest"}

_Card = Callable[[CellResult], str]


def report_html(
    report: Report, masks: Masks, report_flag: tuple[str, ...] = (), outputs: Outputs | None = None
) -> Iterator[str]:
    report = pictures.with_few_pictures(report)
    style, script = _asset("page.css"), _asset("page.js")
    digest = binascii.b2a_base64(hashlib.sha256(script.encode()).digest(), newline=False).decode()
    notable, outputs = selecting.notable(report), outputs or {}

    def card(result: CellResult) -> str:
        beside = cards.Beside(wording.rerun(report, result.id), masks.get(result.id, ()), outputs.get(result.id, {}))
        return cards.card(result, beside)

    yield (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta http-equiv="Content-Security-Policy" '
        f"content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'\">\n"
        f"<title>{report.verdict}: {wording.tally(report)}</title>\n<style>\n{style}</style>\n"
    )
    yield from _header(report)
    yield from _filters(report, notable)
    yield "<main>\n"
    yield from _findings(report, wording.command_line("accept", *report_flag))
    yield from _cells(report, len(notable), card)
    for section in _SECTIONS:
        yield from section(report)
    yield "</main>\n"
    yield from _data(report, notable, outputs, card, wording.command_line("show", *report_flag))
    yield f"<script>{script}</script>\n</html>\n"


def _asset(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        return file.read()


def _counts(report: Report) -> dict[Verdict, int]:
    return {verdict: count for verdict, count in zip(Verdict, report.totals[1:6], strict=True) if count}


def _header(report: Report) -> Iterator[str]:
    yield f'<header><h1><b class="badge {report.verdict}">{report.verdict}</b> {wording.tally(report)}</h1>\n'
    yield f'<p class="dim sides">{escaped(wording.sides(report))}</p>\n<div class="bar">'
    yield from (f'<span class="{name}" style="flex:{count}"></span>' for name, count in _counts(report).items())
    yield "</div>\n"
    yield from (f'<p class="note">{escaped(notice)}</p>\n' for notice in wording.notices(report))
    yield "</header>\n"


def _filters(report: Report, notable: list[CellResult]) -> Iterator[str]:
    labels: dict[str, dict[str, None]] = {}
    for classes, given in {(r.classes, r.input.kind): (r.classes, r.input) for r in notable}.values():
        for name in classes:
            labels.setdefault(name, {})[given.label(name)] = None
    yield '<form id="filters" role="search" hidden>'
    yield '<input type="search" name="q" placeholder="Search ids, input and output" aria-label="Search">'
    yield '<select name="in" aria-label="What differs"><option value="">Any difference'
    for name in sorted(labels, key=listing_order):
        yield f'<option value="{escaped(name)}">{escaped(" or ".join(labels[name]))}'
    yield "</select>"
    yield from (
        f'<label><input type="checkbox" name="verdict" value="{name}" checked> {name} {count}</label>'
        for name, count in _counts(report).items()
    )
    yield '<button type="button" name="only" hidden></button></form>\n'


def _findings(report: Report, accept: str) -> Iterator[str]:
    if not report.groups:
        return
    cells = selecting.failing(report)
    yield f'<h2 id="findings">{plural(len(report.groups), "finding")}</h2>\n'
    for number, found in enumerate(report.groups[:_MOST_FINDINGS], 1):
        examples = selecting.examples(found, cells, _EXAMPLES)
        yield cards.finding(number, found, report, examples, accept, opened=number <= _OPEN_AT_FIRST)
    if len(report.groups) > _MOST_FINDINGS:
        yield f'<p class="dim">These are the first {_MOST_FINDINGS}. The cells of the rest are below.</p>\n'


def _cells(report: Report, not_passed: int, card: _Card) -> Iterator[str]:
    shown = selecting.notable(report, _PLAIN_CELLS)
    yield '<h2 id="cells" tabindex="-1">Cells</h2>\n<p class="dim" id="shown" role="status">'
    yield f"Without scripts, this lists {len(shown)} of the {not_passed} cells that did not pass.</p>\n"
    yield '<div id="list">\n'
    yield from (card(result) + "\n" for result in shown)
    yield '</div>\n<button id="more" hidden>Show more</button>\n'


def _forgiven(report: Report) -> Iterator[str]:
    if not report.entries:
        return
    yield '<h2>Forgiven</h2>\n<table class="entries"><tr><th>Entry<th>Kind<th>Cells<th>Why<th>Changelog<th>By\n'
    for entry in report.entries:
        fields = (entry["id"], entry["kind"], str(len(entry["cells"])), entry["rationale"], entry.get("changelog"))
        yield "<tr>" + "".join(f"<td>{escaped(text or '')}" for text in (*fields, wording.decided_by(entry))) + "\n"
    yield "</table>\n"


def _rules(report: Report) -> Iterator[str]:
    cells: Counter[str] = Counter()
    for applied, count in Counter(map(attrgetter("applied"), report.cells)).items():
        cells.update(dict.fromkeys(applied, count))
    if cells:
        yield "<h2>Masked</h2>\n<table><tr><th>Rule<th>Cells that it fired on\n"
        yield from (f"<tr><td><code>{escaped(rule)}</code><td>{count}\n" for rule, count in cells.most_common(500))
        yield "</table>\n"


def _provenance(report: Report) -> Iterator[str]:
    sides = [_facts(report.golden) if report.golden else {"Binary": wording.side_name(None)}, _facts(report.candidate)]
    yield '<h2>Provenance</h2>\n<table class="diff provenance"><tr><th><th>Golden<th>Candidate\n'
    for label in sides[1]:
        if any(side.get(label) for side in sides):
            yield f"<tr><td>{label}" + "".join(f"<td>{escaped(side.get(label, ''))}" for side in sides) + "\n"
    yield "</table>\n"
    if report.evidence:
        yield f'<p class="dim">Evidence: {escaped(wording.evidence(report))}</p>\n'
    if report.command:
        yield cards.command("Command", wording.command_line(*report.command)) + "\n"


def _facts(side: Side) -> dict[str, str]:
    steps = side.meta.get("provenance")
    history = [f"{s.get('action')} {s.get('at')}" for s in steps if isinstance(s, dict)] if type(steps) is list else []
    facts = {
        "Binary": side.binary,
        "Version": side.version,
        "sha256": side.sha256,
        "Recording": side.recording,
        **{label: side.meta.get(key) for label, key in _PROVENANCE.items()},
        "History": ", ".join(history[-20:]) if len(history) > 1 else "",
    }
    return {label: str(value or "") for label, value in facts.items()}


_SECTIONS: tuple[Callable[[Report], Iterator[str]], ...] = (cost.section, _forgiven, _rules, _provenance)


def _data(report: Report, notable: list[CellResult], outputs: Outputs, card: _Card, show: str) -> Iterator[str]:
    """`drawn` has [id, verdict, classes, findings, HTML] for each cell; `passed` has [rules that fired, ids]."""
    findings: dict[str, list[int]] = {}
    for number, found in enumerate(report.groups[:_MOST_FINDINGS]):
        for cell_id in found.members:
            findings.setdefault(cell_id, []).append(number)
    kept = {result.id for result in selecting.notable(report, _PLAIN_CELLS)}
    drawn, passed = list(notable), dict[tuple[str, ...], list[str]]()
    for is_passed, batch in selecting.batches(report):
        for result in batch if is_passed else ():
            if result.id in outputs or result.input.line:
                drawn.append(result)
            else:
                passed.setdefault(result.applied, []).append(result.id)
    room = _DIFFS_CHARACTERS
    yield f'<script type="application/json" id="data">{{"show":{_inert(quote(show))},"drawn":['
    for number, result in enumerate(drawn):
        html = card(result) if room > 0 or result.id in kept else ""
        room -= len(html)
        fields = (visible(result.id), result.verdict, list(map(visible, result.classes)), findings.get(result.id, ()))
        # All that a user wrote is already escaped in the HTML, so no tag in it can end this block.
        yield f"{',' if number else ''}\n{_inert(dumps(fields))[:-1]},{quote(html)}]"
    yield '],\n"passed":['
    for number, (applied, ids) in enumerate(passed.items()):
        lines = "\n".join(ids if "".join(ids).isprintable() else map(visible, ids))
        yield f"{',' if number else ''}\n{_inert(dumps((visible(', '.join(applied)), lines)))}"
    yield "]}</script>\n"


def _inert(json_text: str) -> str:
    return json_text.replace("<", "\\u003c")
