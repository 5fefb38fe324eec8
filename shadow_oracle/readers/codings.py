"""HTTP bodies in the content codings that need a library: `br` and `zstd`."""

import io

from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import Spool
from shadow_oracle.readers.compressed import DECOMPRESSORS
from shadow_oracle.readers.table import READERS
from shadow_oracle.readers.unpacking import PastLimit, Unpacking, require
from shadow_oracle.wire.content import body_form


def decoded(data: bytes, reader: str, media_type: str) -> Json:
    """The body as a capture holds one that had no coding. Raises `ValueError` with the cause if there is none."""
    require(READERS[reader])
    content, unpacking = Spool(), Unpacking()
    try:
        for chunk in DECOMPRESSORS[reader](io.BytesIO(data)):
            unpacking.spend(len(chunk))
            content.write(chunk)
    except PastLimit as problem:
        raise ValueError(f"it {problem}") from None
    except Exception as problem:  # each library has errors of its own
        raise ValueError(f"it is not valid {reader} ({problem})") from None
    return body_form(content, media_type)
