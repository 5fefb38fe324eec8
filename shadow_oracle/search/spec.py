"""A judge spec: a statement, and either a cell with inputs or a prover and a refuter."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from shadow_oracle.config import nodes
from shadow_oracle.config.nodes import Node
from shadow_oracle.config.schema import (
    AnyJson,
    Either,
    Fields,
    Integer,
    ListOf,
    MapOf,
    Name,
    Prose,
    Real,
    Record,
    Regex,
    Shell,
    Text,
    Unread,
)
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import encode, fingerprint
from shadow_oracle.search.inputs import INPUTS
from shadow_oracle.search.journal import SETTLES

STATEMENT_BYTES = 100_000  # it must fit in an environment variable
ENUMERATE_UP_TO = 10_000


def _command(doc: str) -> Either:
    return Either(Shell(), ListOf(Text(), least=1), doc=f"{doc} A list of words, or a shell line.")


ROLE = Record(
    {
        "sample": _command("Prints one candidate."),
        "check": _command("Reads a candidate, and exits 0 to accept it."),
        "timeout_secs": Real("For each run of either command.", least=0.001, most=7 * 86400),
        "env": MapOf(Text(), "Added to the environment of both commands.", verbatim=True),
        "forbid": ListOf(Regex(), "A candidate that matches one of these is rejected unchecked.", single=True),
        "suffix": Name("The ending of the artifact's file name, such as .lean."),
    },
    required=("sample", "check"),
)
SPEC = Record(
    {
        "statement": Prose("The claim to judge."),
        "cell": Unread("A cell that uses the inputs as variables. It needs no id.", like=MapOf(AnyJson())),
        "inputs": INPUTS,
        "enumerate_up_to": Integer("The most inputs that the prover runs one by one.", least=0, most=1_000_000),
        "prover": Unread("Proposes and checks proofs.", like=ROLE),
        "refuter": Unread("Proposes and checks counterexamples.", like=ROLE),
        "secrets": ListOf(Name(), "Variables that must be set, and whose values are never stored.", single=True),
    },
    "A claim for `shadow judge`.",
    required=("statement",),
    exclusive=[(built_in, role) for built_in in ("cell", "inputs", "enumerate_up_to") for role in SETTLES],
)


class Spec(NamedTuple):
    path: str
    fields: Fields

    @property
    def statement(self) -> str:
        return str(self.fields["statement"])

    @property
    def folder(self) -> str:
        return os.path.dirname(os.path.abspath(self.path))

    @property
    def name(self) -> str:
        return os.path.splitext(os.path.basename(self.path))[0]

    @property
    def roles(self) -> Mapping[str, Node]:
        return {role: self.fields[role] for role in SETTLES if role in self.fields}

    @property
    def claim_sha256(self) -> str:
        """Covers what an artifact is checked against, and not how it was found."""
        written = self.fields.node.value
        claim = {key: _as_typed(written[key]) for key in ("statement", "cell", "inputs") if key in written}
        for role, node in self.roles.items():
            claim[role] = _as_typed(node.value.get("check", node) if isinstance(node.value, dict) else node)
        return fingerprint(claim, 64)


def _as_typed(node: Node) -> Json:
    if isinstance(node.value, dict):
        return {key: _as_typed(item) for key, item in node.value.items()}
    return list(map(_as_typed, node.value)) if isinstance(node.value, list) else node.value


def load_spec(path: str) -> Spec:
    root = nodes.read_file(path)
    fields = SPEC.read(root, None, "a judge spec")
    statement = fields["statement"]
    if root.value["statement"].is_null or not statement.strip():
        raise fields.error("statement", "the statement is empty, so there is nothing to judge; say what is claimed")
    if len(encode(statement)) > STATEMENT_BYTES or "\0" in statement:
        raise fields.error("statement", f"a statement is text of at most {STATEMENT_BYTES} bytes; name a file in it")
    spec = Spec(path, fields)
    if not spec.roles and not ("cell" in fields and fields.get("inputs")):
        raise fields.error(
            "inputs", "a judge spec needs `cell` and at least one of `inputs`, or `prover` and `refuter`"
        )
    return spec
