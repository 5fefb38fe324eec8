"""`shadow init`: the files that a data directory starts with. One that is there already is never touched."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from shadow_oracle.config import locate
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.model.errors import ShadowError

_FILES = os.path.join(os.path.dirname(__file__), "files")


def initialize(data: str) -> Iterator[tuple[str, bool]]:
    """Each starter file's path, and whether it was created."""
    yield from create_files(data)
    yield from _ignore_reports()


def create_files(data: str) -> Iterator[tuple[str, bool]]:
    """Those inside the data directory."""
    if os.path.lexists(data) and not os.path.isdir(data):
        raise ShadowError(f"{shown_path(data)} is not a directory; choose another with --data")
    os.makedirs(data, exist_ok=True)
    for name in sorted(os.listdir(_FILES), key=lambda name: ("." not in name, name)):
        stem, suffix = os.path.splitext(name)
        path = (locate.find(data, stem) or os.path.join(data, name)) if suffix else os.path.join(data, f".{name}")
        with open(os.path.join(_FILES, name), "rb") as file:
            yield path, _create(path, file.read())


def _ignore_reports() -> Iterator[tuple[str, bool]]:
    """Reports are written below the current directory. Where a .gitignore is there already, they ignore themselves."""
    ignores = os.path.abspath(".gitignore")
    if _create(ignores, b".shadow/\n"):
        yield ignores, True
        return
    with suppress(OSError), open(ignores, "rb") as file:
        if re.search(rb"(?m)^/?\.shadow/?\s*$", file.read()):
            return
    os.makedirs(".shadow", exist_ok=True)
    own = os.path.abspath(".shadow/.gitignore")
    yield own, _create(own, b"*\n")


def _create(path: str, content: bytes) -> bool:
    try:
        with open(path, "xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True
