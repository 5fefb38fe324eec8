from argparse import Namespace

from shadow_oracle.cli import console, options
from shadow_oracle.gate.renormalize import renormalize
from shadow_oracle.model.words import plural, visible


def configure(parser: options.Parser) -> None:
    parser.add_argument("recording", metavar="DIR", help="a recording that has its raw/ captures")
    parser.add_argument(
        "--jobs", type=options.positive, metavar="N", help="cells at a time (default: the usable cores)"
    )


def run(args: Namespace) -> int:
    total, changed = renormalize(options.product(args), args.recording, args.jobs)
    console.say(visible(f"{plural(total, 'cell')} under today's rules, {changed} changed -> {args.recording}"))
    return 0
