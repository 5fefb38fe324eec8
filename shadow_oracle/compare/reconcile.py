"""Gives every registered cell exactly one verdict, and the run its own.

The registered cells are those of the corpus, and those that are still owed though they have left it. Each is first
looked up in both recordings. If either side has nothing to compare, because the cell broke, was skipped or is not
there, that settles it. Otherwise its captures are compared, and the register may forgive what differs.

The run passes only if no cell failed, none is incomplete, and at least one was really compared. The totals are counted
from the verdicts and checked against the number of cells, so that no cell can drop out unnoticed.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.compare import cost
from shadow_oracle.compare.cell import forgive, judge_cell
from shadow_oracle.compare.differ import Comparison, finished
from shadow_oracle.compare.hollow import hollow_cells, hollow_warnings
from shadow_oracle.compare.standing import Standing
from shadow_oracle.model import remarks
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.code import Identity
from shadow_oracle.model.content import MARK
from shadow_oracle.model.cost import Cost
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.invocation import Invocations, no_invocations
from shadow_oracle.model.recorded import Recorded, Row
from shadow_oracle.model.register import Entry, Gap, Register
from shadow_oracle.model.remarks import Kind
from shadow_oracle.model.selection import Selection
from shadow_oracle.model.verdict import CellResult, Difference, Group, Report, Side, Totals, Verdict

_CONTENT = MARK.encode()


class Case(NamedTuple):
    """All that one run is judged on."""

    golden: Recorded | None
    candidate: Recorded
    corpus: Mapping[str, CellInfo]  # the cells that exist now
    register: Register
    today: str  # YYYY-MM-DD, for `expires`
    selection: Selection = Selection()
    refuse_extra: bool = False
    refuse_stale: bool = False
    refuse_hollow: bool = False
    costs: Mapping[str, Cost] = {}  # by cell, where they were measured
    inputs: Invocations = no_invocations  # what each cell was given, which helps to tell the causes apart
    on_content: Callable[[str], None] = lambda cell_id: None  # told of each cell that passed by what a reader made


def registered(corpus: Mapping[str, CellInfo], golden: Recorded | None, owed: Iterable[str]) -> dict[str, CellInfo]:
    """The corpus, then what is still owed though it has left it."""
    cells = dict(corpus)
    if golden is not None:
        for cell_id in golden.rows:
            if cell_id not in cells and golden.owes(cell_id):
                cells[cell_id] = golden.corpus[cell_id]
    cells.update((cell_id, CellInfo(cell_id, cell_id.partition("|")[0])) for cell_id in owed if cell_id not in cells)
    return cells


def judge(case: Case) -> Report:
    golden, candidate = case.golden, case.candidate
    cells = registered(case.corpus, golden, case.register.owed)
    selected = case.selection.pick(list(cells.values()))
    standing = Standing(case.register, cells)

    def candidate_capture(cell_id: str) -> Capture | None:
        row = candidate.rows.get(cell_id)
        return candidate.capture(cell_id) if row is not None and row.has_capture else None

    standing.test_conditions(case.today, _side(golden).version if golden else None, candidate_capture)
    results = [_verdict(case, standing, info) for info in selected]
    totals = _totals(results, len(selected))
    # An entry for a cost is needed only in a run that measures that.
    unmeasured = {e.id for e in case.register.entries if e.cost and not case.costs.keys() >= {*standing.scopes[e.id]}}
    stale = {entry_id: why for entry_id, why in standing.stale(results).items() if entry_id not in unmeasured}
    selected_ids = {info.id for info in selected}
    unmatched = [cell_id for cell_id in candidate.rows if golden is None or cell_id not in golden.rows]
    extra = [c for c in unmatched if c not in cells or (c in selected_ids and not cells[c].reference)]

    problems = []
    if case.refuse_stale and stale:
        problems.append(f"stale entries are refused: {listing(stale)}")
    if case.refuse_extra and (unregistered := [cell_id for cell_id in extra if cell_id not in cells]):
        problems.append(f"extra.candidate cells are refused: {listing(unregistered)}")
    verdict = Verdict.FAIL if totals.failed or problems else Verdict.INCOMPLETE if totals.incomplete else Verdict.PASS
    if verdict is Verdict.PASS and not totals.passed + totals.accepted:
        verdict = Verdict.INCOMPLETE
        problems.append("no cell was compared, so nothing has passed")
    silent = _silent_probes(candidate, results)
    if (
        verdict is Verdict.PASS
        and silent
        and (idle := silent.intersection(remarks.texts(candidate.rows.values(), Kind.UNMATCHED)))
    ):
        verdict = Verdict.INCOMPLETE
        problems.append(
            f"`only` and `except` leave the probe {listing(sorted(idle))} nothing to compare in any cell; "
            "correct them, or set `optional: true`"
        )
    hollow = hollow_cells(golden, results)
    if case.refuse_hollow and hollow:
        verdict = Verdict.INCOMPLETE if verdict is Verdict.PASS else verdict
        problems.append(f"hollow cells are refused: {listing(hollow)}")
    filters = case.selection.as_json()
    return Report(
        verdict,
        totals,
        tuple(results),
        _side(golden) if golden else None,
        _side(candidate),
        groups=_findings(results, case.inputs) if totals.failed else (),
        selection=filters and {**filters, "selected": len(selected), "corpus": len(cells)},
        entries=_forgivers(case.register, results),
        stale=stale,
        extra=tuple(extra),
        unused_rules=_unused_rules(case) if len(selected) == len(cells) else (),
        evidence=_evidence(filter(None, map(candidate.rows.get, selected_ids))),
        problems=tuple(problems),
        warnings=(
            *_cautions(case, results, silent),
            *hollow_warnings(golden, hollow, selected),
            *cost.warnings(case.costs, standing.entries),
        ),
        same_binary=golden is not None and _are_one_binary(golden, candidate, totals),
        hollow=hollow,
        costs=case.costs,
    )


def _findings(results: Sequence[CellResult], inputs: Invocations) -> tuple[Group, ...]:
    from shadow_oracle.compare.groups import group

    return group(results, inputs)


def _are_one_binary(golden: Recorded, candidate: Recorded, totals: Totals) -> bool:
    """Equal files at two paths that behave differently have more code than was found."""
    old, new = Identity.of(golden.meta), Identity.of(candidate.meta)
    return old.is_surely(new) and (old.name == new.name or not totals.failed + totals.accepted)


def _silent_probes(candidate: Recorded, results: Sequence[CellResult]) -> set[str]:
    """A golden that was made in parts does not list its own. Where it saw something, the class differs."""
    if not isinstance(names := candidate.meta.get("silent_probes"), list):
        return set()
    differing = {name for result in results for name in result.classes}
    return {str(name) for name in names if f"effects.{name}" not in differing}


def _cautions(case: Case, results: Sequence[CellResult], silent: set[str]) -> tuple[str, ...]:
    """A cell's caution is given whatever its verdict, since its differences do not show what it left unchecked."""
    rows, golden_rows = case.candidate.rows, case.golden.rows if case.golden else {}
    ids = [result.id for result in results if result.id in rows]
    ran, in_golden = ([row for row in map(each.get, ids) if row and row.remarks] for each in (rows, golden_rows))
    passed = [rows[result.id] for result in results if result.verdict is Verdict.PASS] if ran else []
    # A part of the corpus cannot show that a filter is wrong, but it can fail to show that it is right.
    if passed and passed[0].remarks:
        silent = silent | set.intersection(*(set(remarks.texts([row], Kind.UNMATCHED)) for row in passed))
    seeded = remarks.seeded_row_warnings([*in_golden, *ran])
    # What only the golden did, and was not compared, the candidate may have stopped doing.
    lone = remarks.warnings(in_golden, Kind.CAUTION, ", in the golden only", set(remarks.texts(ran, Kind.CAUTION)))
    return (*remarks.warnings(ran, Kind.CAUTION), *lone, *seeded, *remarks.silent_probe_warnings(sorted(silent)))


