"""The builds that are kept, one folder each.

A build is made where it will stay, because virtual environments and many programs know their own path. `built.json` is
written last, so a folder without it is what an interrupted run left, and is built again.

Two locks make it safe to share. Whoever uses a build holds its folder with a shared lock until the process ends, and
cleaning takes only folders that nobody holds. Whoever makes it holds `lock` inside, so a second run waits for the first
and then finds the work done.
"""

import fcntl
import json
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from shadow_oracle.builds.pins import cache_directory
from shadow_oracle.disk import locked, replace_file
from shadow_oracle.model.exactjson import Json
from shadow_oracle.sandbox.site import remove_tree

_KEPT_DAYS = 30
_KEPT_WORKING_TREES = 3  # for each repository, since every edit makes another
_held: dict[str, int] = {}


class Entry(NamedTuple):
    path: str
    facts: dict[str, Json]  # what `built.json` says; empty if the build did not finish
    used_at: float


def builds_directory() -> str:
    return os.path.realpath(os.path.join(cache_directory(), "builds"))


def built(key: str, make: Callable[[str], dict[str, Json]]) -> Entry:
    """The build with this key. If there is none, `make` is given an empty folder, and gives the facts to keep."""
    path = os.path.join(builds_directory(), key[:16])
    _hold(path)
    os.makedirs(lock := os.path.join(path, "lock"), exist_ok=True)
    with locked(lock):
        if not _read(path).facts:
            for name in set(os.listdir(path)) - {"lock"}:
                _remove(os.path.join(path, name))
            replace_file(os.path.join(path, "built.json"), json.dumps(make(path), indent=1).encode())
            remove(_no_longer_wanted())
    os.utime(path)
    return _read(path)


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        remove_tree(path)
    else:
        os.unlink(path)


def _hold(path: str) -> None:
    while path not in _held or not os.path.isdir(path):
        os.makedirs(path, exist_ok=True)
        with suppress(FileNotFoundError):  # it is being cleaned away at this moment
            fd = os.open(path, os.O_RDONLY)
            fcntl.flock(fd, fcntl.LOCK_SH)
            if os.path.exists(path) and os.path.samestat(os.fstat(fd), os.stat(path)):
                _held[path] = fd
            else:
                os.close(fd)


def _read(path: str) -> Entry:
    try:
        with open(os.path.join(path, "built.json"), "rb") as file:
            facts = json.load(file)
    except (OSError, ValueError):
        facts = {}
    return Entry(path, facts if isinstance(facts, dict) else {}, os.stat(path).st_mtime)


def entries() -> list[Entry]:
    """The most recently used come first."""
    found = []
    for name in os.listdir(builds_directory()) if os.path.isdir(builds_directory()) else ():
        with suppress(FileNotFoundError):
            found.append(_read(os.path.join(builds_directory(), name)))
    return sorted(found, key=lambda entry: -entry.used_at)


def _no_longer_wanted() -> Iterable[Entry]:
    working_trees: dict[str, int] = {}
    for entry in entries():
        if entry.facts.get("is_edited"):
            root = entry.facts["root"]
            working_trees[root] = working_trees.get(root, 0) + 1
            if working_trees[root] > _KEPT_WORKING_TREES:
                yield entry
                continue
        if time.time() - entry.used_at > _KEPT_DAYS * 86400:
            yield entry


def remove(unwanted: Iterable[Entry]) -> list[Entry]:
    """Gives those that were left because a run is using them."""
    in_use = []
    for entry in unwanted:
        with suppress(FileNotFoundError):
            fd = os.open(entry.path, os.O_RDONLY)
            try:
                fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
                with suppress(FileNotFoundError):
                    os.unlink(os.path.join(entry.path, "built.json"))
                _remove(entry.path)
            except BlockingIOError:
                in_use.append(entry)
            finally:
                os.close(fd)
    return in_use
