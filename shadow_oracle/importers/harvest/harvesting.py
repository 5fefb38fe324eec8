"""One harvest: a source runs the suite and drafts cells, the drafts are checked, and those that hold are stored."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from shadow_oracle.builds.binaries import resolve_binary
from shadow_oracle.config import locate, nodes
from shadow_oracle.config.cells import CellReader
from shadow_oracle.config.editing import append_items, yaml_text
from shadow_oracle.config.product import load_product
from shadow_oracle.config.schema import AnyJson
from shadow_oracle.disk import locked, replace_file
from shadow_oracle.gate import remote
from shadow_oracle.importers import starter
from shadow_oracle.importers.drafts import Drafter
from shadow_oracle.importers.harvest import calls
from shadow_oracle.importers.harvest.checking import Checker, Kept
from shadow_oracle.importers.harvest.fixtures import HarvestedFixtures
from shadow_oracle.importers.harvest.ids import inherited_ids
from shadow_oracle.importers.harvest.source import HarvestOptions, Job, LeftOut, Source, SuiteEnd
from shadow_oracle.importers.redact import Redactor
from shadow_oracle.learn import learning
from shadow_oracle.learn.stored import read_learned
from shadow_oracle.model import exactjson
from shadow_oracle.model.cell import Cell, Product
from shadow_oracle.model.errors import EXIT_INCOMPLETE, EXIT_PASS
from shadow_oracle.model.exactjson import Json
from shadow_oracle.report.wording import command_line
from shadow_oracle.sandbox.site import remove_tree
from shadow_oracle.store.recording import recordings_in

_HEADING = "# Written by `shadow harvest`, which rewrites it. To change a cell for good, move it to cells.yaml.\n"


class Harvest(NamedTuple):
    path: str
    suite: SuiteEnd
    unit: str  # "call" or "request"
    total: int
    cells: Sequence[str]  # ids
    left_out: Sequence[LeftOut]
    noisy: Sequence[str] = ()  # the cells that got learned rules
    dropped: Sequence[str] = ()  # cells of an earlier harvest whose calls are no longer made
    carried_over: Sequence[str] = ()  # the same, but kept, since the suite did not succeed
    new_secrets: Sequence[str] = ()
    variables: Mapping[str, str] = {}  # those that the cells need and that are not set -> where the value was
    notes: Sequence[str] = ()

    @property
    def exit_code(self) -> int:
        return EXIT_PASS if self.cells else EXIT_INCOMPLETE


def harvest(
    data: str | None, root: str | None, binary: str, command: Sequence[str], options: HarvestOptions
) -> Harvest:
    """Prints nothing. Afterwards `load_product` finds the cells, and the learned rules that steady them."""
    data = locate.data_directory(data)
    if not os.path.isdir(data) or not os.listdir(data):
        list(starter.create_files(data))
    product = load_product(data, root)
    resolved = resolve_binary(product.settings, binary)
    path = locate.find(os.path.join(data, "cells"), "harvested") or os.path.join(data, "cells", "harvested.yaml")
    product = product if os.path.exists(path) else _reading_contents(product)
    if resolved.url is not None:
        service, at_url = remote.settings_at_url(product.settings, resolved.url)
        product, options = product._replace(settings=at_url), options._replace(service=options.service or service)
    redactor, fixtures = Redactor(product.settings.secrets, os.environ), HarvestedFixtures(data)
    scratch = os.path.realpath(tempfile.mkdtemp(prefix="harvest", dir=_short_temporary_folder()))
    job = Job(product, resolved, command, options, Drafter(redactor, fixtures), scratch)
    try:
        started = time.time()
        gathered = _source(options)(job)
        with _exported(redactor.values()):
            secrets = [*product.settings.secrets, *redactor.secrets]
            settings = product.settings._replace(secrets=list(dict.fromkeys(secrets)))
            checker = Checker(job._replace(product=product._replace(settings=settings)), started)
            checker.check(gathered.sightings)
        kept = sorted(checker.kept.values(), key=lambda each: each.cell.id)
        result = Harvest(
            path,
            gathered.suite,
            gathered.unit,
            gathered.total,
            [each.cell.id for each in kept],
            [*gathered.left_out, *checker.left_out],
            [each.cell.id for each in kept if each.rules],
            notes=list(dict.fromkeys(job.drafter.notes)),
        )
        if kept:
            result, product = _store(job, kept, result)
    except BaseException:
        fixtures.keep_only(_used_paths(load_product(data, root)))
        raise
    finally:
        remove_tree(scratch)
    fixtures.keep_only(_used_paths(product))
    return result


def _reading_contents(product: Product) -> Product:
    """Turns the pack on, unless that would outdate a recording."""
    data = product.settings.data
    is_on = any(rule.id.startswith("contents/") for rule in product.rules.own)
    if is_on or any(recordings_in(os.path.join(data, "golden"))):
        return product
    append_items(locate.find(data, "rules") or os.path.join(data, "rules.yaml"), "packs", ["contents"])
    return load_product(data, product.settings.root)


def _short_temporary_folder() -> str:
    """A socket is made in it, and a socket's path may not be much longer than 100 bytes."""
    folder = os.path.realpath(tempfile.gettempdir())
    return folder if len(os.fsencode(folder)) <= 70 else "/tmp"


