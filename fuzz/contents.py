"""Targets for the readers. Any bytes are read or left as they are, can be stored, and can be explained."""

import io
import zipfile
from collections.abc import Sequence

from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.compare.explain import explained
from shadow_oracle.config.rules import pack
from shadow_oracle.model import exactjson
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.rule import Rule
from shadow_oracle.model.text import decode, encode
from shadow_oracle.normalize.engine import normalize
from shadow_oracle.readers.captures import read_capture
from shadow_oracle.readers.table import HEAD_BYTES, recognized
from shadow_oracle.store import cellfile

_RULES = pack("contents")
_WORKBOOK = {
    "xl/workbook.xml": '<sheet name="a" r:id="1"/>',
    "xl/_rels/workbook.xml.rels": '<Relationship Id="1" Target="sheet.xml"/>',
}


def _written(data: bytes) -> Capture:
    return Capture(0, effects={"files": {"out": {"change": "created", "type": "file", "content": decode(data)}}})


def _compare(golden: Capture, candidate: Capture) -> None:
    """As bytes, and by content."""
    for rules in ((), _RULES):
        compare_under(rules, golden, candidate)


def compare_under(rules: Sequence[Rule], golden: Capture, candidate: Capture) -> None:
    old, new = normalize(golden, rules), normalize(candidate, rules)
    stored = cellfile.from_bytes(cellfile.to_bytes("a", new))[1]
    assert exactjson.same(stored.classes(), new.classes()), "a cell file changed it"
    explained(judge_cell(CellInfo("a", "a"), old, stored), old, stored)


def file(seeds: list[bytes], data: bytes) -> None:
    """Compared with the seed that starts most like it."""
    read = read_capture(_written(data), _RULES)
    assert read.fired or read.notes or not recognized(data[:HEAD_BYTES]), "it was not read, and nothing says why"
    nearest = max(seeds, key=lambda seed: sum(map(int.__eq__, seed, data[:200])))
    _compare(_written(nearest), _written(data))


def _workbook(xml: bytes) -> bytes:
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in {**_WORKBOOK, "xl/sheet.xml": xml, "xl/sharedStrings.xml": xml}.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return data.getvalue()


def workbook(seeds: list[bytes], xml: bytes) -> None:
    """The XML is zipped afterwards, or a checksum would stop each change before it reached the cells."""
    _compare(_written(_workbook(seeds[0])), _written(_workbook(xml)))


def _message(data: bytes) -> Capture:
    head, _, body = decode(data).partition("\n")
    name, _, value = head.partition(": ")
    return Capture(200, {name: value}, decode(encode(body)))


def body(seeds: list[bytes], data: bytes) -> None:
    """The first line is a header."""
    _compare(_message(max(seeds, key=lambda seed: sum(map(int.__eq__, seed, data[:40])))), _message(data))
