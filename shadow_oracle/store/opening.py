"""Opens a recording with the reader for its format."""

import os

from shadow_oracle.model import exactjson
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.store.recording import FORMAT, RESTORE, Recording, is_recording


def open_recording(path: str, *, to_mend: bool = False) -> Recording:
    """With `to_mend`, the cells that a merge of branches left in doubt count as not recorded, and are no error."""
    if not is_recording(path):
        state = "has no meta.json or no ledger.tsv" if os.path.isdir(path) else "is not a directory"
        raise ShadowError(f"{path} {state}, so it is not a recording; make one with `shadow record`")
    try:
        with open(os.path.join(path, "meta.json"), "rb") as file:
            meta = exactjson.loads(file.read().decode("utf-8-sig"))
        if not isinstance(meta, dict):
            raise ValueError("it is not an object")
    except ValueError as problem:
        raise ShadowError(f"{path}/meta.json is corrupt ({problem}); {RESTORE}") from None
    if "format" not in meta and not os.path.exists(os.path.join(path, "corpus.tsv")):
        from shadow_oracle.store.busbar import BusbarRecording

        return BusbarRecording(path, meta)
    if type(meta.get("format")) is not int or meta["format"] < 1:
        raise ShadowError(f"{path}/meta.json is corrupt (it has no valid format number); {RESTORE}")
    if meta["format"] > FORMAT:
        raise ShadowError(
            f"{path} is in format {meta['format']}, which is newer than this version reads (format {FORMAT}); "
            "upgrade shadow-oracle"
        )
    return Recording(path, meta, to_mend)
