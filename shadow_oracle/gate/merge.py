"""Folds recordings of one binary into one. Each part's history is kept, and nothing is chosen between."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from shadow_oracle.gate.record import provenance_step
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.code import Identity, doubt_of_sameness
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.recorded import Row
from shadow_oracle.store.opening import open_recording
from shadow_oracle.store.recording import Recording
from shadow_oracle.store.writer import RecordingWriter

_PART_FACTS = ("binary", "binary_sha256", "harness_rev", "tool_digest", "host_triple", "at", "recorded")


class Merged(NamedTuple):
    cells: int
    missing: tuple[str, ...]  # in the corpus, and in no part
    warnings: tuple[str, ...] = ()


def merge(paths: Sequence[str], out: str, *, force: bool = False) -> Merged:
    with RecordingWriter(out, replace=force) as writer:
        parts = [open_recording(path) for path in paths]
        warnings = _check_parts(parts)
        corpus: dict[str, CellInfo] = {}
        rows: dict[str, Row] = {}
        for part in sorted(parts, key=lambda part: -len(part.corpus)):
            corpus.update((cell_id, info) for cell_id, info in part.corpus.items() if cell_id not in corpus)
        for part in parts:
            for cell_id, row in part.rows.items():
                writer.carry_over(part, cell_id)
                rows[cell_id], corpus[cell_id] = row, part.corpus[cell_id]
        step = provenance_step("merge", None, parts=len(parts), cells=len(rows))
        named = [(os.path.basename(os.path.abspath(part.path)), part.meta) for part in parts]
        newest = max((part.meta for part in parts), key=lambda meta: str(meta.get("at")))
        meta = {
            **newest,
            "at": step["at"],
            "observations": min(part.observations_version for part in parts),
            "rules": list(dict.fromkeys(rule for part in parts for rule in part.meta.get("rules", ()))),
            "merged_from": [{"part": name, **{key: meta.get(key) for key in _PART_FACTS}} for name, meta in named],
            "provenance": [
                *({"part": name, **earlier} for name, meta in named for earlier in meta.get("provenance", ())),
                step,
            ],
        }
        writer.finish(meta, corpus.values(), rows)
    return Merged(len(rows), tuple(cell_id for cell_id in corpus if cell_id not in rows), warnings)


def _check_parts(parts: Sequence[Recording]) -> tuple[str, ...]:
    """Gives a warning where it cannot be ruled out that they are of different builds."""
    owners: dict[str, Recording] = {}
    builds: dict[Identity, Recording] = {}
    doubts = []
    for part in parts:
        part.require_writable()
        builds.setdefault(build := Identity.of(part.meta), part)
        for other, other_part in builds.items():
            if build.differs_from(other):
                raise ShadowError(
                    f"{part.path} was recorded from {build}, and {other_part.path} from {other}; "
                    "only recordings of one binary can be merged"
                )
            doubts += [doubt_of_sameness(other, build, "the merge")] if other_part is not part else []
        if overlap := [cell_id for cell_id in part.rows if owners.setdefault(cell_id, part) is not part]:
            raise ShadowError(
                f"{owners[overlap[0]].path} and {part.path} overlap: both recorded {listing(overlap)}; "
                "give each shard once, or replace cells with `record --update`"
            )
    return tuple(filter(None, doubts))[:1]
