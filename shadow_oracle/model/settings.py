"""`oracle.yaml` as typed values.

Code reads the typed fields, which have their defaults here. What the user wrote is kept beside them with no default
added, since input digests are taken of that, and must not move when a later version gains an option.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.observations import BODY_WEIGHT, CRITICAL

Command = str | Sequence[str]  # a shell line, or a command's words
Headers = Sequence[Sequence[str]]


class StagedFile(NamedTuple):
    """One of `text`, `content`, `source` (a path in the data directory) or `link`."""

    path: str
    text: str | None = None
    content: bytes | None = None
    source: str | None = None
    link: str | None = None
    template: bool = False
    mode: int | None = None
    mtime: int | None = None  # in nanoseconds since 1970


class Ready(NamedTuple):
    """When a service counts as started. Every condition that is given must hold."""

    get: str | None = None
    headers: Headers = ()
    status: int | None = None
    log: str | None = None
    file: str | None = None
    run: Command | None = None
    port: str | None = None
    timeout_secs: float | None = None
    any_listener: bool = False


class ProbeSpec(NamedTuple):
    """One source of a service's side effects (`get`, `file`, `run`, `stream` or `database`), and how to look at it."""

    view: str
    get: str | None = None
    file: str | None = None
    run: Command | None = None
    stream: str | None = None
    headers: Headers = ()
    port: str | None = None
    tls: bool | None = None
    pointer: str | None = None
    only: str | None = None
    leave_out: str | None = None
    optional: bool = False
    after_stop: bool = False
    database: str | None = None


class ServiceSpec(NamedTuple):
    name: str
    definition: Mapping[str, Json]  # as written
    files: tuple[StagedFile, ...] = ()
    placeholders: frozenset[str] = frozenset()
    uses: tuple[str, ...] = ()
    probes: Mapping[str, ProbeSpec] = {}
    ready: Ready = Ready()
    args: Sequence[str] = ()
    run: str | None = None
    url: str | None = None
    env: Mapping[str, str] = {}
    cwd: str | None = None
    config: str | None = None
    ignore_files: Sequence[str] = ()
    tls: bool | Mapping[str, Json] | None = None
    setup: Sequence[Mapping[str, Json]] = ()  # requests
    shared: bool | Literal["stateless"] = False
    settle_ms: float | None = None
    stop_signal: str = "TERM"
    stop_secs: float = 5.0
    helpers: tuple[str, ...] = ()  # what `with` names, and what that needs in turn, in the order in which they boot
    is_implied: bool = False


# For cells that send requests when `oracle.yaml` describes no service. Only a side that is a URL can answer them.
IMPLIED_SERVICE = ServiceSpec("default", {}, is_implied=True)


class BinarySpec(NamedTuple):
    """An entry of `binaries`."""

    command: Sequence[str] = ()
    url: str | None = None
    member: str | None = None
    version: str | None = None
    env: Mapping[str, str] = {}
    pin: Sequence[str] = ()
    argv0: str | None = None


class BuildSpec(NamedTuple):
    """How a revision becomes a binary."""

    command: Sequence[str]
    run: str | None = None
    env: Mapping[str, str] = {}
    argv0: str | None = None


class Settings(NamedTuple):
    """Where the product is, and its `oracle.yaml`."""

    data: str
    root: str
    config: Mapping[str, Json] = {}  # as written
    services: Mapping[str, ServiceSpec] = {}
    binaries: Mapping[str, BinarySpec] = {}
    env: Mapping[str, str] = {}
    pass_env: Sequence[str] = ()
    secrets: Sequence[str] = ()
    ignore_files: Sequence[str] = ()
    body_is_contract: Sequence[str] = ()
    changelog: str | None = None
    trusted_keys: Sequence[str] | None = None
    generate_cells: str | None = None
    build: BuildSpec | None = None
    ignore_unreached: Sequence[str] = ()

    def placed(self, path: str) -> str:
        """With `{{root}}` and `{{data}}` filled in."""
        return path.replace("{{root}}", self.root).replace("{{data}}", self.data)

    def body_weight(self, family: str) -> int:
        return CRITICAL if family in self.body_is_contract else BODY_WEIGHT


def typed_fields(kind: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the keys that a user wrote which are fields of the named tuple `kind`."""
    return {key: value for key, value in given.items() if key in kind._field_defaults}
