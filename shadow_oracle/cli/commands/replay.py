from argparse import Namespace

from shadow_oracle.cli import console, options, verdicts
from shadow_oracle.gate.judging import report_directory
from shadow_oracle.gate.replay import replay


def configure(parser: options.Parser) -> None:
    parser.add_argument(
        "--golden", metavar="G", help="a recording, a binary, git:REV or a URL (default: the one in <data>/golden/)"
    )
    parser.add_argument("--candidate", metavar="C", required=True, help="the same, or git:. for the working tree")
    parser.add_argument(
        "--coverage", action="store_true", help="write lcov.info, and list changed lines that no cell ran"
    )
    parser.add_argument("--refuse-unreached", action="store_true", help="--coverage, and such a line is INCOMPLETE")
    parser.add_argument("--cost", action="store_true", help="also compare time and peak memory; needs both binaries")
    verdicts.add_options(parser)


def run(args: Namespace) -> int:
    with report_directory(args.out):
        chosen = verdicts.judge_options(args, "replay")
        chosen = chosen._replace(
            coverage=args.coverage or args.refuse_unreached, refuse_unreached=args.refuse_unreached
        )
        product = options.product(args)
        report = replay(product, args.golden, args.candidate, args.out, chosen, args.jobs, console.progress())
        return verdicts.conclude(report, args)
