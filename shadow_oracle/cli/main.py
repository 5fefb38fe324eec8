"""Finds the command, runs it, and turns whatever goes wrong into one message and exit 3."""

import argparse
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from shadow_oracle import __version__
from shadow_oracle.cli import console
from shadow_oracle.cli.options import Parser, add_locations
from shadow_oracle.cli.table import BY_NAME, COMMANDS, EVERYDAY_TASKS
from shadow_oracle.model import notices
from shadow_oracle.model.errors import ShadowError, listing, suggest

_ERROR = 3
_EXIT_CODES = "Exit codes: 0 pass, 1 incomplete, 2 fail, 3 error."


def overview(*, everything: bool = False) -> str:
    """The everyday commands on one screen, or every command with an example."""
    lines = ["usage: shadow [--data DIR] [--product-root DIR] COMMAND ...", ""]
    lines += ["Record what a golden binary does, replay it against a candidate, and judge every difference."]
    for task in COMMANDS if everything else EVERYDAY_TASKS:
        lines += ["", f"{task}:"]
        for name, (summary, example) in COMMANDS[task].items():
            lines.append(f"  {name:<16}{summary}")
            if everything:
                lines.append(f"  {'':<18}{example}")
    lines.append("")
    if not everything:
        lines.append("`shadow help --all` lists every command, with those for recordings, CI checks and scripts.")
    return "\n".join([*lines, "`shadow COMMAND --help` gives a command's options and an example.", _EXIT_CODES])


def build_parser(name: str) -> Parser:
    summary, example = BY_NAME[name]
    module = import_module(f"shadow_oracle.cli.commands.{name.replace('-', '_')}")
    parser = Parser(prog=f"shadow {name}", description=summary, epilog=f"Example:\n  {example}\n\n{_EXIT_CODES}")
    module.configure(parser)
    add_locations(parser)
    parser.set_defaults(handler=module.run)
    return parser


def _parse(argv: Sequence[str]) -> argparse.Namespace | None:
    at = 0
    while at < len(argv) and argv[at].partition("=")[0] in ("--data", "--product-root"):
        at += 1 if "=" in argv[at] else 2
    name = argv[at] if at < len(argv) else None
    if name in ("-h", "--help", "help") and "--all" in argv[at + 1 : at + 2]:
        console.say(overview(everything=True))
        return None
    if name == "help" and argv[at + 1 :]:
        return _parse([argv[at + 1], "--help"])
    if name in ("-h", "--help", "help", "--version"):
        console.say(f"shadow-oracle {__version__}" if name == "--version" else overview())
        return None
    if name is None:
        raise ShadowError(f"name a command\n\n{overview()}")
    if name not in BY_NAME:
        hint = "; a command's options come after its name" if name.startswith("-") else suggest(name, BY_NAME)
        raise ShadowError(f'unknown command "{name}"{hint}')
    parser, words = build_parser(name), [*argv[:at], *argv[at + 1 :]]
    try:
        return parser.parse_args(words)
    except ShadowError:
        _clear_earlier_result(parser, words)
        raise


def _clear_earlier_result(parser: Parser, words: Sequence[str]) -> None:
    """A command with a mistyped flag must not leave an earlier green behind, for CI to publish as its own."""
    if (clear := parser.get_default("clear_result")) is not None:
        lenient = Parser(add_help=False)
        lenient.add_argument("--out", default=parser.get_default("out"))
        with suppress(ShadowError, OSError):
            clear(lenient.parse_known_args(words)[0].out)


def main(argv: Sequence[str]) -> int:
    console.prepare()
    notices.listeners.add(console.complain)
    for number in (signal.SIGTERM, signal.SIGHUP):
        with suppress(ValueError):  # not the main thread
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
    args = None
    try:
        args = _parse(argv)
        return 0 if args is None else int(args.handler(args))
    except SystemExit as stop:
        if args is None and not stop.code:  # --help
            return 0
        message = f"a driver or script tried to end the run (exit {stop.code}); nothing was judged"
    except ShadowError as problem:
        message = str(problem)
    except KeyboardInterrupt:
        message = _after_interruption()
    except OSError as problem:
        message = f"{problem.filename}: {problem.strerror}" if problem.filename else str(problem.strerror or problem)
    except Exception as problem:
        import traceback

        last = f"{type(problem).__name__}: {problem}".strip().rpartition("\n")[2]
        message = f"a bug in shadow-oracle: {last}; run again with SHADOW_DEBUG=1, and report what it prints"
        if os.environ.get("SHADOW_DEBUG"):
            message = traceback.format_exc()
    finally:
        console.flush()
    console.complain(_without_secrets(message, args))
    return _ERROR


def _after_interruption() -> str:
    from shadow_oracle.config.nodes import shown_path
    from shadow_oracle.disk import stored

    if names := list(map(shown_path, dict.fromkeys(filter(os.path.exists, stored)))):
        return f"interrupted after storing {listing(names)} in full; the rest of the work was not done"
    return "interrupted; what was stored before is untouched"


def _without_secrets(message: str, args: argparse.Namespace | None) -> str:
    with suppress(Exception):
        from shadow_oracle.config.secrets import secrets_of
        from shadow_oracle.config.settings import load_settings

        if args is not None and (secrets := secrets_of(load_settings(args.data, None))):
            return secrets.scrub_text(message)
    return message
