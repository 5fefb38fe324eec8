"""`rules/learned.yaml`: what it holds, and its text after some cells have been learned again."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.config import locate, nodes
from shadow_oracle.config.editing import yaml_text
from shadow_oracle.config.rules import RULES_FILE, to_rule, unstable_cells
from shadow_oracle.config.schema import AnyJson
from shadow_oracle.learn.discretion import outline, withheld
from shadow_oracle.learn.evidence import PREFIX, Learned, in_order, type_name
from shadow_oracle.learn.tokens import literal
from shadow_oracle.model import exactjson, patterns
from shadow_oracle.model.cell import Product
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.rule import Rule
from shadow_oracle.model.rule_index import listed_ids
from shadow_oracle.model.words import visible

FORMAT = 1
_NAMED_CELLS = 8  # up to this many are always listed one by one
_HARMLESS = ("timestamp", "epoch", "year", "duration", "size", "address", "padding")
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
            **(rule.retention.as_json() if rule.retention else {}),
            "optional": rule.optional or None,
            "samples": self.samples() or None,
        }
        return {key: value for key, value in fields.items() if value is not None}

    def samples(self) -> list[str]:
        """Only those of times and amounts are given as they were seen. A bare number may be a one-time code."""
        rule, seen = self.learned.rule, self.learned.samples
        is_short = all(len(sample) < 4 or "." in sample for sample in seen)
        if type_name(self.learned) in _HARMLESS or (type_name(self.learned) == "number" and is_short):
            return list(map(visible, seen))
        return list(dict.fromkeys(visible(withheld(each)) if rule.action == "sort" else outline(each) for each in seen))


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
        # A cause ends with examples, which may be secrets, and are different ones each time.
        unstable = {
            cell_id: withheld(cause.partition('"')[0].rstrip(": "))
            for cell_id in corpus
            if isinstance(cause := causes.get(cell_id), str)
        }
        return self._replace(rules=rules, unstable=unstable)

    def text(self) -> str:
        content: dict[str, Json] = {"_format": FORMAT, **({"packs": self.packs} if self.packs else {})}
        content["rules"] = [*self.other_rules, *(scoped.as_json() for scoped in self.rules)]
        if self.unstable:
            content["unstable"] = [{"id": cell_id, "cause": visible(cause)} for cell_id, cause in self.unstable.items()]
        return exactjson.pretty(content) + "\n" if self.path.endswith(".json") else _HEADING + yaml_text(content)


def read_learned(product: Product) -> LearnedFile:
    """As it is on disk now, which another run may have changed since the product was loaded."""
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
    ids = {cell.id for cell in product.cells}
    rules, others = [], []
    for fields, written in zip(content.get("rules", ()), plain.get("rules") or (), strict=True):
        rule = to_rule(fields)
        if not rule.id.startswith(PREFIX) or rule.action not in ("mask", "intern", "drop", "sort", "decode", "read"):
            others.append(written)
            continue
        cells = _in_scope(rule, ids)
        learned = Learned(rule._replace(cells=None, sample=""), fields.get("why", ""), tuple(fields.get("samples", ())))
        rules.append(Scoped(learned, cells, fields.get("cells")))
    return LearnedFile(path, rules, unstable_cells(content), plain.get("packs"), others)


def _in_scope(rule: Rule, ids: set[str]) -> tuple[str, ...]:
    regex = "" if rule.cells is None else patterns.rule_scope(rule.cells, ids)
    listed = listed_ids(regex)
    return tuple(sorted(filter(patterns.compiled(regex).search, ids) if listed is None else ids.intersection(listed)))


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
