"""`rigs-baseline.tsv`: the rows that passed at the last sign-off, and the suites that were then exempt.

One sorted line each, so that two branches' changes merge.
"""

import os
from typing import NamedTuple

from shadow_oracle.config.nodes import read_text, shown_path
from shadow_oracle.disk import replace_file
from shadow_oracle.model import tsv
from shadow_oracle.model.errors import ShadowError, Where

FILE_NAME = "rigs-baseline.tsv"
_FIRST_LINE = ["format", "1"]


class Baseline(NamedTuple):
    passed: frozenset[str]
    exempt: frozenset[str]


def read_baseline(data: str) -> Baseline | None:
    path = os.path.join(data, FILE_NAME)
    if not os.path.lexists(path):
        return None
    name, fix = shown_path(path), "restore it from version control"
    lines = [(number, tsv.fields(line)) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    lines = [(number, fields) for number, fields in lines if not fields[0].startswith("#")]
    if not lines or lines[0][1] != _FIRST_LINE:
        raise ShadowError(f"{name}: it does not start with `format<tab>1`; {fix}, or upgrade if a newer tool wrote it")
    kinds: dict[str, set[str]] = {"pass": set(), "exempt": set()}
    for number, fields in lines[1:]:
        if len(fields) != 2 or fields[0] not in kinds:
            raise Where(name, number).error(f"expected `pass` or `exempt`, a tab and a name; {fix}")
        kinds[fields[0]].add(fields[1])
    if not kinds["pass"]:
        raise ShadowError(f"{name}: it lists no passing row, so it holds nothing; {fix}")
    return Baseline(frozenset(kinds["pass"]), frozenset(kinds["exempt"]))


def write_baseline(data: str, baseline: Baseline) -> str:
    rows = [_FIRST_LINE, *(["exempt", name] for name in sorted(baseline.exempt))]
    rows += [["pass", row_id] for row_id in sorted(baseline.passed)]
    replace_file(path := os.path.join(data, FILE_NAME), "".join(map(tsv.row, rows)).encode())
    return shown_path(path)