def _source(options: HarvestOptions) -> Source:
    if options.service is not None:
        from shadow_oracle.importers.harvest import traffic

        return traffic.gather
    return calls.gather


@contextmanager
def _exported(values: Mapping[str, str]) -> Iterator[None]:
    """Drafts read their secrets from the environment, as the stored cells will."""
    added = {name: value for name, value in values.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def _used_paths(product: Product) -> list[str]:
    services = product.settings.services.values()
    return [*(path for cell in product.cells for path in cell.uses), *(path for one in services for path in one.uses)]


def _earlier(reader: CellReader, path: str) -> list[tuple[Json, Cell]]:
    if not os.path.exists(path):
        return []
    content = AnyJson().read(nodes.read_file(path)) or {}
    written = content if isinstance(content, list) else content.get("cells") or []
    return [(each, next(reader.expand(nodes.from_value(each, path)))) for each in written]


def _with_earlier_ids(kept: Sequence[Kept], earlier: Sequence[tuple[Json, Cell]], elsewhere: set[str]) -> list[Kept]:
    now, before = {each.cell.id: each.written for each in kept}, {cell.id: written for written, cell in earlier}
    ids = inherited_ids(
        {cell_id: before[cell_id] for cell_id in before.keys() - now.keys()},
        {cell_id: now[cell_id] for cell_id in now.keys() - before.keys() - elsewhere},
    )

    def renamed(each: Kept, cell_id: str) -> Kept:
        cell = each.cell._replace(info=each.cell.info._replace(id=cell_id))
        return Kept({**each.written, "id": before[cell_id]["id"]}, cell, each.rules)

    return [renamed(each, ids[each.cell.id]) if each.cell.id in ids else each for each in kept]


def _store(job: Job, kept: Sequence[Kept], result: Harvest) -> tuple[Harvest, Product]:
    """Replaces what the same source harvested before. A cell that was moved to another file stays there."""
    settings, redactor = job.product.settings, job.drafter.redactor
    reader = CellReader(settings)
    needed = {name[4:] for each in kept for name in each.cell.placeholders if name.startswith("env.")}
    new_secrets = [name for name in redactor.secrets if name in needed and name not in settings.secrets]
    # Declared first: a secret with no cell is harmless, and the reverse would be recorded.
    oracle = locate.find(settings.data, "oracle") or os.path.join(settings.data, "oracle.yaml")
    append_items(oracle, "secrets", new_secrets)
    with locked(settings.data):
        earlier = _earlier(reader, result.path)
        elsewhere = {cell.id for cell in job.product.cells} - {cell.id for _, cell in earlier}
        kept = _with_earlier_ids(kept, earlier, elsewhere)
        cells = {each.cell.id: each.written for each in kept if each.cell.id not in elsewhere}
        gone = [cell.id for _, cell in earlier if cell.service == job.options.service and cell.id not in cells]
        dropped = set(gone) if result.suite.succeeded else set()
        cells = {**{cell.id: written for written, cell in earlier if cell.id not in dropped}, **cells}
        content = {"cells": [cells[cell_id] for cell_id in sorted(cells)]}
        text = exactjson.pretty(content) + "\n" if result.path.endswith(".json") else _HEADING + yaml_text(content)
        stored = read_learned(job.product)
        corpus = [*elsewhere, *cells]
        learned = stored.updated({**dict.fromkeys(dropped, ()), **{each.cell.id: each.rules for each in kept}}, corpus)
        replace_file(result.path, exactjson.to_bytes(text))
        if learned != stored and (learned.rules or os.path.exists(stored.path)):
            replace_file(stored.path, exactjson.to_bytes(learned.text()))
    product = load_product(settings.data, settings.root)
    repairs = [f"{problem}; run: {command_line(*words)}" for problem, words in learning.repairs(product)]
    return result._replace(
        cells=sorted(each.cell.id for each in kept),
        noisy=sorted(each.cell.id for each in kept if each.rules),
        dropped=sorted(dropped),
        carried_over=[] if dropped else gone,
        new_secrets=new_secrets,
        variables={name: redactor.secrets.get(name, "") for name in sorted(needed) if name not in os.environ},
        notes=[*result.notes, *repairs],
    ), product
