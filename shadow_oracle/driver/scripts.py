"""The protocol between the tool and a product's scripts: what they are given, and what they report."""

import os
import sys

from shadow_oracle.config.revision import TOOL_DIRECTORY
from shadow_oracle.model import exactjson, limits
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.errors import Broken, Unrunnable, suggest
from shadow_oracle.model.placeholders import shell_word
from shadow_oracle.model.text import decode
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.interpreters import script_command
from shadow_oracle.sandbox.process import Finished

__all__ = ["read_reported_capture", "script_command", "script_environment"]

_REPORT_KEYS = ("status", "headers", "body", "effects", "ws", "counts", "unrunnable")
_REPORT_BYTES = 4 * limits.STORED_BYTES


def script_environment(context: Context) -> dict[str, str]:
    env = {
        "SHADOW": _tool_command(context),
        "SHADOW_TOOL_DIR": os.environ.get("SHADOW_TOOL_DIR") or TOOL_DIRECTORY,
        "SHADOW_CAPTURE": context.site.private(f"capture-{os.urandom(4).hex()}.json"),
    }
    names = ["bin", "data", "root", "work", "port", *(["mock"] if context.mock is not None else [])]
    env.update({f"SHADOW_{name.upper()}": context.variable(name) for name in names})
    if "SHADOW_TOOL_DIR" in context.environment():
        del env["SHADOW_TOOL_DIR"]
    return env


def _tool_command(context: Context) -> str:
    """One path, since scripts quote it."""
    path = context.site.private("shadow")
    start = "from shadow_oracle.cli import run; run()"
    if os.environ.get("PYTHONPATH"):
        start = f"import sys; sys.path[:0] = {sys.path!r}; {start}"
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o755), "wb") as file:
        file.write(os.fsencode(f'#!/bin/sh\nexec {shell_word(sys.executable)} -P -c {shell_word(start)} "$@"\n'))
    return path


def read_reported_capture(name: str, finished: Finished, path: str) -> Capture:
    """What a script wrote to `$SHADOW_CAPTURE`. A script that fails, or reports nothing, broke its cell."""
    said = (finished.stderr.text().strip() or finished.stdout.text().strip())[-600:]
    tail = f"; its last output: {said}" if said else ""
    if finished.status != 0:
        ending = f"exited {finished.status}" if isinstance(finished.status, int) else f"died by {finished.status}"
        raise Broken(f"{name} {ending}{tail}")
    try:
        with open(path, "rb") as file:
            data = file.read(_REPORT_BYTES + 1)
        if len(data) > _REPORT_BYTES:
            raise ValueError(f"it is larger than {_REPORT_BYTES >> 20} MiB")
        report = exactjson.loads(decode(data).removeprefix("\ufeff"))
    except FileNotFoundError:
        raise Broken(f"{name} wrote nothing to $SHADOW_CAPTURE{tail}") from None
    except ValueError as problem:
        raise Broken(f"what {name} wrote to $SHADOW_CAPTURE is not valid JSON: {problem}") from None
    if not isinstance(report, dict):
        raise Broken(f"{name} must write a JSON object to $SHADOW_CAPTURE")
    for key, value in report.items():
        if key not in _REPORT_KEYS and not key.startswith("_"):
            raise Broken(f'{name} reported the unknown key "{key}"{suggest(key, _REPORT_KEYS)}')
        if key in ("headers", "effects", "counts", "unrunnable") and not isinstance(value, dict):
            raise Broken(f'the "{key}" that {name} reported must be an object')
    if (error := report.get("effects", {}).get("harness_error")) not in (None, False):
        raise Broken(f"{name} reported a harness_error: {error}")
    if "unrunnable" in report:
        raise Unrunnable(str(report["unrunnable"].get("reason")), str(report["unrunnable"].get("detail", "")))
    if not any(report.get(key) not in (None, "", {}) for key in ("status", "headers", "body", "effects", "ws")):
        raise Broken(f"{name} reported no status, headers, body or effects, so there is nothing to compare")
    counts = report.get("counts", {})
    if not all(type(count) is int for count in counts.values()):
        raise Broken(f'the "counts" that {name} reported must be whole numbers')
    status = report.get("status")
    alarm = f"{name} reported {status}, as when a command is missing" if status in (126, 127) else None
    body, effects = report.get("body", ""), report.get("effects", {})
    return Capture(status, report.get("headers", {}), body, effects, report.get("ws"), alarm=alarm, counts=counts)
