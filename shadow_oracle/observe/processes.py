"""`processes`: the names of those that a cell's command left running. Only Linux tells."""

import os
import time
from collections.abc import Callable

from shadow_oracle.model.exactjson import Json
from shadow_oracle.sandbox import process
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.services.process_tree import AT_WORK, pause, read_proc, stat_of

_GRACE_SECONDS = 1.0
_BUSY_SECONDS = 5.0  # for one that is at work, since a loaded machine may be all that holds it up


def watch(context: Context) -> Callable[[], Json]:
    return lambda: _still_running(context) if context.left_running or not context.cell.service else None


def _still_running(context: Context) -> list[str]:
    if context.site.stays_empty or not process.children():
        return []
    began = time.monotonic()
    while states := _states(context):
        is_busy = any(state in AT_WORK for state in states.values())
        if time.monotonic() - began > (_BUSY_SECONDS if is_busy else _GRACE_SECONDS):
            break
        pause(began)
    return sorted({os.fsdecode(read_proc(f"/proc/{pid}/comm")).strip() for pid in states})


def _states(context: Context) -> dict[int, bytes]:
    """A command's orphans become the worker's children. So do a service's, and what a driver keeps is one already."""
    left = {child.pid for child in context.left_running}
    states = {}
    for pid in process.children():
        if (stat := stat_of(pid)) and stat[0] != b"Z":
            session = int(stat[3])
            is_daemon = not context.cell.service and session != os.getsid(0) and session not in process.live_groups
            if session in left or is_daemon:
                states[pid] = stat[0]
    return states
