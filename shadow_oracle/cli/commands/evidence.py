import os
from argparse import Namespace

from shadow_oracle.ci_checks import step_summary
from shadow_oracle.ci_checks.evidence import close_out, read_ledger
from shadow_oracle.cli import console, options
from shadow_oracle.model.words import visible


def configure(parser: options.Parser) -> None:
    parser.add_argument("ledger", metavar="LEDGER", help="the file that $ORACLE_EVIDENCE_JSONL named")
    parser.add_argument(
        "--min-oracles", type=options.positive, required=True, metavar="N", help="distinct scripts that must report"
    )
    parser.add_argument("--job", metavar="NAME", help="the job's name (default: $GITHUB_JOB, else local)")


def run(args: Namespace) -> int:
    job = close_out(read_ledger(args.ledger), args.min_oracles, args.job or os.environ.get("GITHUB_JOB") or "local")
    console.say(visible(job.line()))
    console.say_findings("FAIL", job.failures)
    console.say_findings("INCOMPLETE", job.incomplete)
    step_summary.append(f"Evidence of {job.job}", job.totals, {"Failed": job.failures, "Incomplete": job.incomplete})
    return job.exit_code
