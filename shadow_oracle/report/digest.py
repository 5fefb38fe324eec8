"""The findings of a search, in a few lines each. There may be dozens, and each has one small input."""

from collections.abc import Iterator

from shadow_oracle.model.verdict import CellResult, Difference, Group, Report, as_shown
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report import selecting, wording

_MOST_FINDINGS = 60
_MOST_WORDINGS = 5
_MOST_DIFFERENCES = 4


def finding_lines(report: Report) -> Iterator[str]:
    """Each has the number by which `accept --group` knows it."""
    cells = selecting.failing(report)
    numbered = list(enumerate(report.groups, 1))
    shown = [each for each in numbered if not each[1].is_wording][:_MOST_FINDINGS]
    worded = [each for each in numbered if each[1].is_wording][:_MOST_WORDINGS]
    for number, found in (*shown, *worded):
        if worded and number == worded[0][0]:
            yield from ("", "Only the wording changed:") if shown else ("Only the wording changed:",)
        count = f"  ({plural(len(found.members), 'cell')})" if len(found.members) > 1 else ""
        yield f"{number:>2}. {visible(found.summary)}{count}"
        for example in selecting.examples(found, cells, 1):
            yield from (f"    {line}" for line in _example_lines(found, example))
    if left := len(numbered) - len(shown) - len(worded):
        yield f"… and {plural(left, 'more finding')}, which the report lists"


def _example_lines(found: Group, example: CellResult) -> Iterator[str]:
    """What the summary says already is not said again."""
    yield from wording.input_lines(example.input, 100, differences=example.differences)
    if example.reason and example.detail not in found.summary:
        yield f"{example.reason}: {visible(example.detail)}"
    listed = [each for each in as_shown(example.differences) if not each.forgiven_by and each.kind != "more"]
    if any(each.class_ == "status" for each in listed):  # the rest follows from that, so a glimpse will do
        listed = list({each.class_: each for each in reversed(listed)}.values())[::-1]
    if any(str(each.candidate).startswith("Traceback") for each in listed):  # whose last line is the summary
        listed = [each for each in listed if each.class_ != "effects.stderr"]
    news = [each for each in listed if not _is_told(each, found.summary)]
    for each in news[: 1 if found.is_wording else _MOST_DIFFERENCES]:
        yield f"{wording.place(each, example.input)}:  {wording.change(each)}"
    if len(news) > _MOST_DIFFERENCES and not found.is_wording:
        yield f"… and more, in the cell {visible(example.id)}"


def _is_told(difference: Difference, summary: str) -> bool:
    sides = [str(side).strip() for side in (difference.golden, difference.candidate) if side is not None]
    if difference.class_ == "status":
        return " -> ".join(sides) in summary
    return bool(sides) and all(f'"{side}"' in summary or (len(side) > 10 and side in summary) for side in sides)
