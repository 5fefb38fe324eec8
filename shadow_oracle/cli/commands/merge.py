from argparse import Namespace

from shadow_oracle.cli import console, options
from shadow_oracle.gate.merge import merge
from shadow_oracle.model.errors import EXIT_INCOMPLETE, EXIT_PASS, listing
from shadow_oracle.model.words import plural, visible


def configure(parser: options.Parser) -> None:
    parser.add_argument("parts", nargs="+", metavar="PART", help="recordings of one binary, such as its shards")
    parser.add_argument("--out", metavar="DIR", required=True, help="the merged recording")
    parser.add_argument("--force", action="store_true", help="replace the recording that is there")


def run(args: Namespace) -> int:
    merged = merge(args.parts, args.out, force=args.force)
    console.say_all(map(visible, merged.warnings))
    console.say(visible(f"{plural(merged.cells, 'cell')} from {plural(len(args.parts), 'part')} -> {args.out}"))
    if merged.missing:
        lacking = f"no part has {plural(len(merged.missing), 'cell')} of the corpus: {listing(merged.missing)}"
        console.say(f"{console.paint('INCOMPLETE', 'INCOMPLETE')} {visible(lacking)}; is a shard lost?")
    return EXIT_INCOMPLETE if merged.missing else EXIT_PASS
