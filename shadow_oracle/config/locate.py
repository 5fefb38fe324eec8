"""Finds a product's files. Every path is resolved against the data directory, and never against the tool."""

import os

from shadow_oracle.config.nodes import shown_path
from shadow_oracle.model.errors import ShadowError, Where, suggest

SUFFIXES = (".yaml", ".yml", ".json")


def data_directory(given: str | None) -> str:
    """`--data`, else `$SHADOW_DATA`, else `./oracle`. It may not exist."""
    return os.path.abspath(given or os.environ.get("SHADOW_DATA") or "oracle")


def require_directory(path: str, what: str, fix: str) -> str:
    if not os.path.isdir(path):
        state = "is not a directory" if os.path.exists(path) else "does not exist"
        raise ShadowError(f"{what} {shown_path(path)} {state}; {fix}")
    return os.path.abspath(path)


def find(directory: str, stem: str) -> str | None:
    """The one spelling of a data file that exists."""
    found = [path for suffix in SUFFIXES if os.path.lexists(path := os.path.join(directory, stem + suffix))]
    if len(found) > 1:
        raise ShadowError(f"{shown_path(found[0])} and {shown_path(found[1])} are two spellings of one file; keep one")
    return found[0] if found else None


def find_all(data: str, stem: str) -> list[str]:
    """`stem.yaml`, then each data file below `stem/` in order of name."""
    paths = [find(data, stem)]
    for folder, folders, names in os.walk(os.path.join(data, stem), followlinks=True, onerror=_refuse_unreadable):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        stems = {os.path.splitext(name)[0] for name in names if name.endswith(SUFFIXES) and not name.startswith(".")}
        paths += [find(folder, name) for name in sorted(stems)]
        for name in names:  # passing over it would quietly leave its cells out
            if name.lower().endswith(SUFFIXES) and not name.endswith(SUFFIXES):
                raise ShadowError(f"{shown_path(os.path.join(folder, name))}: write its suffix in lower case")
    return [path for path in paths if path]


def _refuse_unreadable(problem: OSError) -> None:
    if not isinstance(problem, FileNotFoundError):
        raise ShadowError(f"{shown_path(str(problem.filename))}: cannot be read: {problem.strerror}")


def require_file(data: str, relative: str, where: Where) -> str:
    """A file or folder that the data names."""
    path = os.path.normpath(os.path.join(data, relative))
    if not os.path.exists(path):
        folder = os.path.dirname(path)
        hint = suggest(os.path.basename(path), os.listdir(folder)) if os.path.isdir(folder) else ""
        raise where.error(f"{shown_path(path)} does not exist (paths are relative to the data directory){hint}")
    return path
