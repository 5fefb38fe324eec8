"""zip, and the formats built on it. Left out: times, compression and the order of members."""

import io
import stat
import struct
import zipfile
from collections.abc import Iterator
from typing import IO

from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode
from shadow_oracle.readers import packages, workbooks
from shadow_oracle.readers.unpacking import Source, Unpacking, by_name, chunks

# Extra fields that hold sizes, times, alignment or padding: Zip64, NTFS, the timestamps, and Android's.
_PACKAGING_FIELDS = {0x0000, 0x0001, 0x000A, 0x5455, 0x5855, 0xD935}
_UNICODE_NAME_FIELD = "0x7075"  # `unzip` takes this in place of the member's name
_TYPES = {stat.S_IFLNK: "link", stat.S_IFIFO: "fifo", stat.S_IFCHR: "character device", stat.S_IFBLK: "block device"}
_DOS_FLAGS = {1: "read-only", 2: "hidden", 4: "system"}
_UNIX = 3
_DESCRIPTOR_SIZES = (12, 16, 20, 24)
_END_RECORD = b"PK\x05\x06"


def read(source: Source, unpacking: Unpacking) -> Json:
    with zipfile.ZipFile(source.file) as archive:
        listed = sorted(archive.infolist(), key=lambda info: info.orig_filename)
        unpacking.expect_members([info.file_size for info in listed])
        members = by_name((info.orig_filename, _member(archive, info, unpacking)) for info in listed)
        members = workbooks.with_cells(packages.without_packaging(members, archive), unpacking)
        besides = {"comment": archive.comment, "unlisted bytes": b"".join(_unlisted(source.file, archive))}
    described = [(f"({name})", unpacking.kept(io.BytesIO(data))) for name, data in besides.items() if data]
    return by_name([*members.items(), *described])


def _member(archive: zipfile.ZipFile, info: zipfile.ZipInfo, unpacking: Unpacking) -> Json:
    mode = info.external_attr >> 16
    with archive.open(info) as data:
        content = unpacking.member(chunks(data), info.filename)
    member: dict[str, Json] = {"type": _TYPES.get(stat.S_IFMT(mode), "dir" if info.is_dir() else "file")}
    if mode:
        member["mode"] = f"{stat.S_IMODE(mode):04o}"
        if info.create_system != _UNIX:  # `unzip` may then ignore the mode
            member["system"] = info.create_system
    dos_bits = info.external_attr & ~1 if mode else info.external_attr  # a mode already says what is read-only
    if flags := [name for bit, name in _DOS_FLAGS.items() if dos_bits & bit]:
        member["flags"] = ", ".join(flags)
    if content or member["type"] != "dir":
        member["target" if member["type"] == "link" else "content"] = content
    if info.comment:
        member["comment"] = decode(info.comment)
    attributes = dict(_extra_fields(info.extra))
    unicode_name = decode(bytes.fromhex(attributes.pop(_UNICODE_NAME_FIELD, ""))[5:])  # after a version and a checksum
    if unicode_name not in ("", info.orig_filename):
        member["unicode name"] = unicode_name
    if attributes:
        member["attributes"] = attributes
    if info.filename == "mimetype":  # EPUB and OpenDocument are recognized only if it comes first, and uncompressed
        member["is first and stored"] = info.header_offset == 0 and info.compress_type == zipfile.ZIP_STORED
    return member


def _extra_fields(extra: bytes) -> Iterator[tuple[str, str]]:
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        if kind not in _PACKAGING_FIELDS:
            yield f"{kind:#06x}", extra[4 : 4 + size].hex()
        extra = extra[4 + size :]


def _unlisted(file: IO[bytes], archive: zipfile.ZipFile) -> Iterator[bytes]:
    """What the index does not account for: bytes between members, such as an APK's signature, and after the end."""
    members = sorted(archive.infolist(), key=lambda info: info.header_offset)
    starts = [*(info.header_offset for info in members), archive.start_dir]
    file.seek(0)
    yield file.read(starts[0])
    for info, following in zip(members, starts[1:], strict=True):
        file.seek(info.header_offset + 26)
        end = info.header_offset + 30 + sum(struct.unpack("<HH", file.read(4))) + info.compress_size
        if following > end and not (info.flag_bits & 8 and following - end in _DESCRIPTOR_SIZES):
            file.seek(end)
            yield file.read(following - end)
    file.seek(archive.start_dir)
    index = file.read()
    yield index[index.rindex(_END_RECORD) + 22 + len(archive.comment) :]
