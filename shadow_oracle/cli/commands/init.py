from argparse import Namespace

from shadow_oracle.cli import console, options
from shadow_oracle.config import locate
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.importers.starter import initialize
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.words import visible
from shadow_oracle.report.wording import command_line


def configure(parser: options.Parser) -> None:
    """It has no options of its own."""


def run(args: Namespace) -> int:
    if "product_root" in args.given:
        raise ShadowError("shadow init: --product-root would be ignored; --data says where the files go")
    for path, created in initialize(locate.data_directory(args.data)):
        console.say(f"{'Created' if created else 'Kept   '} {visible(shown_path(path))}")
    shadow = command_line(*(("--data", args.data) if args.data else ())).strip()
    console.say(
        f"\nNext:\n  {shadow} add -- ARGS…\n  {shadow} learn --bin OLD --write\n"
        f"  {shadow} replay --golden OLD --candidate NEW"
    )
    return 0
