"""tar. Left out: times, the order of members, the dialect of the headers, and the padding at the end."""

import tarfile
from itertools import islice

from shadow_oracle.model import limits
from shadow_oracle.model.exactjson import Json
from shadow_oracle.readers.unpacking import Source, Unpacking, by_name, chunks

_TYPES = {
    tarfile.DIRTYPE: "dir",
    tarfile.SYMTYPE: "link",
    tarfile.LNKTYPE: "hard link",
    tarfile.FIFOTYPE: "fifo",
    tarfile.CHRTYPE: "character device",
    tarfile.BLKTYPE: "block device",
}
# Times, and what `tarfile` has already worked into a member's own fields.
_KNOWN_PAX_FIELDS = {*tarfile.PAX_FIELDS, "atime", "ctime", "hdrcharset", "LIBARCHIVE.creationtime"}


def read(source: Source, unpacking: Unpacking) -> Json:
    with tarfile.open(fileobj=source.file, mode="r:", encoding="utf-8") as archive:
        listed = list(islice(archive, limits.READ_MEMBERS + 1))
        unpacking.expect_members([info.size for info in listed])
        listed.sort(key=lambda info: info.name)
        members = [(info.name, _member(archive, info, unpacking)) for info in listed]
        source.file.seek(archive.offset)
    # `tarfile` takes a damaged or missing header for the end of the archive.
    if source.file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise ValueError("it is cut short, or a header is damaged")
    if any(chunk.strip(b"\0") for chunk in chunks(source.file)):
        raise ValueError("there is more after its end")
    return by_name(members)


def _member(archive: tarfile.TarFile, info: tarfile.TarInfo, unpacking: Unpacking) -> Json:
    member: dict[str, Json] = {
        "type": "file" if info.isreg() else _TYPES.get(info.type, repr(info.type)),
        "mode": f"{info.mode:04o}",
        "owner": f"{info.uname}:{info.gname} ({info.uid}:{info.gid})",
    }
    data = None if info.type in _TYPES else archive.extractfile(info)
    content = unpacking.member(chunks(data) if data else (), info.name)  # whatever its type, it counts as a member
    if data:
        member["content"] = content
    if info.linkname:
        member["target"] = info.linkname
    if info.ischr() or info.isblk():
        member["device"] = f"{info.devmajor}, {info.devminor}"
    if attributes := {key: value for key, value in info.pax_headers.items() if key not in _KNOWN_PAX_FIELDS}:
        member["attributes"] = attributes
    return member
