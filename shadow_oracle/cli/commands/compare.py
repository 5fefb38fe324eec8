import math
import os
from argparse import ArgumentTypeError, Namespace

from shadow_oracle.cli import console, options
from shadow_oracle.compare.corpus.findings import Mismatch, Policy, Tolerance
from shadow_oracle.compare.corpus.folders import compare_paths
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_PASS, ShadowError
from shadow_oracle.model.exactjson import exact
from shadow_oracle.model.verdict import Difference
from shadow_oracle.model.words import visible
from shadow_oracle.report import wording


def _bound(text: str) -> float:
    try:
        if math.isfinite(value := float(text)) and value >= 0:
            return value
    except ValueError:
        pass
    raise ArgumentTypeError(f'"{text}" is not a finite number of at least 0, such as 1e-9')


def _file_tolerance(text: str) -> tuple[str, Tolerance]:
    glob, _, bounds = text.rpartition("=")
    if not glob or bounds.count(",") > 1:
        raise ArgumentTypeError(f'"{text}" is not GLOB=ABS or GLOB=ABS,REL, such as "svd*.json=1e-6"')
    return glob, Tolerance(*map(_bound, bounds.split(",")))


def configure(parser: options.Parser) -> None:
    default = Tolerance()
    parser.add_argument("expected", metavar="EXPECTED", help="the corpus that is right; it is only read")
    parser.add_argument("actual", metavar="ACTUAL", help="the regenerated corpus")
    parser.add_argument(
        "--abs", type=_bound, default=default.abs, metavar="X", help="how far a float may be off (default: %(default)s)"
    )
    parser.add_argument(
        "--rel", type=_bound, default=default.rel, metavar="X", help="or this share of the expected value, if larger"
    )
    parser.add_argument(
        "--file",
        type=_file_tolerance,
        action="append",
        default=[],
        metavar="GLOB=ABS[,REL]",
        help="a tolerance of their own for some files; the first match holds",
    )
    parser.add_argument("--bytes", action="append", default=[], metavar="GLOB", help="compare these files by bytes")


def _line(mismatch: Mismatch) -> str:
    difference = Difference("reference", "", exact(mismatch.expected), exact(mismatch.actual), note=mismatch.note)
    return f"  {visible(mismatch.where)}  {wording.change(difference)}"


def run(args: Namespace) -> int:
    if len(dict(args.file)) < len(args.file):
        raise ShadowError("--file gives one pattern two tolerances; keep one")
    policy = Policy(Tolerance(args.abs, args.rel), dict(args.file), tuple(args.bytes))
    found = compare_paths(args.expected, args.actual, policy)
    listed = found.listed()
    console.say_all(map(_line, listed))
    if found.count > len(listed):
        console.say(f"  … and {found.count - len(listed)} more")
    if os.path.samefile(args.expected, args.actual):
        console.say("The expected and the actual corpus are the same path.")
    tolerances = [str(policy.tolerance), *(f"{glob}: {own}" for glob, own in policy.by_file.items())]
    summary = f"{'; '.join(found.summary())}  (tolerance {'; '.join(tolerances)})"
    verdict = "FAIL" if found.count else "PASS"
    console.say(f"{console.paint(verdict, verdict)}  {visible(summary)}")
    return EXIT_FAIL if found.count else EXIT_PASS
