from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

from shadow_oracle.cli import console, options
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.importers.harvest.harvesting import Harvest, harvest
from shadow_oracle.importers.harvest.source import QUIET_SECONDS, HarvestOptions
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.words import plural, visible


def configure(parser: options.Parser) -> None:
    parser.usage = "shadow harvest --bin BIN [--as NAME | --service NAME] [options] -- COMMAND…"
    parser.add_argument("command", nargs="*", metavar="COMMAND", help="after `--`: what runs the test suite")
    parser.add_argument("--bin", required=True, help="the golden: a name under `binaries`, a path or a command")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--as", dest="name", metavar="NAME", help="what the suite calls the binary (default: BIN's file name)"
    )
    source.add_argument("--service", metavar="NAME", help="boot this service, and record the requests to $SHADOW_URL")
    parser.add_argument(
        "--at", metavar="PATH", help="where the suite runs the binary from, if not from PATH; it is put back afterwards"
    )
    parser.add_argument(
        "--timeout",
        type=options.positive,
        default=QUIET_SECONDS,
        metavar="SECS",
        help=f"end a suite that makes no call and prints nothing for this long (default: {QUIET_SECONDS})",
    )
    parser.add_argument(
        "--jobs", type=options.positive, metavar="N", help="cells at a time (default: the usable cores)"
    )


def run(args: Namespace) -> int:
    if not args.command:
        raise ShadowError(
            "shadow harvest: after `--`, give the command that runs the test suite, as in `-- make check`"
        )
    if args.at and args.service:
        raise ShadowError("shadow harvest: --at is for a command line, and has no meaning beside --service")
    chosen = HarvestOptions(
        args.name, args.service, args.jobs, args.timeout, console.progress(), console.pass_on, args.at
    )
    result = harvest(args.data, args.product_root, args.bin, args.command, chosen)
    console.say_all(map(visible, described(result)))
    return result.exit_code


def described(result: Harvest) -> Iterator[str]:
    for (label, reason), count in Counter(result.left_out).items():
        yield f"LEFT OUT {label}" + (f"  ({count} {result.unit}s)" if count > 1 else "")
        yield f"  {reason}"
    suite = result.suite
    if suite.stopped:
        yield f"The suite was ended early, since {suite.stopped}. What it had done until then is kept."
    elif suite.status != 0:
        ending = f"exit {suite.status}" if isinstance(suite.status, int) else suite.status
        yield f"The suite failed ({ending}), so it may not have made all of its {result.unit}s."
    yield from result.notes
    if result.noisy:
        yield f"Learned rules now mask what varies from run to run in {plural(len(result.noisy), 'cell')}."
    if result.dropped:
        yield f"Removed {plural(len(result.dropped), 'cell')} that it no longer gives: {listing(result.dropped, 4)}"
    if result.carried_over:
        yield f"Kept {plural(len(result.carried_over), 'earlier cell')} that this run did not give."
    if result.new_secrets:
        yield f"Declared under `secrets` in oracle.yaml: {listing(result.new_secrets, 50)}"
    for name, where in result.variables.items():
        yield f"Before the cells run, export {name}" + (f" with what stood as {where}" if where else "")
    cells, left_out = len(result.cells), len(result.left_out)
    counts = [_counted(result.total, result.unit), f"{cells + left_out:,} distinct", _counted(cells, "cell")]
    written = f"-> {shown_path(result.path)}" if cells else "nothing was written"
    yield f"{', '.join(counts)}, {left_out:,} left out        {written}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
