"""Judges two recordings: the half that `replay` and `diff` share."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from shadow_oracle.compare import reconcile, skew
from shadow_oracle.config import revision
from shadow_oracle.disk import locked
from shadow_oracle.model import limits
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.cost import Cost
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.invocation import Invocations, no_invocations
from shadow_oracle.model.observations import OBSERVATIONS
from shadow_oracle.model.register import Register
from shadow_oracle.model.selection import Selection
from shadow_oracle.model.verdict import Report, Verdict
from shadow_oracle.report import files
from shadow_oracle.store.recording import Recording, is_recording


class JudgeOptions(NamedTuple):
    selection: Selection = Selection()
    allow_skew: bool = False
    refuse_extra: bool = False
    refuse_stale: bool = False
    tool_is_pinned: bool = False
    command: tuple[str, ...] = ()
    coverage: bool = False
    refuse_unreached: bool = False
    refuse_hollow: bool = False
    cost: bool = False


@contextmanager
def report_directory(out: str) -> Iterator[None]:
    """Holds `out` for one run, with any earlier run's report taken away."""
    if is_recording(out):
        raise ShadowError(f"{out} is a recording; give the report a directory of its own with --out")
    if os.path.lexists(out) and not os.path.isdir(out):
        raise ShadowError(f"{out} is a file; --out names a directory")
    os.makedirs(out, exist_ok=True)
    with locked(out, wait=False):
        files.clear(out)
        yield


def refuse_skew(message: str, options: JudgeOptions) -> str:
    """Gives the warning that the report carries when skew is allowed."""
    if not options.allow_skew:
        raise ShadowError(f"{message}, or pass --allow-harness-skew")
    return "Allowed by --allow-harness-skew: " + " ".join(message.rpartition("\n")[0].split())


def diff(
    golden: Recording,
    candidate: Recording,
    register: Register,
    options: JudgeOptions,
    inputs: Invocations = no_invocations,
) -> Report:
    """With no data directory, the candidate's recording says which cells exist."""
    return judge_recordings(
        golden, candidate, golden.corpus_to_judge(candidate.corpus), register, options, inputs=inputs
    )


def judge_recordings(
    golden: Recording | None,
    candidate: Recording,
    corpus: Mapping[str, CellInfo],
    register: Register,
    options: JudgeOptions,
    warnings: tuple[str, ...] = (),
    inputs: Invocations = no_invocations,
    costs: Mapping[str, Cost] | None = None,
) -> Report:
    if golden is not None:
        registered = reconcile.registered(corpus, golden, register.owed)
        selected = [info.id for info in options.selection.pick(list(registered.values()))]
        warnings += tuple(_check_sides(golden, candidate, selected, options))
        if golden.observations_version < candidate.observations_version:
            warnings += (_sees_less(golden),)
    if options.cost and not costs:
        warnings += ("No cell's cost was measured: each has `cost: false`, or did not run on both sides.",)
    today = time.strftime("%Y-%m-%d", time.gmtime())
    flags = (options.selection, options.refuse_extra, options.refuse_stale, options.refuse_hollow)
    read: list[str] = []
    case = reconcile.Case(golden, candidate, corpus, register, today, *flags, costs or {}, inputs, read.append)
    report = reconcile.judge(case)
    if read and golden is not None:
        from shadow_oracle.gate import left_out

        warnings += tuple(left_out.warnings(golden, candidate, read))
    if golden is not None and (flows := _masked_flows(report, candidate)):
        from shadow_oracle.gate import carried_times

        warnings += tuple(carried_times.warnings(golden, candidate, flows))
    report = _with_inputs(report, inputs)
    return report._replace(warnings=warnings + report.warnings, command=options.command)


def _masked_flows(report: Report, candidate: Recording) -> list[str]:
    """The cells in which a rule fired, and whose body lists the answers to several requests."""
    if report.evidence.get("requests", 0) < 2:
        return []
    rows = (candidate.rows.get(result.id) for result in report.cells if result.applied)
    several = [row.id for row in rows if row and dict(row.counts).get("requests", 0) > 1]
    return [cell_id for cell_id in several if b'"events"' in (candidate.read(cell_id) or b"")]


def _sees_less(golden: Recording) -> str:
    newer = [name for name, row in OBSERVATIONS.items() if row.is_compared and row.since > golden.observations_version]
    return (
        f"The golden was recorded before these classes were observed, so they were not compared: {', '.join(newer)}. "
        "Recording it again, with `shadow record --force`, would see more."
    )


def _with_inputs(report: Report, inputs: Invocations) -> Report:
    if inputs is no_invocations:
        return report
    cells, passed = list(report.cells), 0
    for position, result in enumerate(cells):
        passed += result.verdict is Verdict.PASS
        if result.verdict is not Verdict.PASS or passed <= limits.DESCRIBED_PASSES:
            cells[position] = result._replace(input=inputs(result.id))
    return report._replace(cells=tuple(cells))


def _check_sides(golden: Recording, candidate: Recording, ids: list[str], options: JudgeOptions) -> Iterator[str]:
    if golden.lacks_inputs or candidate.lacks_inputs:
        if why := golden.revision_skew(candidate):
            yield refuse_skew(f"harness skew: {why}\nRecord both under one revision", options)
        return

    def candidate_inputs(cell_id: str) -> str | None:
        row = candidate.rows.get(cell_id)
        return row.inputs if row is not None and row.has_capture else None

    if skewed := skew.skewed_cells(golden, ids, candidate_inputs):
        yield refuse_skew(skew.describe(skewed, "the golden and the candidate", golden.path), options)
    tools = {"golden": skew.tool_digests(golden.meta), "candidate": skew.tool_digests(candidate.meta)}
    tools["judge"] = {revision.tool_digest()}
    if len(set().union(*tools.values())) > 1:
        named = "; ".join(f"{who} {', '.join(sorted(digest[:24] for digest in tools[who]))}" for who in tools)
        message = f"tool digests differ ({named})"
        if options.tool_is_pinned:
            yield refuse_skew(f"harness skew under oracle.pin: {message}\nRecord again with the pinned tool", options)
        else:
            yield f"The {message}."
    hosts = golden.meta.get("host_triple"), candidate.meta.get("host_triple")
    if hosts[0] != hosts[1]:
        yield "The golden was recorded on {}, and the candidate on {}.".format(*hosts)
