"""The last step before a recording is stored: it is made fit to commit."""

import re
from collections.abc import Container, Iterator, Mapping
from functools import lru_cache
from typing import NoReturn

from shadow_oracle.model import limits
from shadow_oracle.model.capture import WITHHELD, Capture
from shadow_oracle.model.cell import Cell, Product
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.recorded import Row
from shadow_oracle.sandbox import pool
from shadow_oracle.store.writer import RecordingWriter

_TOKEN = r"(?a)(?<![\w+-])(?=[\w+-]*\d[A-Za-z])(?=[\w+-]*[A-Za-z]\d)(?=[\w+-]*[^\W_]{12})[\w+-]{16,}"


def is_harmless(product: Product, cell: Cell, raw: Capture, stored: Capture) -> bool:
    """Whether its rules fired and plainly hid no token. Asking while both are in memory saves reading them again."""
    if _only_harness_rules(stored.applied):
        return False
    from shadow_oracle.normalize.stand_ins import may_hide_a_token

    return not may_hide_a_token(raw, stored, product.rules.all_of(cell))


@lru_cache(maxsize=256)
def _only_harness_rules(applied: tuple[str, ...]) -> bool:
    return all(rule_id.startswith("harness/") for rule_id in applied)


def make_shareable(
    product: Product, writer: RecordingWriter, rows: Mapping[str, Row], jobs: int | None, harmless: Container[str] = ()
) -> dict[str, Row]:
    """Takes live tokens out of the raw captures of `rows`, and gives the rows with none in their details."""
    harness = {rule.id for rule in product.rules.harness}  # these hide only what the tool generated
    masked = [
        cell_id for cell_id, row in rows.items() if not harness.issuperset(row.applied) and cell_id not in harmless
    ]
    cells = {cell.id: cell for cell in product.cells} if masked else {}

    def protect(number: int) -> Iterator[None]:
        from shadow_oracle.normalize.stand_ins import without_tokens

        cell_id = masked[number]
        if writer.has_raw(cell_id) and WITHHELD not in (raw := writer.read_raw(cell_id)).measured:
            rules = product.rules.all_of(cells[cell_id]) if cell_id in cells else product.rules.harness
            pool.limit_time(4 * limits.RULE_SECONDS)
            if shared := without_tokens(raw, writer.read_cell(cell_id), rules):
                writer.keep_private(cell_id, shared)
            pool.limit_time(0)
        yield None

    def lost(number: int, sent: int, why: str) -> NoReturn:
        raise ShadowError(f'the raw capture of "{masked[number]}" could not be searched for tokens: {why}')

    if masked:
        list(pool.Pool(len(masked), protect, lost).run(jobs or pool.usable_cores()))
    writer.keep_unchanged_raw(rows)
    return {
        key: row._replace(detail=re.sub(_TOKEN, "…", row.detail)) if row.detail else row for key, row in rows.items()
    }
