"""Keeps the corpus from shrinking quietly.

`owed-baseline.txt` lists every id under its family. A family's floor is the number of ids under it, so swapping one
cell for another, or moving one to another family, is a loss too. It is written from the whole corpus, never from a
run, so no red or filtered run can shorten it.
"""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import cast

from shadow_oracle.config import locate, nodes
from shadow_oracle.config.cells import CellReader
from shadow_oracle.config.registers import BASELINE, FAMILY_HEADING, load_families
from shadow_oracle.config.schema import Fields
from shadow_oracle.disk import locked, replace_file
from shadow_oracle.model import placeholders, tsv
from shadow_oracle.model.cell import Cell
from shadow_oracle.model.errors import ShadowError, listing, suggest
from shadow_oracle.model.settings import Settings
from shadow_oracle.sandbox import process

_GENERATOR_SECONDS = 600
_HEADER = "# Cells that may not disappear. Written by `shadow cells --write`.\n"


def losses(owed: dict[str, list[str]], cells: Sequence[Cell]) -> dict[str, str]:
    """Family -> what it lost."""
    families = {cell.id: cell.info.family for cell in cells}
    sizes = Counter(families.values())
    found = {}
    for family, ids in owed.items():
        if gone := [cell_id for cell_id in ids if cell_id not in families]:
            found[family] = f"the family {family} lost {listing(gone, 20)}"
        elif sizes[family] < len(ids):
            found[family] = f"the family {family} has {sizes[family]} cells, below its floor of {len(ids)}"
    return found


def baseline(settings: Settings, cells: Sequence[Cell]) -> dict[str, list[str]]:
    """Family -> owed ids. An id that stands under no heading is in the family that it has today."""
    families = {cell.id: cell.info.family for cell in cells}
    owed: dict[str, list[str]] = {}
    for cell_id, family in load_families(settings.data).items():
        owed.setdefault(family or families.get(cell_id) or cell_id.partition("|")[0], []).append(cell_id)
    return owed


def check(settings: Settings, cells: Sequence[Cell], accepted: Collection[str]) -> Iterator[str]:
    """Each way in which the corpus falls short."""
    owed = baseline(settings, cells)
    if not owed and settings.generate_cells is None:
        path = nodes.shown_path(os.path.join(settings.data, BASELINE))
        raise ShadowError(f"there is no {path} to check against; write one with `shadow cells --write`")
    yield from _unaccepted(losses(owed, cells), accepted)
    if settings.generate_cells is not None:
        path, text = _generated(settings)
        if not os.path.exists(path) or nodes.read_text(path) != text:
            yield f"{nodes.shown_path(path)} has drifted from what generate_cells prints; run `shadow cells --write`"


def write(settings: Settings, accepted: Collection[str]) -> Sequence[Cell]:
    """Generates the cells, if the product does that, and writes the baseline. A refusal writes nothing."""
    with locked(settings.data):
        generated = _generated(settings) if settings.generate_cells is not None else None
        reader = CellReader(settings)
        # The new text is validated in place of the old file, which stays as it is until all is well.
        cells = reader.read_all(dict([generated]) if generated else None)
        if not cells:
            raise ShadowError("there are no cells, and an empty baseline would protect nothing")
        if refused := _unaccepted(losses(baseline(settings, cells), cells), accepted):
            raise ShadowError("\n".join(["the baseline was not written:", *refused]))
        if generated:
            replace_file(generated[0], generated[1].encode())
        by_family: dict[str, list[str]] = {}
        for cell in cells:
            by_family.setdefault(cell.info.family, []).append(cell.id)
        sections = (
            f"\n{FAMILY_HEADING}{_line(family)}" + "".join(map(_line, sorted(ids)))
            for family, ids in sorted(by_family.items())
        )
        replace_file(os.path.join(settings.data, BASELINE), (_HEADER + "".join(sections)).encode())
    return cells


def _line(text: str) -> str:
    """What would read as a comment, or be trimmed, is spelled as an escape."""
    line = tsv.escape(text)
    if line[:1] in ("#", " ", "<", "=", ">"):
        line = f"\\u{ord(line[0]):04x}{line[1:]}"
    return (line[:-1] + "\\u0020" if line.endswith(" ") else line) + "\n"


def _unaccepted(lost: dict[str, str], accepted: Collection[str]) -> list[str]:
    for family in accepted:
        if family not in lost:
            raise ShadowError(f'--accept-family-shrink: the family "{family}" has lost no cell{suggest(family, lost)}')
    fix = "; restore it, or after review run `shadow cells --write --accept-family-shrink {}`"
    return [loss + fix.format(placeholders.shell_word(name)) for name, loss in lost.items() if name not in accepted]


def _generated(settings: Settings) -> tuple[str, str]:
    """The generated file's path, and what it should hold."""
    known = {"root": settings.root, "data": settings.data, "lbrace": "{{"}
    command = placeholders.fill_text(settings.generate_cells or "", known.get)
    where = cast(Fields, settings.config).where("generate_cells")
    printed = bytearray()
    try:
        done = process.run_command(command, settings.root, _GENERATOR_SECONDS, on_stdout=printed.extend)
        text = printed.decode().replace("\r\n", "\n")
    except TimeoutError:
        raise where.error(f"generate_cells timed out after {_GENERATOR_SECONDS} s") from None
    except UnicodeDecodeError as problem:
        raise where.error(f"generate_cells failed: {problem}") from None
    if done.status or not text.strip():
        ending = f"exited {done.status}" if done.status else "printed nothing"
        raise where.error(f"generate_cells {ending}: {done.stderr.text().strip()[-600:]}")
    folder = os.path.join(settings.data, "cells")
    suffix = ".json" if text.lstrip().startswith(('{"', "{\n", "[")) else ".yaml"
    return locate.find(folder, "generated") or os.path.join(folder, "generated" + suffix), text
