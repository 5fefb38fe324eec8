"""The one way of writing and running a `script`, which `ws`, `tty` and `tcp` share.

A script is a list of steps, each a map with one key. Every driver has `await` and `close`, and adds its own ways to
send. `play` hands the steps to the driver's peer in order, and stops at the first one that is not met.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from shadow_oracle.driver import (
    Capture,
    Checked,
    Context,
    Fields,
    Json,
    ListOf,
    Loading,
    Node,
    Real,
    Record,
    Regex,
    Shape,
    Text,
    decode_base64,
    encode,
    exactjson,
)

Script = Sequence[Mapping[str, Json]]
CLOSE = "close"  # as a step of its own, and as what `await` waits for
_TIME_AROUND = 30.0  # for the boot, `pre` and `post`, when only the conversation's time is given


class _Step(Record):
    def read(self, node: Node, scope: Any = None, name: str = "a step") -> Any:
        """A bare `close` is the usual one."""
        return super().read(node.holding({CLOSE: node.holding({})}) if node.value == CLOSE else node, scope, name)

    def describe(self) -> dict[str, Json]:
        return {"anyOf": [super().describe(), {"const": CLOSE}]}


class _Bare(Shape):
    """A step that takes no value."""

    expected = "true, or left without a value"
    holds = (str, dict)

    def convert(self, node: Node, scope: Any, name: str) -> Any:
        if not node.is_null and node.value not in ({}, "true", "True"):
            raise self.mismatch(node, name)
        return True


class _Awaited(Regex):
    def convert(self, node: Node, scope: Any, name: str) -> Any:
        if node.is_null or not node.value:
            raise node.error("await is empty; give it a regex in single quotes, or the word close")
        return super().convert(node, scope, name)


AWAIT = _Awaited("Wait for output that matches this regex, or with `close` for the end.")
STREAM_STEPS: dict[str, Shape] = {
    "send": Text('Send this text. In double quotes, "\\n" is a new line.'),
    "send_base64": Checked(decode_base64, "Send these bytes."),
    "await": AWAIT,
    CLOSE: _Bare("Close our side."),
}


def script_fields(steps: Mapping[str, Shape]) -> dict[str, Shape]:
    """The keys that the block of every conversation has."""
    return {
        "script": ListOf(_Step(steps, one_of=tuple(steps)), "The steps, in order."),
        "timeout_secs": Real("How long the conversation may take.", least=0.001, most=7 * 86400),
    }


def allow_time(block: Fields, loading: Loading) -> None:
    if "timeout_secs" in block:
        loading.timeout = block["timeout_secs"] + _TIME_AROUND


def deadline_of(block: Mapping[str, Any], context: Context) -> float:
    return min(context.deadline, time.monotonic() + float(block.get("timeout_secs", context.cell.timeout)))


def bytes_to_send(kind: str, value: str) -> bytes:
    return decode_base64(value) if kind == "send_base64" else encode(value)


class Peer(Protocol):
    """The other side of a conversation. Each method raises `TimeoutError` at the conversation's deadline."""

    def step(self, kind: str, value: Json) -> bool:
        """False if the other side ended before the step could be met."""

    def finish(self) -> None:
        """Ends the conversation, and reads all that is left."""


class Unmet(NamedTuple):
    step: str | None  # None if the steps were met, and the conversation did not end
    timed_out: bool

    def shortfall(self, capture: Capture, ending: str, heard: str) -> Capture:
        """A golden that falls short is broken. A candidate is compared, so that the report shows what came instead.

        `ending` says how the other side ended, or else what to do about its not ending.
        """
        if self.step is None:
            what, why = "it did not end", f"timed out (timeout_secs); {ending}"
        else:
            what, why = f"{self.step} was never met", "timed out (timeout_secs)" if self.timed_out else ending
        status = what if self.timed_out else f"{what}: {ending}"
        return capture._replace(status=status, alarm=None, shortfall=f"{what}: {why}; {heard}")


def play(script: Script, peer: Peer) -> Unmet | None:
    doing = None
    try:
        for number, step in enumerate(script, 1):
            ((kind, value),) = step.items()
            doing = f"step {number} ({kind}: {exactjson.dumps(value)[:200]})"
            if not peer.step(kind, value):
                return Unmet(doing, timed_out=False)
        doing = None
        peer.finish()
    except TimeoutError:
        return Unmet(doing, timed_out=True)
    return None
