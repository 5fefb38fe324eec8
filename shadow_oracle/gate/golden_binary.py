"""Finds the golden's binary for the cells that run it on both sides: those with `{{golden}}` or `restart: upgrade`."""

from collections.abc import Iterable
from contextlib import suppress

from shadow_oracle.builds.binaries import resolve_binary
from shadow_oracle.model.cell import Binary, Cell
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.settings import Settings
from shadow_oracle.store.recording import Recording


def against(candidate: Binary, golden: Recording | Binary | None, settings: Settings, cells: Iterable[Cell]) -> Binary:
    """The candidate, knowing the golden's binary if that can be had. A recording names the binary that made it.

    If it cannot, the candidate stands in for it. Its rows then say so, and those cells are judged INCOMPLETE.
    """
    if golden is None or not any(cell.runs_golden for cell in cells):
        return candidate
    if isinstance(golden, Binary):
        return candidate._replace(golden=golden)
    with suppress(ShadowError):
        found = resolve_binary(settings, str(golden.meta.get("binary")))
        if found.sha256 == golden.meta.get("binary_sha256"):
            return candidate._replace(golden=found)
    return candidate
