import os
from argparse import Namespace

from shadow_oracle.cli import options, verdicts
from shadow_oracle.config import locate
from shadow_oracle.gate.inputs import inputs_if_unchanged
from shadow_oracle.gate.judging import diff, report_directory
from shadow_oracle.model.invocation import no_invocations
from shadow_oracle.model.register import Register
from shadow_oracle.store.busbar import BusbarRecording
from shadow_oracle.store.opening import open_recording


def configure(parser: options.Parser) -> None:
    parser.add_argument("--golden", metavar="DIR", required=True, help="a recording")
    parser.add_argument("--candidate", metavar="DIR", required=True, help="a recording")
    parser.add_argument("--accepted", metavar="FILE", help="the register (default: the data directory's, if any)")
    parser.add_argument("--gaps", metavar="FILE", help="the accepted gaps (default: the data directory's, if any)")
    verdicts.add_options(parser)


def run(args: Namespace) -> int:
    with report_directory(args.out):
        golden, candidate = open_recording(args.golden), open_recording(args.candidate)
        data = locate.data_directory(args.data)
        has_data = bool(args.data or os.environ.get("SHADOW_DATA")) or os.path.isdir(data)
        register, pinned = Register(), False
        if has_data or args.accepted or args.gaps:
            from shadow_oracle.builds.pinfiles import read_tool_pin
            from shadow_oracle.config.registers import load_register
            from shadow_oracle.config.settings import load_settings

            settings = load_settings(args.data, args.product_root) if has_data else None
            busbar_ids = golden.rows.keys() | candidate.rows.keys() if isinstance(golden, BusbarRecording) else None
            register = load_register(settings, args.accepted, args.gaps, busbar_ids)
            pinned = has_data and read_tool_pin(data) is not None
        chosen = verdicts.judge_options(args, "diff")._replace(tool_is_pinned=pinned)
        inputs = inputs_if_unchanged(args.data, args.product_root, candidate) if has_data else no_invocations
        return verdicts.conclude(diff(golden, candidate, register, chosen, inputs), args)
