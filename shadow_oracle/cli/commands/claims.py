from argparse import Namespace

from shadow_oracle.ci_checks.claims import check_claims, default_file
from shadow_oracle.cli import console, options
from shadow_oracle.model.verdict import EXIT_FAIL, EXIT_PASS
from shadow_oracle.report.wording import plural, visible


def configure(parser: options.Parser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="the claims (default: claims.yaml in the product root)")


def run(args: Namespace) -> int:
    results = check_claims(default_file(args.product_root) if args.file is None else args.file)
    failed = [result for result in results if result.failures]
    for result in failed:
        console.say(f"{console.paint('FAIL', 'FAIL')} {visible(result.id)}")
        console.say_all(f"  {visible(failure)}" for failure in result.failures)
    console.say(f"{plural(len(results), 'claim')}: {len(results) - len(failed)} pass, {len(failed)} fail")
    return EXIT_FAIL if failed else EXIT_PASS
