"""Runs readers over one file or body, and over all that is nested in it.

A reader never holds a member whole. It hands each one to `Unpacking.member` as a stream, which is counted against the
limits, spooled to a temporary file if it is large, and given to the next reader if one recognizes it. What no reader
recognizes is kept as text, for the rules to see, until the allowance for text is spent, and by digest after that.
Both sides must make the same choice for a member that did not change. So an archive's members are taken by name, and
if they do not all fit, the smaller ones are kept, up to a size that a small change elsewhere seldom moves.

A reader that fails leaves its bytes to be compared as they are, and a note that says why. A member that is corrupt
costs only that member, but passing a limit ends the whole reading.
"""

import hashlib
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import IO, NamedTuple

from shadow_oracle.model import limits
from shadow_oracle.model.content import AUTO, OwnReader, marked
from shadow_oracle.model.errors import Unrunnable
from shadow_oracle.model.exactjson import Json, exact
from shadow_oracle.model.text import decode
from shadow_oracle.readers.table import HEAD_BYTES, READERS, Reader, recognized

CHUNK_BYTES = 1 << 18


class PastLimit(Exception):
    """The message completes a sentence that begins "it"."""


class Source(NamedTuple):
    file: IO[bytes]
    name: str = ""  # of a file or member
    media_type: str = ""  # of a body
    companions: Mapping[str, IO[bytes]] = {}  # by suffix
    reader: str = ""  # the one that is reading it

    def whole(self) -> bytes:
        """For a library that takes no stream."""
        if self.file.seek(0, io.SEEK_END) > limits.READ_WHOLE_BYTES:
            raise PastLimit(f"is larger than {limits.READ_WHOLE_BYTES // limits.MIB} MiB")
        self.file.seek(0)
        return self.file.read()


