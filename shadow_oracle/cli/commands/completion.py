from argparse import SUPPRESS, Namespace

from shadow_oracle.cli import completing, console, options


def configure(parser: options.Parser) -> None:
    parser.add_argument("shell", choices=list(completing.SCRIPTS), help="the shell to print the script for")
    parser.add_argument("--typed", help=SUPPRESS)  # the scripts give the line up to the cursor


def run(args: Namespace) -> int:
    console.say_all(completing.candidates(args.typed, args.shell) if args.typed else [completing.SCRIPTS[args.shell]])
    return 0
