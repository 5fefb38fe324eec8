"""Shows, where the tool is installed, that each of its parts can pass and can fail.

The cases are data (`selftest.yaml`). Each runs the real command on a small throwaway product.
"""

import os
import socket
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from shadow_oracle.config import nodes
from shadow_oracle.config.schema import Integer, ListOf, MapOf, Name, Prose, Record
from shadow_oracle.disk import which
from shadow_oracle.model.exactjson import Json
from shadow_oracle.sandbox import process
from shadow_oracle.sandbox.pool import usable_cores

_FILES = MapOf(Prose(), verbatim=True)
_CASE = Record(
    {
        "part": Name(),
        "shows": Name(),
        "files": _FILES,
        "env": MapOf(Name()),
        "commands": ListOf(Name()),
        "exit": Integer(),
        "says": Name(),
    },
    required=("part", "shows", "commands", "exit", "says"),
)
_LIST = ListOf(_CASE, least=1)
_CASES = Record({"needs": ListOf(Name()), "files": _FILES, "cases": _LIST, "further_cases": _LIST})
_SERVER = "server.py"  # a case that has this file needs a loopback port
_SECONDS = 120
_MOST_AT_ONCE = 4


class CaseResult(NamedTuple):
    part: str
    shows: str
    state: str  # PASS, FAIL or SKIP
    detail: str = ""


def run_cases(*, further: bool = False) -> Iterator[CaseResult]:
    suite = _CASES.read(nodes.read_file(os.path.join(os.path.dirname(__file__), "selftest.yaml")))
    missing = [command for command in suite["needs"] if which(command) is None]
    cases = [*suite["cases"], *(suite["further_cases"] if further else ())]
    with ThreadPoolExecutor(min(usable_cores(), _MOST_AT_ONCE)) as threads:
        yield from threads.map(lambda case: run_case(case, suite["files"], missing), cases)


def run_case(case: dict[str, Json], shared_files: dict[str, str], missing: list[str]) -> CaseResult:
    files = {**shared_files, **case.get("files", {})}
    try:
        if missing:
            raise FileNotFoundError(f"{', '.join(missing)} is not on PATH")
        if _SERVER in files:
            socket.create_server(("127.0.0.1", 0)).close()
        with tempfile.TemporaryDirectory(prefix="shadow-selftest-") as folder:
            _lay_out(folder, files)
            failure = _failure(folder, case)
    except OSError as problem:
        return CaseResult(case["part"], case["shows"], "SKIP", str(problem))
    return CaseResult(case["part"], case["shows"], "FAIL" if failure else "PASS", failure)


def _lay_out(folder: str, files: dict[str, str]) -> None:
    for name, text in files.items():
        path = os.path.join(folder, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
        os.chmod(path, 0o755 if text.startswith("#!") else 0o644)


def _failure(folder: str, case: dict[str, Json]) -> str:
    """The last command is the one on trial; those before it must succeed."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SHADOW_", "GITHUB_", "ORACLE_"))}
    env |= {"SELFTEST_PYTHON": sys.executable, **case.get("env", {})}
    if "PYTHONPATH" in env:
        env["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, env["PYTHONPATH"].split(os.pathsep)))
    for number, command in enumerate(case["commands"], 1):
        argv = [sys.executable, "-m", "shadow_oracle", *command.split()]
        try:
            done = process.run_command(argv, folder, _SECONDS, env)
        except TimeoutError:
            return f"`shadow {command}` did not end in {_SECONDS} s"
        output = done.stdout.text() + done.stderr.text()
        code, says = (case["exit"], case["says"]) if number == len(case["commands"]) else (0, "")
        if done.status != code or says not in output:
            wanted = f'exit {code} and "{says}"' if says else f"exit {code}"
            return f"`shadow {command}` should give {wanted}, and gave exit {done.status}: {output.strip()[-600:]}"
    return ""
