"""Printing. Colour and progress appear on a terminal only, and a closed pipe never changes an exit code."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

_COLOURS = {"PASS": 32, "SOUND": 32, "ACCEPTED": 36, "FAIL": 31, "UNSOUND": 31, "ERROR": 31}
_progress_shown = 0.0


def prepare() -> None:
    for fd, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:  # closed by the caller, so the next file opened would take its place
            os.dup2(os.open(os.devnull, os.O_RDWR), fd)
            setattr(sys, name, open(fd, "w" if fd else "r"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, ValueError):
            stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def paint(text: str, verdict: str) -> str:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return f"\x1b[1;{_COLOURS.get(verdict, 33)}m{text}\x1b[0m"


def _inert(text: str) -> str:
    """CI runners obey `::command::` at the start of a log line, and `##[command]` anywhere in one."""
    return (
        re.sub(r"(?m)^(\s*):(?=:)", r"\1\\:", text).replace("##[", "#\\#[") if "::" in text or "##[" in text else text
    )


def say(text: str = "", *, inert: bool = True) -> None:
    """`inert=False` is for data, and for workflow commands of our own."""
    _clear_progress()
    try:
        sys.stdout.write((_inert(text) if inert else text) + "\n")
    except BrokenPipeError:
        _stop_printing()


def say_all(lines: Iterable[str]) -> None:
    for line in lines:
        say(line)


def say_findings(verdict: str, findings: Iterable[str]) -> None:
    from shadow_oracle.model.words import visible

    say_all(f"{paint(verdict, verdict)} {visible(finding)}" for finding in findings)


def say_outcomes(*groups: tuple[str, str, Mapping[str, str]]) -> list[str]:
    """Each group is a verdict, the words that count it, and its cells with their reasons. Gives the counts."""
    from shadow_oracle.model.words import visible

    for verdict, _, cells in groups:
        say_all(f"{paint(verdict, verdict)} {visible(cell_id)}\n  {visible(why)}" for cell_id, why in cells.items())
    return [f"{len(cells)} {words}" for _, words, cells in groups if cells]


def emit(data: bytes) -> None:
    """Bytes for another program to read."""
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
    except BrokenPipeError:
        _stop_printing()


def pass_on(fd: int, data: bytes) -> None:
    """What another program wrote to its stdout (1) or stderr (2), at once and as it is."""
    _clear_progress()
    stream = sys.stdout if fd == 1 else sys.stderr
    with suppress(OSError):
        stream.flush()
        stream.buffer.write(data)
        stream.flush()


def flush() -> None:
    try:
        sys.stdout.flush()
    except (OSError, ValueError):
        _stop_printing()


def _stop_printing() -> None:
    with suppress(OSError, ValueError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def complain(message: str) -> None:
    from shadow_oracle.model.words import visible

    _clear_progress()
    with suppress(OSError):
        print(_inert("\n".join(map(visible, message.split("\n")))), file=sys.stderr, flush=True)


def progress() -> Callable[[str, int, int], None] | None:
    return _show_progress if sys.stderr.isatty() and os.environ.get("TERM") != "dumb" else None


def _show_progress(doing: str, done: int, total: int) -> None:
    global _progress_shown
    if time.monotonic() - _progress_shown > 0.1:
        _progress_shown = time.monotonic()
        count = f"{done}/{total}" if total else done
        print(f"\r\x1b[K{count} {doing[:60]}", end="", file=sys.stderr, flush=True)


def _clear_progress() -> None:
    global _progress_shown
    if _progress_shown:
        _progress_shown = 0.0
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
