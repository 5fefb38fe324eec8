import os
from argparse import ArgumentTypeError, Namespace

from shadow_oracle.ci_checks import step_summary
from shadow_oracle.ci_checks.wiring import Script, check_wiring, discard_json
from shadow_oracle.cli import console, options
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_PASS
from shadow_oracle.model.words import plural, visible

_DEFAULT_SCRIPTS = os.path.join("scripts", "repro")
_STATUSES = ("wired", "manual", "unwired", "undeclared")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f'"{text}" is not a whole number')
    return int(text)


def configure(parser: options.Parser) -> None:
    parser.add_argument("--scripts", metavar="DIR", help=f"the folder of *.py and *.sh (default: {_DEFAULT_SCRIPTS})")
    parser.add_argument("--workflows", metavar="DIR", help="the GitHub workflows (default: .github/workflows)")
    parser.add_argument("--json", metavar="FILE", help="write each script's status, and the summary")
    parser.add_argument(
        "--min-emulation-floor", type=_count, default=0, metavar="N", help="the least sum of the `emulations` floors"
    )
    parser.add_argument("--exact-emulation-floor", type=_count, metavar="N", help="their exact sum")
    parser.add_argument("--list", action="store_true", help="print each script's status, and the workflows that run it")


def _listed(script: Script) -> str:
    status = script.status
    declared = f"{status.kind} ({status.category})" if status.category else status.kind
    return visible(f"{declared:<23}  {script.path}  {', '.join(script.workflows)}".rstrip())


def run(args: Namespace) -> int:
    if args.json:
        discard_json(args.json)
    folder = os.path.join(args.product_root or "", _DEFAULT_SCRIPTS) if args.scripts is None else args.scripts
    floors = (args.min_emulation_floor, args.exact_emulation_floor)
    wiring = check_wiring(folder, args.workflows, args.product_root, args.data, *floors)
    summary = wiring.summary()
    if args.json:
        wiring.write_json(args.json)
    if args.list:
        console.say_all(sorted(map(_listed, wiring.scripts)))
    counts = ", ".join(f"{summary[kind]} {kind}" for kind in _STATUSES)
    console.say(f"{plural(summary['total'], 'script')}: {counts}")
    if categories := summary["manual_by_category"]:
        console.say("  manual: " + ", ".join(f"{count} {category}" for category, count in categories.items()))
    for mode, figures in summary["checks_by_mode"].items():
        console.say(f"  ci-checks {mode} {plural(figures['scripts'], 'script')}, floor total {figures['floor']}")
    if summary["checks_undeclared"]:
        console.say(f"  ci-checks UNDECLARED: {summary['checks_undeclared']}")
    console.say_findings("FAIL", wiring.failures)

    lists = {
        "Failed": wiring.failures,
        "Unwired": [f"{script.path}: {script.status.reason}" for script in wiring.of_status("unwired")],
        "Manual": [f"{s.path} ({s.status.category}): {s.status.reason}" for s in wiring.of_status("manual")],
    }
    step_summary.append("Wiring", {key: summary[key] for key in ("total", *_STATUSES, "failures")}, lists)
    return EXIT_FAIL if wiring.failures else EXIT_PASS
