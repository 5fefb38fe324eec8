"""A stamp changes whenever its file or folder does, and no program can set it back. It is cheaper than looking."""

import os
from collections.abc import Iterable

_TICK_NS, _COARSE_TICK_NS = 50_000_000, 2_100_000_000
Stamp = tuple[int, int, int]


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_ctime_ns, status.st_size, status.st_ino


def stamps_of(paths: list[str]) -> list[Stamp] | None:
    try:
        return [stamp_of(os.lstat(path)) for path in paths]
    except OSError:
        return None


def are_settled(stamps: Iterable[Stamp], now: int) -> bool:
    """False while a second change could leave the same stamps, as one does within a tick of the file system's clock."""
    return all(now - at > (_TICK_NS if at % 10**9 else _COARSE_TICK_NS) for at, _, _ in stamps)


def settled_stamps(paths: list[str], now: int) -> list[Stamp] | None:
    stamps = stamps_of(paths)
    return stamps if are_settled(stamps or (), now) else None
