"""`mutation-ledger.tsv`: for each cell, what turns it red and when that was last seen.

It is made to merge. Rows are sorted and stand alone, a row that still holds is left as it is for a month, and of two
rows for one thing, as a union merge leaves them, the later wins.
"""

import datetime
import os
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from shadow_oracle.config.nodes import read_text, shown_path
from shadow_oracle.disk import locked, replace_file
from shadow_oracle.model import tsv
from shadow_oracle.model.errors import Where

NAME = "mutation-ledger.tsv"
FORMAT = 1
REFRESH_DAYS = 30
CAPTURE = "capture"  # the source of a row from damaged captures; a product mutant's is `mutant:NAME`
SUITE = "suite:"  # begins the source of an external suite's row, before the name of the mutant that failed it
_FORMULA = "'*[-=+@\"]"  # a spreadsheet would run an id that begins so, unless an apostrophe stands before it

Key = tuple[str, str]


class Sighting(NamedTuple):
    cell: str
    source: str
    red: str  # classes, separated by commas; from captures, each as class=mutation
    blind: str  # classes that are wholly blind
    seen: str  # YYYY-MM-DD


def read_ledger(data: str) -> dict[Key, Sighting]:
    path = os.path.join(data, NAME)
    rows: dict[Key, Sighting] = {}
    for number, line in enumerate(read_text(path).split("\n") if os.path.lexists(path) else (), 1):
        where, fields = Where(shown_path(path), number), tsv.fields(line)
        if (stated := re.fullmatch(r"# format (\d+)\s*", line)) and int(stated[1]) != FORMAT:
            raise where.error(f"this is format {stated[1]}, and this version reads {FORMAT}; upgrade shadow-oracle")
        if not line.strip() or (line.startswith("#") and len(fields) == 1) or tuple(fields) == Sighting._fields:
            continue
        if line.startswith(("<<<<<<<", "=======", ">>>>>>>", "|||||||")) and len(fields) == 1:
            raise where.error("a merge conflict; delete the marker lines and keep the rows of both sides")
        if len(fields) != len(Sighting._fields) or not re.fullmatch(r"\d{4}-\d\d-\d\d", fields[-1].strip()):
            raise where.error(f"not a row of {', '.join(Sighting._fields)}; delete the line, and run `shadow mutate`")
        row = Sighting._make([re.sub(f"^'(?={_FORMULA})", "", fields[0]), *fields[1:-1], fields[-1].strip()])
        rows[row.cell, row.source] = max(rows.get((row.cell, row.source), row), row, key=lambda each: each.seen)
    return rows


def suite_rows_seen_red(data: str) -> frozenset[str]:
    return frozenset(row.cell for row in read_ledger(data).values() if row.source.startswith(SUITE))


def update_ledger(data: str, sightings: Iterable[Sighting], outdated: Callable[[Sighting], bool]) -> None:
    """Rows that this run did not see again stay, unless they are `outdated`."""
    path = os.path.join(data, NAME)
    with locked(data):
        earlier = read_ledger(data)
        rows = {key: row for key, row in earlier.items() if not outdated(row)}
        for row in sightings:
            old = earlier.get((row.cell, row.source))
            rows[row.cell, row.source] = old if old is not None and _still_holds(old, row) else row
        text = f"# format {FORMAT}\n" + "".join(map(tsv.row, [Sighting._fields, *map(_guarded, sorted(rows.values()))]))
        if text != read_text(path) if os.path.exists(path) else rows:
            replace_file(path, text.encode())


def _guarded(row: Sighting) -> Sighting:
    return row._replace(cell=f"'{row.cell}") if re.match(_FORMULA, row.cell) else row


def _still_holds(old: Sighting, new: Sighting) -> bool:
    """Which mutation is caught first varies with the seed and the noise, and is no reason to touch a line."""
    oldest = (datetime.date.fromisoformat(new.seen) - datetime.timedelta(days=REFRESH_DAYS)).isoformat()
    old_classes, new_classes = (re.sub(r"=[^,]*", "", row.red) for row in (old, new))
    return old_classes == new_classes and old.blind == new.blind and oldest < old.seen <= new.seen
