"""The Python interface: `shadow_oracle.record()` and `shadow_oracle.replay()`. Bad input raises `ShadowError`."""

import os
from collections.abc import Sequence

from shadow_oracle.builds.binaries import resolve_binary
from shadow_oracle.config.product import load_product
from shadow_oracle.gate import record as recording
from shadow_oracle.gate import replay as replaying
from shadow_oracle.gate.judging import JudgeOptions, report_directory
from shadow_oracle.gate.masks import masks
from shadow_oracle.gate.outputs import outputs
from shadow_oracle.gate.record import RecordResult
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.selection import Selection
from shadow_oracle.model.verdict import CellResult, Difference, Report, Verdict
from shadow_oracle.report import files

__all__ = ["CellResult", "Difference", "RecordResult", "Report", "ShadowError", "Verdict", "record", "replay"]

PathLike = str | os.PathLike[str]
Filter = str | Sequence[str]


def _text(path: PathLike | None) -> str | None:
    return None if path is None else os.fspath(path)


def _binary_text(binary: PathLike) -> str:
    """`Path("./tool")` loses its "./", but is still a path and never a command on PATH."""
    return binary if isinstance(binary, str) else os.path.abspath(binary)


def _selection(
    cell: Filter, family: Filter, plane: Filter, shard: tuple[int, int] | None, jobs: int | None
) -> Selection:
    if (jobs is not None and jobs < 1) or (shard is not None and not 1 <= shard[0] <= shard[1]):
        raise ShadowError("jobs must be at least 1, and a shard is (I, N) with I from 1 to N")
    cells, families, planes = ((item,) if isinstance(item, str) else tuple(item) for item in (cell, family, plane))
    return Selection(cells, families, planes, shard)


def record(
    bin: PathLike,
    *,
    data: PathLike | None = None,
    product_root: PathLike | None = None,
    out: PathLike | None = None,
    cell: Filter = (),
    family: Filter = (),
    plane: Filter = (),
    shard: tuple[int, int] | None = None,
    jobs: int | None = None,
    force: bool = False,
    update: bool = False,
) -> RecordResult:
    """As `shadow record`."""
    product = load_product(_text(data), _text(product_root))
    binary = resolve_binary(product.settings, _binary_text(bin))
    options = recording.RecordOptions(_selection(cell, family, plane, shard, jobs), jobs, force, update)
    return recording.record(product, binary, _text(out) or recording.default_destination(product, binary), options)


def replay(
    candidate: PathLike,
    *,
    golden: PathLike | None = None,
    data: PathLike | None = None,
    product_root: PathLike | None = None,
    out: PathLike | None = None,
    cell: Filter = (),
    family: Filter = (),
    plane: Filter = (),
    shard: tuple[int, int] | None = None,
    jobs: int | None = None,
    allow_harness_skew: bool = False,
    refuse_extra_candidate: bool = False,
    refuse_stale_entries: bool = False,
    coverage: bool = False,
    refuse_unreached: bool = False,
    refuse_hollow: bool = False,
) -> Report:
    """As `shadow replay`. The report is returned, and also written to `out`."""
    folder = _text(out) or files.DEFAULT_DIRECTORY
    selection = _selection(cell, family, plane, shard, jobs)
    old, new = None if golden is None else _binary_text(golden), _binary_text(candidate)
    given = {"--data": _text(data), "--product-root": _text(product_root), "--golden": old, "--candidate": new}
    command = ("replay", *(word for flag, value in given.items() if value for word in (flag, value)))
    flags = (allow_harness_skew, refuse_extra_candidate, refuse_stale_entries)
    options = JudgeOptions(selection, *flags, command=command, refuse_hollow=refuse_hollow)
    options = options._replace(coverage=coverage or refuse_unreached, refuse_unreached=refuse_unreached)
    with report_directory(folder):
        report = replaying.replay(load_product(_text(data), _text(product_root)), old, new, folder, options, jobs)
        files.write(report, folder, masks(report, folder, _text(data)), outputs(report, folder))
    return report
