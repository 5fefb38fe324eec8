"""Names a place inside content as a person would: `report.xlsx Prices!B2`, `app.db invoices row id=7 tax`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from shadow_oracle.model import limits, pointer
from shadow_oracle.model.content import MARK
from shadow_oracle.model.exactjson import Json, dumps, same
from shadow_oracle.model.observations import declared
from shadow_oracle.model.verdict import Difference, Part

_CELLS = "(cells)"
_WITH_ROWS = ("sqlite", "parquet", "database")


def as_part(difference: Difference, place: str) -> Part:
    golden, candidate, kind, line, note = difference[2:7]
    return Part(place, golden, candidate, kind, difference.candidate_line or line, note, difference.trait)


def in_words(difference: Difference, root: Json) -> str:
    """`root` is the value of the difference's class, on the side that its path counts in."""
    if MARK not in difference.path and not declared(difference.class_).has_named_items:
        return difference.path
    words: list[str] = []
    value = root
    keys: Json = {}  # by table, the columns that name a row
    below_json: list[str] | None = None
    has_rows = False
    for step in pointer.split(difference.path):
        parent, value = value, _child(value, step)
        if step.startswith(MARK):
            keys, below_json = value.get("keys", {}) if isinstance(value, dict) else {}, None
            has_rows = step.removeprefix(MARK) in _WITH_ROWS
        elif below_json is not None:
            below_json.append(step)
            if isinstance(parent, list):
                words.append(_row(value, keys.get(below_json[0], ()), step) if has_rows else f"[{step}]")
            elif len(below_json) == 2 and words[-2:-1] == [_CELLS]:
                words[-2:] = [f"{words[-1]}!{step}"]
            else:
                words.append(step)
        elif step == "json" and isinstance(parent, dict):
            below_json = []
        elif step != "content":
            words.append(step)
    return " ".join(words).lstrip("/")


def _child(value: Json, step: str) -> Json:
    with suppress(LookupError):
        return pointer.resolve(value, pointer.child("", step))
    return None


def _row(row: Json, key: Sequence[str], index: str) -> str:
    if not isinstance(row, dict) or not index.isdecimal():
        return f"[{index}]"
    columns = row["to"] if row.keys() == {"from", "to"} and isinstance(row["to"], dict) else row
    if key and all(column in columns for column in key):
        return "row " + ", ".join(f"{column}={dumps(columns[column])[:60]}" for column in key)
    return f"row {int(index) + 1}"


def changed_rows(difference: Difference, roots: Sequence[Json]) -> tuple[Part, ...]:
    """For rows that a database probe saw change on one side only: each row, or each column that changed in it."""
    if difference.kind == "changed" or f"{MARK}database/json/" not in difference.path:
        return ()
    root = roots[difference.kind == "added"]
    note = f"in the {'candidate' if difference.kind == 'added' else 'golden'} only"
    parts = []
    for path, row in _rows_below(difference.path, pointer.resolve(root, difference.path)):
        where = in_words(difference._replace(path=path), root)
        if pointer.split(path)[3] == "changed" and isinstance(row, dict) and row.keys() == {"from", "to"}:
            old, new = row["from"], row["to"]
            moved = [column for column in new if not same(old.get(column), new[column])]
            parts += [Part(f"{where} {column}", old.get(column), new[column], note=note) for column in moved]
        if not parts or not parts[-1].place.startswith(where + " "):
            parts.append(Part(where, note=f"{dumps(row)[: limits.SHOWN_CHARACTERS]}, {note}"))
    return tuple(parts[: limits.LISTED_DIFFERENCES])


def _rows_below(path: str, value: Json) -> Iterator[tuple[str, Json]]:
    depth = len(pointer.split(path))  # a row is at: the mark, `json`, its table, what became of it, its index
    if depth == 5:
        yield path, value
    elif depth < 5 and isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _rows_below(pointer.child(path, step), item)
