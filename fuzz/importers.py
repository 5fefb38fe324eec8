"""Targets for what `add` and `harvest` read. Whatever cells they draft must load, or be refused in words."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from unittest import mock

from shadow_oracle.config import nodes
from shadow_oracle.config.cells import CellReader
from shadow_oracle.config.settings import load_settings
from shadow_oracle.importers.docs.cells import draft_docs
from shadow_oracle.importers.drafts import Draft, Drafter
from shadow_oracle.importers.flows.recording import draft_recording
from shadow_oracle.importers.har import read_har
from shadow_oracle.importers.harvest.tape import Exchange, Tape, Unusable
from shadow_oracle.importers.inputs import Fixtures
from shadow_oracle.importers.openapi.cells import draft_openapi
from shadow_oracle.importers.redact import Redactor
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.wire.cookies import CookieJar

TURN = b"\n--turn--\n"  # in a recorded connection, between what the suite sent and what the service did


@cache
def _reader(data: Path) -> CellReader:
    data.mkdir()
    (data / "oracle.yaml").write_text("services: {default: {args: ['{{port}}']}}")
    return CellReader(load_settings(str(data), str(data)))


def _draft(scratch: Path, make: Callable[[Drafter], Sequence[Draft]]) -> None:
    data = scratch / "oracle"
    reader = _reader(data)
    with suppress(ShadowError):
        for draft in make(Drafter(Redactor((), {}), Fixtures(str(data)))):
            reader.read(nodes.from_value({"id": "a", **draft.content}, "the new cell"), {})


def _written(scratch: Path, name: str, data: bytes) -> str:
    (scratch / name).write_bytes(data)
    return str(scratch / name)


def har_flows(scratch: Path, data: bytes) -> None:
    _draft(scratch, lambda drafter: draft_recording(read_har(_written(scratch, "a.har", data), None)[0], drafter))


def openapi(scratch: Path, data: bytes) -> None:
    path, read_file = _written(scratch, "api.yaml", data), nodes.read_file

    def read_own(asked: str) -> nodes.Node:
        """A fuzzed `$ref` may name any file, and none is to be opened."""
        return read_file(asked if asked == path or asked.endswith("secrets.yaml") else str(scratch / "absent.yaml"))

    def drafts(drafter: Drafter) -> list[Draft]:
        with mock.patch.object(nodes, "read_file", read_own):
            return draft_openapi(path, drafter, None, "TOKEN")

    _draft(scratch, drafts)


def manual(name: str, scratch: Path, data: bytes) -> None:
    # Nor is a file that a fuzzed example names.
    with mock.patch.object(Drafter, "copy_of", lambda *_: ""):
        _draft(scratch, lambda drafter: draft_docs([_written(scratch, name, data)], "tool", drafter))


def connection(scratch: Path, data: bytes) -> None:
    exchanges: list[Exchange] = []
    tape = Tape(exchanges.append)
    for number, turn in enumerate([*data.split(TURN), b"", b""]):
        (tape.from_service if number % 2 else tape.from_suite)(turn)
    requests = []
    for exchange in exchanges:
        with suppress(Unusable):
            requests.append(exchange.request())
    _draft(scratch, lambda drafter: draft_recording(requests, drafter))


def cookies(data: bytes) -> None:
    date, *headers = data.decode(errors="replace").split("\n")
    jar = CookieJar()
    jar.take("/a/b", headers, date)
    assert not any(";" in name + value for name, value in jar.pairs("/a/b")), "one cookie became two"
