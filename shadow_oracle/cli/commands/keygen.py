from argparse import Namespace

from shadow_oracle.cli import console, options
from shadow_oracle.model.words import visible
from shadow_oracle.store import keys


def configure(parser: options.Parser) -> None:
    parser.add_argument(
        "path",
        metavar="FILE",
        help=f"the private key, encrypted if ${keys.PASSPHRASE_VARIABLE} is set; NAME.pub.pem is written beside it",
    )


def run(args: Namespace) -> int:
    public_path, key_id = keys.generate(args.path)
    console.say(visible(f"Key {key_id}: keep {args.path} secret, and list {public_path} under trusted_keys."))
    return 0
