"""One external suite: run it if it has a command, read its results, and give it a verdict."""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from typing import IO, NamedTuple

from shadow_oracle.ci_checks.rigs import formats, lines
from shadow_oracle.ci_checks.rigs.config import RIG_SECONDS, Rigs
from shadow_oracle.ci_checks.rigs.formats import FAIL, INCOMPLETE, PASS, SKIP, Results, Row, Unreadable
from shadow_oracle.config.nodes import read_text, shown_path
from shadow_oracle.config.schema import Fields
from shadow_oracle.disk import which
from shadow_oracle.model import limits
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.patterns import search
from shadow_oracle.model.text import decode
from shadow_oracle.model.words import plural
from shadow_oracle.sandbox import process

_SKIP_CODES = (66, 77)  # how suites commonly say that all of them was skipped
_INCOMPLETE_CODE = 67  # a crash could give it too, so it is believed only beside a row that could not run


class Suite(NamedTuple):
    id: str
    verdict: str
    reason: str = ""
    rows: tuple[Row, ...] = ()
    min_rows: int = 1


def fold_suite(rig: Fields, rigs: Rigs) -> Suite:
    for command in rig.get("needs", ()):
        if which(command) is None:
            return Suite(rig["id"], INCOMPLETE, f"missing-dependency: {command} is not on PATH")
    try:
        results, status = (
            _run_and_read(rig, rigs) if "run" in rig else (_read_all(rig, rigs, _result_files(rig, rigs)), 0)
        )
    except Unreadable as problem:
        return Suite(rig["id"], FAIL, str(problem))
    rows = tuple(_named_apart([_with_reason(row, rig) for row in results.rows]))
    return Suite(rig["id"], *_verdict(rig, results._replace(rows=list(rows)), status), rows, rig.get("min_rows", 1))


def _verdict(rig: Fields, results: Results, status: int) -> tuple[str, str]:
    counts = Counter(row.verdict for row in results.rows)
    least, ran = rig.get("min_rows", 1), counts[PASS] + counts[FAIL]
    problems = list(results.problems)
    says_incomplete = status == rig.get("incomplete_exit", _INCOMPLETE_CODE if counts[INCOMPLETE] else None)
    if not results.rows and results.skipped is None and not problems and status in _SKIP_CODES and not says_incomplete:
        results = results._replace(skipped=f"it ran no checks, and exited {status}")
    if counts[FAIL]:
        problems.append(f"{plural(counts[FAIL], 'row')} failed")
    if silent := sum(row.verdict == SKIP and not row.reason for row in results.rows):
        problems.append(f"{plural(silent, 'row')} skipped with no reason; give one in the suite, or under `skips`")
    if len(results.rows) < max(least, 1) and (results.skipped is None or results.rows) and not says_incomplete:
        problems.append(f"it reported {plural(len(results.rows), 'row')}, and needs {max(least, 1)} (min_rows)")
    if status and not says_incomplete and not counts[FAIL] and (ran or status not in _SKIP_CODES):
        ending = f"exited {status}" if status > 0 else f"died by signal {-status}"
        problems.append(f"its command {ending}, though no row failed")
    if problems:
        return FAIL, "; ".join(problems)
    if counts[INCOMPLETE]:
        first = next(row.reason for row in results.rows if row.verdict == INCOMPLETE)
        return INCOMPLETE, f"{first} ({plural(counts[INCOMPLETE], 'row')} could not run)"
    if says_incomplete:
        return INCOMPLETE, f"unmet-precondition: its command exited {status} (incomplete_exit)"
    if ran >= max(least, 1):
        return PASS, ""
    why = results.skipped or next(row.reason for row in results.rows if row.verdict == SKIP)
    _, verdict, why = formats.skipped("", why)
    if verdict == SKIP and least:
        return INCOMPLETE, f"unmet-precondition: {plural(ran, 'row')} ran, and it needs {least} (min_rows): {why}"
    return verdict, why


def _with_reason(row: Row, rig: Fields) -> Row:
    if row.reason or row.verdict == PASS:
        return row
    if row.verdict == FAIL:
        return row._replace(reason="it failed without a message")
    reasons = (skip["reason"] for skip in rig.get("skips", ()) if search(skip["rows"], row.name))
    return formats.skipped(row.name, next(reasons, ""))


