"""Where a report gets each cell's input from: the data directory, since a recording holds only its digest."""

import os
import re
from collections.abc import Mapping
from functools import cache, partial

from shadow_oracle.config.secrets import secrets_of
from shadow_oracle.model.cell import Product
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.invocation import UNKNOWN, Invocation, Invocations, Sources, invocations, no_invocations
from shadow_oracle.model.text import decode, is_binary
from shadow_oracle.store.recording import Recording

_MOST_TEXT_BYTES = 1 << 18
_MOST_BINARY_BYTES = 200
_VARIABLES = re.compile(r"""^(?:\w+=(?:'[^']*'|"[^"]*"|[^\s'"])* +)+""")  # before the program, in a command line


def shown_inputs(product: Product, candidate: Mapping[str, Json]) -> Invocations:
    """`candidate` is its recording's `meta`. A secret that a cell spells out is masked, as it is in the output."""
    data, secrets = product.settings.data, secrets_of(product.settings)
    sources = Sources(data, secrets.scrub_text if secrets else str, partial(_content, data))
    name = _VARIABLES.sub("", str(candidate.get("binary") or "BIN"))
    program = str(candidate.get("program") or ("BIN" if ":" in name else name.rpartition("/")[2]))
    return invocations(product.cells, program, sources)


def _content(data: str, name: str) -> str | None:
    """None for a file that is too large, or too far from text, for its start to tell a reader anything."""
    path = os.path.join(data, name.removeprefix("{{data}}/"))
    if not os.path.isfile(path) or not os.access(path, os.R_OK) or os.path.getsize(path) > _MOST_TEXT_BYTES:
        return None
    with open(path, "rb") as file:
        text = decode(file.read())
    return None if len(text) > _MOST_BINARY_BYTES and is_binary(text) else text


def inputs_if_unchanged(data: str | None, root: str | None, candidate: Recording) -> Invocations:
    """For a command that needs no cells. They are loaded on first use, and one that has changed since is not shown."""

    @cache
    def loaded() -> Invocations:
        from shadow_oracle.config.inputs import InputDigests
        from shadow_oracle.config.product import load_product

        try:
            product = load_product(data, root)
            shown = shown_inputs(product, candidate.meta)
        except ShadowError:
            return no_invocations
        digests, cells = InputDigests(product), {cell.id: cell for cell in product.cells}

        def of(cell_id: str) -> Invocation:
            row, cell = candidate.rows.get(cell_id), cells.get(cell_id)
            return shown(cell_id) if row and cell and row.inputs == str(digests.of(cell)) else UNKNOWN

        return cache(of)

    return lambda cell_id: loaded()(cell_id)
