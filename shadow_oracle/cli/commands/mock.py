import os
from argparse import ArgumentTypeError, Namespace

from shadow_oracle.cli import console, options
from shadow_oracle.config import locate
from shadow_oracle.config.mock import load_mock, parse_control, read_control
from shadow_oracle.config.secrets import secrets_of
from shadow_oracle.config.settings import load_settings
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.dialect import OK, VERBS
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_PASS
from shadow_oracle.model.exactjson import Json
from shadow_oracle.sandbox.mock.alone import serve


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f'"{text}" is not a port from 0 to 65535')
    return int(text)


def configure(parser: options.Parser) -> None:
    parser.add_argument("--port", type=_port, default=0, help="the port on 127.0.0.1 (default: a free one)")
    control = parser.add_mutually_exclusive_group()
    control.add_argument("--control", metavar="VERB", help=f"as mock_control, in YAML: {', '.join(VERBS)}")
    control.add_argument("--control-file", metavar="FILE", help="the same, read again before each request")
    parser.add_argument("--egress", metavar="FILE", help="write each request there, as a line of JSON")
    parser.add_argument("--ca", metavar="FILE", help="also speak TLS, and write the certificate to trust there")


def run(args: Namespace) -> int:
    has_product = args.data or os.environ.get("SHADOW_DATA") or os.path.isdir(locate.data_directory(None))
    settings = load_settings(args.data, args.product_root) if has_product else None
    secrets = secrets_of(settings) if settings else None
    fixed = parse_control(args.control, "--control") if args.control else OK

    def scrub(entry: Json) -> Json:
        return secrets.scrub_capture(Capture(effects={"egress": entry})).effects["egress"] if secrets else entry

    def announce(url: str) -> None:
        console.say(url)
        console.flush()

    problem = serve(
        load_mock(settings),
        port=args.port,
        control=lambda: read_control(args.control_file) if args.control_file else fixed,
        egress_path=args.egress,
        authority_path=args.ca,
        scrub=scrub,
        announce=announce,
    )
    if problem is not None:
        console.complain(problem)
    return EXIT_PASS if problem is None else EXIT_FAIL
