"""`shadow budget`: holds the data and the mutation ledger to the budget, and the budget to an earlier revision's."""

import os
from typing import NamedTuple

from shadow_oracle.config import locate, nodes
from shadow_oracle.model import patterns
from shadow_oracle.model.cell import Product
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_INCOMPLETE, EXIT_PASS, Broken, ShadowError, listing
from shadow_oracle.model.text import decode_file
from shadow_oracle.mutate import budget as budgets
from shadow_oracle.mutate import ledger
from shadow_oracle.mutate.budget import Budget
from shadow_oracle.sandbox import process

_GIT_SECONDS = 60


class Balance(NamedTuple):
    figures: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()
    unknowns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def exit_code(self) -> int:
        return EXIT_FAIL if self.failures else EXIT_INCOMPLETE if self.unknowns else EXIT_PASS


def check_budget(product: Product, revision: str | None) -> Balance:
    data = product.settings.data
    budget = budgets.load_budget(data)
    base = None if revision is None else _budget_at(data, revision)
    if budget is None:
        if base is not None:
            return Balance(failures=(f"loosened since {revision}: the budget is gone",))
        raise ShadowError(f"{nodes.shown_path(data)} has no budget.yaml; write one with `shadow mutate --adopt`")

    ids = {cell.id: None for cell in product.cells}
    rows = [row for row in ledger.read_ledger(data).values() if row.source == ledger.CAPTURE and row.cell in ids]
    unproven = {row.cell: row.blind.split(",") if row.blind else [] for row in rows}
    blind = {cell_id: classes for cell_id, classes in unproven.items() if classes}
    measured = budgets.measure(product, len(unproven) - len(blind), len(blind))
    failures = list(budget.overruns(measured))
    failures += [
        f'"{cell_id}" is wholly blind in {", ".join(classes)}, which the budget does not allow'
        for cell_id, classes in blind.items()
        if not budget.allows(cell_id, classes)
    ]
    notes = budget.slack(product, unproven)
    if base is not None:
        failures += [f"loosened since {revision}: {change}" for change in budget.loosenings(base)]
    elif revision is not None:
        notes.append(f"{revision} has no {budget.path}, so this is its adoption.")
    gaps = {cell_id for gap in product.register.gaps for cell_id in patterns.matching(gap.cells, ids)}
    unseen = [cell_id for cell_id in ids if cell_id not in unproven and cell_id not in gaps]
    unknowns = [f"never seen red, says {ledger.NAME}: {listing(unseen)}; run `shadow mutate`"] if unseen else []
    figures = [f"{key} {measured.get(key, 0)} (at most {most})" for key, most in budget.ceilings.items()]
    figures += [f"{key} {measured[key]} (at least {least})" for key, least in budget.floors.items()]
    return Balance(tuple(figures), tuple(failures), tuple(unknowns), tuple(notes))


def _budget_at(data: str, revision: str) -> Budget | None:
    """None only when git has the revision and it has no budget. Every other failure is an error."""
    unknown = f'--base "{revision}" is not a commit here; in a shallow clone, fetch it first'
    commit = _git(data, unknown, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()
    unreadable = f"cannot read the budget of {revision}"
    spellings = [f"budget{suffix}" for suffix in locate.SUFFIXES]
    names = _git(data, unreadable, "ls-tree", "--name-only", commit, "--", *spellings).split()
    if not names:
        return None
    text = _git(data, unreadable, "cat-file", "blob", f"{commit}:./{names[0]}")
    parse = nodes.parse_json if names[0].endswith(".json") else nodes.parse_yaml
    return budgets.read_budget(parse(text, f"{revision}:{nodes.shown_path(os.path.join(data, names[0]))}"))


def _git(folder: str, failure: str, *arguments: str) -> str:
    try:
        done = process.run_command(["git", *arguments], folder, _GIT_SECONDS)
    except Broken:
        raise ShadowError("--base needs git; put it on PATH") from None
    except TimeoutError:
        raise ShadowError(f"{failure} (git did not answer in {_GIT_SECONDS} s)") from None
    if done.status:
        raise ShadowError(f"{failure} (git: {done.stderr.text().strip()})")
    return decode_file(done.stdout.bytes(), "replace")
