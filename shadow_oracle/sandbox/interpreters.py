"""Chooses the interpreter for a product's script."""

import os
import sys

from shadow_oracle.model.errors import Unrunnable
from shadow_oracle.model.text import decode

_INTERPRETERS = {".py": [sys.executable, "-B"], ".sh": ["/bin/sh"], ".bash": ["bash"], ".js": ["node"], ".pl": ["perl"]}


def script_command(path: str) -> list[str]:
    """How to run a script: by its #! line even without the executable bit, else by its suffix."""
    if not os.path.isfile(path):
        raise Unrunnable("absent-fixture", f"{path} does not exist")
    with open(path, "rb") as file:
        first = decode(file.readline(512)).removeprefix("\ufeff").strip()
    if first.startswith("#!") and first[2:].strip():
        return [*first[2:].split(None, 1), path]
    suffix = os.path.splitext(path)[1]
    return [*_INTERPRETERS.get(suffix, [] if os.access(path, os.X_OK) else ["/bin/sh"]), path]
