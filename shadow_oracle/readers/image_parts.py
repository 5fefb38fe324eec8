"""What Pillow passes over in an image file: unknown chunks and segments, and whatever follows the end.

Each function walks one format's outline, without decoding anything. Pillow also opens a file whose end is missing, as
long as the pixels are all there, and these raise for that.
"""

import hashlib
import re
import struct
import zlib
from collections.abc import Callable, Iterator

from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode, sealed

Parts = Iterator[tuple[str, Json]]

_CUT_SHORT = "it is cut short"
# The chunks that Pillow reads, and the time of the last change.
_PNG_CHUNKS = b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP pHYs tEXt zTXt iTXt eXIf acTL fcTL fdAT tIME".split()
_WEBP_CHUNKS = (b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ANMF", b"ICCP", b"EXIF", b"XMP ")
_JPEG_SEGMENTS = (b"JFIF\0", b"Exif\0", b"ICC_PROFILE\0", b"Adobe", b"http://ns.adobe.com/xap/1.0/\0")
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd8\xff]")  # the others stand inside a scan, or have no length
_GIF_EXTENSIONS = (b"\xf9", b"\xfe", b"\xff\x0bNETSCAPE2.0")  # a frame's timing, a comment, and the count of loops


def _after_the_end(rest: bytes) -> Parts:
    if rest:
        yield "after the end", sealed(rest)


def _png(data: bytes) -> Parts:
    at, kind, encoded = 8, b"", hashlib.sha256()
    texts: dict[bytes, bytes] = {}
    while kind != b"IEND":
        size, kind = struct.unpack_from(">I4s", data, at)
        body, at = data[at + 8 : at + 8 + size], at + 12 + size
        if zlib.crc32(kind + body).to_bytes(4) != data[at - 4 : at]:
            raise ValueError(f"its {decode(kind)} chunk is damaged")
        if kind in (b"IDAT", b"fdAT"):
            encoded.update(body)
        elif kind in (b"tEXt", b"zTXt", b"iTXt"):
            if (name := body.partition(b"\0")[0]) in texts:  # Pillow keeps only the last text of each name
                yield f"earlier text {decode(name)}", sealed(texts[name])
            texts[name] = body
        elif kind not in _PNG_CHUNKS:
            yield f"chunk {decode(kind)}", sealed(body)
    if data[24] == 16 and data[25] != 0:  # Pillow keeps only 8 bits of each of 16, except in plain grey
        yield "16-bit samples", {"$sha256": encoded.hexdigest(), "bytes": 0}
    yield from _after_the_end(data[at:])


def _jpeg(data: bytes) -> Parts:
    at = 0
    while (marker := _JPEG_MARKER.search(data, at)) and (kind := marker[0][1]) != 0xD9:
        at = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        body = data[marker.end() + 2 : at]
        if kind >= 0xE0 and not body.startswith(_JPEG_SEGMENTS):
            yield ("comment", decode(body)) if kind == 0xFE else (f"segment APP{kind - 0xE0}", sealed(body))
    if marker is None:
        raise ValueError(_CUT_SHORT)
    yield from _after_the_end(data[marker.end() :])


def _gif(data: bytes) -> Parts:
    def palette(flags: int) -> int:
        return 3 << (flags & 7) + 1 if flags & 0x80 else 0

    try:
        at = 13 + palette(data[10])
        while data[at] != ord(";"):
            start, is_extension = at, data[at] == ord("!")
            at += 2 if is_extension else 11 + palette(data[at + 9])
            while data[at]:
                at += data[at] + 1
            at += 1
            if is_extension and not data.startswith(_GIF_EXTENSIONS, start + 1):
                yield "extension", sealed(data[start:at])
    except IndexError:
        raise ValueError(_CUT_SHORT) from None
    yield from _after_the_end(data[at + 1 :])


def _webp(data: bytes) -> Parts:
    at, end = 12, 8 + int.from_bytes(data[4:8], "little")
    while at < end:
        kind, size = struct.unpack_from("<4sI", data, at)
        if kind not in _WEBP_CHUNKS:
            yield f"chunk {decode(kind)}", sealed(data[at + 8 : at + 8 + size])
        at += 8 + size + size % 2
    yield from _after_the_end(data[end:])


# By Pillow's name for the format. An MPO is a JPEG with more pictures after its end.
UNKNOWN_PARTS: dict[str, Callable[[bytes], Parts]] = {
    "PNG": _png,
    "JPEG": _jpeg,
    "MPO": _jpeg,
    "GIF": _gif,
    "WEBP": _webp,
}
