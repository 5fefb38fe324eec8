from argparse import Namespace

from shadow_oracle.ci_checks.claims.check import Result, check_claims, default_file
from shadow_oracle.cli import console, options
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_PASS
from shadow_oracle.model.words import plural, visible


def configure(parser: options.Parser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="the claims (default: claims.yaml in the product root)")


def _counted(results: list[Result], noun: str) -> str:
    failed = sum(bool(result.failures) for result in results)
    return f"{plural(len(results), noun)}: {len(results) - failed} pass, {failed} fail"


def run(args: Namespace) -> int:
    checked = check_claims(default_file(args.product_root) if args.file is None else args.file)
    failed = [result for result in (*checked.measurements, *checked.claims) if result.failures]
    for result in failed:
        console.say_findings("FAIL", [result.id])
        console.say_all(f"  {visible(failure)}" for failure in result.failures)
    console.say_findings("NOT CHECKED", checked.unmeasured)
    if checked.measurements:
        console.say(_counted(checked.measurements, "measurement"))
    console.say(_counted(checked.claims, "claim"))
    return EXIT_FAIL if failed else EXIT_PASS
