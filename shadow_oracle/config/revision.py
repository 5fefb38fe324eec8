"""The harness revision: one digest of everything that decides a verdict."""

import os
from collections.abc import Iterator
from functools import cache

from shadow_oracle.config.digests import file_sha256, listing_sha256

TOOL_DIRECTORY = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_NOT_DATA = frozenset({"__pycache__", "node_modules"})


def tool_digest() -> str:
    return os.environ.get("SHADOW_TOOL_DIGEST") or installed_digest()


@cache
def installed_digest() -> str:
    from importlib.util import find_spec

    drivers = find_spec("shadow_drivers")
    folders = {"shadow_oracle/": TOOL_DIRECTORY}
    if drivers and drivers.origin:
        folders["shadow_drivers/"] = os.path.dirname(drivers.origin)
    return "sha256:" + listing_sha256([row for prefix, folder in folders.items() for row in _digests(folder, prefix)])


def data_files(data: str) -> list[tuple[str, str]]:
    """(name, sha256) of each file in the data directory, apart from recordings, reports and hidden files."""
    return list(_digests(data, ""))


def _digests(folder: str, prefix: str) -> Iterator[tuple[str, str]]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    names = {entry.name for entry in entries}
    if prefix and ({"meta.json", "ledger.tsv"} <= names or {"report.json", "results.tsv"} <= names):
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _NOT_DATA or (not prefix and entry.name == "golden"):
            continue
        if entry.is_dir():
            loops = entry.is_symlink() and os.path.realpath(folder).startswith(os.path.realpath(entry.path))
            yield from () if loops else _digests(entry.path, f"{prefix}{entry.name}/")
        elif entry.is_file() and os.access(entry.path, os.R_OK):
            yield prefix + entry.name, file_sha256(entry.path, any_line_ending=True)


def harness_rev(data: str) -> str:
    return listing_sha256([("<tool>", tool_digest()), *data_files(data)])
