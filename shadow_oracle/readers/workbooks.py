"""The cells of an xlsx workbook, by sheet and reference.

A cell is taken out of its sheet's XML and listed under the member `(cells)`, with its shared string put in its place.
All else stays where it is and is still compared: the rest of the XML, any cell with more than a value and a formula,
and any shared string that no listed cell uses.
"""

import posixpath
import re
from html import unescape

from shadow_oracle.model import exactjson
from shadow_oracle.model.exactjson import Json
from shadow_oracle.readers.unpacking import Unpacking

CELLS = "(cells)"
_STRINGS = "xl/sharedStrings.xml"
_ATTRIBUTE = re.compile(r'([\w:]+)="([^"]*)"')
_CELL = re.compile(
    r'<c(?P<attributes>(?: \w+="[^"]*")+) ?'
    r"(?:/>|>(?P<formula><f\b[^<>]*(?:/>|>[^<>]*</f>))?"
    r"(?:<v>(?P<value>[^<>]*)</v>|<v ?/>|<is>(?P<inline>.*?)</is>)?</c>)",
    re.DOTALL,
)
_SHARED_STRING = re.compile(r"<si>(.*?)</si>|<si ?/>", re.DOTALL)
_PLAIN_TEXT = re.compile(r'<t(?: xml:space="preserve")?>([^<>]*)</t>')


def with_cells(members: dict[str, Json], unpacking: Unpacking) -> dict[str, Json]:
    def text(name: str) -> str | None:
        content = members.get(name, {}).get("content", "")
        return content if isinstance(content, str) else None

    sheets = _sheets(text("xl/workbook.xml") or "", text("xl/_rels/workbook.xml.rels") or "")
    parts = {part: text(part) for part in (*sheets.values(), _STRINGS)}
    texts = {part: xml for part, xml in parts.items() if xml is not None}
    count = sum(xml.count("<c ") for xml in texts.values())
    if not sheets or len(texts) <= len(sheets) or CELLS in members or count > unpacking.values_left:
        return members
    unpacking.values_left -= count
    workbook = _Workbook(_SHARED_STRING.findall(texts[_STRINGS]))
    cells: dict[str, Json] = {name: {} for name in sheets}
    for name, part in sheets.items():
        if texts[part]:
            members[part]["content"] = workbook.take_cells(texts[part], cells[name])
    if texts[_STRINGS]:
        members[_STRINGS]["content"] = workbook.unused_strings(texts[_STRINGS])
    return {**members, CELLS: {"json": cells}}


def _tags(name: str, xml: str) -> list[dict[str, str]]:
    return [dict(_ATTRIBUTE.findall(tag)) for tag in re.findall(rf"<{name} [^<>]*>", xml)]


def _sheets(workbook: str, relationships: str) -> dict[str, str]:
    """The member that holds each sheet."""
    targets = {tag.get("Id"): tag.get("Target", "") for tag in _tags("Relationship", relationships)}
    return {
        unescape(tag["name"]): posixpath.normpath(posixpath.join("/xl", targets[tag["r:id"]])).lstrip("/")
        for tag in _tags("sheet", workbook)
        if "name" in tag and tag.get("r:id", "") in targets
    }


class _Workbook:
    def __init__(self, strings: list[str]) -> None:
        self._strings = strings
        self._used: set[int] = set()
        self._has_unlisted_cells = False

    def take_cells(self, xml: str, cells: dict[str, Json]) -> str:
        def take(found: re.Match[str]) -> str:
            attributes = dict(_ATTRIBUTE.findall(found["attributes"]))
            reference = attributes.pop("r", None)
            if reference is None or reference in cells:
                return found[0]
            cells[reference] = self._cell(attributes, found)
            return ""

        rest = _CELL.sub(take, xml)
        self._has_unlisted_cells |= re.search(r"<(?:\w+:)?c[ >]", rest) is not None
        return rest

    def _cell(self, attributes: dict[str, str], found: re.Match[str]) -> Json:
        kind, value = attributes.pop("t", "n"), found["value"]
        cell: dict[str, Json] = {("style" if name == "s" else name): text for name, text in attributes.items()}
        if found["formula"]:
            cell["formula"] = unescape(found["formula"].removeprefix("<f>").removesuffix("</f>"))
        if kind == "s" and value and value.isdecimal() and int(value) < len(self._strings):
            self._used.add(int(value))
            return {**cell, **_string(self._strings[int(value)])}
        if kind == "inlineStr" and found["inline"] is not None:
            return {**cell, **_string(found["inline"])}
        if value:
            cell["value"] = exactjson.number(value) if exactjson.is_number_text(value) else unescape(value)
        if found["inline"] is not None:
            cell["inline"] = found["inline"]
        return cell if kind == "n" else {**cell, "type": kind}

    def unused_strings(self, xml: str) -> str:
        if self._has_unlisted_cells:  # they name their strings by position
            return xml
        numbers = iter(range(len(self._strings)))
        rest = _SHARED_STRING.sub(lambda found: "" if next(numbers) in self._used else found[0], xml)
        return re.sub(r' (?:count|uniqueCount)="\d+"', "", rest, count=2)


def _string(xml: str) -> dict[str, Json]:
    plain = _PLAIN_TEXT.fullmatch(xml)
    return {"value": unescape(plain[1])} if plain else {"rich text": xml}
