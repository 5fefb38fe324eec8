from argparse import Namespace
from collections.abc import Iterator

from shadow_oracle.cli import console, options
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.verdict import Side
from shadow_oracle.model.words import visible
from shadow_oracle.report.wording import command_line, side_name
from shadow_oracle.search import builtin, external, journal
from shadow_oracle.search.claims import Request
from shadow_oracle.search.run import DEFAULT_JOURNAL, Ruling, judge, replay

_SHOWN_LINES, _SHOWN_WIDTH = 20, 400


def configure(parser: options.Parser) -> None:
    parser.add_argument("spec", nargs="?", metavar="SPEC", help="the claim, in YAML or JSON")
    parser.add_argument("--golden", metavar="BIN", help="the binary that is right")
    parser.add_argument("--candidate", metavar="BIN", help="the binary to judge")
    for flag, name, what, for_cell, for_commands in (
        ("--samples-per-iter", "K", "candidates in a round", builtin.SAMPLES, external.SAMPLES),
        ("--max-iters", "N", "rounds for each role", builtin.ROUNDS, external.ROUNDS),
    ):
        default = f"{for_cell} for a cell, {for_commands} for a sampler"
        parser.add_argument(flag, type=options.positive, metavar=name, help=f"{what} (default: {default})")
    parser.add_argument("--strict", action="store_true", help="count differences that the register forgives")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="seeds the samples (default: 0)")
    parser.add_argument("--jobs", type=options.positive, metavar="N", help="cells or samplers at a time")
    parser.add_argument(
        "--journal", default=DEFAULT_JOURNAL, metavar="FILE", help="where the journal goes (default: %(default)s)"
    )
    parser.add_argument("--save-cell", metavar="FILE", help="write a counterexample as a new cells file")
    parser.add_argument("--replay", metavar="JOURNAL", help="check a journal's accepted artifact again")


def _quoted(text: str) -> Iterator[str]:
    lines = text.rstrip("\n").split("\n") if text else []
    for line in lines[:_SHOWN_LINES]:
        yield f"  {visible(line[:_SHOWN_WIDTH])}{'…' if len(line) > _SHOWN_WIDTH else ''}"
    if len(lines) > _SHOWN_LINES:
        yield f"  … and {len(lines) - _SHOWN_LINES} more lines, which the journal has"


def _lines(ruling: Ruling) -> Iterator[str]:
    yield f"{console.paint(ruling.verdict, ruling.verdict)}  {visible(' '.join(ruling.statement.split())[:2000])}"
    if ruling.checked is not None:
        yield "Proof:" if ruling.verdict == journal.SOUND else "Counterexample:"
        yield from _quoted(ruling.checked.artifact)
        yield from ["Checked:", *_quoted(ruling.checked.output)] if ruling.checked.output else ()
    yield from map(visible, ruling.notes)
    for role, counts in ruling.statuses.items():
        yield f"{role}: " + ", ".join(f"{counts[status]} {status}" for status in journal.STATUSES if counts[status])
    sides = [f"{side} {side_name(Side(b.name, b.sha256, b.version))}" for side, b in ruling.binaries.items()]
    yield from ["   ".join(sides)] if sides else ()


def run(args: Namespace) -> int:
    request = Request(
        args.spec or "",
        *(args.golden, args.candidate, args.data, args.product_root),
        *(args.samples_per_iter, args.max_iters, args.seed, args.jobs, args.strict),
    )
    if args.replay is not None:
        for ignored in args.given & {"samples_per_iter", "max_iters", "seed", "strict", "journal", "save_cell"}:
            raise ShadowError(f"--{ignored.replace('_', '-')} does nothing with --replay, which only checks; remove it")
        ruling = replay(args.replay, request, console.progress())
    elif not args.spec:
        raise ShadowError("name a spec to judge, or a journal with --replay; see `shadow judge --help`")
    else:
        ruling = judge(request, args.journal, args.save_cell, console.progress())
    console.say_all(_lines(ruling))
    if args.replay is None:
        console.say(f"Check again: {command_line('judge', '--replay', args.journal)}")
    return ruling.exit_code
