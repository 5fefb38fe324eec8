from argparse import Namespace

from shadow_oracle.cli import console, options
from shadow_oracle.gate.configs import apply_mutation
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_PASS
from shadow_oracle.sandbox.mutation import NoEffect


def configure(parser: options.Parser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="the configuration to start from")
    parser.add_argument("mutation", metavar="MUTATION", help="a YAML or JSON file that lists the changes")
    parser.add_argument("--out", metavar="FILE", help="write the result here (default: print it)")
    parser.add_argument("--launch", metavar="FILE", help="write the mutation's `env` and `args` here, as JSON")


def run(args: Namespace) -> int:
    try:
        result = apply_mutation(args.config, args.mutation, args.out, args.launch)
    except NoEffect as problem:
        console.complain(str(problem))
        return EXIT_FAIL
    if args.out is None:
        console.emit(result)
    return EXIT_PASS
