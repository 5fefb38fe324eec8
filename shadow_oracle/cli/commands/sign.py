from argparse import Namespace

from shadow_oracle.cli import console, options
from shadow_oracle.model.words import plural, visible
from shadow_oracle.store import keys, signature
from shadow_oracle.store.opening import open_recording


def configure(parser: options.Parser) -> None:
    parser.add_argument("recording", metavar="DIR", help="a recording")
    parser.add_argument(
        "--key",
        metavar="FILE",
        required=True,
        help=f"an Ed25519 private key in PEM; if it is encrypted, set ${keys.PASSPHRASE_VARIABLE}",
    )


def run(args: Namespace) -> int:
    open_recording(args.recording)
    signed = signature.sign(args.recording, keys.private_key(keys.read_pem(args.key), args.key))
    by = ", ".join(signed.signatures)
    console.say(visible(f"{plural(len(signed.files), 'file')} of {args.recording} signed by {by}"))
    return 0
