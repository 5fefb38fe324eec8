"""The words that every rendering shares. A product's text is always made visible first, and stays on its line."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from shadow_oracle.model import pointer
from shadow_oracle.model.exactjson import Json, dumps
from shadow_oracle.model.invocation import Invocation
from shadow_oracle.model.observations import declared
from shadow_oracle.model.placeholders import shell_word
from shadow_oracle.model.verdict import CellResult, Difference, Group, Report, Side, as_shown
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report import coverage


def value_text(difference: Difference, value: Json) -> str:
    if is_bare(difference, value):
        return visible(re.sub(r"(?<! ) +(?=\r?\n?$)", lambda found: "·" * len(found[0]), value))
    return visible(dumps(value))


def is_bare(difference: Difference, value: Json) -> bool:
    """Text is shown as it is; inside JSON, a string keeps its quotes, since "1" is not 1."""
    bare = difference.line is not None or difference.class_ in ("headers", "status", "norm.rules")
    return isinstance(value, str) and (bare or difference.trait == "bytes")


def is_only_words(difference: Difference) -> bool:
    return difference.golden is None and difference.candidate is None and bool(difference.note)


def place(difference: Difference, given: Invocation | None = None) -> str:
    """With the cell's input, the class gets its plain name, such as stdout. Without, that which registers use."""
    path = difference.path
    if declared(difference.class_).has_named_items and path.startswith("/"):
        path = " ".join(part for part in pointer.split(path) if part != "content" or difference.line is None)
    number = difference.candidate_line or difference.line
    name = difference.class_ if given is None else given.label(difference.class_)
    return visible("  ".join(filter(None, (name, path, "" if number is None else f"line {number}"))))


def step_of(difference: Difference, given: Invocation) -> str:
    """In a flow, the step whose response holds the difference."""
    found = re.match(r"/(\d{1,6})(?!\w)", difference.path) if difference.class_ in ("status", "body") else None
    if found is None or int(found[1]) >= len(given.steps):
        return ""
    return f"{found[0]} answers {_cut(visible(given.steps[int(found[1])]), 0, 160)}"


def input_lines(
    given: Invocation, width: int = 160, most_parts: int = 3, differences: Iterable[Difference] = ()
) -> Iterator[str]:
    """The command or the request, then what was sent with it. Of a flow, the steps that these differences are in."""
    if given.line:
        yield ("$ " if given.kind == "command" else "") + _cut(visible(given.line), 0, 2 * width)
    if steps := list(dict.fromkeys(filter(None, (step_of(each, given) for each in differences if given.steps)))):
        yield from steps[:most_parts]
        if len(steps) > most_parts:
            yield f"… and {plural(len(steps) - most_parts, 'more step')}"
        return
    yield from (f"{visible(label)}: {_cut(visible(text), 0, width)}" for label, text in given.parts[:most_parts])
    if len(given.parts) > most_parts:
        yield f"… and {plural(len(given.parts) - most_parts, 'more part')} of the input"


def reach(found: Group, report: Report) -> str:
    """How many cells a finding is in, and what kind of finding it is."""
    count = len(found.members)
    words = [f"every cell, {count} in all" if count == len(report.cells) > 1 else plural(count, "cell")]
    if found.is_exception:
        words.append("unlike the others")
    if found.is_wording:
        words.append("wording only")
    return ", ".join(words)


