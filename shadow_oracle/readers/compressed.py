"""gzip, bzip2, xz, zstd and Brotli. Left out: the level, the split into streams, and gzip's time and system."""

import io
import re
from collections.abc import Callable, Iterator
from typing import IO, Protocol

from shadow_oracle.model import limits
from shadow_oracle.model.exactjson import Json
from shadow_oracle.readers.unpacking import CHUNK_BYTES, Source, Unpacking, chunks

_CUT_SHORT = "the stream is cut short"
_ZSTD_STEP = 512  # its decompressor takes no limit on output, and this much input gives at most 16 MiB
_ZSTD_SKIPPABLE = re.compile(rb"[\x50-\x5d\x5f]\x2a\x4d\x18")  # all such frames but the index of the seekable format


def read(source: Source, unpacking: Unpacking) -> Json:
    fields = _gzip_fields(source.file) if source.reader == "gzip" else {}
    source.file.seek(0)
    inner_name = source.name.rpartition(".")[0]
    return {**fields, "content": unpacking.member(DECOMPRESSORS[source.reader](source.file), inner_name)}


def _gzip_fields(file: IO[bytes]) -> dict[str, Json]:
    """The optional fields of the header (RFC 1952), which the standard library skips."""
    flags = file.read(10)[3]
    fields: dict[str, Json] = {}
    if flags & 4:
        fields["extra"] = file.read(int.from_bytes(file.read(2), "little")).hex()
    for flag, name in ((8, "name"), (16, "comment")):
        if flags & flag:
            text = file.read(CHUNK_BYTES)
            file.seek(text.index(0) + 1 - len(text), io.SEEK_CUR)
            fields[name] = text[: text.index(0)].decode("latin-1")
    return fields


def _gzip(file: IO[bytes]) -> Iterator[bytes]:
    import gzip

    return chunks(gzip.GzipFile(fileobj=file, mode="rb"))


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int) -> bytes: ...


def _streams(file: IO[bytes], start: Callable[[], _Decompressor]) -> Iterator[bytes]:
    """`bz2.open` and `lzma.open` pass over whatever follows the last stream, and a change there must show."""
    pending = file.read(CHUNK_BYTES)
    while pending:
        decompressor = start()
        while not decompressor.eof:
            if decompressor.needs_input and not (pending := pending or file.read(CHUNK_BYTES)):
                raise EOFError(_CUT_SHORT)
            yield decompressor.decompress(pending, CHUNK_BYTES)
            pending = b""
        pending = decompressor.unused_data or file.read(CHUNK_BYTES)


def _bzip2(file: IO[bytes]) -> Iterator[bytes]:
    import bz2

    return _streams(file, bz2.BZ2Decompressor)


def _xz(file: IO[bytes]) -> Iterator[bytes]:
    import lzma

    return _streams(file, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=limits.READ_WHOLE_BYTES))


def _zstd(file: IO[bytes]) -> Iterator[bytes]:
    import zstandard

    pending = file.read(_ZSTD_STEP)
    while pending:
        pending += file.read(4)
        if _ZSTD_SKIPPABLE.match(pending):
            raise ValueError("it has a skippable frame, which may hold anything")
        frame = zstandard.ZstdDecompressor().decompressobj()
        while not frame.eof:
            if not (pending := pending or file.read(_ZSTD_STEP)):
                raise EOFError(_CUT_SHORT)
            yield frame.decompress(pending)
            pending = b""
        pending = frame.unused_data or file.read(_ZSTD_STEP)


def _brotli(file: IO[bytes]) -> Iterator[bytes]:
    import brotli

    decompressor = brotli.Decompressor()
    for chunk in chunks(file):
        while (piece := decompressor.process(chunk, output_buffer_limit=CHUNK_BYTES)) or chunk:
            yield piece
            chunk = b""
            if decompressor.is_finished():
                break
    if not decompressor.is_finished():
        raise EOFError(_CUT_SHORT)


DECOMPRESSORS = {"gzip": _gzip, "bzip2": _bzip2, "xz": _xz, "zstd": _zstd, "brotli": _brotli}
