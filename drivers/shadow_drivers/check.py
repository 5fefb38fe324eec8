"""`check`: runs a script that checks itself, unedited. It must exit 0, and do the work that its header declares."""

import os
from typing import Any

from shadow_oracle.driver import (
    ENV,
    Broken,
    Capture,
    Context,
    Fields,
    Finished,
    ListOf,
    Loading,
    Name,
    Record,
    Regex,
    ShadowError,
    Text,
    Unrunnable,
    exit_alarm,
    script_environment,
)
from shadow_oracle.driver.floors import Meter, check_command
from shadow_oracle.driver.headers import Floor, HeaderError, parse_floor, script_text

REFERENCE = True
CHECKS_ITSELF = True
SCHEMA = Record(
    {
        "script": Name("A file in the data directory or its scripts/, or a path from {{root}}."),
        "args": ListOf(Text(), "Its arguments."),
        "env": ENV,
        "cwd": Name("Where to run it. Default: the work directory."),
        "python": Name("The interpreter for a Python script. Default: the tool's own."),
        "compile_pattern": Regex(
            "The command lines that count as compiles. Default: those with the argument `compile`."
        ),
    },
    "Run a script that checks itself, and count its work against its header.",
    required=("script",),
)


def prepare(block: Fields, loading: Loading) -> dict[str, Any]:
    name = block["script"].replace("{{root}}", loading.settings.root).removeprefix("{{data}}/")
    under_scripts = os.path.join("scripts", name)
    found = [path for path in (under_scripts, name) if os.path.exists(os.path.join(loading.data, path))]
    path = loading.file(found[0] if found else name if "/" in name else under_scripts, block.where("script"))
    if os.path.isdir(path):
        raise block.error("script", f"{block['script']} is a directory; name one script")
    if os.path.exists(path):
        _floor_of(path)
    return {**block, "script": path}


def _floor_of(path: str) -> Floor:
    try:
        return parse_floor(script_text(path))
    except HeaderError as problem:
        raise ShadowError(problem.at(os.path.relpath(path))) from None


def run(block: dict[str, Any], context: Context) -> Capture:
    path, name = block["script"], os.path.basename(block["script"])
    command = check_command(path, block.get("python"))
    folder = context.site.private(f"counts-{os.urandom(4).hex()}")
    os.mkdir(folder)
    meter = Meter(_floor_of(path), folder, block.get("compile_pattern"))
    # A __pycache__ beside the script would change the data directory.
    env = {"PYTHONDONTWRITEBYTECODE": "1", **script_environment(context), **block.get("env", {})}
    env = meter.environment(context.environment(env))
    del env["PWD"]
    finished = context.run([*command, *block.get("args", ())], env=env, cwd=block.get("cwd"))
    if finished.stdout.overflowed:
        raise Broken(f"{name} printed {finished.stdout.size} bytes, more than a cell keeps; use `shadow run` for it")
    meter.feed(finished.stdout.bytes())
    result = meter.finish()
    for unit, count in result.counts.items():
        if count:
            context.count(unit, count)
    if result.floor.mode == "stdout":
        context.count("printed", result.measured)

    # Only a script that did its work has found a difference; any other failure is one that no entry may forgive.
    status, said = finished.status, _last_output(finished)
    if alarm := exit_alarm(status):
        raise Broken(f"{name}: {alarm}{said}")
    if result.misreport:
        raise Broken(f"{name}: {result.misreport}")
    if result.not_run and status == 0:
        first, *others = result.not_run
        raise Unrunnable(first.reason, "; ".join([str(first._replace(reason="")), *map(str, others)]))
    if result.shortfall or result.not_run:
        raise Broken(f"{name} exited {status}: {result.shortfall or f'it could not run {result.not_run[0]}'}{said}")
    mismatch = {"path": "/status", "expected": 0, "actual": status, "note": f"{name} failed{said}"}
    return Capture(status, reference=[mismatch] if status else [])


def _last_output(finished: Finished) -> str:
    said = "\n".join(stream.text().strip()[-400:] for stream in (finished.stdout, finished.stderr)).strip()
    return f"; its last output: {said}" if said else ""
