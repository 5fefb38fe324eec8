from argparse import Namespace

from shadow_oracle.builds.binaries import resolve_binary
from shadow_oracle.cli import committing, console, options
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.gate.record import RecordOptions, default_destination, masked_like, record
from shadow_oracle.model.words import plural, visible


def configure(parser: options.Parser) -> None:
    parser.add_argument(
        "--bin", required=True, help="a name under `binaries`, a path, a command on PATH, git:REV or a URL"
    )
    parser.add_argument("--out", metavar="DIR", help="the recording (default: under <data>/golden/)")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--force", action="store_true", help="replace the recording that is there")
    existing.add_argument("--update", action="store_true", help="record the missing, edited or selected cells into it")
    parser.add_argument(
        "--repeat", type=options.positive, default=1, metavar="N", help="run N times; a cell that varies is unstable"
    )
    parser.add_argument("--bin-version", metavar="TEXT", help="the binary's version, if oracle.yaml does not give it")
    parser.add_argument("--as-candidate", action="store_true", help="leave a missed `expect` for the judge to report")
    options.add_selection(parser)


def run(args: Namespace) -> int:
    product = options.product(args)
    binary = resolve_binary(product.settings, args.bin)
    binary = binary._replace(version=args.bin_version or binary.version)
    if args.as_candidate:
        from shadow_oracle.learn.sides import goldens

        for golden in goldens(product):
            binary = masked_like(golden, binary)
    chosen = RecordOptions(
        options.selection(args), args.jobs, args.force, args.update, args.repeat, args.as_candidate, console.progress()
    )
    result = record(product, binary, args.out or shown_path(default_destination(product, binary)), chosen)
    counts = [f"{plural(len(result.recorded), 'cell')} recorded"]
    counts += console.say_outcomes(
        ("FAIL", "broke", result.broken),
        ("INCOMPLETE", "could not run", result.unrunnable),
        ("GAP", "named as gaps", result.gaps),
    )
    for warning in (*result.warnings, *committing.notes(product, result.path)):
        console.say(visible(warning))
    console.say(visible(f"{', '.join(counts)}        {result.binary} ({result.sha256[:12]}…) -> {result.path}"))
    return result.exit_code
