from argparse import Namespace

from shadow_oracle.ci_checks import step_summary
from shadow_oracle.ci_checks.rigs.formats import FAIL, PASS, SKIP
from shadow_oracle.ci_checks.rigs.ledger import DEFAULT_DIRECTORY, LedgerOptions, keep_ledger
from shadow_oracle.cli import console, options
from shadow_oracle.config import locate
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_PASS
from shadow_oracle.model.words import plural, visible
from shadow_oracle.mutate import suite_rows
from shadow_oracle.mutate.ledger import suite_rows_seen_red

_MOST_LINES = 50  # of one suite's rows, and of the other failures; the files hold them all


def configure(parser: options.Parser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="refuse to run without a baseline")
    mode.add_argument("--rebaseline", action="store_true", help="sign off the rows that pass as the baseline")
    mode.add_argument("--mutant", metavar="NAME", help="the product is broken on purpose: note the rows that go red")
    parser.add_argument(
        "--accept-baseline-loss", action="append", default=[], metavar="ROW", help="a row that is meant to be gone"
    )
    parser.add_argument("--out", metavar="DIR", default=DEFAULT_DIRECTORY, help="for the ledger (default: %(default)s)")


def _say_some(lines: list[str]) -> None:
    console.say_all(lines[:_MOST_LINES])
    if len(lines) > _MOST_LINES:
        console.say(f"  and {len(lines) - _MOST_LINES} more")


def _run_mutant(args: Namespace) -> int:
    red = suite_rows.run_mutant(args.mutant, args.data, args.product_root, args.out)
    if not red:
        console.say_findings(FAIL, [f'no row of the baseline fails under the mutant "{args.mutant}"'])
        return EXIT_FAIL
    _say_some([visible(f"RED {row_id}") for row_id in red])
    console.say(visible(f'{plural(len(red), "row")} seen red under the mutant "{args.mutant}"'))
    return EXIT_PASS


def run(args: Namespace) -> int:
    if args.mutant is not None:
        return _run_mutant(args)
    data = locate.data_directory(args.data)
    proof = (suite_rows_seen_red(data), suite_rows.ceiling(data))
    chosen = LedgerOptions(args.check, args.rebaseline, tuple(args.accept_baseline_loss), args.out, *proof)
    ledger = keep_ledger(args.data, args.product_root, chosen)
    notable = [suite for suite in ledger.suites if suite.verdict != PASS]
    for suite in notable:
        console.say(f"{console.paint(suite.verdict, suite.verdict)} {visible(f'{suite.id}: {suite.reason}')}")
        rows = [row for row in suite.rows if row.verdict != PASS and (row.verdict != SKIP or not row.reason)]
        _say_some([visible(f"  {row.verdict} {suite.id}|{row.name}  {row.reason}").rstrip() for row in rows])
    _say_some([f"{console.paint(FAIL, FAIL)} {visible(failure)}" for failure in ledger.failures])
    console.say_all(map(visible, ledger.notices))
    if ledger.never_red:
        console.say(
            f"Never seen red: {len(ledger.never_red)} of {plural(ledger.totals['rows']['passed'], 'passing row')}."
        )
    for noun, totals in ledger.totals.items():
        counts = ", ".join(f"{count} {word}" for word, count in totals.items() if word != "registered")
        console.say(f"{plural(totals['registered'], noun[:-1])}: {counts}")
    lists = {"Suites": [f"{s.verdict} {s.id}: {s.reason}" for s in notable], "Failed": ledger.failures}
    step_summary.append(f"Rows of the rigs ledger: {ledger.verdict}", ledger.totals["rows"], lists)
    return ledger.exit_code
