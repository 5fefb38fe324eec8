"""A throwaway project, and the real `shadow` command run inside it."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import forkserver

REPOSITORY = Path(__file__).resolve().parent.parent
FIXTURE_PRODUCT = REPOSITORY / "tests" / "fixture-product"
SHADOW = [sys.executable, "-m", "shadow_oracle"]


def environment(**extra):
    """Ours, without what would change the tool's behaviour, and with this interpreter as `python3`."""
    left_out = ("SHADOW_", "GITHUB_", "ORACLE_", "PYTHONDONTWRITEBYTECODE")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(left_out)}
    return {**kept, "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"], **extra}


class Run:
    def __init__(self, finished):
        self.code = finished.returncode
        self.out = finished.stdout.decode(errors="replace")
        self.err = finished.stderr.decode(errors="replace")
        self.text = self.out + self.err

    def exits(self, code, *messages):
        """Asserts the exit code, each message, and that no traceback or bug of ours shows."""
        assert self.code == code, f"exit {self.code}, not {code}:\n{self.text}"
        assert "Traceback" not in self.err and "a bug in shadow-oracle" not in self.err, self.text
        for message in messages:
            assert message in self.text, f"{message!r} is not in:\n{self.text}"
        return self


class Project:
    def __init__(self, path):
        self.path = Path(path)
        self.data = self.path / "oracle"

    def write(self, name, content):
        """Text is dedented, bytes are exact, and anything else is written as JSON, which is also YAML."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return path

    def cells(self, *cells):
        return self.write("oracle/cells.yaml", {"cells": cells})

    def program(self, name, body, interpreter="/bin/sh"):
        """Gives the path to pass as a binary."""
        self.write(name, f"#!{interpreter}\n{textwrap.dedent(body)}\n").chmod(0o755)
        return f"./{name}"

    def python_program(self, name, body):
        return self.program(name, body, "/usr/bin/env python3")

    def with_fixture_product(self):
        shutil.copytree(FIXTURE_PRODUCT, self.path, dirs_exist_ok=True)
        return self

    def shadow(self, *args, env=None, stdin=b"", timeout=120, fresh=False, prelude=""):
        """Runs in a fork of a preloaded process. Pass `fresh=True` when the test is about start-up or imports.

        `prelude` is Python source that runs first in the command's process, to plant a fault or shorten a limit.
        """
        args, env = list(map(str, args)), {name: str(value) for name, value in environment(**(env or {})).items()}
        if not fresh and forkserver.can_fork(env):
            return Run(forkserver.run(args, self.path, env, stdin, timeout, prelude))
        after_prelude = [sys.executable, "-c", f"{prelude}\nimport shadow_oracle.__main__"]
        command = [*(after_prelude if prelude else SHADOW), *args]
        return Run(subprocess.run(command, cwd=self.path, env=env, input=stdin, capture_output=True, timeout=timeout))

    def replay(self, golden, candidate, *args, **options):
        return self.shadow("replay", "--golden", golden, "--candidate", candidate, *args, **options)

    def gate(self, golden, candidate, *args, **options):
        """Replays one shell program against another."""
        return self.replay(self.program("old", golden), self.program("new", candidate), *args, **options)

    def report(self, folder=".shadow/last"):
        return json.loads((self.path / folder / "report.json").read_text())

    def verdicts(self, folder=".shadow/last"):
        return {cell["id"]: cell["verdict"] for cell in self.report(folder)["cells"]}

    def classes(self, folder=".shadow/last"):
        """Of each cell that differs."""
        return {cell["id"]: cell["classes"] for cell in self.report(folder)["cells"] if cell["classes"]}

    def tree(self, folder):
        """Every file below a folder: name -> bytes."""
        top = self.path / folder
        return {str(path.relative_to(top)): path.read_bytes() for path in sorted(top.rglob("*")) if path.is_file()}


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
