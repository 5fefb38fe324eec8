"""What the rules took out of a cell, worked out from its raw capture. It explains a verdict and never decides one."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice

from shadow_oracle.compare.differ import compare
from shadow_oracle.gate import reported
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.rule import Rule
from shadow_oracle.model.verdict import CellResult, Difference, Report
from shadow_oracle.report.selecting import Masked, notable

_MOST_CELLS = 30
_MOST_BYTES = 32 << 10  # of one raw capture
_MOST_PER_RULE = 5


def masks(
    report: Report, folder: str, data: str | None, cells: Iterable[CellResult] | None = None
) -> dict[str, list[Masked]]:
    """For the first few of `cells` on which a rule fired; by default, of those that did not pass."""
    cells = notable(report, _MOST_CELLS) if cells is None else cells
    wanted = [result.id for result in islice((result for result in cells if result.applied), _MOST_CELLS)]
    if not wanted:
        return {}
    rules = _rules(data)
    found: dict[str, list[Masked]] = {}
    for name, side in (("golden", report.golden), ("candidate", report.candidate)):
        if (recording := reported.recording_path(side, name, folder)) is None:
            continue
        for cell_id in wanted:
            raw, stored = (reported.small_capture(recording, part, cell_id, _MOST_BYTES) for part in ("raw", "cells"))
            if raw is not None and stored is not None:
                found.setdefault(cell_id, []).extend(Masked(name, *each) for each in _by_rule(raw, stored, rules))
    return found


def _rules(data: str | None) -> Mapping[str, Rule]:
    from shadow_oracle.config import locate
    from shadow_oracle.config.rules import harness_rules, load_rules

    rules = harness_rules()
    if os.path.isdir(folder := locate.data_directory(data)):
        with suppress(ShadowError):  # `diff` does not need the rules to be there, or to be right
            rules += load_rules(folder, ()).own
    return {rule.id: rule for rule in rules}


def _by_rule(raw: Capture, stored: Capture, rules: Mapping[str, Rule]) -> Iterator[tuple[str, Difference]]:
    """Turns the rules on one by one. If today's do not lead to what is stored, they are named together."""
    from shadow_oracle.normalize.engine import normalize

    fired = [rule for rule in rules.values() if rule.id in stored.applied]
    steps = [raw, *(normalize(raw, fired[: n + 1]) for n in range(len(fired)))]
    names = [rule.id for rule in fired]
    if _changes(steps[-1], stored):
        steps, names = [raw, stored], [", ".join(stored.applied)]
    for name, before, after in zip(names, steps, steps[1:], strict=False):
        yield from ((name, change) for change in _changes(before, after)[:_MOST_PER_RULE])


def _changes(before: Capture, after: Capture) -> list[Difference]:
    old, new = (capture._replace(applied=(), tolerances=(), reference=None) for capture in (before, after))
    return list(compare(old, new).differences)
