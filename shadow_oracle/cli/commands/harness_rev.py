from argparse import Namespace

from shadow_oracle.cli import console, options
from shadow_oracle.config import locate, revision
from shadow_oracle.model.words import visible


def configure(parser: options.Parser) -> None:
    parser.add_argument("--files", action="store_true", help="list what it covers, each with its digest")


def run(args: Namespace) -> int:
    data = locate.require_directory(locate.data_directory(args.data), "the data directory", "name it with --data")
    if args.files:
        console.say(f"{revision.tool_digest()}  <tool>")
        console.say_all(f"{digest}  {visible(name)}" for name, digest in revision.data_files(data))
    console.say(revision.harness_rev(data))
    return 0
