from argparse import Namespace

from shadow_oracle.builds.binaries import resolve_binary
from shadow_oracle.cli import console, options
from shadow_oracle.gate.record import selected_cells
from shadow_oracle.gate.runner import outcomes
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_INCOMPLETE, EXIT_PASS, ShadowError, listing
from shadow_oracle.store import cellfile


def configure(parser: options.Parser) -> None:
    parser.add_argument("id", nargs="?", metavar="CELL", help="the cell, as with --cell")
    parser.add_argument("--bin", required=True, help="a name under `binaries`, a path, or a command on PATH")
    options.add_selection(parser)


def run(args: Namespace) -> int:
    product = options.product(args)
    args.cell = [*args.cell, *filter(None, [args.id])]
    cells = selected_cells(product, options.selection(args))
    if len(cells) > 1:
        raise ShadowError(
            f"capture runs one cell, and {len(cells)} are selected ({listing(c.id for c in cells)}); name one"
        )
    (outcome,) = outcomes(product, resolve_binary(product.settings, args.bin), cells).values()
    if outcome.capture is not None:
        console.emit(cellfile.to_bytes(outcome.id, outcome.capture, raw=True))
    if outcome.state != "PASS":
        console.complain(f"{outcome.id}: {outcome.reason}: {outcome.detail}")
    return {"PASS": EXIT_PASS, "SKIP": EXIT_INCOMPLETE, "FAIL": EXIT_FAIL}[outcome.state]
