"""Takes every measurement once, then checks every claim, and keeps a list of what was taken on trust."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from shadow_oracle.ci_checks.claims.evidence import CHECKS, Facts, verbatim
from shadow_oracle.ci_checks.claims.file import read_claims
from shadow_oracle.ci_checks.claims.measurements import measure
from shadow_oracle.ci_checks.claims.tree import Tree, Unmet
from shadow_oracle.config import locate
from shadow_oracle.config.schema import Fields
from shadow_oracle.model.errors import ShadowError


class Result(NamedTuple):
    id: str
    failures: tuple[str, ...] = ()


class Checked(NamedTuple):
    claims: list[Result]
    measurements: list[Result]
    unmeasured: list[str]  # all in the file that nothing was held to, in words


def default_file(root: str | None) -> str:
    if (path := locate.find(root or os.curdir, "claims")) is None:
        raise ShadowError(f"there is no claims.yaml in {root or 'this directory'}; name the file")
    return path


def check_claims(path: str) -> Checked:
    file, tree = read_claims(path), Tree(path)
    unmeasured = [f'the section "{name}" is not one that this tool reads' for name in file.foreign_sections]
    values: dict[str, str | None] = dict.fromkeys(file.measurements)
    measurements = []
    for name, measurement in file.measurements.items():
        try:
            measured = measure(measurement, tree)
        except Unmet as problem:
            measurements.append(Result(name, (f"{measurement.where()}: {problem}",)))
            continue
        values[name] = measured.text
        measurements.append(Result(name))
        unmeasured += [f'the measurement "{name}": {part}' for part in measured.unmeasured]
    claims = [
        Result(claim["id"], tuple(dict.fromkeys(_failures(claim, Facts(tree, claim["doc"], values, unmeasured)))))
        for claim in file.claims
    ]
    return Checked(claims, measurements, unmeasured)


def _failures(claim: Fields, facts: Facts) -> Iterator[str]:
    checks = [(claim, verbatim), *((evidence, CHECKS[evidence["kind"]]) for evidence in claim.get("evidence", ()))]
    for evidence, check in checks:
        try:
            check(evidence, facts)
        except Unmet as problem:
            yield f"{evidence.where()}: {problem}"
