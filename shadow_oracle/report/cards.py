"""One cell, or one finding, as HTML: the input, then the two sides next to each other.

To show more of a cell, add a function to `card`. To draw one kind of difference in another way, add it to `_row`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.model.exactjson import Json, dumps
from shadow_oracle.model.invocation import Invocation
from shadow_oracle.model.observations import CRITICAL, declared
from shadow_oracle.model.verdict import CellResult, Difference, Group, Report, as_shown
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report import pictures, screens, wording
from shadow_oracle.report.markup import escaped
from shadow_oracle.report.selecting import Masked

_SIGNS = {"\ufdd0": "·", "\r": "\\r"}  # common fonts lack the terminal's sign for CR
_TRAILING_SPACES = r"(?<! ) +(?=\r?\n?\Z)"
_MOST_IN_A_FINDING = 12  # differences shown for each of its examples


class Beside(NamedTuple):
    """What the page shows of a cell that its result does not hold."""

    rerun: str
    masked: Sequence[Masked] = ()
    output: Mapping[str, str] = {}


def card(result: CellResult, beside: Beside) -> str:
    parts = [f"<p>{result.reason}: {escaped(result.detail)}</p>"] if result.reason else []
    parts.append(input_block(result.input))
    if result.differences:
        parts.append(table(as_shown(result.differences), result.input))
    if result.difference_count > len(result.differences):
        parts.append(f'<p class="dim">{result.difference_count} differences in all.</p>')
    parts += [f'<p class="note">{escaped(note)}</p>' for note in result.notes]
    if beside.output:
        whole = _labelled((result.input.label(name), text) for name, text in beside.output.items())
        folded = f'<details class="whole"><summary>All that the candidate gave</summary>{whole}</details>'
        parts.append(folded if result.differences else whole)
    if beside.masked:
        rows = "".join(_row(m.change, result.input, f"{m.rule} on the {m.side}") for m in beside.masked)
        parts.append(f'<table class="diff masked"><tr><th>Masked<th>Raw<th>As compared{rows}</table>')
    if result.applied:
        parts.append(f'<p class="dim">Rules that fired: {escaped(", ".join(result.applied))}</p>')
    parts.append(command("Reproduce", beside.rerun))
    return (
        f'<details class="cell"><summary><b class="badge {result.verdict}">{result.verdict}</b>'
        f'<code>{escaped(result.id)}</code><span class="tags">{_tags(result)}</span></summary>'
        f"{''.join(parts)}</details>"
    )


def _tags(result: CellResult) -> str:
    entries = f" (entry {', '.join(result.entries)})" if result.entries else ""
    return escaped((result.reason or ", ".join(map(result.input.label, result.classes))) + entries)


def finding(
    number: int, found: Group, report: Report, examples: Sequence[CellResult], accept: str, *, opened: bool
) -> str:
    is_critical = found.weight >= CRITICAL
    tags = wording.reach(found, report) + (', <b class="critical">critical</b>' if is_critical else "")
    unshown = found.variants - len(examples)
    accept += f" --group {found.id} --why '…'" + (" --breaking '…'" if is_critical else "")
    return (
        f'<details class="finding{" exception" if found.is_exception else ""}" id="finding={found.id}"'
        f'{" open" if opened else ""}><summary><span class="number">{number}</span>'
        f'<span class="cause">{escaped(found.summary)}</span><span class="tags">{tags}</span></summary>'
        + "".join(map(_example, examples))
        + f'<p class="foot"><a href="#cells={found.id}">Show {plural(len(found.members), "cell")}</a>'
        + f'<a href="#finding={found.id}">Link to this finding</a>'
        + (f'<span class="dim">The cells have {plural(unshown, "more set")} of values.</span>' if unshown > 0 else "")
        + "</p>"
        + (command("Accept", accept) if declared(found.class_).is_forgivable else "")
        + "</details>\n"
    )


def _example(result: CellResult) -> str:
    from urllib.parse import quote

    shown = as_shown(result.differences)
    rest = len(shown) - _MOST_IN_A_FINDING
    link = f'<a href="#cell={quote(visible(result.id), safe="")}">{escaped(result.id)}</a>'
    return (
        f'<div class="example"><p class="name">{link}</p>{input_block(result.input)}'
        + table(shown[:_MOST_IN_A_FINDING], result.input)
        + (f'<p class="dim">The cell shows {plural(rest, "more difference")}.</p>' if rest > 0 else "")
        + "</div>"
    )


def input_block(given: Invocation) -> str:
    if not given.line:
        return ""
    return _labelled([(given.kind or "input", given.line), *((label, text) for label, text in given.parts)], "input")


def _labelled(parts: Iterable[tuple[str, str]], kind: str = "output") -> str:
    rows = "".join(f"<dt>{escaped(label)}</dt><dd>{_in_lines(text)}</dd>" for label, text in parts)
    return f'<dl class="{kind}">{rows}</dl>'


def _in_lines(text: str) -> str:
    return "\n".join(map(_shown, text.removesuffix("\n").split("\n")))


def command(label: str, line: str) -> str:
    """The script adds a Copy button to each."""
    return f'<p class="command"><span class="dim">{label}</span><code>{escaped(line)}</code></p>'


def table(differences: Iterable[Difference], given: Invocation) -> str:
    rows = "".join(
        screens.row(d) + _row(d, given, f"accepted: {d.forgiven_by}" if d.forgiven_by else "") for d in differences
    )
    return f'<table class="diff"><tr><th>Where<th>Golden<th>Candidate{rows}</table>'


def _row(difference: Difference, given: Invocation, remark: str) -> str:
    opening = (
        f"<tr{' class=forgiven' if difference.forgiven_by else ''}><td>{escaped(wording.place(difference, given))}"
    )
    said_in_words = wording.is_only_words(difference)
    remarks = filter(None, (wording.step_of(difference, given), remark, "" if said_in_words else difference.note))
    opening += "".join(f"<small>{escaped(text)}</small>" for text in remarks)
    if said_in_words:
        return f'{opening}<td colspan="2">{escaped(difference.note)}{pictures.figures(difference)}'
    old, new = _text(difference, difference.golden), _text(difference, difference.candidate)
    if difference.kind == "added":
        return f'{opening}<td class="absent"><td class="new">{_shown(new)}'
    if difference.kind == "removed":
        return f'{opening}<td class="old">{_shown(old)}<td class="absent">'
    start = wording.shared_start(old, new)
    end = wording.shared_start(old[start:][::-1], new[start:][::-1])
    return f'{opening}<td class="old">{_marked(old, start, end)}<td class="new">{_marked(new, start, end)}'


def _text(difference: Difference, value: Json) -> str:
    if not wording.is_bare(difference, value):
        return dumps(value)
    # U+FDD0 is no character, so `_shown` can tell these spaces from any that follow a cut.
    return re.sub(_TRAILING_SPACES, lambda found: "\ufdd0" * len(found[0]), value.replace("\ufdd0", "\\u{fdd0}"))


def _marked(text: str, start: int, end: int) -> str:
    stop = len(text) - end
    return f"{_shown(text[:start])}<mark>{_shown(text[start:stop])}</mark>{_shown(text[stop:])}"


def _shown(text: str) -> str:
    """A sign that stands for an invisible character is set apart, so it is not taken for that sign itself."""
    if text.isprintable():
        return escaped(text)
    pieces = re.split(r"([^ -~])", text)
    return "".join(
        escaped(piece) if piece.isprintable() else f"<i>{_SIGNS.get(piece) or escaped(piece)}</i>" for piece in pieces
    )