def _verdict(case: Case, standing: Standing, info: CellInfo) -> CellResult:
    old, new = case.golden.rows.get(info.id) if case.golden else None, case.candidate.rows.get(info.id)
    result = _without_comparing(case, standing, info, old, new) or _compared(case, standing, info, old)
    if info.id in case.costs:
        result = cost.with_cost(result, case.costs[info.id], standing.entries(info.id))
    if result.verdict is Verdict.FAIL:
        return standing.annotated(result)
    if ((new and new.remarks) or (old and old.remarks)) and result.verdict in (Verdict.PASS, Verdict.ACCEPTED):
        for side, row in (("candidate", new), ("golden", old)):
            # `run: jq .` runs the same jq for both sides, and its agreeing with itself says nothing of either.
            if row is not None and row.remarks and (why := remarks.texts([row], Kind.BYPASS)):
                return _not_run(info, "unmet-precondition", f"{side}: {why[0]}", None)
    return result


def _finding(info: CellInfo, name: str, note: str, entries: Sequence[Entry] = (), trait: str = "") -> CellResult:
    """A failure that is found without comparing captures. Only the entries that are given can forgive it."""
    difference = finished(Difference(name, "", None, None, note=note, trait=trait))
    return forgive(info, Comparison((difference,), 1, {}, {}), entries)._replace(detail=note)


