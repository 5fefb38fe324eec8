"""Questions at a terminal. Input is read unbuffered, so that keys and lines can take turns."""

import os
import select
import sys
import termios
import tty

from shadow_oracle.cli import console


def is_terminal() -> bool:
    return os.isatty(0) and sys.stdout.isatty()


def key(question: str, keys: str) -> str | None:
    """One of `keys`, with no Enter needed. None at the end of input."""
    saved = termios.tcgetattr(0)
    try:
        tty.setcbreak(0, termios.TCSANOW)
        _ask(question)
        while (pressed := _read_byte().decode("latin-1")) not in ("", "\x04") and pressed not in keys:
            pass
    finally:
        termios.tcsetattr(0, termios.TCSANOW, saved)
    answered = pressed not in ("", "\x04")
    console.say(pressed if answered else "")
    return pressed if answered else None


def line(question: str) -> str:
    """Empty at the end of input."""
    _ask(question)
    typed = bytearray()
    while (byte := _read_byte()) not in (b"", b"\n"):
        typed += byte
    return typed.decode(errors="replace").strip()


def _read_byte() -> bytes:
    # A signal that comes just before a blocking read is not handled until the read returns, so wait in short steps.
    while not select.select([0], [], [], 0.2)[0]:
        pass
    return os.read(0, 1)


def _ask(question: str) -> None:
    sys.stdout.write(question)
    console.flush()
