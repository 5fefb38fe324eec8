"""A cell, and the product that it belongs to."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from shadow_oracle.model.capture import Capture
from shadow_oracle.model.code import Code
from shadow_oracle.model.errors import Where
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.observations import BODY_WEIGHT
from shadow_oracle.model.register import Register
from shadow_oracle.model.rule import Rule
from shadow_oracle.model.rule_index import index_of
from shadow_oracle.model.settings import Settings, StagedFile


class Driver(NamedTuple):
    """A driver module's declarations; `shadow_oracle.driver` describes them."""

    name: str
    run: Callable[[Any, Any], Capture]
    schema: Any
    prepare: Callable[[Any, Any], Any] | None
    revision: str
    needs_service: bool = False
    boots_service: bool = False  # it starts the service itself, and is not handed a running one
    only_boots: bool = False  # and it then asks nothing of it
    reference: bool = False
    fills_block: bool = False
    is_shipped: bool = False
    checks_itself: bool = False  # it runs the script in its block's `script`, whose own verdict is the cell's


class CellInfo(NamedTuple):
    """What selecting and judging need to know of a cell. A recording keeps it for the whole corpus."""

    id: str
    family: str
    plane: str = ""
    body_weight: int = BODY_WEIGHT
    reference: bool = False  # its driver brings its own reference, so it needs no golden
    unit: str = ""  # cells with the same unit run in order on one boot


class CellOptions(NamedTuple):
    """The keys that a cell of any driver may have. Most cells give none, and share one value of defaults."""

    expect: Mapping[str, Json] = {}
    keep: Sequence[str] = ()
    floor: Mapping[str, int] = {}
    needs: Sequence[str] = ()
    needs_fixture: bool | str | None = None
    ignore_files: Sequence[str] = ()
    mutation: Sequence[Mapping[str, Json]] | None = None
    mock_control: Json = None


NO_OPTIONS = CellOptions()


class Cell(NamedTuple):
    info: CellInfo
    where: Where
    driver: Driver
    block: Any
    definition: Mapping[str, Json]  # as the user wrote it, with `defaults` and `matrix` worked in
    timeout: float
    files: tuple[StagedFile, ...] = ()
    service: str | None = None
    placeholders: frozenset[str] = frozenset()  # still to be filled, its service's included
    uses: tuple[str, ...] = ()  # files and folders in the data directory that it reads
    rules: tuple[Rule, ...] = ()  # brought by its driver
    shares_boot: bool = False
    options: CellOptions = NO_OPTIONS
    runs_golden: bool = False  # on both sides, through `{{golden}}` or an upgrade
    upgrades: bool = False  # its service runs as the golden up to `restart: upgrade`

    @property
    def id(self) -> str:
        return self.info.id

    @property
    def uses_mock(self) -> bool:
        return _names_mock(self.placeholders) or self.options.mock_control is not None


@cache  # most cells share one set
def _names_mock(placeholders: frozenset[str]) -> bool:
    return any(name.partition(".")[0] == "mock" for name in placeholders)


class RuleSet(NamedTuple):
    harness: tuple[Rule, ...]
    own: tuple[Rule, ...] = ()  # the product's rules, then its packs; each `cells` is a ready regex
    unstable: Mapping[str, str] = {}  # cell id -> cause

    def of(self, cell: Cell) -> tuple[Rule, ...]:
        """The rules in a cell's scope, the harness's own aside."""
        keep = cell.options.keep
        in_scope = index_of(self.own).of(cell.id) if self.own else ()
        if cell.rules:
            in_scope += tuple(rule for rule in cell.rules if rule.applies_to(cell.id))
        return tuple(rule for rule in in_scope if not is_kept(rule.id, keep)) if keep else in_scope

    def all_of(self, cell: Cell) -> tuple[Rule, ...]:
        keep = cell.options.keep
        harness = tuple(rule for rule in self.harness if not is_kept(rule.id, keep)) if keep else self.harness
        return harness + self.of(cell) if self.own or cell.rules else harness


def is_kept(rule_id: str, keep: Sequence[str]) -> bool:
    """`keep` names rules, or whole packs."""
    return any(rule_id == name or rule_id.startswith(name + "/") for name in keep)


class Product(NamedTuple):
    """A whole data directory, validated."""

    settings: Settings
    cells: tuple[Cell, ...]
    rules: RuleSet
    register: Register


class Revision(NamedTuple):
    """The build of a binary that was given as `git:REV` or `git:.`."""

    given: str
    commit: str | None
    is_edited: bool  # the working tree differs from that commit
    build: str  # its folder in the cache
    src: str
    out: str
    program: str | None = None  # the one that was asked for, where a proposed recipe may build several


class Binary(NamedTuple):
    name: str  # as reports show it
    command: tuple[str, ...]  # the first word is an absolute path
    sha256: str
    version: str | None = None
    env: Mapping[str, str] = {}
    argv0: str | None = None
    pinned_paths: tuple[str, ...] = ()
    download_sha256: str | None = None  # of the pinned download that it came from
    code: Code | None = None  # where whatever made it knows that; otherwise `builds.identity` finds it
    golden: "Binary | None" = None  # what `{{golden}}` runs while this is under test. Default: this itself
    revision: Revision | None = None
    url: str | None = None  # of a server that is running already; there is then no command
    folders: Mapping[str, str] | None = {}  # its own: path -> "install" or "source". None if they are not to be masked
    notes: tuple[str, ...] = ()  # what a report should say of how it was built