def _not_run(info: CellInfo, reason: str, detail: str, gap: Gap | None) -> CellResult:
    verdict = Verdict.GAP if gap else Verdict.INCOMPLETE
    return CellResult(info.id, verdict, reason=reason, detail=detail, entries=(gap.id,) if gap else ())


def _without_comparing(
    case: Case, standing: Standing, info: CellInfo, old: Row | None, new: Row | None
) -> CellResult | None:
    """The verdict that the two rows settle by themselves. None if there are captures to compare."""
    golden_ran = old is not None and old.state == "PASS"
    if info.id not in case.corpus and (golden_ran or info.id in case.register.owed):
        note = "it is owed, and has left the corpus"
        return _finding(info, "missing.candidate", note, standing.entries(info.id), "retired")
    if old is not None and old.state == "FAIL":
        return _finding(info, "broken", f"golden: {old.detail}")
    if old is not None and new is not None and old.remarks and (why := _other_golden(case, old, new)):
        return _not_run(info, "missing-dependency", why, None)
    if new is not None and new.state == "FAIL" and not (new.has_capture and (golden_ran or not info.reference)):
        return _finding(info, "broken", f"candidate: {new.detail}")
    if not golden_ran and not (info.reference and new is not None):
        return _without_golden(case, standing, info, old, new)
    if new is None:
        # It is still in the corpus, so this is a lost shard or a filter, which no entry may excuse.
        return _finding(info, "missing.candidate", "the candidate's recording does not have it")
    if new.state == "SKIP":
        gap = None if golden_ran else standing.gap(info.id, new.reason)
        return _not_run(info, new.reason, f"candidate: {new.detail}", gap)
    return None


def _other_golden(case: Case, old: Row, new: Row) -> str | None:
    """Why a cell that runs the golden's binary on both sides did not. It then shows nothing of an upgrade."""
    if case.golden is None or not (in_golden := remarks.texts([old], Kind.GOLDEN)):
        return None
    golden = _side(case.golden)
    if in_golden != [golden.sha256]:
        return "golden: it was recorded as the candidate of an earlier golden; record it again"
    if remarks.texts([new], Kind.GOLDEN) in ([], in_golden):
        return None
    return f"it needs the golden's binary; run `shadow replay` with {golden.binary} in place, as it was recorded"