def chunks(file: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    return iter(partial(file.read, CHUNK_BYTES), b"")


class Unpacking:
    def __init__(self, own: Sequence[OwnReader] = ()) -> None:
        self.notes: list[str] = []  # what could not be read, and why
        self.pictures: dict[str, str] = {}  # by the digest of their pixels, as PNG
        self._own = own
        self._inside: list[str] = []
        self._unpacked = self._members = 0
        self._text_left = limits.STORED_FILES_BYTES
        self._largest_text = limits.STORED_BYTES  # of one member of the archive that is being read
        self.values_left = limits.READ_VALUES

    def read(self, source: Source, wanted: str = AUTO) -> Json:
        """The content, or None if the bytes are to be compared as they are."""
        try:
            return self._content(source, wanted)
        except (PastLimit, MemoryError) as problem:
            cause = problem if isinstance(problem, PastLimit) else "needs more memory than there is"
            self.notes = [f"{source.name or 'the body'} is compared as bytes, since it {cause}"]
            self.pictures.clear()
            return None

    def member(self, data: Iterable[bytes], name: str = "", media_type: str = "") -> Json:
        """What a capture holds of a member: its content, its text or its digest."""
        from tempfile import SpooledTemporaryFile

        self._members += 1
        self.expect()
        with SpooledTemporaryFile(limits.STORED_BYTES) as file:
            for chunk in data:
                self.spend(len(chunk))
                file.write(chunk)
            content = self._content(Source(file, name, media_type), AUTO)
            return self.kept(file) if content is None else content

    def recognizes(self, data: bytes) -> bool:
        return choose(data[:HEAD_BYTES], "", AUTO, self._own) is not None

    def kept(self, file: IO[bytes]) -> Json:
        """Bytes that are not read any further."""
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        if size <= self._largest_text and self.has_room_for(size):
            return decode(file.read())
        digest = hashlib.sha256()
        for chunk in chunks(file):
            digest.update(chunk)
        return {"$sha256": digest.hexdigest(), "bytes": size}

    def has_room_for(self, size: int) -> bool:
        """Takes that much from the allowance for text, if there is that much."""
        if size > self._text_left:
            return False
        self._text_left -= size
        return True

    def weight(self) -> int:
        """About how many bytes of memory its content takes."""
        values = limits.READ_VALUES - self.values_left
        return limits.STORED_FILES_BYTES - self._text_left + 100 * values + 1000 * (self._members + 1)

    def spend(self, size: int) -> None:
        self._unpacked += size
        self.expect()

    def expect(self, size: int = 0, members: int = 0) -> None:
        """Refuses at once what a format's own index says will pass a limit."""
        if self._unpacked + size > limits.READ_UNPACKED_BYTES:
            raise PastLimit(f"unpacks to more than {limits.READ_UNPACKED_BYTES // limits.MIB} MiB")
        if self._members + members > limits.READ_MEMBERS:
            raise PastLimit(f"has more than {limits.READ_MEMBERS} members")

    def expect_members(self, sizes: Sequence[int]) -> None:
        """Takes an archive's index, and chooses how large a member may be and still be kept as text."""
        self.expect(size=sum(sizes), members=len(sizes))
        while sum(size for size in sizes if size <= self._largest_text) > self._text_left:
            self._largest_text //= 2

    def _content(self, source: Source, wanted: str) -> Json:
        source.file.seek(0)
        head = source.file.read(HEAD_BYTES)
        reader = choose(head, source.media_type or source.name, wanted, self._own)
        if reader is None:
            return None
        if len(self._inside) == limits.READ_NESTING:
            raise PastLimit(f"is nested more than {limits.READ_NESTING} levels deep")
        source.file.seek(0)
        self._inside.append(source.name)
        largest_text = self._largest_text
        try:
            return marked(reader.name, self._run(reader, source._replace(reader=reader.name)))
        except (PastLimit, MemoryError, Unrunnable):
            raise
        except Exception as problem:  # on damaged input, a format's library may raise anything
            place = " in ".join(filter(None, reversed(self._inside))) or "the body"
            cause = str(problem).partition("\n")[0][:200] or type(problem).__name__
            self.notes.append(f"{place} is compared as bytes, since the {reader.name} reader cannot read it ({cause})")
            return None
        finally:
            self._inside.pop()
            self._largest_text = largest_text

    def _run(self, reader: Reader | OwnReader, source: Source) -> Json:
        if isinstance(reader, OwnReader):
            content = exact(reader.read(source.whole()))
            return {"content" if isinstance(content, str) else "json": content}
        require(reader)
        return import_module(f"{__package__}.{reader.module}").read(source, self)


def choose(head: bytes, label: str, wanted: str, own: Sequence[OwnReader]) -> Reader | OwnReader | None:
    """The reader for these first bytes. A compressed stream is opened in case the wanted format is inside."""
    if not head:
        return None
    for reader in own:
        if wanted in (AUTO, reader.name) and (reader.recognizes(label, head) if reader.recognizes else wanted != AUTO):
            return reader
    found = recognized(head, label)
    if wanted == AUTO or (found is not None and (found.name == wanted or found.is_compression)):
        return found
    named = READERS.get(wanted)
    return named if named is not None and not named.signature and (not named.label or not label) else None


def require(reader: Reader) -> None:
    try:
        if reader.library:
            import_module(reader.library)
    except ImportError:
        remedy = f"pip install 'shadow-oracle[{reader.extra}]'"
        raise Unrunnable("missing-dependency", f"the {reader.name} reader needs an extra: {remedy}") from None


def by_name(members: Iterable[tuple[str, Json]]) -> dict[str, Json]:
    """Members in no order. Those that share a name are numbered, since the last is the one that is extracted."""
    named: dict[str, Json] = {}
    repeats: dict[str, int] = {}
    for name, member in members:
        key = name
        while key in named:
            repeats[name] = repeats.get(name, 1) + 1
            key = f"{name} #{repeats[name]}"
        named[key] = member
    return named
