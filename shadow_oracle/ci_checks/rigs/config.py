"""`rigs.yaml`: the external suites that are registered, and the ones that stand outside the accounting."""

import glob
import os
from typing import NamedTuple

from shadow_oracle.ci_checks.rigs.formats import FORMATS
from shadow_oracle.config import locate
from shadow_oracle.config.nodes import read_file, shown_path
from shadow_oracle.config.schema import (
    Choice,
    Fields,
    Flag,
    Integer,
    ListOf,
    MapOf,
    Name,
    Prose,
    Real,
    Record,
    Regex,
    Shell,
    distinct_by_id,
)
from shadow_oracle.model import placeholders
from shadow_oracle.model.errors import ShadowError, suggest

RIG_SECONDS = 3600.0
_SKIP = Record(
    {
        "rows": Regex("Searched in the names of skipped rows that give no reason."),
        "reason": Name("Why they are skipped."),
    },
    required=("rows", "reason"),
)
_RIG = Record(
    {
        "id": Name("The suite's name in the ledger."),
        "results": ListOf(Name(), "Its result files, as globs. Default: what `run` prints.", single=True, least=1),
        "format": Choice(FORMATS, "Default: by suffix, else by content."),
        "run": Shell("A shell line that runs it, in the product root. Without one, its results are only read."),
        "timeout_secs": Real(f"How long `run` may take. Default: {RIG_SECONDS:g}.", least=0.001, most=7 * 86400),
        "needs": ListOf(Name(), "Commands that must exist.", single=True),
        "incomplete_exit": Integer("The exit code by which `run` says that it could not run all.", least=1, most=255),
        "min_rows": Integer("The least number of rows that must run. Default: 1.", least=0),
        "check_totals": Flag("False for a JUnit writer whose `tests` counts more than it lists."),
        "skips": ListOf(_SKIP, "Reasons for skips that the suite reports without one."),
        "covers": ListOf(Name(), "The files among `suites` that it accounts for, as globs.", single=True),
        "why": Prose("What the suite is for."),
    },
    required=("id",),
)
RIGS_FILE = Record(
    {
        "rigs": ListOf(_RIG, "The suites.", least=1),
        "suites": ListOf(Name(), "Globs of every suite's file. Each must be covered by a rig, or exempt.", single=True),
        "exempt": MapOf(Name(), "Suite file -> why it is outside the accounting. It can only shrink.", verbatim=True),
    },
    required=("rigs",),
)


class Rigs(NamedTuple):
    data: str
    root: str
    content: Fields
    known_rows: frozenset[str] = frozenset()  # the ids of the baseline

    def fill(self, text: str) -> str:
        return placeholders.fill_text(text, {"root": self.root, "data": self.data, "lbrace": "{{"}.get)

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.data, self.fill(name)))

    def files(self, pattern: str) -> list[str]:
        if os.path.isfile(self.path(pattern)):
            return [self.path(pattern)]
        places = {"root": glob.escape(self.root), "data": glob.escape(self.data), "lbrace": "{{"}
        found = glob.glob(placeholders.fill_text(pattern, places.get), root_dir=self.data, recursive=True)
        return sorted(filter(os.path.isfile, (os.path.normpath(os.path.join(self.data, name)) for name in found)))


def load_rigs(data: str | None, root: str | None) -> Rigs:
    data = locate.require_directory(locate.data_directory(data), "the data directory", "name it with --data")
    root = locate.require_directory(root or os.curdir, "the product root", "correct --product-root")
    if (path := locate.find(data, "rigs")) is None:
        example = 'rigs: [{id: unit, results: "{{root}}/build/junit.xml"}]'
        raise ShadowError(f"{shown_path(os.path.join(data, 'rigs.yaml'))} does not exist; start it with: {example}")
    content: Fields = RIGS_FILE.read(read_file(path), None, "a rigs file")
    for rig in distinct_by_id(content["rigs"]):
        if "|" in rig["id"]:
            raise rig.error("id", "a rig's id cannot hold `|`, which parts it from the names of its rows")
        if "results" not in rig and "run" not in rig:
            raise rig.error(None, 'a rig needs "results", "run" or both')
        for key in ("timeout_secs", "incomplete_exit"):
            if key in rig and "run" not in rig:
                raise rig.error(key, f'{key} would be ignored without "run"')
        _check_placeholders(rig, "results", "run", "covers")
    _check_placeholders(content, "suites", "exempt")
    return Rigs(data, root, content)


def _check_placeholders(fields: Fields, *keys: str) -> None:
    known = ("root", "data", "lbrace")
    for key in keys:
        value = fields.get(key, "")
        for name in placeholders.PLACEHOLDER.findall(value if isinstance(value, str) else "\n".join(value)):
            if name not in known:
                raise fields.error(key, f"unknown placeholder {{{{{name}}}}}{suggest(name, known)}")
