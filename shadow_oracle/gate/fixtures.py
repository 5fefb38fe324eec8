"""Notices a run that changes the data which it reads: the next side would be given something else."""

import os
from collections.abc import Sequence
from contextlib import suppress

from shadow_oracle.config.digests import files_below
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.model.cell import Cell
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.settings import Settings


class FixtureWatch:
    def __init__(self, settings: Settings, cells: Sequence[Cell]) -> None:
        cells = [cell for cell in cells if not cell.info.reference]  # those stand alone, and guard their own reference
        services = {cell.service for cell in cells if cell.service is not None}
        self._paths = {path for cell in cells for path in cell.uses}
        self._paths.update(path for name in services for path in settings.services[name].uses)
        self._before = self._stamps()

    def _stamps(self) -> dict[str, tuple[int, int]]:
        stamps = {}
        for top in self._paths:
            with suppress(OSError):
                for path in [path for _, path in files_below(top)] if os.path.isdir(top) else [top]:
                    status = os.stat(path)
                    stamps[path] = status.st_size, status.st_mtime_ns
        return stamps

    def check(self) -> None:
        if changed := {path for path, _ in self._before.items() ^ self._stamps().items()}:
            raise ShadowError(
                f"{listing(map(shown_path, sorted(changed)))} changed while the cells ran, so no two runs are given "
                "the same; restore it, and give the cell that writes there a copy with `files: {NAME: {from: PATH}}`"
            )
