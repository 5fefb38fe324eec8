"""Keeps what each cell did on a golden revision beside its build, so that only new and edited cells run again.

An outcome is filed under all that is known to decide it: the cell's inputs, the variables that it inherits, the files
that it names in the product root, and this tool's own code. It is a cache and no format: another version of the tool
never opens it.

Some things are in no key, such as the date. An outcome that has lain for a while is therefore trusted only as long as
the candidate agrees with it. If not, it is forgotten, and the golden runs that cell again.
"""

import os
import pickle
import re
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from functools import cache

from shadow_oracle.config import revision
from shadow_oracle.config.digests import listing_sha256, path_sha256
from shadow_oracle.config.inputs import InputDigests
from shadow_oracle.disk import which
from shadow_oracle.gate.runner import Result, run_cells
from shadow_oracle.model import exactjson
from shadow_oracle.model.capture import Outcome
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.notices import announce
from shadow_oracle.sandbox.context import inherited_environment
from shadow_oracle.store.recording import Recording

_SCRIPT_BYTES = 1 << 20
_FRESH_SECONDS = 3600


def run_or_reuse(
    product: Product, binary: Binary, cells: Sequence[Cell], jobs: int | None, then: Callable[[Cell, Outcome], Result]
) -> Generator[Result, None, None]:
    """`run_cells`, for a binary that is a revision."""
    paths = _paths(product, binary, cells)
    to_run = []
    for cell in cells:
        if cell.id in paths and (outcome := _load(paths[cell.id])):
            yield then(cell, outcome)
        else:
            to_run.append(cell)
    if len(to_run) < len(cells):
        announce(f"Reusing {len(cells) - len(to_run)} of the {len(cells)} cells of {binary.name} from an earlier run")

    def keep(cell: Cell, outcome: Outcome) -> Result:
        if outcome.state == "PASS" and cell.id in paths:
            with open(partial := f"{paths[cell.id]}.{os.getpid()}", "wb") as file:
                pickle.dump(outcome, file)
            os.replace(partial, paths[cell.id])
        return then(cell, outcome)

    with closing(run_cells(product, binary, to_run, jobs, keep)) as results:
        yield from results if to_run else ()


def differing(cells: Sequence[Cell], golden: Recording, candidate: Recording) -> list[Cell]:
    return [cell for cell in cells if golden.rows[cell.id].checksum != candidate.rows[cell.id].checksum]


def forget_old(product: Product, binary: Binary, cells: Sequence[Cell]) -> bool:
    """Whether there was any such outcome of these cells."""
    forgot = False
    for path in _paths(product, binary, cells).values():
        with suppress(FileNotFoundError):
            if time.time() - os.stat(path).st_mtime > _FRESH_SECONDS:
                os.unlink(path)
                forgot = True
    return forgot


def _paths(product: Product, binary: Binary, cells: Sequence[Cell]) -> dict[str, str]:
    assert binary.revision is not None
    os.makedirs(folder := os.path.join(binary.revision.build, "outcomes"), exist_ok=True)
    keys = _Keys(product, binary)
    return {cell.id: os.path.join(folder, key) for cell in cells if (key := keys.of(cell))}


def _load(path: str) -> Outcome | None:
    with suppress(OSError, EOFError, pickle.UnpicklingError), open(path, "rb") as file:
        outcome: Outcome = pickle.load(file)
        return outcome
    return None


class _Keys:
    def __init__(self, product: Product, binary: Binary) -> None:
        self.settings = settings = product.settings
        self.digests = InputDigests(product)
        inherited = inherited_environment(settings)
        self.common: list[Json] = [revision.installed_digest(), binary.sha256, list(binary.command), dict(binary.env)]
        self.common += [inherited, binary.argv0, settings.data, settings.root]
        self._digest = cache(lambda path: path_sha256(path) if os.path.exists(path) else "absent")
        self._reads_root = cache(_reads_root)
        self._on_boot: dict[str, list[Cell]] = {}
        for cell in product.cells:
            self._on_boot.setdefault(cell.info.unit, []).append(cell)
        self._outside_of_unit = cache(lambda unit: self._outside(self._on_boot[unit]))

    def of(self, cell: Cell) -> str | None:
        """None for a cell that depends on something of which there is no digest, and so runs every time."""
        outside = self._outside_of_unit(cell.info.unit) if cell.info.unit else self._outside([cell])
        if outside is None:
            return None
        parts = [cell.id, str(self.digests.of(cell)), outside, self.common]
        return listing_sha256([("", exactjson.dumps(parts, sort=True))])[:32]

    def _outside(self, cells: Sequence[Cell]) -> list[str | None] | None:
        """What the cells take from beyond the data directory."""
        service = self.settings.services.get(cells[0].service or "")
        if (service and service.url) or any(self._reads_root(path) for cell in cells for path in cell.uses):
            return None
        written = [self.settings.env, service and service.definition, *(cell.definition for cell in cells)]
        text = "\n".join(exactjson.texts(written))
        in_root = re.findall(r"\{\{root\}\}([^\s'\":;|&<>()]*)", text)
        if not all(
            re.fullmatch(r"/[^*?\[{$]+", path) and os.path.exists(self.settings.root + path) for path in in_root
        ):
            return None
        needed = [cell.options.needs_fixture for cell in cells if isinstance(cell.options.needs_fixture, str)]
        variables = [name[4:] for cell in cells for name in sorted(cell.placeholders) if name.startswith("env.")]
        return [
            *(self._digest(self.settings.root + path) for path in in_root),
            *(os.environ.get(name) for name in (*needed, *variables)),
            *(which(command) for cell in cells for command in cell.options.needs),
        ]


def _reads_root(path: str) -> bool:
    """Whether a script or a template that a cell uses can reach into the product root."""
    with suppress(OSError), open(path, "rb") as file:
        return re.search(rb"(SHADOW|ORACLE)_\w*ROOT|\{\{root\}\}", file.read(_SCRIPT_BYTES)) is not None
    return False
