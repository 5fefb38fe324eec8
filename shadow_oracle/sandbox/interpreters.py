"""Chooses the interpreter for a product's script."""

import os
import re
import sys

from shadow_oracle.model.errors import Unrunnable
from shadow_oracle.model.text import decode

_INTERPRETERS = {".py": [sys.executable, "-B"], ".sh": ["/bin/sh"], ".bash": ["bash"], ".js": ["node"], ".pl": ["perl"]}


def script_command(path: str) -> list[str]:
    """How to run a script: by its #! line even without the executable bit, else by its suffix."""
    if not os.path.isfile(path):
        raise Unrunnable("absent-fixture", f"{path} does not exist")
    if interpreter := first_line_command(path):
        return [*interpreter, path]
    suffix = os.path.splitext(path)[1]
    return [*_INTERPRETERS.get(suffix, [] if os.access(path, os.X_OK) else ["/bin/sh"]), path]


def first_line_command(path: str) -> list[str]:
    """The interpreter that a #! line names, and its argument. Empty if there is no such line."""
    try:
        with open(path, "rb") as file:
            first = decode(file.readline(512)).removeprefix("\ufeff").strip()
    except OSError:
        return []
    return first[2:].split(None, 1) if first.startswith("#!") else []


def is_python(path: str) -> bool:
    return re.fullmatch(r"(python|pypy)[\d.]*t?", os.path.basename(path)) is not None


def virtual_environment(program: str) -> str | None:
    """The folder of the Python virtual environment whose interpreter this is."""
    prefix = os.path.dirname(os.path.realpath(os.path.dirname(program)))
    return prefix if is_python(program) and os.path.isfile(os.path.join(prefix, "pyvenv.cfg")) else None
