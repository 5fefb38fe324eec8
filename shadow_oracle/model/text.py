"""Bytes as text, with nothing lost: a byte that is not UTF-8 is held as a lone surrogate."""

import hashlib
import json
import re
from collections.abc import Callable
from typing import ClassVar

from shadow_oracle.model import limits
from shadow_oracle.model.exactjson import Json, dumps, to_bytes

_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def decode_file(data: bytes, errors: str = "strict") -> str:
    """A text file as an editor saved it: UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    return data.decode(json.detect_encoding(data), errors)


def encode(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # a lone surrogate that a JSON escape spelled out
        return text.encode("utf-8", "surrogatepass")


def is_binary(text: str) -> bool:
    """Whether lines would be the wrong way to look at it. A few odd bytes in a text do not make it so."""
    sample = text[:4096]
    return len(_NOT_TEXT.findall(sample)) > max(4, len(sample) // 16)


def lines(text: str) -> list[str]:
    """Split after each LF and nowhere else, keeping the endings."""
    *whole, rest = text.split("\n")
    return [line + "\n" for line in whole] + ([rest] if rest else [])


def fingerprint(value: Json, length: int = 12) -> str:
    return hashlib.sha256(to_bytes(dumps(value, sort=True))).hexdigest()[:length]


def sealed(data: bytes) -> dict[str, Json]:
    """Content by length and digest alone, in a form that no rule rewrites."""
    return {"$sha256": hashlib.sha256(data).hexdigest(), "bytes": len(data)}


def is_sealed(value: Json) -> bool:
    return isinstance(value, dict) and ("$sha256" in value or "$masked" in value)


class Spool:
    """Collects a stream in bounded memory: whole up to the limit, and by digest past it."""

    __slots__ = ("_chunks", "_copy", "_digest", "_limit", "size")
    # Set while a cell with a `read` rule runs. Given a spool that has just overflowed, it may give a sink for the rest.
    on_overflow: ClassVar[Callable[["Spool"], Callable[[bytes], object] | None] | None] = None

    def __init__(self, limit: int = limits.STORED_BYTES) -> None:
        self._limit = limit
        self._chunks: list[bytes] = []
        self._digest: hashlib._Hash | None = None
        self._copy: Callable[[bytes], object] | None = None
        self.size = 0

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if self._digest is not None:
            self._digest.update(chunk)
            if self._copy is not None:
                self._copy(chunk)
            return
        self._chunks.append(chunk)
        if self.size > self._limit:
            self._digest = hashlib.sha256(b"".join(self._chunks))
            if Spool.on_overflow is not None and self._limit >= limits.STORED_BYTES:
                self._copy = Spool.on_overflow(self)

    @property
    def overflowed(self) -> bool:
        return self._digest is not None

    def bytes(self) -> bytes:
        """What was kept: everything, unless `overflowed`."""
        return b"".join(self._chunks)

    def text(self) -> str:
        return decode(self.bytes())

    def value(self) -> Json:
        """What a capture should hold."""
        if self._digest is None:
            return self.text()
        return {"$sha256": self._digest.hexdigest(), "bytes": self.size}
