from argparse import Namespace

from shadow_oracle.cli import console, options
from shadow_oracle.config.settings import load_settings
from shadow_oracle.gate.trust import trusted_keys
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_PASS
from shadow_oracle.model.words import plural, visible
from shadow_oracle.store import keys, signature


def configure(parser: options.Parser) -> None:
    parser.add_argument("recording", metavar="DIR", help="a signed recording")
    parser.add_argument(
        "--key", action="append", metavar="FILE", help="a public key in PEM (default: trusted_keys in oracle.yaml)"
    )


def run(args: Namespace) -> int:
    if args.key:
        trusted = [key for path in args.key for key in keys.public_keys(keys.read_pem(path), path)]
    else:
        trusted = trusted_keys(load_settings(args.data, args.product_root))
    try:
        signer, files = signature.verify(args.recording, trusted)
    except signature.Untrusted as problem:
        console.say(f"{console.paint('FAIL', 'FAIL')} {visible(str(problem))}")
        return EXIT_FAIL
    console.say(
        f"{console.paint('PASS', 'PASS')} {plural(files, 'file')} of {visible(args.recording)} signed by {signer}"
    )
    return EXIT_PASS
