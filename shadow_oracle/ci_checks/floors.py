"""Holds a self-checking script to its `# ci-checks:` floor. Shared by `shadow run` and the `check` driver.

The counts come from the emulator, from wasmtime and from the compiler's launch, and never from the script's own books.
A failure outranks a check that could not run, which in turn is never a pass.
"""

import os
import re
import struct
import sys
from collections.abc import Mapping
from typing import NamedTuple

from shadow_oracle.ci_checks.headers import Floor
from shadow_oracle.model import exactjson, limits
from shadow_oracle.model.errors import REASONS, suggest
from shadow_oracle.model.patterns import compiled, find_all
from shadow_oracle.model.text import decode
from shadow_oracle.sandbox.interpreters import script_command

__all__ = ["Measurement", "Meter", "NotRun", "check_command"]

UNITS = ("emulations", "wasmtime_calls", "compiles")  # in the order of a tally file
_UNIT_OF_MODE = dict(zip(("emulations", "wasmtime", "compiles"), UNITS, strict=True))
_TALLY = struct.Struct("3q")
_COUNTING_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "counting")
_NOT_RUN = r"^ORACLE-UNRUNNABLE\b[ \t]*(?:check=(\S*)[ \t]*)?(?:reason=)?([^\s:]*)[: \t]*(?:detail=)?(.*)"
_WINDOW_BYTES = 4 * limits.MIB  # output is searched a window at a time, so a script may print any amount
_OVERLAP_BYTES = 1 << 16


class NotRun(NamedTuple):
    """A check that the script declared unrunnable. Without a name, it is the whole script."""

    check: str
    reason: str
    detail: str

    def __str__(self) -> str:
        return ": ".join(filter(None, self))


class Measurement(NamedTuple):
    floor: Floor
    counts: Mapping[str, int]  # by unit
    measured: int  # in the floor's own unit
    shortfall: str | None  # how it missed its floor
    not_run: tuple[NotRun, ...]
    misreport: str | None  # what is wrong with the way that it declared a check unrunnable


def check_command(path: str, python: str | None = None) -> list[str]:
    """A Python script runs in the tool's interpreter, where the `wasm` extra is, whatever its #! line names."""
    command = script_command(path)
    is_python = path.endswith(".py") or re.search(r"(^|[/ ])python[\d.]*( |$)", " ".join(command[:-1]))
    return [python or sys.executable, path] if is_python else command


class Meter:
    """Measures one run. `folder` is empty and is the caller's to remove."""

    def __init__(self, floor: Floor, folder: str, compile_pattern: str | None = None) -> None:
        self._floor, self._folder, self._compile_pattern = floor, folder, compile_pattern
        self._capture = os.path.join(folder, "capture.json")
        self._unread = bytearray()
        self._printed: int | None = None
        self._not_a_count: str | None = None
        self._not_run: dict[NotRun, None] = {}

    def environment(self, base: Mapping[str, str]) -> dict[str, str]:
        return {
            **base,
            "PYTHONPATH": os.pathsep.join(filter(None, (_COUNTING_FOLDER, base.get("PYTHONPATH")))),
            "SHADOW_COUNTS": self._folder,
            "SHADOW_COUNTS_COMPILE": self._compile_pattern or "",
            "SHADOW_CAPTURE": self._capture,
        }

    def feed(self, stdout: bytes) -> None:
        self._unread += stdout
        if len(self._unread) > _WINDOW_BYTES:
            end = self._unread.rfind(b"\n") + 1 or len(self._unread)
            self._search(self._unread[:end])
            del self._unread[: self._unread.find(b"\n", max(0, end - _OVERLAP_BYTES), end) + 1 or end]

    def _search(self, window: bytearray) -> None:
        text = decode(bytes(window)).replace("\r\n", "\n")
        if "ORACLE-UNRUNNABLE" in text:
            self._not_run.update(dict.fromkeys(map(NotRun._make, compiled(_NOT_RUN).findall(text))))
        for count in find_all(self._floor.pattern, text) if self._floor.pattern else ():
            if re.fullmatch(r"[0-9]{1,18}|[0-9]{1,3}([,_][0-9]{3}){1,5}", count.strip()):
                self._printed = max(self._printed or 0, int(re.sub("[,_]", "", count)))
            else:
                self._not_a_count = count

    def finish(self) -> Measurement:
        self._search(self._unread)
        misreport = self._read_capture()
        for declared in self._not_run:
            if declared.reason not in REASONS:
                misreport = f'"{declared.reason}" is not a reason for not running{suggest(declared.reason, REASONS)}'
        counts = self._counts()
        unit = _UNIT_OF_MODE.get(self._floor.mode)
        measured = counts[unit] if unit else self._printed or 0
        return Measurement(self._floor, counts, measured, self._shortfall(measured), tuple(self._not_run), misreport)

    def _counts(self) -> dict[str, int]:
        counts = dict.fromkeys(UNITS, 0)
        for name in os.listdir(self._folder):
            if name.endswith(".tally"):
                with open(os.path.join(self._folder, name), "rb") as file:
                    tally = _TALLY.unpack(file.read(_TALLY.size).ljust(_TALLY.size, b"\0"))
                for unit, count in zip(UNITS, tally, strict=True):
                    counts[unit] += count
        return counts

    def _read_capture(self) -> str | None:
        """Takes in what the script wrote to `$SHADOW_CAPTURE`, or says what is wrong with that."""
        try:
            with open(self._capture, "rb") as file:
                report = exactjson.loads(decode(file.read(limits.MIB)).removeprefix("\ufeff"))
        except FileNotFoundError:
            return None
        except ValueError as problem:
            return f"what it wrote to $SHADOW_CAPTURE is not valid JSON: {problem}"
        declared = report.get("unrunnable") if isinstance(report, dict) else None
        if not isinstance(declared, dict):
            return 'a self-checking script can write only {"unrunnable": {"reason", "detail"}} to $SHADOW_CAPTURE'
        self._not_run[NotRun._make(str(declared.get(key, "")) for key in NotRun._fields)] = None
        return None

    def _shortfall(self, measured: int) -> str | None:
        mode, least, pattern, _ = self._floor
        declared = f"below its floor of {mode} >= {least}"
        if self._not_a_count is not None:
            return f'{declared}: the group of /{pattern}/ matched "{self._not_a_count[:60]}", which is no whole number'
        if pattern and self._printed is None:
            return f"VACUOUS, {declared}: nothing that it printed matches /{pattern}/"
        if measured >= least:
            return None
        hint = "; only launches by Python that fit the compile pattern count" if mode == "compiles" else ""
        return f"{'VACUOUS, ' if measured == 0 else ''}{declared}: measured {measured}{hint}"
