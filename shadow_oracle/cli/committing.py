"""What a user should know before committing a data directory."""

import os
from collections.abc import Iterator

from shadow_oracle.gate import checkout
from shadow_oracle.model.cell import Cell, Product
from shadow_oracle.model.errors import listing
from shadow_oracle.model.settings import ServiceSpec
from shadow_oracle.model.text import decode
from shadow_oracle.store.opening import open_recording
from shadow_oracle.store.recording import is_recording


def notes(product: Product, recording: str) -> Iterator[str]:
    """A recording outside the data directory is taken for one that will not be committed."""
    data = product.settings.data
    if not is_recording(recording) or not os.path.realpath(recording).startswith(os.path.realpath(data) + os.sep):
        return
    from shadow_oracle.importers.redact import holds_a_credential

    users: list[Cell | ServiceSpec] = [*product.cells, *product.settings.services.values()]
    used = (path for user in users for path in user.uses)
    staged = (file.source for user in users for file in user.files if file.source)
    yield from checkout.prepare_for_git(data, used, staged, recording)
    stored = open_recording(recording, to_mend=True)
    if exposed := [cell_id for cell_id in stored.rows if holds_a_credential(decode(stored.read(cell_id) or b""))]:
        yield (
            f"What looks like a key or a signed token is stored in {listing(exposed)}. Before you commit it, list its "
            "variable under `secrets`, or mask it with a rule (`shadow learn`), and run `shadow renormalize`."
        )
