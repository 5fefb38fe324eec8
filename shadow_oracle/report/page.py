"""`report.html`: one file that fetches nothing.

The findings and the first cells are plain HTML, so they show where scripts are blocked. Every cell is also in a block
of JSON, from which the script draws a screenful at a time.
"""

import binascii
import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter

from shadow_oracle.model.exactjson import dumps, quote
from shadow_oracle.model.observations import CRITICAL, listing_order
from shadow_oracle.model.verdict import CellResult, Group, Report, Side
from shadow_oracle.report import cards, selecting, wording
from shadow_oracle.report.markup import escaped
from shadow_oracle.report.selecting import Masks
from shadow_oracle.report.wording import plural, visible

_MOST_FINDINGS = 200
_OPEN_AT_FIRST = 10
_PLAIN_CELLS = 100
_DIFFS_CHARACTERS = 16 << 20  # past this, a cell is listed without its differences
_PROVENANCE = {"Recorded": "at", "Host": "host_triple", "Harness": "harness_rev", "Tool": "tool_digest"}


def report_html(report: Report, masks: Masks, report_flag: tuple[str, ...] = ()) -> Iterator[str]:
    style, script = _asset("page.css"), _asset("page.js")
    digest = binascii.b2a_base64(hashlib.sha256(script.encode()).digest(), newline=False).decode()
    notable = selecting.notable(report)
    yield (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta http-equiv="Content-Security-Policy" '
        f"content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'\">\n"
        f"<title>{report.verdict}: {wording.tally(report)}</title>\n<style>\n{style}</style>\n"
        f'<header><h1><b class="badge {report.verdict}">{report.verdict}</b> {wording.tally(report)}</h1>\n'
        f'<p class="dim sides">{escaped(wording.sides(report))}</p>\n<div class="bar">'
    )
    counts = dict(zip(("PASS", "ACCEPTED", "FAIL", "GAP", "INCOMPLETE"), report.totals[1:], strict=True))
    yield from (f'<span class="{name}" style="flex:{count}"></span>' for name, count in counts.items() if count)
    yield "</div>\n"
    yield from (f'<p class="note">{escaped(notice)}</p>\n' for notice in wording.notices(report))
    yield "</header>\n"
    yield from _findings(
        report, {result.id: result for result in notable}, wording.command_line("accept", *report_flag)
    )
    yield from _cells(report, notable, counts, masks)
    yield from _forgiven(report)
    yield from _rules(report)
    yield from _provenance(report)
    yield from _data(report, notable, masks)
    yield f"<script>{script}</script>\n</html>\n"


def _asset(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        return file.read()


def _findings(report: Report, by_id: dict[str, CellResult], accept: str) -> Iterator[str]:
    if report.groups:
        yield f"<h2>{plural(len(report.groups), 'finding')}</h2>\n"
    for number, found in enumerate(report.groups[:_MOST_FINDINGS], 1):
        yield _finding(number, found, by_id[next(iter(found.members))], accept)
    if len(report.groups) > _MOST_FINDINGS:
        yield f'<p class="dim">These are the first {_MOST_FINDINGS}. The cells of the rest are below.</p>\n'


def _finding(number: int, found: Group, example: CellResult, accept: str) -> str:
    marks = found.members[example.id]
    critical = found.weight >= CRITICAL
    weight = '<b class="critical">critical</b>' if critical else f"weight {found.weight}"
    where = escaped(example.id) if len(found.members) == 1 else plural(len(found.members), "cell")
    accept += f" --group {number} --why '…'" + (" --breaking '…'" if critical else "")
    return (
        f'<details class="finding"{" open" if number <= _OPEN_AT_FIRST else ""}><summary>'
        f'<span class="number">{number}</span>'
        f'<code>{escaped(found.summary)}</code><span class="tags">{where} · {weight}</span></summary>'
        + cards.table(d for d in example.differences if d.fingerprint in marks)
        + f'<div class="foot"><button data-finding="{number}">Show {plural(len(found.members), "cell")}</button>'
        + (f'<p class="dim">As in <code>{escaped(example.id)}</code></p>' if len(found.members) > 1 else "")
        + (cards.command("Accept", accept) if found.class_ not in ("broken", "extra.candidate") else "")
        + "</div></details>\n"
    )


def _card(report: Report, result: CellResult, masks: Masks, opened: bool = False) -> str:
    return cards.card(result, masks.get(result.id, ()), wording.rerun(report, result.id), opened=opened)


def _cells(report: Report, notable: list[CellResult], counts: dict[str, int], masks: Masks) -> Iterator[str]:
    yield '<h2 id="cells">Cells</h2>\n<form id="filters" hidden>'
    yield '<input type="search" name="text" placeholder="Filter by id" aria-label="Filter by id">'
    classes = sorted({name for result in notable for name in result.classes}, key=listing_order)
    yield '<select name="class" aria-label="Class"><option value="">Any class'
    yield "".join(f"<option>{escaped(name)}" for name in classes) + "</select>"
    yield from (
        f'<label><input type="checkbox" name="verdict" value="{name}" checked> {name} {count}</label>'
        for name, count in counts.items()
        if count
    )
    yield '<button type="button" name="finding" hidden></button></form>\n<div id="list">\n'
    shown = selecting.notable(report, _PLAIN_CELLS)
    yield from (_card(report, result, masks) + "\n" for result in shown)
    yield f'</div>\n<p class="dim" id="shown">Without scripts, this lists {len(shown)} of the {len(notable)} cells '
    yield 'that did not pass.</p>\n<button id="more" hidden>Show more</button>\n'


def _forgiven(report: Report) -> Iterator[str]:
    if not report.entries:
        return
    yield "<h2>Forgiven</h2>\n<table><tr><th>Entry<th>Kind<th>Cells<th>Why<th>Changelog<th>By\n"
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
    yield '<h2>Provenance</h2>\n<table class="diff"><tr><th><th>Golden<th>Candidate\n'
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


def _data(report: Report, notable: list[CellResult], masks: Masks) -> Iterator[str]:
    """`notable` has [id, verdict, classes, findings, HTML] for each cell; `passed` has [rules that fired, ids]."""
    findings: dict[str, list[int]] = {}
    for number, found in enumerate(islice(report.groups, _MOST_FINDINGS), 1):
        for cell_id in found.members:
            findings.setdefault(cell_id, []).append(number)
    kept = {result.id for result in selecting.notable(report, _PLAIN_CELLS)}
    room = _DIFFS_CHARACTERS
    yield '<script type="application/json" id="data">{"notable":['
    for number, result in enumerate(notable):
        html = _card(report, result, masks) if room > 0 or result.id in kept else ""
        room -= len(html)
        fields = (visible(result.id), result.verdict, list(map(visible, result.classes)), findings.get(result.id, ()))
        # All that a user wrote is already escaped in the HTML, so no tag in it can end this block.
        yield f"{',' if number else ''}\n{_inert(dumps(fields))[:-1]},{quote(html)}]"
    passed: dict[tuple[str, ...], list[str]] = {}
    for is_passed, batch in selecting.batches(report):
        for result in batch if is_passed else ():
            passed.setdefault(result.applied, []).append(result.id)
    yield '],\n"passed":['
    for number, (applied, ids) in enumerate(passed.items()):
        lines = "\n".join(ids if "".join(ids).isprintable() else map(visible, ids))
        yield f"{',' if number else ''}\n{_inert(dumps((visible(', '.join(applied)), lines)))}"
    yield "]}</script>\n"


def _inert(json_text: str) -> str:
    return json_text.replace("<", "\\u003c")
