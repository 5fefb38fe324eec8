"""`rules/learned.yaml`: what it holds, and its text after some cells have been learned again."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.config import locate, nodes
from shadow_oracle.config.editing import yaml_text
from shadow_oracle.config.rules import RULES_FILE
from shadow_oracle.config.schema import AnyJson
from shadow_oracle.learn.evidence import PREFIX, Learned, in_order
from shadow_oracle.learn.tokens import literal
from shadow_oracle.model import exactjson
from shadow_oracle.model.cell import Product
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.report.wording import visible

FORMAT = 1
_NAMED_CELLS = 8  # up to this many are always listed one by one
_HEADING = """\
# Written by `shadow learn`, which rewrites it. Review it like code: what a rule covers is no longer compared.
# To change a rule for good, move it to rules.yaml under an id of your own.
"""


class Scoped(NamedTuple):
    learned: Learned
    cells: tuple[str, ...]
    pattern: str | None

    def as_json(self) -> dict[str, Json]:
        rule = self.learned.rule
        fields = {
            "id": rule.id,
            "why": self.learned.why or None,
            "cells": self.pattern,
            **rule.selector.as_json(),
            rule.action: rule.argument,
            "optional": rule.optional or None,
            "samples": [visible(sample) for sample in self.learned.samples] or None,
        }
        return {key: value for key, value in fields.items() if value is not None}


class LearnedFile(NamedTuple):
    path: str
    rules: Sequence[Scoped] = ()
    unstable: Mapping[str, str] = {}
    # What someone wrote into the file by hand. It is kept, and counts as the product's own.
    packs: Json = None
    other_rules: Sequence[Json] = ()

    def updated(self, found: Mapping[str, Sequence[Learned] | str], corpus: Sequence[str]) -> "LearnedFile":
        """With these cells' rules or causes in place of those that they had."""
        earlier = {scoped.learned.rule.id: scoped for scoped in self.rules}
        learned = {rule_id: scoped.learned for rule_id, scoped in earlier.items()}
        cells = {rule_id: set(scoped.cells) - found.keys() for rule_id, scoped in earlier.items()}
        for cell_id, proposal in found.items():
            for one in () if isinstance(proposal, str) else proposal:
                learned.setdefault(one.rule.id, one)
                cells.setdefault(one.rule.id, set()).add(cell_id)
        rules = []
        for one in in_order(learned.values()):
            ids, before = tuple(sorted(cells[one.rule.id])), earlier.get(one.rule.id)
            if ids:
                rules.append(before if before and before.cells == ids else Scoped(one, ids, cell_pattern(ids, corpus)))
        causes = {**self.unstable, **found}
        unstable = {cell_id: cause for cell_id in corpus if isinstance(cause := causes.get(cell_id), str)}
        for cell_id, cause in unstable.items():
            # Only the examples in a cause change from one time to the next.
            if self.unstable.get(cell_id, "").partition('"')[0] == cause.partition('"')[0]:
                unstable[cell_id] = self.unstable[cell_id]
        return self._replace(rules=rules, unstable=unstable)

    def text(self) -> str:
        content: dict[str, Json] = {"_format": FORMAT, **({"packs": self.packs} if self.packs else {})}
        content["rules"] = [*self.other_rules, *(scoped.as_json() for scoped in self.rules)]
        if self.unstable:
            content["unstable"] = [{"id": cell_id, "cause": visible(cause)} for cell_id, cause in self.unstable.items()]
        return exactjson.pretty(content) + "\n" if self.path.endswith(".json") else _HEADING + yaml_text(content)


def read_learned(product: Product) -> LearnedFile:
    folder = os.path.join(product.settings.data, "rules")
    path = locate.find(folder, "learned")
    if path is None:
        return LearnedFile(os.path.join(folder, "learned.yaml"))
    root = nodes.read_file(path)
    content, plain = RULES_FILE.read(root, None, "a rules file"), AnyJson().read(root) or {}
    if plain.get("_format", FORMAT) != FORMAT:
        raise ShadowError(
            f"{nodes.shown_path(path)} is in a format that this version cannot write; upgrade shadow-oracle"
        )
    loaded = {rule.id: rule for rule in product.rules.own}
    rules, others = [], []
    for fields, written in zip(content.get("rules", ()), plain.get("rules") or (), strict=True):
        rule = loaded[fields["id"]]
        if not rule.id.startswith(PREFIX) or rule.action not in ("mask", "intern", "drop", "sort"):
            others.append(written)
            continue
        cells = tuple(sorted(cell.id for cell in product.cells if rule.applies_to(cell.id)))
        learned = Learned(rule._replace(cells=None), fields.get("why", ""), tuple(fields.get("samples", ())))
        rules.append(Scoped(learned, cells, fields.get("cells")))
    ids = [entry if isinstance(entry, str) else entry["id"] for entry in content.get("unstable", ())]
    return LearnedFile(
        path, rules, {cell_id: product.rules.unstable[cell_id] for cell_id in ids}, plain.get("packs"), others
    )


def cell_pattern(ids: Collection[str], corpus: Sequence[str]) -> str | None:
    """Exactly these cells of the corpus. Noise that a whole large family shares is expected of its next cell too."""
    if len(ids) > _NAMED_CELLS and len(ids) == len(corpus):
        return None
    families: dict[str, list[str]] = {}
    for cell_id in sorted(ids):
        family, bar, rest = cell_id.partition("|")
        families.setdefault(family + bar if bar else "", []).append(rest if bar else family)
    choices = []
    for family, names in families.items():
        if family and len(names) > _NAMED_CELLS and len(names) == sum(one.startswith(family) for one in corpus):
            choices.append(literal(family))
        else:
            listed = "|".join(map(literal, names))
            choices.append(literal(family) + (listed if len(names) == 1 else f"(?:{listed})") + "$")
    return "^" + (choices[0] if len(choices) == 1 else f"(?:{'|'.join(choices)})")
