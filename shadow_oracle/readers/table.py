"""Every shipped reader. Each is a module with a function `read(source, unpacking)`, imported on first use.

`screen` is the exception. It needs more of a capture than the bytes, so `captures.as_screens` calls it.
"""

import re
from typing import NamedTuple

from shadow_oracle.model.patterns import compiled

HEAD_BYTES = 512  # as much as a signature may look at


class Reader(NamedTuple):
    name: str  # as `read:` spells it
    module: str
    signature: str = ""  # a regex for the first bytes, taken as Latin-1
    label: str = ""  # a regex for a file's name or a media type, where the bytes have no signature
    library: str = ""  # what it imports from outside the standard library
    extra: str = ""  # the extra that installs that
    is_compression: bool = False
    companions: tuple[str, ...] = ()  # the suffixes of files that are part of the file beside them


_TABLE = (
    Reader("zip", "zips", r"(?:#![^\n]*\n)?PK\x03\x04|PK\x05\x06\x00{4}"),  # a zipapp starts as a script does
    Reader("gzip", "compressed", r"\x1f\x8b\x08", is_compression=True),
    Reader("bzip2", "compressed", r"BZh[1-9](?:1AY&SY|\x17rE8P\x90)", is_compression=True),
    Reader("xz", "compressed", r"\xfd7zXZ\x00", is_compression=True),
    Reader("zstd", "compressed", r"\x28\xb5\x2f\xfd", library="zstandard", extra="compression", is_compression=True),
    Reader("brotli", "compressed", label=r"\.br$", library="brotli", extra="compression", is_compression=True),
    Reader("tar", "tars", r"(?s:.{257})ustar(?:\x0000|  \x00)", label=r"\.tar$"),  # the oldest has no signature
    Reader("sqlite", "sqlite", r"SQLite format 3\x00", companions=("-wal", "-shm", "-journal")),
    Reader(
        "image",
        "images",
        r"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF(?s:.{4})WEBP",
        library="PIL",
        extra="images",
    ),
    Reader("pdf", "pdf", r"%PDF-\d\.\d", library="pypdf", extra="pdf"),
    Reader("parquet", "parquet", r"PAR1\x15", library="pyarrow", extra="parquet"),
    Reader("multipart", "multipart", label=r"^multipart/.*boundary="),
    Reader("screen", "screen", library="pyte", extra="terminal"),
    Reader("form", "forms", label=r"^application/x-www-form-urlencoded"),
)
READERS = {reader.name: reader for reader in _TABLE}
# People name the kind of file that they have, and not the reader for it.
SPELLINGS = {
    **dict.fromkeys(("docx", "xlsx", "pptx", "odt", "ods", "odp", "epub", "jar", "wheel"), "zip"),
    **dict.fromkeys(("png", "jpeg", "jpg", "gif", "webp"), "image"),
    "gz": "gzip",
    "bz2": "bzip2",
    "zst": "zstd",
    "br": "brotli",
}
_SIGNATURES = "|".join(f"(?P<{reader.name}>{reader.signature})" for reader in _TABLE if reader.signature)
_LABELS = "(?i)" + "|".join(f"(?P<{reader.name}>{reader.label})" for reader in _TABLE if reader.label)


def recognized(head: bytes, label: str = "") -> Reader | None:
    """`label` is the name of a file, or the media type of a body."""
    found: re.Match[str] | None = compiled(_SIGNATURES).match(head.decode("latin-1"))
    if found is None and label:
        found = compiled(_LABELS).search(label)
    return READERS[str(found.lastgroup)] if found else None
