"""Measures when a cell ran, on which host and as which user, so that masks can hold values to that."""

import os
import pwd
import time
from collections.abc import Callable, Mapping
from functools import cache

from shadow_oracle.model.clock import OBSERVATION, Clock
from shadow_oracle.model.exactjson import Json
from shadow_oracle.sandbox.context import Context


def watch(context: Context) -> Callable[[], Json]:
    # The cell began before its service booted, and what the service wrote then is the cell's too.
    started = time.time() - (time.monotonic() - context.started)
    booted = context.site.kept.setdefault(OBSERVATION, started)
    return lambda: Clock(started, time.time(), booted, _utc_offset(context), *_names()).as_json()


@cache
def _names() -> tuple[str, str]:
    try:
        user = pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        user = ""
    return os.uname().nodename, user


def _utc_offset(context: Context) -> int:
    cell, settings = context.cell, context.settings
    service = settings.services.get(cell.service or "")
    own = cell.block.get("env") if isinstance(cell.block, (dict, Mapping)) else None
    passed = os.environ if "TZ" in settings.pass_env else None
    for variables in (own, service and service.env, context.binary.env, settings.env, passed):
        if variables and isinstance(variables, Mapping) and (name := variables.get("TZ")):
            return _offset_in(str(name))
    return 0


def _offset_in(zone_name: str) -> int:
    from datetime import datetime
    from zoneinfo import ZoneInfo

    try:
        offset = datetime.now(ZoneInfo(zone_name.removeprefix(":"))).utcoffset()
    except (KeyError, ValueError, OSError):
        return 0  # a zone such as JST-9 is off by the same hours on both sides
    return int(offset.total_seconds()) if offset else 0
