from argparse import Namespace

from shadow_oracle.cli import console, options
from shadow_oracle.mutate import output
from shadow_oracle.mutate.run import MutateOptions, mutate


def configure(parser: options.Parser) -> None:
    parser.add_argument("--golden", metavar="DIR", help="a recording with raw/ (default: the one in <data>/golden/)")
    parser.add_argument(
        "--out", metavar="DIR", default=output.DEFAULT_DIRECTORY, help="where mutation.json goes (default: %(default)s)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="chooses the places to damage (default: 0)")
    mutants = parser.add_mutually_exclusive_group()
    mutants.add_argument("--mutants", action="store_true", help="also build and run every mutant in oracle.yaml")
    mutants.add_argument("--mutant", action="append", metavar="NAME", help="also build and run this mutant")
    writes = parser.add_mutually_exclusive_group()
    writes.add_argument("--adopt", action="store_true", help="write a budget.yaml that allows what is blind today")
    writes.add_argument("--no-ledger", action="store_true", help="leave mutation-ledger.tsv as it is")
    options.add_selection(parser)
    parser.set_defaults(clear_result=output.result_writer)


def run(args: Namespace) -> int:
    write = output.result_writer(args.out)
    mutants = () if args.mutants else args.mutant
    chosen = MutateOptions(
        options.selection(args), args.jobs, args.seed, mutants, args.adopt, not args.no_ledger, console.progress()
    )
    findings = mutate(options.product(args), args.golden, chosen)
    write(findings)
    console.say_all(output.lines(findings, args.out, console.paint))
    return findings.exit_code
