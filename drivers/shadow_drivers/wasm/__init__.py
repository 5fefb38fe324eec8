"""`wasm`: compile a module with the binary under test, emulate the output, and hold it to wasmtime.

    block, plan       what the cell asks for          compiler, elf, linker, image   its compiled form
    reference         the module under wasmtime       program, machine, abi, space   that form under unicorn
    differential      one call on both, compared      findings, cell                 the capture

The engines are imported only in a worker, so reading cells needs no extra, and a crash in one costs one cell.
"""

import os
from typing import Any

from shadow_drivers.wasm.block import SCHEMA, prepare
from shadow_drivers.wasm.values import BadModule, Mistake
from shadow_oracle.driver import Broken, Capture, Context, Unrunnable

__all__ = ["FILLS_BLOCK", "REFERENCE", "SCHEMA", "prepare", "run"]

REFERENCE = True
FILLS_BLOCK = True


def run(block: dict[str, Any], context: Context) -> Capture:
    try:
        from shadow_drivers.wasm.cell import CellRun
    except ImportError as problem:
        raise Unrunnable("missing-dependency", f"{problem}; run: pip install 'shadow-oracle[wasm]'") from None

    filled = context.fill({key: value for key, value in block.items() if key != "legs"})
    try:
        return CellRun(filled, block["legs"], context).capture()
    except Mistake as problem:
        name = os.path.basename(filled.get("module", "its module"))
        if isinstance(problem, BadModule):
            raise Broken(f"{name}: {problem}") from None
        raise context.cell.where.error(f'cell "{context.cell.id}", {name}: {problem}') from None
