"""Runs samplers and checkers: each in a worker, with files of its own, and ended with all that it started."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.disk import which
from shadow_oracle.model import placeholders
from shadow_oracle.model.cell import Binary
from shadow_oracle.model.errors import Broken, ShadowError
from shadow_oracle.model.placeholders import shell_word
from shadow_oracle.model.text import decode, encode
from shadow_oracle.sandbox import pool, process
from shadow_oracle.sandbox.site import Scratch
from shadow_oracle.store.atomic import write_new

Command = str | Sequence[str]  # a shell line, or words
NOT_FOUND = (126, 127)
_SCRIPT = r"[\w./ -]+\.(?:py|sh|bash|js|mjs|rb|pl|lua|R|jl)"


class Call(NamedTuple):
    command: Command
    variables: Mapping[str, str]  # for placeholders
    env: Mapping[str, str]
    stdin: str
    files: Mapping[str, tuple[str, str]]  # placeholder -> the file's name, and its text


class Reply(NamedTuple):
    status: int | str  # an exit code, a signal's name, or what happened instead
    stdout: str = ""
    stderr: str = ""
    overflowed: bool = False

    @property
    def ending(self) -> str:
        return f"exit {self.status}" if isinstance(self.status, int) else self.status


def check_installed(command: Command, folder: str, env: Mapping[str, str]) -> None:
    """Raises `ValueError` if the program, or the script that an interpreter is given, is plainly not there."""
    if isinstance(command, str):
        found = re.match(r"\s*([\w./+-]+)(?:[ \t]+([\w./-]+))?(?:\s+(?!\()|$)", command)
        if not found:
            return
        words = [word for word in found.groups() if word]
        asking = ["/bin/sh", "-c", 'command -v -- "$1"', "sh", words[0]]
        is_there = process.run_command(asking, folder, 60, env).status == 0
    else:
        words = list(command)
        is_there = "{{" in words[0] or _program(words[0], folder, env) is not None
    if not is_there:
        where = "an executable file (paths are relative to the spec)" if os.sep in words[0] else "on PATH"
        raise ValueError(f'"{words[0]}" is not {where}; install it, or correct the command')
    interprets = re.match(r"python|pypy|(?:ba|z|da)?sh$|node|ruby|perl|lua|Rscript|julia", os.path.basename(words[0]))
    script = words[1] if interprets and len(words) > 1 and re.fullmatch(_SCRIPT, words[1]) else None
    if script and not os.path.isfile(os.path.join(folder, script)):
        raise ValueError(f"{script} does not exist (paths are relative to the spec)")


def _program(word: str, folder: str, env: Mapping[str, str]) -> str | None:
    if os.sep not in word:
        return which(word, env.get("PATH", os.defpath))
    path = os.path.join(folder, word)
    return path if os.path.isfile(path) and os.access(path, os.X_OK) else None


def launcher(binary: Binary, scratch: Scratch) -> str:
    """One path that runs a binary with its arguments and its environment."""
    if not binary.env:
        return scratch.launcher
    settings = " ".join(shell_word(f"{name}={value}") for name, value in binary.env.items())
    path = os.path.join(scratch.path, "launch")
    write_new(path, encode(f'#!/bin/sh\nexec env {settings} {shell_word(scratch.launcher)} "$@"\n'))
    os.chmod(path, 0o755)
    return path


def run_all(calls: Sequence[Call], folder: str, seconds: float, jobs: int) -> list[Reply]:
    import tempfile

    with tempfile.TemporaryDirectory(prefix="shadow-", ignore_cleanup_errors=True) as scratch:

        def work(number: int) -> Iterator[tuple[int, Reply]]:
            yield number, _run(calls[number], folder, seconds, f"{os.path.realpath(scratch)}/{number}")

        def lost(number: int, sent: int, why: str) -> Iterator[tuple[int, Reply]]:
            yield from [(number, Reply(why))][sent:]

        replies = dict(pool.Pool(len(calls), work, lost).run(jobs))
    if len(replies) != len(calls):
        raise ShadowError("a worker ended without running its command; is the machine out of memory?")
    return [replies[number] for number in range(len(calls))]


def _run(call: Call, folder: str, seconds: float, own: str) -> Reply:
    os.mkdir(own)
    variables, env = dict(call.variables), {**call.env, "PWD": folder}
    for key, (name, text) in call.files.items():
        variables[key] = env[f"SHADOW_{key.upper()}"] = f"{own}/{name}"
        write_new(variables[key], encode(text))
    filled = placeholders.fill(call.command, variables.get)
    argv = ["/bin/sh", "-c", filled] if isinstance(filled, str) else filled
    try:
        program = _program(argv[0], folder, env) or argv[0]
        status, stdout, stderr = process.run(argv, env, folder, encode(call.stdin), seconds, program)
    except TimeoutError:
        return Reply(f"timed out after {seconds:g} s (timeout_secs)")
    except Broken as problem:
        return Reply(NOT_FOUND[1], stderr=str(problem))
    finally:
        process.end_strays()
    # A journal must not change from run to run.
    texts = (decode(stream.bytes()).replace(own, "<TMP>") for stream in (stdout, stderr))
    return Reply(status, next(texts), next(texts), stdout.overflowed)