def _without_golden(case: Case, standing: Standing, info: CellInfo, old: Row | None, new: Row | None) -> CellResult:
    if old is None and new is not None and case.refuse_extra:
        return _finding(info, "extra.candidate", "the golden does not have it")
    if old is None:
        remedy = "`shadow record --update --bin GOLDEN` adds it"
        detail = f"the golden has no recording of it; {remedy}" if new else "neither side recorded it"
        return _not_run(info, "no-golden", detail, standing.gap(info.id, "no-golden"))
    if case.golden is not None and case.golden.skips_are_gaps and not standing.gap(info.id, old.reason):
        return CellResult(info.id, Verdict.GAP, reason=old.reason, detail=old.detail)
    return _not_run(info, old.reason, f"golden: {old.detail}", standing.gap(info.id, old.reason))


def _compared(case: Case, standing: Standing, info: CellInfo, old: Row | None) -> CellResult:
    new, before = case.candidate.rows[info.id], None
    if case.golden is not None and old is not None and old.state == "PASS":
        written = case.golden.as_written(info.id) if old.checksum == new.checksum and not info.reference else None
        if written is not None and written == case.candidate.as_written(info.id):
            if new.applied and _CONTENT in written:
                case.on_content(info.id)
            return CellResult(info.id, Verdict.PASS, body_weight=info.body_weight, applied=new.applied)
        if (before := case.golden.capture(info.id)) is None:
            note = "the golden's ledger has it, but its file is gone"
            return _finding(info, "missing.golden", note, standing.entries(info.id))
    if (after := case.candidate.capture(info.id)) is None:
        return _finding(info, "missing.candidate", "the candidate's ledger has it, but its file is gone")
    if before is None and after.reference is None:
        return _finding(info, "broken", "candidate: it was compared with no reference")
    result = judge_cell(info, before, after, standing.entries(info.id))
    if after.applied and result.verdict is not Verdict.FAIL and _CONTENT in (case.candidate.as_written(info.id) or b""):
        case.on_content(info.id)
    if case.golden is None or before is None or not result.differences:
        return result
    from shadow_oracle.compare.explain import explained, screens

    golden = case.golden
    result = explained(result, before, after)
    return screens.with_screens(result, before, after, lambda: (golden.raw(info.id), case.candidate.raw(info.id)))


def _totals(results: Sequence[CellResult], registered_count: int) -> Totals:
    counts = Counter([result.verdict for result in results])
    totals = Totals(registered_count, *(counts[verdict] for verdict in Verdict))
    if sum(totals[1:]) != registered_count or len({result.id for result in results}) != registered_count:
        raise ShadowError(f"the verdicts do not add up to the cells registered: {totals.as_json()}")
    return totals


def _side(recording: Recorded) -> Side:
    meta = recording.meta
    sha256, version = (str(meta[key]) if meta.get(key) else None for key in ("binary_sha256", "version"))
    return Side(str(meta.get("binary") or "unnamed"), sha256, version, recording.path, meta)


def _forgivers(register: Register, results: Sequence[CellResult]) -> tuple[dict[str, Json], ...]:
    used: dict[str, list[str]] = {}
    for result in results:
        for entry_id in result.entries:
            used.setdefault(entry_id, []).append(result.id)
    entries = [
        {name: getattr(entry, name) for name in ("id", "kind", "rationale", "by", "signoff", "changelog")}
        for entry in register.entries
    ]
    entries += [{"id": gap.id, "kind": "gap", "rationale": gap.rationale, "by": gap.owner} for gap in register.gaps]
    return tuple({**entry, "cells": used[entry["id"]]} for entry in entries if entry["id"] in used)


def _unused_rules(case: Case) -> tuple[str, ...]:
    rules = case.candidate.meta.get("rules")
    if not rules or not isinstance(rules, list):
        return ()
    sides = [case.candidate, *([case.golden] if case.golden else [])]
    fired = {rule for applied in {row.applied for side in sides for row in side.rows.values()} for rule in applied}
    return tuple(str(rule) for rule in rules if str(rule) not in fired)


def _evidence(rows: Iterable[Row]) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for counts, cells in Counter([row.counts for row in rows]).items():
        totals.update({unit: count * cells for unit, count in counts})
    return dict(sorted(totals.items()))
