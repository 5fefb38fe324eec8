"""The packaging that formats built on zip keep inside their members: when they were made, and by what program."""

import base64
import csv
import hashlib
import re
import zipfile

from shadow_oracle.model.exactjson import Json
from shadow_oracle.readers.unpacking import chunks


def _elements(*names: str) -> str:
    return rf"<({'|'.join(names)})(?: [^<>]*)?(?:/>|>[^<>]*</\1>)"


# For members whose whole name matches the first regex, what matches the second is left out.
_PACKAGING = (
    (r"docProps/core\.xml", _elements("dcterms:created", "dcterms:modified")),
    (r"docProps/app\.xml", _elements("Application", "AppVersion", "TotalTime")),
    (r"meta\.xml", _elements("meta:generator", "meta:creation-date", "dc:date", "meta:editing-duration")),
    # An EPUB's date is that of its publication, unless it is the very second at which the file was made.
    (r".*\.opf", r'(?s)<dc:date[^<>]*>([^<>]+T[^<>]+)</dc:date>(?=.*"dcterms:modified">\1<)'),
    (r".*\.opf", r'<meta property="dcterms:modified">[^<>]*</meta>|<meta name="generator" [^<>]*/>'),
    (r"[^/]*\.dist-info/WHEEL", r"(?m)^Generator: .*\n"),
    (r"META-INF/MANIFEST\.MF", r"(?m)^(?:Created-By|Build-Jdk|Bnd-LastModified): .*\n(?: .*\n)*"),
)
_ANY_OF_THEM = "|".join(name for name, _ in _PACKAGING)
_RECORD = r"[^/]*\.dist-info/RECORD"


def without_packaging(members: dict[str, Json], archive: zipfile.ZipFile) -> dict[str, Json]:
    for name, member in members.items():
        if not re.fullmatch(f"{_ANY_OF_THEM}|{_RECORD}", name) or not isinstance(member.get("content"), str):
            continue
        if name == "meta.xml" and "<office:document-meta" not in member["content"]:
            continue
        for names, packaging in _PACKAGING:
            if re.fullmatch(names, name):
                member["content"] = re.sub(packaging, "", member["content"])
        if re.fullmatch(_RECORD, name):
            member["content"] = "".join(sorted(_checked(line, archive) for line in member["content"].splitlines()))
    return members


def _checked(line: str, archive: zipfile.ZipFile) -> str:
    """A line of a wheel's RECORD. A digest that is right only repeats its member, and one that is wrong must show."""
    fields = next(csv.reader([line]), [])
    if len(fields) == 3 and fields[0] in archive.NameToInfo:
        digest = hashlib.sha256()
        with archive.open(fields[0]) as member:
            for chunk in chunks(member):
                digest.update(chunk)
        expected = ["sha256=" + base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=")]
        if fields[1:] == [*expected, str(archive.getinfo(fields[0]).file_size)]:
            return f"{fields[0]} (correct)\n"
    return line + "\n"
