"""Digests of files and folders, by names and bytes."""

import hashlib
import os
from collections.abc import Iterator

from shadow_oracle.config.nodes import shown_path
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.inputs import EMPTY_FOLDER_MARK

NOT_CONTENT = frozenset({"__pycache__", ".git", ".DS_Store", EMPTY_FOLDER_MARK})
_CHUNK = 1 << 16


def file_sha256(path: str, *, any_line_ending: bool = False) -> str:
    """With `any_line_ending`, a text file's digest survives git's autocrlf."""
    digest = hashlib.sha256()
    try:
        with open(path, "rb", buffering=0) as file:
            chunk = file.read(_CHUNK)
            is_text = any_line_ending and b"\0" not in chunk[:8000]
            while chunk:
                if is_text and chunk.endswith(b"\r"):
                    chunk += file.read(1)
                digest.update(chunk.replace(b"\r\n", b"\n") if is_text and b"\r" in chunk else chunk)
                chunk = file.read(_CHUNK)
    except OSError as problem:
        raise ShadowError(f"{shown_path(path)}: cannot be read: {problem.strerror}") from None
    return digest.hexdigest()


def files_below(folder: str, prefix: str = "", seen: frozenset[str] = frozenset()) -> Iterator[tuple[str, str]]:
    """(name relative to `folder`, path) for each regular file, in order of name. Links are followed, once."""
    real = os.path.realpath(folder)
    if real in seen:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name in NOT_CONTENT:
            continue
        if entry.is_dir():
            yield from files_below(entry.path, f"{prefix}{entry.name}/", seen | {real})
        elif entry.is_file():
            yield prefix + entry.name, entry.path


def listing_sha256(listing: list[tuple[str, str]]) -> str:
    return hashlib.sha256(os.fsencode("".join(f"{digest} {name}\0" for name, digest in listing))).hexdigest()


def path_sha256(path: str, *, any_line_ending: bool = False) -> str:
    if not os.path.isdir(path):
        return file_sha256(path, any_line_ending=any_line_ending)
    return listing_sha256(
        [(name, file_sha256(file, any_line_ending=any_line_ending)) for name, file in files_below(path)]
    )
