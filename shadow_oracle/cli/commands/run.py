import argparse
import os
import re

from shadow_oracle.ci_checks import evidence
from shadow_oracle.ci_checks.running import RunOptions, run_script
from shadow_oracle.cli import console, options
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.patterns import compiled
from shadow_oracle.model.words import visible


def _regex(text: str) -> str:
    try:
        compiled(text)
    except re.error as problem:
        raise argparse.ArgumentTypeError(f"not a valid regex: {problem}") from None
    return text


def configure(parser: options.Parser) -> None:
    parser.usage = "shadow run [options] SCRIPT [ARGS...]"
    parser.add_argument("--report-only", action="store_true", help="measure, without the floor or the ledger")
    parser.add_argument("--python", metavar="PATH", help="the interpreter for a Python script (default: the tool's)")
    parser.add_argument(
        "--compile-pattern",
        type=_regex,
        metavar="REGEX",
        help="the command lines that count as compiles (default: those with the argument `compile`)",
    )
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="SCRIPT", help="all that follows it is its own")


def _show(chunk: bytes) -> None:
    console.emit(chunk)
    console.flush()


def run(args: argparse.Namespace) -> int:
    words = args.words[1:] if args.words[:1] == ["--"] else args.words
    if not words:
        raise ShadowError("shadow run: name a script, as in `shadow run scripts/differential.py`")
    script, *script_args = words
    places = {"SHADOW_DATA": args.data, "SHADOW_ROOT": args.product_root}
    env = {name: os.path.abspath(path) for name, path in places.items() if path}
    result = run_script(
        script, script_args, RunOptions(args.report_only, args.python, args.compile_pattern, env), _show
    )
    console.say(visible(result.evidence.line()))
    for word, findings in (("FAIL", result.failures), ("INCOMPLETE", result.evidence.unrunnable)):
        console.say_findings(word, (f"{script}: {finding}" for finding in findings))
    if args.report_only:
        console.say("Report only: no floor was enforced, and nothing was added to the ledger.")
    elif ledger := os.environ.get(evidence.LEDGER_VARIABLE):
        evidence.append(ledger, result.evidence)
    return result.exit_code