def change(difference: Difference, width: int = 100) -> str:
    """What became of what, in about `width` characters a side."""
    if is_only_words(difference):
        return visible(difference.note)
    old, new = value_text(difference, difference.golden), value_text(difference, difference.candidate)
    note = f"      ({visible(difference.note)})" if difference.note else ""
    if difference.kind != "changed":
        return f"{difference.kind}: {_cut(new if difference.kind == 'added' else old, 0, 2 * width)}{note}"
    start = max(0, shared_start(old, new) - width // 3) if max(len(old), len(new)) > width else 0
    arrow = " -> " if difference.class_ == "status" else "  ->  "
    return f"{_cut(old, start, width)}{arrow}{_cut(new, start, width)}{note}"


def shared_start(old: str, new: str) -> int:
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _cut(text: str, start: int, width: int) -> str:
    return ("…" if start > 0 else "") + text[start : start + width] + ("…" if len(text) > start + width else "")


def one_line(difference: Difference) -> str:
    return f"{place(difference)}  {change(difference)}"


def headline(result: CellResult) -> str:
    """Why a cell did not pass, in one line."""
    if result.reason:
        return visible(f"{result.verdict}, {result.reason}: {result.detail}")
    first = next((d for d in as_shown(result.differences) if d.forgiven_by is None), None)
    return one_line(first) if first else visible(f"{result.verdict} by {', '.join(result.entries)}")


def tally(report: Report) -> str:
    counts = report.totals.as_json()
    registered = counts.pop("registered")
    return f"{plural(registered, 'cell')}: " + ", ".join(f"{count} {word}" for word, count in counts.items() if count)


def side_name(side: Side | None, digits: int = 12) -> str:
    if side is None:
        return "none (each cell's own reference)"
    version = f" {side.version}" if side.version and side.version not in side.binary else ""
    sha256 = side.sha256 or "no sha256"
    return visible(f"{side.binary}{version} ({sha256[:digits]}{'…' if len(sha256) > digits else ''})")


def sides(report: Report, digits: int = 12) -> str:
    return f"golden {side_name(report.golden, digits)}   candidate {side_name(report.candidate, digits)}"


def evidence(report: Report) -> str:
    return ", ".join(f"{count} {unit}" for unit, count in report.evidence.items())


def command_line(*words: str) -> str:
    return f"shadow {_words(words)}"


def _words(words: tuple[str, ...]) -> str:
    return visible(" ".join(map(shell_word, words)))


_command_words = lru_cache(maxsize=1)(_words)


def rerun(report: Report, cell_id: str) -> str:
    """The command that judges one cell again."""
    return f"shadow {_command_words(report.command)} --cell{'=' if cell_id[0] == '-' else ' '}{_words((cell_id,))}"


def selection_notice(report: Report) -> str | None:
    if not report.selection:
        return None
    filters = {name: value for name, value in report.selection.items() if name not in ("selected", "corpus")}
    flags = [
        f"--{name} {item}"
        for name, value in filters.items()
        for item in (value if isinstance(value, list) else [value])
    ]
    counted = f"{report.selection['selected']} of {report.selection['corpus']} cells"
    return visible(f"Only part of the corpus was selected: {counted} ({' '.join(flags)}).")


def notices(report: Report) -> Iterator[str]:
    """Everything that a reader must be told beside the cells."""
    yield from (visible(f"Not passed: {problem}.") for problem in report.problems)
    yield from warnings(report)


def warnings(report: Report) -> Iterator[str]:
    if partial := selection_notice(report):
        yield partial
    if report.same_binary:
        yield "The golden and the candidate are the same binary."
    yield from (visible(f'Stale entry "{entry}": {why}.') for entry, why in report.stale.items())
    if report.extra:
        more = f" and {len(report.extra) - 20} more" if len(report.extra) > 20 else ""
        yield visible(f"extra.candidate, not in the golden: {', '.join(report.extra[:20])}{more}.")
    yield from (visible(f'The rule "{rule}" never fired.') for rule in report.unused_rules)
    yield from map(visible, report.warnings)
    if report.coverage is not None:
        yield from map(visible, coverage.sentences(report.coverage))


def decided_by(entry: Json) -> str:
    signoff = entry.get("signoff")
    signed = " ".join(map(str, signoff.values())) if isinstance(signoff, dict) else str(signoff or "")
    return visible(", ".join(filter(None, (entry.get("by"), signed and f"signed off: {signed}"))))
