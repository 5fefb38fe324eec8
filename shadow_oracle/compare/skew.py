"""Whether two recordings were made under the same inputs, cell by cell."""

from collections.abc import Callable, Iterable

from shadow_oracle.model.errors import listing
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.inputs import FILES_MOVED, RULES_MOVED, Inputs
from shadow_oracle.model.recorded import Recorded


def skewed_cells(recording: Recorded, ids: Iterable[str], other: Callable[[str], str | None]) -> dict[str, list[str]]:
    """Cell id -> what moved. `other` gives a cell's inputs on the other side, or None if it has none."""
    skewed = {}
    for cell_id in ids:
        row = recording.rows.get(cell_id)
        if row is not None and row.has_capture and (theirs := other(cell_id)) is not None and theirs != row.inputs:
            skewed[cell_id] = Inputs.parse(row.inputs).moved(Inputs.parse(theirs)) or ["its inputs"]
    return skewed


def describe(skewed: dict[str, list[str]], between: str, recording: str) -> str:
    by_cause: dict[str, list[str]] = {}
    for cell_id, moved in skewed.items():
        by_cause.setdefault(" and ".join(moved), []).append(cell_id)
    causes = "".join(f"\n  {listing(ids)}: {cause} changed" for cause, ids in by_cause.items())
    fix = (
        f"apply today's rules with `shadow renormalize {recording}`"
        if set(by_cause) == {RULES_MOVED}
        else f"record those cells again with `shadow record --update --bin BIN --out {recording}`"
    )
    if any(FILES_MOVED in moved for moved in skewed.values()):
        causes += "\n  In a fresh clone, that may be a file that git ignores."
    return f"harness skew between {between}:{causes}\nTo compare like with like, {fix}"


def tool_digests(meta: dict[str, Json]) -> set[str]:
    """Every version of the tool that had a hand in a recording's cells."""
    steps = [step for step in _listed(meta, "provenance") if isinstance(step, dict) and step.get("action") != "merge"]
    return {str(source["tool_digest"]) for source in (meta, *steps) if source.get("tool_digest")}


def _listed(meta: dict[str, Json], key: str) -> list[Json]:
    value = meta.get(key)
    return value if isinstance(value, list) else []
