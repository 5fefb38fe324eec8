from argparse import Namespace

from shadow_oracle.cli import console, options
from shadow_oracle.model.words import visible
from shadow_oracle.mutate.budget_check import check_budget


def configure(parser: options.Parser) -> None:
    parser.add_argument("--base", metavar="REV", help="also fail if the budget is looser than at this git revision")


def run(args: Namespace) -> int:
    balance = check_budget(options.product(args), args.base)
    for word, lines in (("FAIL", balance.failures), ("INCOMPLETE", balance.unknowns)):
        console.say_findings(word, lines)
    console.say_all(map(visible, balance.notes))
    verdict = ("PASS", "INCOMPLETE", "FAIL")[balance.exit_code]
    console.say(f"{console.paint(verdict, verdict)} budget    {', '.join(balance.figures)}".rstrip())
    return balance.exit_code
