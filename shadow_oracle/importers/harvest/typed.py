"""The `tty` block for a call that had a terminal, from what the suite was seen to type.

The driver types when the program waits for a key, so most steps need no `await`. Ctrl-C and closing the window may
interrupt it at any point, so they first wait for the last word that the suite had been shown.
"""

import base64
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from shadow_oracle.importers.harvest.standin_terminal import Event
from shadow_oracle.importers.redact import Redactor
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.terminal import MEASURED, USUAL_SIZE, plain, stored_pauses
from shadow_oracle.model.text import decode, encode

_KEY_NAMES = {"\r": "enter", "\t": "tab", "\x7f": "backspace", "\x1b": "escape"}
_KEY_NAMES = {chr(code): f"ctrl-{chr(code + 96)}" for code in range(1, 27) if code != 10} | _KEY_NAMES
_ANSWERS = re.compile(rb"\x1b\[(?:\d+;\d+R|0n|\?[\d;]*c)")  # of a terminal itself, which the driver gives too
_ASKS_FOR_A_SECRET = re.compile(r"(?i)(?:pass(?:word|phrase|code)|token|secret|api.?key)[^\n]{0,60}[:?>] ?\Z")
_WORD = re.compile(r"(?<!\S)[A-Za-z]{2,20}(?=[.,:!?]*(?:\s|\Z))")
_LINES = ("line", "unechoed line")


class Typed(NamedTuple):
    """What a call's terminal was, and what the suite did to it."""

    term: str | None
    size: tuple[int, int]
    events: Sequence[Event]


def _joined(events: Sequence[Event]) -> list[Event]:
    """A line is one event, however it was split into reads."""
    joined: list[Event] = []
    for kind, value, shown in events:
        if isinstance(value, bytes) and kind != "close" and not (value := _ANSWERS.sub(b"", value)):
            continue
        before = joined[-1][1] if joined and kind in _LINES and joined[-1][0] == kind else None
        if isinstance(before, bytes) and isinstance(value, bytes) and before[-1] >= 32 and value != b"\x03":
            joined[-1] = kind, before + value, joined[-1][2]
        else:
            joined.append((kind, value, shown))
    return joined


def without_secrets(typed: Typed, output: bytes, redactor: Redactor) -> Typed:
    """A line is a secret if it was typed with the echo off, or to a prompt for a password."""
    events: list[Event] = []
    for kind, value, shown in _joined(typed.events):
        prompt = plain(decode(output[max(0, shown - 200) : shown]))
        if isinstance(value, bytes) and (kind == "unechoed line" or _ASKS_FOR_A_SECRET.search(prompt)):
            line = re.split("[\r\n]", text := decode(value))[0]
            value = encode(redactor.hide("password", line, "an answer to a prompt") + text[len(line) :])
        events.append((kind, value, shown))
    return typed._replace(events=events)


def scripts(typed: Typed, output: bytes, as_text: Callable[[str], str]) -> list[list[Json]]:
    """With those `await`s, and then without, since the word may be one that varies."""
    steps = list(_steps(typed, output, as_text))
    unawaited = [step for step in steps if "await" not in step]
    return [steps] if steps == unawaited else [steps, unawaited]


def _steps(typed: Typed, output: bytes, as_text: Callable[[str], str]) -> Iterator[Json]:
    earlier = 0
    for kind, value, shown in typed.events:
        if (kind == "close" or value == b"\x03") and (words := _WORD.findall(plain(decode(output[earlier:shown])))):
            yield {"await": as_text(words[-1])}
        earlier = shown
        if not isinstance(value, bytes):
            yield {"resize": list(value)}
        elif kind == "close":
            yield "close"
        elif (text := decode(value)) in _KEY_NAMES:
            yield {"key": _KEY_NAMES[text]}
        elif re.search("[\x00\udc80-\udcff]", text):
            yield {"send_base64": base64.b64encode(value).decode()}
        else:
            yield {"send": as_text(text)}


def block(typed: Typed, as_exec: Json, script: list[Json]) -> Json:
    """A terminal that was never given a size has none, and the cell then has the usual one."""
    size = {"size": list(typed.size)} if all(typed.size) and typed.size != tuple(USUAL_SIZE) else {}
    env = {"TERM": typed.term, **as_exec.get("env", {})}
    return {**as_exec, "env": env, **size, **({"script": script} if script else {})}


def as_seen(typed: Typed, capture: Capture) -> Capture:
    """Only what a call and its cell are sure to share.

    A suite that closed its terminal saw nothing after that. And it may have typed ahead of a prompt, which the driver
    never does, so that the echo stands in another place.
    """
    if not isinstance(body := capture.body, str):
        return capture
    if typed.events[-1][0] == "close" and MEASURED in capture.measured:
        body = body[: max((pause.offset for pause in stored_pauses(body, capture.measured[MEASURED])), default=None)]
    keys = b"".join(value for _, value, _ in typed.events if isinstance(value, bytes))
    lines = set(filter(None, re.split("[\r\n\x03\x04]", decode(keys))))
    for echo in (*sorted((line + "\r\n" for line in lines), key=len, reverse=True), "^C"):
        body = body.replace(echo, "")
    return capture._replace(body=body)
