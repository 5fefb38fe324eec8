"""`tty`: run the binary on a terminal, and type to it. `body` is every byte that the terminal was given to show."""

import signal
from typing import Any

from shadow_drivers import conversation
from shadow_drivers.tty.keys import key_bytes
from shadow_drivers.tty.typist import Typist
from shadow_oracle.driver import (
    ENV,
    WORD,
    Capture,
    Checked,
    Context,
    Fields,
    Integer,
    Json,
    ListOf,
    Loading,
    Name,
    Node,
    Record,
    Shell,
)
from shadow_oracle.driver.terminal import MEASURED, USUAL_SIZE, Activity, Terminal, pauses_as_json, plain

TERM = "xterm-256color"
STILL_WAITING = "waiting for input"
# The shell gets the terminal's signals too, and must outlast them for the binary's own answer to be seen.
_SHELL_PRELUDE = "trap : INT QUIT HUP; "


class _Size(ListOf):
    def convert(self, node: Node, scope: Any, name: str) -> Any:
        if len(size := super().convert(node, scope, name)) != 2:
            raise node.error(f"{name} is the columns and the rows, as in [80, 24]")
        return size


_SIZE = _Size(Integer(least=1, most=1000), "The terminal's columns and rows.")
_STEPS = {
    **conversation.STREAM_STEPS,
    "key": ListOf(Checked(key_bytes), "Press a key, such as enter, up or ctrl-c, or several.", single=True, least=1),
    "resize": _SIZE,
}
SCHEMA = Record(
    {
        "args": ListOf(WORD, "Arguments after the binary."),
        "run": Shell("A shell line that uses {{bin}}."),
        "env": ENV,
        "cwd": Name("Where to run it, inside the work directory."),
        "size": _SIZE,
        **conversation.script_fields(_STEPS),
    },
    "Run the binary on a terminal.",
    exclusive=[("args", "run")],
)


def prepare(block: Fields, loading: Loading) -> None:
    conversation.allow_time(block, loading)


def run(block: dict[str, Any], context: Context) -> Capture:
    size = block.get("size", USUAL_SIZE)
    in_shell = "run" in block
    argv = ["/bin/sh", "-c", _SHELL_PRELUDE + block["run"]] if in_shell else context.command(block.get("args", ()))
    env = {"TERM": context.environment().get("TERM", TERM), **block.get("env", {})}
    terminal = Terminal(context, argv, size, env, block.get("cwd"))
    typist = Typist(terminal, size, context, conversation.deadline_of(block, context))
    unmet = conversation.play(block.get("script", ()), typist)
    status = terminal.status if typist.left_waiting is None else None
    output = typist.stream.received
    capture = Capture(
        STILL_WAITING if status is None else status,
        body=output.value(),
        effects={} if status is None else _left_behind(terminal, typist),
        measured={MEASURED: pauses_as_json(output.text(), size, typist.pauses)},
    )
    if status is None:
        terminal.end()
    if unmet is not None:
        how = f"exited {status}" if isinstance(status, int) else f"died by {status}"
        ending = f"it {how} first" if unmet.step else "add a step that ends it, such as {key: ctrl-c} or close"
        return unmet.shortfall(capture, ending, typist.stream.heard())
    _caution(typist, context)
    if status is None or any(status == signal.Signals(number).name for number in typist.signals):
        return capture
    said = plain(output.text()[:16384])
    return capture._replace(alarm=context.alarm_of(block, status, said, has_output=False))


def _left_behind(terminal: Terminal, typist: Typist) -> dict[str, Json]:
    effects: dict[str, Json] = {}
    if modes := terminal.modes_turned_off():
        effects["terminal"] = "left with " + " ".join(f"-{mode}" for mode in modes)
    if typist.first_untyped:
        effects["input"] = f"it ended before step {typist.first_untyped} was typed"
    return effects


def _caution(typist: Typist, context: Context) -> None:
    if typist.first_untyped:
        context.caution(f"it ended before step {typist.first_untyped} of its script was typed")
    if typist.left_waiting is Activity.LISTENING and "status" not in context.cell.options.expect:
        context.caution(
            "it was still running after its script, and what it would have done later is not compared; "
            "end the script with {await: close}, or with a key that ends the program"
        )
