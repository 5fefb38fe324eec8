from argparse import Namespace

from shadow_oracle.builds.pins import plugin_pin
from shadow_oracle.cli import fetching, options
from shadow_oracle.config.settings import load_settings


def configure(parser: options.Parser) -> None:
    parser.add_argument("name", metavar="NAME", help="a name under `plugins` in oracle.yaml")
    fetching.add_options(parser)


def run(args: Namespace) -> int:
    return fetching.conclude(plugin_pin(load_settings(args.data, args.product_root), args.name), args.check)
