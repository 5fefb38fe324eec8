"""The usual report of a search. The findings' cells are recorded and judged as any are, and only the grouping differs.

The search knows more of causes than one report can tell, since it has seen thousands of inputs. So each of its findings
is one group, in the search's order.
"""

import os
from collections.abc import Mapping, Sequence

from shadow_oracle.builds.identity import are_one_binary
from shadow_oracle.compare.groups import group
from shadow_oracle.gate.inputs import shown_inputs
from shadow_oracle.gate.judging import JudgeOptions, judge_recordings
from shadow_oracle.gate.record import RecordOptions, record
from shadow_oracle.model import patterns
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.errors import listing
from shadow_oracle.model.invocation import Invocations
from shadow_oracle.model.register import Register
from shadow_oracle.model.verdict import CellResult, Group, Report, Side, Totals, Verdict
from shadow_oracle.sandbox.confinement import confined
from shadow_oracle.sandbox.site import remove_tree
from shadow_oracle.search.explore.drafting import Draft
from shadow_oracle.search.explore.exploring import Exploration
from shadow_oracle.search.explore.signs import Rank, Sign, signs_of
from shadow_oracle.search.explore.traits import traits
from shadow_oracle.store.opening import open_recording
from shadow_oracle.store.recording import Recording

Recordings = tuple[Recording, Recording]


def report_of(found: Exploration, out: str, jobs: int | None, command: tuple[str, ...]) -> Report:
    cells = {draft.cell.id: draft.cell for draft in found.drafts}
    remove_tree(os.path.join(out, "recorded"))
    if not cells:
        return concluded(empty_report(found.golden, found.candidate, command), found)
    entries = tuple(each for each in found.product.register.entries if patterns.matching(each.cells, cells))
    product = found.product._replace(cells=tuple(cells.values()), register=Register(entries))
    recordings = record_confined(found, product, product.cells, out, jobs)
    report = judged(product, recordings, command)
    groups = groups_of(found, found.drafts, report, recordings, shown_inputs(product, recordings[1].meta))
    return concluded(report._replace(groups=groups, stale={}, unused_rules=()), found)


def empty_report(golden: Binary, candidate: Binary, command: tuple[str, ...]) -> Report:
    old, new = (Side(each.name, each.sha256, each.version) for each in (golden, candidate))
    is_one = are_one_binary(golden, candidate)
    return Report(Verdict.PASS, Totals(0, 0, 0, 0, 0, 0), (), old, new, command=command, same_binary=is_one)


def concluded(report: Report, found: Exploration) -> Report:
    """With what the search adds. One that compared too little has not passed."""
    warnings = tuple(dict.fromkeys((*report.warnings, *found.warnings)))
    report = report._replace(warnings=warnings, evidence={**report.evidence, **found.evidence})
    if (problem := found.problem or _unrepeated(report, found)) is None:
        return report
    if report.verdict is Verdict.FAIL:
        return report._replace(warnings=(*report.warnings, f"{problem[0].upper()}{problem[1:]}."))
    return report._replace(verdict=Verdict.INCOMPLETE, problems=(*report.problems, problem))


def _unrepeated(report: Report, found: Exploration) -> str | None:
    passed = {result.id for result in report.cells if result.verdict is Verdict.PASS}
    if ids := list(dict.fromkeys(draft.cell.id for draft in found.drafts if draft.cell.id in passed)):
        return f"{listing(ids, 4)} differed in the search, but not in the run that was recorded"
    return None


def record_confined(
    found: Exploration, product: Product, cells: Sequence[Cell], out: str, jobs: int | None
) -> Recordings:
    """Adds to the recordings under `out`, if there are any."""
    folder = os.path.join(out, "recorded")
    os.makedirs(folder, exist_ok=True)
    paths = [os.path.join(folder, side) for side in ("golden", "candidate")]
    with confined(found.confinement, [folder]):
        for binary, path in zip((found.golden, found.candidate), paths, strict=True):
            options = RecordOptions(jobs=jobs, update=os.path.exists(path), is_disposable=True)
            record(product, binary, path, options, cells)
    return open_recording(paths[0]), open_recording(paths[1])


def judged(product: Product, recordings: Recordings, command: tuple[str, ...]) -> Report:
    corpus = {cell.id: cell.info for cell in product.cells}
    inputs = shown_inputs(product, recordings[1].meta)
    return judge_recordings(*recordings, corpus, product.register, JudgeOptions(command=command), (), inputs)


def groups_of(
    found: Exploration, drafts: Sequence[Draft], report: Report, recordings: Recordings, inputs: Invocations
) -> tuple[Group, ...]:
    """A difference that belongs to another finding, such as a banner in every output, is listed under that one."""
    failing = {result.id: result for result in report.cells if result.verdict is Verdict.FAIL}
    drafts = [draft for draft in drafts if draft.cell.id in failing]
    members: list[dict[str, list[str]]] = [{draft.cell.id: []} for draft in drafts]
    for cell_id, result in failing.items():
        if here := [number for number, draft in enumerate(drafts) if draft.cell.id == cell_id]:
            owners = _owners(drafts, here, result, recordings, inputs)
            for each in result.differences:
                if not each.forgiven_by:
                    members[owners.get(each.fingerprint, here[0])].setdefault(cell_id, []).append(each.fingerprint)
    groups = []
    for draft, marks in zip(drafts, members, strict=True):
        result = failing[draft.cell.id]
        own = tuple(each for each in result.differences if each.fingerprint in marks[result.id])
        own = tuple(each for each in own if each.kind != "more") or own
        if own and draft.finding is not None:
            first = group([result._replace(differences=own)], inputs)[0]
            groups.append(_as_finding(first, marks, draft.finding.sign))
    return tuple(groups)


def _owners(
    drafts: Sequence[Draft], here: Sequence[int], result: CellResult, recordings: Recordings, inputs: Invocations
) -> Mapping[str, int]:
    """By fingerprint: the number of the draft whose finding explains it. The cell's own findings come first."""
    golden, candidate = (each.capture(result.id) if each.rows[result.id].has_capture else None for each in recordings)
    own = drafts[here[0]].finding
    if golden is None or candidate is None or own is None:
        return {}
    held = traits(own.trial.case)
    left = [each for each in own.noise.left_of(result.differences) if not each.forgiven_by]
    order = sorted(range(len(drafts)), key=lambda number: number not in here)
    owners = {}
    for sign in signs_of(left, inputs(result.id), golden, candidate):
        explaining = (n for n in order if (finding := drafts[n].finding) and finding.explains(sign, held))
        owners.update(dict.fromkeys(sign.fingerprints, next(explaining, here[0])))
    return owners


def _as_finding(found: Group, members: Mapping[str, Sequence[str]], sign: Sign) -> Group:
    how = "now varies from run to run" if sign.wavers else ""
    if sign.rank is Rank.CRASH and not sign.wavers:
        how = "hangs" if sign.is_hang else "crashes"
    what = sign.error or found.summary.removeprefix("broken: candidate: ")
    return found._replace(
        summary=f"the candidate {how}: {what}" if how else found.summary,
        members={cell_id: tuple(dict.fromkeys(marks)) for cell_id, marks in members.items()},
        is_exception=False,
        is_wording=sign.rank is Rank.WORDING,
    )