def _named_apart(rows: list[Row]) -> Iterator[Row]:
    """Rows of one name are numbered, so that the baseline sees one of them go."""
    taken = {row.name for row in rows}
    repeats: Counter[str] = Counter()
    for row in rows:
        name = row.name
        repeats[name] += 1
        if repeats[name] > 1:
            while (name := f"{row.name} ({repeats[row.name]})") in taken:
                repeats[row.name] += 1
        yield row._replace(name=name)


def _result_files(rig: Fields, rigs: Rigs) -> list[str]:
    paths = []
    for pattern in rig["results"]:
        if not (found := rigs.files(pattern)):
            raise Unreadable(f"it reported nothing: there is no {shown_path(rigs.path(pattern))}")
        paths += found
    return list(dict.fromkeys(paths))


def _read_all(rig: Fields, rigs: Rigs, paths: list[str]) -> Results:
    parts = [_read(rig, rigs, path, shown_path(path)) for path in paths]
    skipped = next((part.skipped for part in parts if part.skipped), None)
    rows = [row for part in parts for row in part.rows]
    if rows:  # beside files that ran, one that was skipped whole is a row
        rows += [
            formats.skipped(os.path.basename(path), p.skipped)
            for path, p in zip(paths, parts, strict=True)
            if p.skipped
        ]
    return Results(rows, [problem for part in parts for problem in part.problems], skipped)


def _read(rig: Fields, rigs: Rigs, path: str, name: str) -> Results:
    if os.path.getsize(path) > limits.DATA_FILE_BYTES:
        raise Unreadable(f"{name}: larger than {limits.DATA_FILE_BYTES >> 20} MiB; split it")
    raw = None
    try:
        text = read_text(path)
    except ShadowError:  # XML names its own encoding, and a test's output may be any bytes
        with open(path, "rb") as file:
            raw = file.read()
        text = decode(raw).replace("\r\n", "\n")
    try:
        if not text.strip():
            raise Unreadable("it is empty")
        kind = rig.get("format") or formats.guess_format(name, text)
        if kind == "junit":
            results = formats.read_junit(raw or text, rig.get("check_totals", True))
        elif kind == "lines":
            prefix = f"{rig['id']}|"
            results = lines.read_lines(text, {row[len(prefix) :] for row in rigs.known_rows if row.startswith(prefix)})
        else:
            results = formats.read_tap(text) if kind == "tap" else formats.read_tsv(text)
    except Unreadable as problem:
        raise Unreadable(f"{name}: {problem}") from None
    return results._replace(problems=[f"{name}: {problem}" for problem in results.problems])


def _stamp(path: str) -> tuple[int, int, int]:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns


def _run_and_read(rig: Fields, rigs: Rigs) -> tuple[Results, int]:
    before = {path: _stamp(path) for pattern in rig.get("results", ()) for path in rigs.files(pattern)}
    with tempfile.NamedTemporaryFile(prefix="shadow-rig-") as output:
        # A suite's own talk goes to stderr, which leaves stdout to the ledger.
        talk = sys.stderr.buffer if "results" in rig else output.file
        status = _run(rigs.fill(rig["run"]), rigs.root, talk, rig.get("timeout_secs", RIG_SECONDS))
        try:
            if "results" not in rig:
                return _read(rig, rigs, output.name, "its output"), status
            paths = _result_files(rig, rigs)
            for path in paths:
                if before.get(path) == _stamp(path):
                    raise Unreadable(f"{shown_path(path)} is left from an earlier run; this one did not write it")
            return _read_all(rig, rigs, paths), status
        except Unreadable as problem:
            if status == rig.get("incomplete_exit") and not os.path.getsize(output.name) and "results" not in rig:
                return Results([], []), status
            raise Unreadable(f"{problem}{f' (its command exited {status})' if status != 0 else ''}") from None


def _run(line: str, cwd: str, stdout: IO[bytes], seconds: float) -> int:
    def to(stream: IO[bytes]) -> process.Sink:
        return lambda chunk: (stream.write(chunk), stream.flush())

    try:
        return process.run_command(line, cwd, seconds, on_stdout=to(stdout), on_stderr=to(sys.stderr.buffer)).exit_code
    except TimeoutError:
        raise Unreadable(f"its command timed out after {seconds:g} s (timeout_secs)") from None
