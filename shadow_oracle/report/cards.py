"""One cell, or one finding, as HTML: the two sides next to each other."""

import re
from collections.abc import Iterable, Sequence

from shadow_oracle.model.exactjson import Json, dumps
from shadow_oracle.model.verdict import CellResult, Difference
from shadow_oracle.report import wording
from shadow_oracle.report.markup import escaped
from shadow_oracle.report.selecting import Masked

_SIGNS = {"\ufdd0": "·", "\r": "\\r"}  # common fonts lack the terminal's sign for CR
_TRAILING_SPACES = r"(?<! ) +(?=\r?\n?\Z)"


def row(cell_id: str, verdict: str, tags: str, content: str, *, opened: bool = False) -> str:
    return (
        f'<details class="cell"{" open" if opened else ""}><summary><b class="badge {verdict}">{verdict}</b>'
        f'<code>{escaped(cell_id)}</code><span class="tags">{tags}</span></summary>{content}</details>'
    )


def card(result: CellResult, masked: Sequence[Masked], rerun: str, *, opened: bool) -> str:
    parts = [f"<p>{result.reason}: {escaped(result.detail)}</p>"] if result.reason else []
    if result.differences:
        parts.append(table(result.differences))
    if result.difference_count > len(result.differences):
        parts.append(f'<p class="dim">{result.difference_count} differences in all.</p>')
    parts += [f'<p class="note">{escaped(note)}</p>' for note in result.notes]
    if masked:
        rows = "".join(_row(m.change, f"{m.rule} on the {m.side}") for m in masked)
        parts.append(f'<table class="diff masked"><tr><th>Masked<th>Raw<th>As compared{rows}</table>')
    if result.applied:
        parts.append(f'<p class="dim">Rules that fired: {escaped(", ".join(result.applied))}</p>')
    parts.append(command("Reproduce", rerun))
    return row(result.id, result.verdict, tags(result), "".join(parts), opened=opened)


def tags(result: CellResult) -> str:
    entries = f" (entry {', '.join(result.entries)})" if result.entries else ""
    return escaped((result.reason or ", ".join(result.classes)) + entries)


def command(label: str, line: str) -> str:
    return f'<p class="dim">{label}: <code class="command">{escaped(line)}</code></p>'


def table(differences: Iterable[Difference]) -> str:
    rows = "".join(_row(d, f"accepted: {d.forgiven_by}" if d.forgiven_by else "") for d in differences)
    return f'<table class="diff"><tr><th>Where<th>Golden<th>Candidate{rows}</table>'


def _row(difference: Difference, remark: str) -> str:
    opening = f"<tr{' class=forgiven' if difference.forgiven_by else ''}><td>{escaped(wording.place(difference))}"
    said_in_words = wording.is_only_words(difference)
    remarks = filter(None, (remark, "" if said_in_words else difference.note))
    opening += "".join(f"<small>{escaped(text)}</small>" for text in remarks)
    if said_in_words:
        return f'{opening}<td colspan="2">{escaped(difference.note)}'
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
