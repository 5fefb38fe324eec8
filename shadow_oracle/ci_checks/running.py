"""`shadow run`: one self-checking script, where the user stands, with its output passed through."""

import math
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.ci_checks.evidence import Evidence
from shadow_oracle.ci_checks.floors import Measurement, Meter, check_command
from shadow_oracle.ci_checks.headers import Floor, HeaderError, parse_floor, script_text
from shadow_oracle.disk import which
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_INCOMPLETE, EXIT_PASS, Broken, ShadowError, suggest
from shadow_oracle.sandbox import process


class RunOptions(NamedTuple):
    report_only: bool = False
    python: str | None = None
    compile_pattern: str | None = None
    env: Mapping[str, str] = {}  # added to ours


class ScriptRun(NamedTuple):
    evidence: Evidence
    measurement: Measurement
    failures: tuple[str, ...]

    @property
    def exit_code(self) -> int:
        return EXIT_FAIL if self.failures else EXIT_INCOMPLETE if self.measurement.not_run else EXIT_PASS


def run_script(script: str, args: Sequence[str], options: RunOptions, show: Callable[[bytes], None]) -> ScriptRun:
    floor = _declared_floor(script, options.report_only)
    command = [*_command(script, options.python), *args]
    with tempfile.TemporaryDirectory(prefix="shadow-run-", ignore_cleanup_errors=True) as folder:
        meter = Meter(floor, os.path.abspath(folder), options.compile_pattern)
        ends_a_line = True

        def pass_on(chunk: bytes) -> None:
            nonlocal ends_a_line
            ends_a_line = chunk.endswith(b"\n")
            meter.feed(chunk)
            show(chunk)

        status = _run(command, meter.environment({**os.environ, **options.env}), pass_on)
        if not ends_a_line:
            show(b"\n")
        result = meter.finish()

    failures = [f"it exited {status}" if status > 0 else f"it died by signal {-status}"] if status != 0 else []
    failures += [result.misreport] if result.misreport else []
    failures += [result.shortfall] if result.shortfall and not result.not_run and not options.report_only else []
    evidence = Evidence(
        script=os.path.basename(script),
        path=os.path.realpath(script),
        mode=floor.mode,
        floor=floor.least,
        measured=result.measured,
        counts=result.counts,
        exit=status if status >= 0 else 128 - status,
        ok=not failures and not result.not_run,
        unrunnable=() if result.misreport else result.not_run,
    )
    return ScriptRun(evidence, result, tuple(failures))


def _declared_floor(script: str, report_only: bool) -> Floor:
    if not os.path.isfile(script):
        folder, name = os.path.split(script)
        hint = suggest(name, os.listdir(folder or ".")) if os.path.isdir(folder or ".") else ""
        raise ShadowError(f"{script}: no such script{hint if 'mean' in hint else '; give the path of a file'}")
    try:
        return parse_floor(script_text(script))
    except HeaderError as problem:
        if problem.line is not None:
            raise ShadowError(problem.at(script)) from None
        if not report_only:
            raise ShadowError(f"{problem.at(script)}; `shadow run --report-only` measures it") from None
        return Floor("none")


def _command(script: str, python: str | None) -> list[str]:
    if python is not None and which(python) is None and not os.access(python, os.X_OK):
        raise ShadowError(f"--python {python}: no such program")
    # A bare name would be looked for on PATH, and one with a dash would be an option.
    command = check_command(script if "/" in script and script[0] != "-" else f"./{script}", python)
    if python is not None and command[0] != python:
        raise ShadowError(f"--python would be ignored: {script} is not a Python script")
    return command


def _run(command: list[str], env: dict[str, str], pass_on: Callable[[bytes], None]) -> int:
    """To the script's exit, and not to the end of its output: what it left running may hold the pipe."""
    if os.isatty(1):
        env.setdefault("PYTHONUNBUFFERED", "1")  # the pipe must not hold back what a terminal would show
    try:
        return process.run(command, env, os.curdir, b"", math.inf, on_stdout=pass_on, in_foreground=True).exit_code
    except Broken as problem:
        raise ShadowError(str(problem)) from None
