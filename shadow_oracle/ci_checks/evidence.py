"""A job's evidence ledger: one JSON line from each `shadow run`, closed out by `shadow evidence`."""

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from shadow_oracle.ci_checks.floors import UNITS, NotRun
from shadow_oracle.ci_checks.headers import MODES
from shadow_oracle.config.nodes import read_text
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_INCOMPLETE, EXIT_PASS, ShadowError, Where

LEDGER_VARIABLE = "ORACLE_EVIDENCE_JSONL"
_KEY_TYPES = {"script": str, "mode": str, **dict.fromkeys(("floor", "measured", *UNITS, "exit"), int), "ok": bool}
_TYPE_WORDS = {str: "text", int: "a whole number", bool: "true or false"}


class Evidence(NamedTuple):
    script: str
    path: str  # tells scripts of one name apart, and one script's spellings together
    mode: str
    floor: int
    measured: int
    counts: Mapping[str, int]
    exit: int
    ok: bool
    unrunnable: tuple[NotRun, ...] = ()

    def _figures(self) -> dict[str, Any]:
        named = {"script": self.script, "mode": self.mode, "floor": self.floor, "measured": self.measured}
        return {**named, **self.counts, "exit": self.exit}

    def line(self) -> str:
        return "ORACLE-EVIDENCE " + " ".join(f"{key}={value}" for key, value in self._figures().items())

    def as_json(self) -> dict[str, Any]:
        declared = {"unrunnable": [check._asdict() for check in self.unrunnable]} if self.unrunnable else {}
        return {**self._figures(), "ok": self.ok, "path": self.path, **declared}

    @property
    def below_floor(self) -> bool:
        return self.measured < self.floor and not self.unrunnable


def append(ledger: str, evidence: Evidence) -> None:
    """In one write, so that runs side by side cannot mix their lines."""
    os.makedirs(os.path.dirname(ledger) or ".", exist_ok=True)
    with open(ledger, "ab", buffering=0) as file:
        file.write(json.dumps(evidence.as_json()).encode() + b"\n")


def read_ledger(path: str) -> list[Evidence]:
    fix = f"run each script with `shadow run`, with ${LEDGER_VARIABLE} set to this path"
    if not os.path.exists(path):
        raise ShadowError(f"{path} does not exist, so no script reported; {fix}")
    lines = enumerate(read_text(path).split("\n"), 1)
    runs = [_read_line(line, Where(path, number)) for number, line in lines if line.strip()]
    if not runs:
        raise ShadowError(f"{path} is empty, so no script reported; {fix}")
    return runs


def _read_line(line: str, where: Where) -> Evidence:
    fix = "only `shadow run` should write to this file"
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise where.error(f"not a JSON object; {fix}")
    if record.get("mode") == "none" and record.get("measured") is None:
        record["measured"] = 0
    for key, kind in _KEY_TYPES.items():
        if type(record.get(key)) is not kind:
            raise where.error(f'"{key}" must be {_TYPE_WORDS[kind]}; {fix}')
    if record["mode"] not in MODES or any(record[key] < 0 for key in ("floor", "measured", *UNITS)):
        raise where.error(f"an unknown mode or a negative count; {fix}")
    try:
        unrunnable = tuple(
            NotRun._make(str(check[key]) for key in NotRun._fields) for check in record.get("unrunnable", ())
        )
    except (TypeError, KeyError):
        raise where.error(f'"unrunnable" must be a list of check, reason and detail; {fix}') from None
    path = os.path.normpath(str(record.get("path", record["script"])))
    figures = (record["mode"], record["floor"], record["measured"], {unit: record[unit] for unit in UNITS})
    return Evidence(record["script"], path, *figures, record["exit"], record["ok"], unrunnable)


class JobEvidence(NamedTuple):
    job: str
    totals: Mapping[str, int]  # each in its own unit; they are never added up
    failures: tuple[str, ...]
    incomplete: tuple[str, ...]

    def line(self) -> str:
        return f"ORACLE-LEDGER job={self.job} " + " ".join(f"{key}={value}" for key, value in self.totals.items())

    @property
    def exit_code(self) -> int:
        return EXIT_FAIL if self.failures else EXIT_INCOMPLETE if self.incomplete else EXIT_PASS


def close_out(runs: list[Evidence], min_oracles: int, job: str) -> JobEvidence:
    totals = {
        "oracles": len({run.path for run in runs}),
        "runs": len(runs),
        **{unit: sum(run.counts[unit] for run in runs) for unit in UNITS},
        "below_floor": sum(run.below_floor for run in runs),
    }
    failures = []
    if totals["oracles"] < min_oracles:
        failures.append(
            f"ledger SHORT: {totals['oracles']} distinct scripts reported, and --min-oracles is {min_oracles}; "
            "look for a step that was removed, commented out or never reached"
        )
    for run in runs:  # judged again from its figures: `ok` can only make it worse
        if run.below_floor:
            failures.append(f"{run.script}: below its floor of {run.mode} >= {run.floor}: measured {run.measured}")
        elif run.exit != 0:
            failures.append(f"{run.script}: it exited {run.exit}")
        elif not run.ok and not run.unrunnable:
            failures.append(f"{run.script}: its run failed; see the output of its step")
    incomplete = [f"{run.script}: {check}" for run in runs for check in run.unrunnable]
    return JobEvidence(job, totals, tuple(failures), tuple(incomplete))
