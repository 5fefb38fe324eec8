from argparse import Namespace

from shadow_oracle import schemas
from shadow_oracle.cli import console, options
from shadow_oracle.config import locate
from shadow_oracle.model.words import visible


def configure(parser: options.Parser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help=f"one of: {', '.join(schemas.FILES)}")
    parser.add_argument("--out", metavar="DIR", help="write NAME.schema.json there; without NAME, every schema")


def run(args: Namespace) -> int:
    data = locate.data_directory(args.data)
    if args.data:
        locate.require_directory(data, "the data directory", "correct --data")
    if args.out:
        console.say_all(map(visible, schemas.write([args.name] if args.name else list(schemas.FILES), data, args.out)))
    elif args.name:
        console.emit(schemas.text(args.name, data).encode())
    else:
        console.say_all(f"{name:<22}{files}" for name, (files, _) in schemas.FILES.items())
    return 0
