"""Unpacks a tar or zip archive so that nothing in it can reach outside its folder, and checks a folder against one."""

import hashlib
import lzma
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from shadow_oracle.config.digests import file_sha256
from shadow_oracle.model.errors import ShadowError

MOST_BYTES = 32 << 30
MOST_MEMBERS = 500_000
_ZIP = b"PK\x03\x04"
_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd")
_UNREADABLE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError)


class _Member(NamedTuple):
    name: str
    kind: str  # file, dir, link, copy (a hard link) or other
    size: int = 0
    mode: int = 0
    target: str = ""
    content: IO[bytes] | None = None


def _head(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(262)


def is_archive(path: str) -> bool:
    head = _head(path)
    return head.startswith((_ZIP, *_COMPRESSED)) or head[257:] == b"ustar"


def _tar_members(path: str) -> Iterator[_Member]:
    with tarfile.open(path) as archive:
        for info in archive:
            kinds = {"file": info.isreg(), "dir": info.isdir(), "link": info.issym(), "copy": info.islnk()}
            kind = next((kind for kind, holds in kinds.items() if holds), "other")
            content = archive.extractfile(info) if kind == "file" else None
            yield _Member(info.name, kind, info.size, info.mode, info.linkname, content)


def _zip_members(path: str) -> Iterator[_Member]:
    with zipfile.ZipFile(path) as archive:
        for info in archive.infolist():
            mode = info.external_attr >> 16
            with archive.open(info) as content:
                if stat.S_ISLNK(mode):
                    yield _Member(info.filename, "link", target=os.fsdecode(content.read(4096)))
                else:
                    yield _Member(info.filename, "dir" if info.is_dir() else "file", info.file_size, mode, "", content)


def _inside(name: str) -> str:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts:
        raise ShadowError(f'"{name}" would land outside its folder')
    return "/".join(parts)


def _members(path: str) -> Iterator[_Member]:
    size = 0
    for count, member in enumerate((_zip_members if _head(path).startswith(_ZIP) else _tar_members)(path), 1):
        size += member.size
        if size > MOST_BYTES or count > MOST_MEMBERS:
            raise ShadowError(f"it holds more than {MOST_BYTES >> 30} GiB or {MOST_MEMBERS} members")
        if member.kind == "other":
            raise ShadowError(f'"{member.name}" is not a file, a folder or a link')
        yield member._replace(name=_inside(member.name))


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except tarfile.ReadError:
        forms = "a whole zip, or tar with gzip, bzip2, xz or no compression"
        raise ShadowError(f"cannot unpack {os.path.basename(path)}: it is not {forms}") from None
    except (ShadowError, ValueError, *_UNREADABLE) as problem:
        raise ShadowError(f"cannot unpack {os.path.basename(path)}: {problem}") from None


def unpack(path: str, folder: str) -> None:
    """Into a new folder. Links are made last, so that no file is ever written through one."""
    os.mkdir(folder)
    top = os.path.realpath(folder)
    links: list[_Member] = []
    copied = 0

    def check(member: _Member, place: str) -> None:
        if not (os.path.realpath(place) + "/").startswith(top + "/"):
            raise ShadowError(f'the link "{member.name}" leads outside its folder')

    with _reading(path):
        for member in _members(path):
            place = os.path.join(top, member.name)
            os.makedirs(place if member.kind == "dir" else os.path.dirname(place), exist_ok=True)
            if member.kind == "link":
                links.append(member)
            elif member.kind == "copy":
                copied += os.path.getsize(original := os.path.join(top, _inside(member.target)))
                if copied > MOST_BYTES:
                    raise ShadowError(f"it holds more than {MOST_BYTES >> 30} GiB")
                shutil.copy(original, place)
            elif member.kind == "file" and member.content is not None:
                with open(place, "wb") as file:
                    shutil.copyfileobj(member.content, file)
                os.chmod(place, 0o755 if member.mode & 0o111 else 0o644)
        # Every folder exists by now, so a link that has members below it cannot be made at all.
        for link in links:
            if os.path.lexists(place := os.path.join(top, link.name)):
                raise ShadowError(f'the link "{link.name}" stands where the archive also puts files')
            os.symlink(link.target, place)
        for link in links:
            check(link, os.path.join(top, link.name))


def first_change(path: str, folder: str) -> str | None:
    """The name of a file in which the folder is not what the archive holds."""
    packed: dict[str, str] = {}
    with _reading(path):
        for member in _members(path):
            if member.kind == "link":
                packed[member.name] = f"-> {member.target}"
            elif member.kind == "copy":
                packed[member.name] = packed.get(_inside(member.target), "")
            elif member.kind == "file" and member.content is not None:
                digest = hashlib.sha256()
                while chunk := member.content.read(1 << 20):
                    digest.update(chunk)
                packed[member.name] = digest.hexdigest()
    for name, place in entries(folder):
        if name not in packed and "__pycache__" in name.split("/"):
            os.unlink(place)  # Python would run it in place of the source; taking it away costs only a compile
        elif packed.pop(name, None) != _identity(place):
            return name
    return next(iter(packed), None)


def _identity(place: str) -> str:
    if os.path.islink(place):
        return f"-> {os.readlink(place)}"
    return file_sha256(place) if os.path.isfile(place) else "special"


def entries(folder: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    """(name, path) of all but the folders. Links are not followed."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False):
            yield from entries(entry.path, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry.path
