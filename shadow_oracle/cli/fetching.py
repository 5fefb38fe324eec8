"""What `fetch-golden` and `fetch-plugin` share. Only the path goes to stdout, for `$(…)`."""

import os

from shadow_oracle.builds import pins
from shadow_oracle.cli import console
from shadow_oracle.cli.options import Parser
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_PASS


def add_options(parser: Parser) -> None:
    parser.add_argument("--check", action="store_true", help="verify the cached copy, and use no network")


def conclude(pin: pins.Pin, check: bool) -> int:
    try:
        path = pins.cached(pin) if check else pins.fetch(pin)
    except pins.Altered as problem:
        console.complain(f"FAIL {problem}")
        return EXIT_FAIL
    console.emit(os.fsencode(path) + b"\n")
    return EXIT_PASS
