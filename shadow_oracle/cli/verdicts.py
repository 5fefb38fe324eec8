"""What `replay` and `diff` share: their options, and how they end."""

import os
from argparse import Namespace
from collections.abc import Iterable

from shadow_oracle.cli import console, options
from shadow_oracle.cli.options import Parser
from shadow_oracle.gate.judging import JudgeOptions
from shadow_oracle.gate.outputs import outputs
from shadow_oracle.model.verdict import Report
from shadow_oracle.report import files, selecting, terminal
from shadow_oracle.report.selecting import Masks


def add_options(parser: Parser) -> None:
    parser.add_argument(
        "--out", metavar="DIR", default=files.DEFAULT_DIRECTORY, help="where the report goes (default: %(default)s)"
    )
    parser.add_argument("--allow-harness-skew", action="store_true", help="compare cells whose inputs differ")
    parser.add_argument("--refuse-extra-candidate", action="store_true", help="fail on a cell that the golden lacks")
    parser.add_argument("--refuse-stale-entries", action="store_true", help="fail on an entry that is no longer needed")
    parser.add_argument(
        "--refuse-hollow", action="store_true", help="do not pass while the golden only refuses in a cell"
    )
    parser.set_defaults(clear_result=files.clear)
    options.add_selection(parser)


def repeating(args: Namespace, name: str) -> tuple[str, ...]:
    """The words of the command `name`, with the same sides and the same data."""
    command = [name]
    for option in ("data", "product_root", "golden", "candidate", "accepted", "gaps"):
        if value := getattr(args, option, None):
            command += [f"--{option.replace('_', '-')}", value]
    return tuple(command)


def judge_options(args: Namespace, name: str) -> JudgeOptions:
    command = [*repeating(args, name), *(["--allow-harness-skew"] if args.allow_harness_skew else [])]
    cost = getattr(args, "cost", False)
    command += ["--cost"] if cost else []
    flags = (args.allow_harness_skew, args.refuse_extra_candidate, args.refuse_stale_entries)
    return JudgeOptions(
        options.selection(args), *flags, command=tuple(command), refuse_hollow=args.refuse_hollow, cost=cost
    )


def conclude(report: Report, args: Namespace) -> int:
    publish(report, args, terminal.report_lines(report, console.paint, files.report_flag(args.out)))
    return report.exit_code


def publish(report: Report, args: Namespace, lines: Iterable[str]) -> None:
    """Writes the reports, prints the lines, and tells GitHub Actions."""
    files.write(report, args.out, _masks(report, args), outputs(report, args.out))
    console.say_all(lines)
    if os.environ.get("GITHUB_ACTIONS") == "true" or os.environ.get("GITHUB_STEP_SUMMARY"):
        _tell_github(report)


def _masks(report: Report, args: Namespace) -> Masks:
    if not any(result.applied for result in selecting.notable(report)):
        return {}
    from shadow_oracle.gate.masks import masks

    return masks(report, args.out, args.data)


def _tell_github(report: Report) -> None:
    from shadow_oracle.report import github

    if os.environ.get("GITHUB_ACTIONS") == "true":
        for line in github.annotations(report):
            console.say(line, inert=False)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            github.append_summary(report, path)
        except OSError as problem:  # the verdict stands
            console.complain(f"the step summary {path} cannot be written: {problem.strerror}")
