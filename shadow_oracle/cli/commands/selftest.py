from argparse import Namespace
from collections import Counter

from shadow_oracle.cli import console, options
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_INCOMPLETE, EXIT_PASS
from shadow_oracle.model.words import visible
from shadow_oracle.mutate.selftest import run_cases


def configure(parser: options.Parser) -> None:
    parser.add_argument(
        "--all", action="store_true", help="also try config mutations, baselines, scripts, probes and sessions"
    )


def run(args: Namespace) -> int:
    counts: Counter[str] = Counter()
    for case in run_cases(further=args.all):
        counts[case.state] += 1
        console.say(f"{console.paint(case.state, case.state)} {case.part}: {case.shows}")
        if case.detail:
            console.say(f"  {visible(case.detail)}")
    if not args.all:
        console.say("That was the core of the gate; --all tries more parts.")
    console.say(f"{counts['PASS']} passed, {counts['FAIL']} failed, {counts['SKIP']} skipped")
    return EXIT_FAIL if counts["FAIL"] else EXIT_INCOMPLETE if counts["SKIP"] else EXIT_PASS
