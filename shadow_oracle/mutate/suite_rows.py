"""The rows of external suites in the mutation ledger.

The tool cannot damage what an external suite observes. Its user breaks the product, and says so with
`shadow rigs-ledger --mutant NAME`. Each row that passed at the baseline and fails then has been seen red.
"""

import os
import time

from shadow_oracle.ci_checks.rigs.baseline import FILE_NAME, read_baseline
from shadow_oracle.ci_checks.rigs.formats import FAIL, PASS
from shadow_oracle.ci_checks.rigs.ledger import LedgerOptions, keep_ledger
from shadow_oracle.config import locate
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.mutate import ledger
from shadow_oracle.mutate.budget import NEVER_RED_ROWS, load_budget
from shadow_oracle.mutate.ledger import SUITE, Sighting


def ceiling(data: str) -> int | None:
    budget = load_budget(data) if os.path.isdir(data) else None
    return budget.ceilings.get(NEVER_RED_ROWS) if budget else None


def run_mutant(name: str, given_data: str | None, root: str | None, out: str) -> list[str]:
    """Gives the rows that went red. One that stays green under a mutant which once failed it loses that sighting."""
    data = locate.data_directory(given_data)
    if not name.strip():
        raise ShadowError("--mutant needs a name that says what was broken")
    if (baseline := read_baseline(data)) is None:
        raise ShadowError(f"--mutant needs a {FILE_NAME}, to know what passed before; write it with --rebaseline")
    ledger.read_ledger(data)  # a damaged one is refused before the suites run
    results = keep_ledger(given_data, root, LedgerOptions(out=out))
    red, green = sorted(results.rows(FAIL) & baseline.passed), results.rows(PASS)
    source, today = SUITE + name, time.strftime("%Y-%m-%d", time.gmtime())
    sightings = [Sighting(row_id, source, "verdict", "", today) for row_id in red]
    ledger.update_ledger(data, sightings, lambda row: row.source == source and row.cell in green)
    return red
