"""`shadow add`: gives new cells their ids, and appends them once they are known to load."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from shadow_oracle.config import locate, nodes
from shadow_oracle.config.cells import CellReader
from shadow_oracle.config.editing import append_items
from shadow_oracle.config.services import load_service
from shadow_oracle.importers.drafts import Draft, Drafter
from shadow_oracle.importers.inputs import Fixtures
from shadow_oracle.importers.redact import Redactor
from shadow_oracle.model import placeholders
from shadow_oracle.model.cell import Cell
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.settings import ServiceSpec, Settings
from shadow_oracle.model.text import fingerprint

SERVICE_EXAMPLE = """\
services:
  default:
    args: [--port, "{{port}}"]    # the arguments that make your binary listen on {{port}}"""
_LABELS = ("id", "why", "family", "expect")


class Naming(NamedTuple):
    id: str | None = None
    family: str | None = None
    why: str | None = None
    service: str | None = None


class Added(NamedTuple):
    path: str
    cells: Sequence[dict[str, Json]]
    already: Sequence[str]  # the ids of cells that did the same before
    fixtures: Sequence[str]
    variables: dict[str, str]  # those that the cells need and that are not set -> where the value was
    new_secrets: Sequence[str]
    lacks_service: bool
    notes: Sequence[str]


def add(settings: Settings, make: Callable[[Drafter], Sequence[Draft]], naming: Naming) -> Added:
    declared = settings.config.get("secrets", [])
    redactor, fixtures = Redactor(declared, os.environ), Fixtures(settings.data)
    drafter = Drafter(redactor, fixtures)
    drafts = make(drafter)
    if naming.id is not None and len(drafts) > 1:
        raise ShadowError(f"--id names one cell, and this adds {len(drafts)}; use --family to name them together")
    serves = any("http" in draft.content or "ws" in draft.content for draft in drafts)
    if serves and naming.service is None and len(settings.services) > 1 and "default" not in settings.services:
        raise ShadowError(f"say with --service which one answers: {listing(settings.services)}")
    # Requests may come before their service is described.
    stand_in = {"default": load_service("default", nodes.from_value({}, "oracle.yaml"), settings.data)}
    reader = CellReader(settings._replace(services=settings.services or stand_in))
    existing = reader.read_all()
    path = locate.find(settings.data, "cells") or os.path.join(settings.data, "cells.yaml")
    try:
        copied = fixtures.write()
        cells, already = _named(drafts, naming, existing, reader)
        new_secrets = [name for name in redactor.used if name in redactor.secrets and name not in declared]
        # Declared first: a secret with no cell is harmless, and the reverse would be recorded.
        oracle = locate.find(settings.data, "oracle") or os.path.join(settings.data, "oracle.yaml")
        append_items(oracle, "secrets", new_secrets)
        append_items(path, "cells", cells, lambda root: list(reader.read_file(root)))
    except BaseException:
        fixtures.undo()
        raise
    unset = {name: redactor.secrets.get(name, "") for name in redactor.used if name not in os.environ}
    return Added(path, cells, already, copied, unset, new_secrets, serves and not settings.services, drafter.notes)


def service_of(settings: Settings, name: str | None) -> ServiceSpec | None:
    """The one that new cells will run against, if it is described yet."""
    services = settings.services
    return next(iter(services.values())) if name is None and len(services) == 1 else services.get(name or "default")


def _deed(cell: Cell) -> str:
    """What a cell does, whatever it is called."""
    return fingerprint({key: value for key, value in cell.definition.items() if key not in _LABELS}, 32)


def _named(
    drafts: Sequence[Draft], naming: Naming, existing: Sequence[Cell], reader: CellReader
) -> tuple[list[dict[str, Json]], list[str]]:
    ids = {cell.id: _deed(cell) for cell in existing}
    deeds = {deed: cell_id for cell_id, deed in reversed(ids.items())}
    given = {key: value for key, value in (("why", naming.why), ("service", naming.service)) if value}
    cells, already = [], []
    counts: dict[str, int] = {}
    for draft in drafts:
        stem = cell_id = naming.id or f"{naming.family or draft.family}|{draft.name}"
        while naming.id is None and cell_id in ids:
            counts[stem] = counts.get(stem, 1) + 1
            cell_id = f"{stem}-{counts[stem]}"
        family = {"family": placeholders.escape(naming.family)} if naming.id and naming.family else {}
        written = {"id": placeholders.escape(cell_id), **family, **given, **draft.content}
        deed = _deed(reader.read(nodes.from_value(written, "the new cell"), {}))
        if ids.get(cell_id, deed) != deed:
            raise ShadowError(f'there is a cell "{cell_id}" already, and it does something else; choose another --id')
        if cell_id in ids or (naming.id is None and deed in deeds):
            already.append(cell_id if cell_id in ids else deeds[deed])
        else:
            ids[cell_id], deeds[deed] = deed, cell_id
            cells.append(written)
    return cells, list(dict.fromkeys(already))
