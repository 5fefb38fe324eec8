"""The files that a new cell reads. A cell runs in a new directory, so they are copied into `fixtures/`."""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from itertools import islice

from shadow_oracle.config.digests import files_below, path_sha256
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.disk import replace_file
from shadow_oracle.model import limits
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.text import decode

MOST_BYTES = 256 * limits.MIB  # of one input, or one folder
MOST_FILES = 10_000
_NOT_COPIED = (".git", "__pycache__")  # git would not keep either inside `fixtures/`


def read_input(path: str) -> str:
    """`-` is standard input."""
    try:
        if path == "-":
            content = sys.stdin.buffer.read(MOST_BYTES + 1)
        else:
            with open(path, "rb") as file:
                content = file.read(MOST_BYTES + 1)
    except OSError as problem:
        raise ShadowError(f"{path}: cannot be read: {problem.strerror}") from None
    if len(content) > MOST_BYTES:
        raise ShadowError(f"{path} is larger than {MOST_BYTES // limits.MIB} MiB; use a smaller input")
    return decode(content)


def not_copied(source: str) -> Iterator[str]:
    """What a copy of a folder leaves out."""
    for folder, folders, names in os.walk(source):
        yield from (os.path.join(folder, name) for name in _NOT_COPIED if name in folders or name in names)
        folders[:] = sorted(set(folders) - set(_NOT_COPIED))


class Fixtures:
    """Plans the copies, so that a cell that is refused leaves nothing behind."""

    def __init__(self, data: str) -> None:
        self._data = data
        self._planned: dict[str, tuple[str, bytes | str]] = {}  # name -> digest, and the content or its source
        self._written: list[str] = []

    def refusal(self, source: str) -> str | None:
        if (os.path.realpath(self._data) + os.sep).startswith(os.path.realpath(source).rstrip(os.sep) + os.sep):
            return "it holds the data directory"
        files = [path for _, path in islice(files_below(source), MOST_FILES + 1)] if os.path.isdir(source) else [source]
        if len(files) > MOST_FILES or sum(map(os.path.getsize, files)) > MOST_BYTES:
            return f"it is over the limit of {MOST_FILES} files and {MOST_BYTES // limits.MIB} MiB"
        return None

    def of_path(self, source: str) -> str:
        inside = os.path.relpath(source, self._data)
        if inside.startswith("fixtures" + os.sep) and "{{" not in inside:
            return inside
        return self._plan(os.path.basename(os.path.abspath(source)), path_sha256(source), source)

    def of_bytes(self, name: str, content: bytes) -> str:
        return self._plan(name, hashlib.sha256(content).hexdigest(), content)

    def _plan(self, name: str, digest: str, content: bytes | str) -> str:
        name = re.sub(r"[^\w.+-]", "_", name, flags=re.ASCII).lstrip(".")[-100:] or "input"
        for relative in (f"fixtures/{name}", f"fixtures/{digest[:10]}-{name}"):
            path = os.path.join(self._data, relative)
            if os.path.lexists(path):
                if os.path.exists(path) and path_sha256(path) == digest:
                    return relative
            elif self._planned.setdefault(relative, (digest, content))[0] == digest:
                return relative
        raise ShadowError(f"{shown_path(path)} is there already, with other content; move it away")

    def write(self) -> list[str]:
        for relative, (_, content) in self._planned.items():
            path = os.path.join(self._data, relative)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            self._written.append(path)
            if isinstance(content, bytes):
                replace_file(path, content)
            elif os.path.isdir(content):
                shutil.copytree(content, path, symlinks=True, ignore=shutil.ignore_patterns(*_NOT_COPIED))
            else:
                shutil.copy(content, path)
        return self._written

    def undo(self) -> None:
        for path in self._written:
            if os.path.isdir(path):
                shutil.rmtree(path, ignore_errors=True)
            elif os.path.exists(path):
                os.unlink(path)
