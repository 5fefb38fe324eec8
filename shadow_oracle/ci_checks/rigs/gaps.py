"""Waives, by `accepted-gaps`, the suites and rows that could not run.

A gap names whole suites by their ids, or single rows as `SUITE|NAME`. It waives only its own reason, and never a
failure.
"""

from collections.abc import Sequence

from shadow_oracle.ci_checks.rigs.formats import FAIL, GAP, INCOMPLETE, PASS, reason_code
from shadow_oracle.ci_checks.rigs.suite import Suite
from shadow_oracle.model import patterns
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.register import Gap


def waive(suites: Sequence[Suite], gaps: Sequence[Gap]) -> tuple[tuple[Suite, ...], list[str]]:
    """The suites with their gaps marked, and a notice for each gap that reaches further than it was counted to."""
    waivers: dict[tuple[str, str], Gap] = {}
    notices = []
    for gap in gaps if any(suite.verdict == INCOMPLETE for suite in suites) else ():
        scope = _scope(gap, suites)
        if len(scope) > gap.expected_cells:
            notices.append(
                f'{gap.where}: the gap "{gap.id}" waives nothing, since it matches {len(scope)} suites and rows '
                f"({listing(scope)}) and expected_cells is {gap.expected_cells}; narrow it, or raise the count"
            )
        else:
            waivers.update({(name, gap.reason): gap for name in scope})
    return tuple(_waived(suite, waivers) if suite.verdict == INCOMPLETE else suite for suite in suites), notices


def _scope(gap: Gap, suites: Sequence[Suite]) -> list[str]:
    """A suite that is matched counts once, however many rows it has."""
    suite_of = {suite.id: suite.id for suite in suites}
    suite_of.update({f"{suite.id}|{row.name}": suite.id for suite in suites for row in suite.rows})
    try:
        matched = dict.fromkeys(patterns.matching(gap.cells, suite_of))
    except ShadowError as problem:
        raise gap.where.error(str(problem)) from None
    return [name for name in matched if name == suite_of[name] or suite_of[name] not in matched]


def _waived(suite: Suite, waivers: dict[tuple[str, str], Gap]) -> Suite:
    def gap_for(name: str, reason: str) -> Gap | None:
        return waivers.get((name, reason_code(reason))) or waivers.get((suite.id, reason_code(reason)))

    unrun = {row.name: gap_for(f"{suite.id}|{row.name}", row.reason) for row in suite.rows if row.verdict == INCOMPLETE}
    rows = tuple(row._replace(verdict=GAP) if unrun.get(row.name) else row for row in suite.rows)
    used = list(unrun.values()) if unrun else [gap_for(suite.id, suite.reason)]
    # Waived rows do not make up for skipped ones, which would leave the suite short of `min_rows` anyway.
    is_short = unrun and sum(row.verdict in (PASS, FAIL, GAP) for row in rows) < suite.min_rows
    if not all(used) or is_short:
        return suite._replace(rows=rows)
    named = dict.fromkeys(f'"{gap.id}" of {gap.owner}' for gap in used if gap)
    return suite._replace(verdict=GAP, reason=f"{suite.reason}; waived by the gap {', '.join(named)}", rows=rows)
