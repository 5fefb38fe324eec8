import re
from argparse import ArgumentTypeError, Namespace

from shadow_oracle.cli import console, options, reviewing
from shadow_oracle.gate import accepting
from shadow_oracle.model.errors import ShadowError


def configure(parser: options.Parser) -> None:
    parser.add_argument("--cell", metavar="REGEX", help="an id, or a regex searched in ids")
    parser.add_argument(
        "--group",
        type=_finding,
        action="append",
        default=[],
        metavar="ID",
        help="a finding, by its id or its number in the report; repeatable",
    )
    parser.add_argument("--count", type=options.positive, metavar="N", help="how many failing cells this takes")
    parser.add_argument("--why", metavar="TEXT", required=True, help="why the change is right")
    line = parser.add_mutually_exclusive_group()
    line.add_argument("--breaking", metavar="LINE", help="the changelog line, which a critical class needs")
    line.add_argument("--changelog", metavar="LINE", help="the changelog line of a change that breaks nothing")
    parser.add_argument("--id", metavar="NAME", help="the entry's name (default: from the cell, or from --why)")
    reviewing.add_options(parser)


def _finding(text: str) -> int | str:
    if re.fullmatch(r"f[0-9a-f]{9}", text):
        return text
    if not text.isdecimal():
        raise ArgumentTypeError(f'"{text}" is no finding\'s id or number; for several, give --group before each')
    return options.positive(text)


def run(args: Namespace) -> int:
    if args.cell is None and not args.group:
        raise ShadowError("shadow accept: say what to accept, with --cell or --group; `shadow review` walks them all")
    reviewed = reviewing.open_report(args)
    proposal = accepting.propose(reviewed, accepting.choose(reviewed, args.cell, args.group, args.count))
    reasons = accepting.Reasons(args.why, args.breaking or args.changelog, bool(args.breaking), args.by, args.id)
    written = accepting.accept(reviewed, proposal, reasons)
    console.say_all(reviewing.difference_lines(reviewed, proposal.taken))
    console.say(reviewing.written_line(written))
    if proposal.growth is not None and reasons.changelog is None:
        console.say("This change only adds. With --changelog LINE, such an entry is written as `additive`.")
    console.say(reviewing.confirm_line(reviewed))
    return 0
