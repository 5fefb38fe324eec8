"""Tells the user how to allow files that hold the same content in other bytes."""

import os
from collections.abc import Iterable

from shadow_oracle.config.nodes import shown_path
from shadow_oracle.model.cell import Product
from shadow_oracle.model.errors import listing
from shadow_oracle.model.placeholders import shell_word
from shadow_oracle.model.verdict import Report, Verdict, as_shown
from shadow_oracle.report.wording import command_line
from shadow_oracle.store.recording import Recording


def with_advice(report: Report, product: Product, recorded: Iterable[Recording]) -> Report:
    """`recorded` are the sides that were given as recordings, which a new rule leaves behind."""
    failed = (cell for cell in report.cells if cell.verdict is Verdict.FAIL)
    ids = [cell.id for cell in failed if any(each.trait == "container" for each in as_shown(cell.differences))]
    data = shown_path(product.settings.data)
    path = os.path.join(data, "rules", "contents.yaml")
    if not ids or os.path.exists(path) or any(rule.id.startswith("contents/") for rule in product.rules.own):
        return report
    steps = [f"mkdir -p {shell_word(os.path.dirname(path))}", f"echo 'packs: [contents]' > {shell_word(path)}"]
    steps += [command_line("--data", data, "renormalize", side.path) for side in recorded]
    advice = f"In {listing(ids)}, the same content comes in other bytes. To allow that: {' && '.join(steps)}"
    return report._replace(warnings=(*report.warnings, advice))
