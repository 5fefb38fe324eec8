from argparse import Namespace

from shadow_oracle.builds.pins import binary_pin
from shadow_oracle.cli import fetching, options
from shadow_oracle.config.settings import load_settings


def configure(parser: options.Parser) -> None:
    parser.add_argument(
        "name", metavar="NAME", nargs="?", help="a binary with a `url` (default: `golden`, else the only such)"
    )
    fetching.add_options(parser)


def run(args: Namespace) -> int:
    return fetching.conclude(binary_pin(load_settings(args.data, args.product_root), args.name), args.check)
