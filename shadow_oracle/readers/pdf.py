"""PDF, by each page's text, drawing and images, and then by everything else that the document refers to.

Left out: the numbers and order of objects, compression, the file's id, the random tags of font subsets, the dates of
writing, and the names of the programs that wrote it.

A PDF is a graph of objects. It is written out here as a tree, in an order that does not depend on the file's own: an
object is given in full where it is first met, and by the name of that place wherever it is met again.
"""

import logging
import re
from collections import deque

from pypdf import PageObject, PdfReader
from pypdf.generic import ContentStream, DictionaryObject, IndirectObject, NullObject, PdfObject, StreamObject

from shadow_oracle.model.exactjson import Json, exact
from shadow_oracle.model.text import decode, fingerprint, is_binary, sealed
from shadow_oracle.readers.unpacking import Source, Unpacking
from shadow_oracle.readers.xmp import without_stamps

_STAMPS = ("/Producer", "/Creator", "/CreationDate", "/ModDate")
_ENCODING = ("/Length", "/Filter", "/DecodeParms", "/DL")
_SUBSET_TAG = re.compile(r"^/[A-Z]{6}\+")
_DEEPEST = 16  # an outline is a linked list, so what lies deeper is listed apart
_COLOUR_MODES = {"/DeviceRGB": "RGB", "/DeviceGray": "L"}


def read(source: Source, unpacking: Unpacking) -> Json:
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    data = source.whole()
    if not data.rstrip(b"\0\t\n\f\r ").endswith(b"%%EOF"):
        raise ValueError("it is cut short, or there is more after its end")
    document = PdfReader(source.file, strict=True)
    if document.is_encrypted:
        raise ValueError("it is encrypted")
    unpacking.expect(members=len(document.pages))
    tree = _Tree(document, unpacking)
    content = {f"page {number}": tree.page(page, f"page {number}") for number, page in enumerate(document.pages, 1)}
    information = {key: value for key, value in (document.metadata or {}).items() if key not in _STAMPS}
    catalog = {key: value for key, value in document.root_object.items() if key != "/Pages"}
    rest = {"information": tree.value(information, "information"), "catalog": tree.value(catalog, "catalog")}
    return {**content, "properties": {"json": {"version": document.pdf_header, **rest, **tree.deferred()}}}


class _Tree:
    def __init__(self, document: PdfReader, unpacking: Unpacking) -> None:
        self._document, self._unpacking = document, unpacking
        pages = enumerate((page.indirect_reference for page in document.pages), 1)
        self._places = {reference.idnum: f"page {number}" for number, reference in pages if reference}
        self._waiting: deque[tuple[str, PdfObject | None]] = deque()

    def page(self, page: PageObject, place: str) -> Json:
        drawing = page.get_contents()
        others = {key: value for key, value in page.items() if key not in ("/Contents", "/Parent")}
        return {
            "drawing": "" if drawing is None else self._drawing(drawing),
            "content": page.extract_text(),
            "properties": {"json": self.value(others, place)},
        }

    def _drawing(self, stream: ContentStream) -> str:
        """An operator a line, however the writer spaced them."""
        self._unpacking.spend(len(stream.get_data()))
        lines = []
        for operands, operator in stream.operations:
            if isinstance(operands, dict):  # an inline image
                operands = [operands["settings"], sealed(operands["data"])["$sha256"]]
            lines.append(" ".join([*map(_operand, operands), decode(operator)]) + "\n")
        return "".join(lines)

    def deferred(self) -> dict[str, Json]:
        found = {}
        while self._waiting:
            place, item = self._waiting.popleft()
            found[place] = self.value(item, place)
        return found

    def value(self, item: object, place: str, depth: int = 0) -> Json:
        if isinstance(item, IndirectObject):
            return self._referred(item, place, depth)
        if isinstance(item, dict):
            left_out = _ENCODING if isinstance(item, StreamObject) else ()
            members = sorted((str(key), value) for key, value in item.items() if key not in left_out)
            found = {key.removeprefix("/"): self.value(value, place + key, depth + 1) for key, value in members}
            return {**found, "(stream)": self._stream(item)} if isinstance(item, StreamObject) else found
        if isinstance(item, list):
            return [self.value(each, f"{place}/{index}", depth + 1) for index, each in enumerate(item)]
        if isinstance(item, str):
            return _SUBSET_TAG.sub("/", str(item))
        if isinstance(item, float) and item.is_integer():
            return int(item)
        if isinstance(item, int | float | bytes):
            return exact(item)
        return None if item is None or isinstance(item, NullObject) else getattr(item, "value", str(item))

    def _referred(self, reference: IndirectObject, place: str, depth: int) -> Json:
        if reference.idnum in self._places:
            return {"same as": self._places[reference.idnum]}
        item = reference.get_object()
        if not isinstance(item, dict | list):
            return self.value(item, place, depth)
        if depth > _DEEPEST:
            self._places[reference.idnum] = place = f"object {fingerprint(place)}"
            self._waiting.append((place, item))
            return {"same as": place}
        self._places[reference.idnum] = place
        return self.value(item, place, depth)

    def _stream(self, stream: StreamObject) -> Json:
        data = stream.get_data()
        if stream.get("/Subtype") == "/Image" and (picture := self._picture(stream, data)) is not None:
            return picture
        content = self._unpacking.member([data])
        if isinstance(content, str) and is_binary(content):
            return sealed(data)
        return without_stamps(content) if stream.get("/Subtype") == "/XML" and isinstance(content, str) else content

    def _picture(self, stream: DictionaryObject, data: bytes) -> Json:
        """Plain 8-bit samples. A JPEG is recognized as a member, and any other image is compared by its samples."""
        from PIL import Image

        from shadow_oracle.readers.images import pixels

        mode = _COLOUR_MODES.get(str(stream.get("/ColorSpace")))
        width, height = (int(str(stream[key])) for key in ("/Width", "/Height"))
        if mode is None or len(data) != width * height * len(mode) or self._unpacking.recognizes(data):
            return None
        return pixels(Image.frombytes(mode, (width, height), data), self._unpacking)


def _operand(item: object) -> str:
    if isinstance(item, list):
        return f"[{' '.join(map(_operand, item))}]"
    if isinstance(item, float):
        return repr(float(item)).removesuffix(".0")
    original = getattr(item, "original_bytes", None)  # a string's bytes are glyphs, whatever text they seem to spell
    return repr(bytes(original))[1:] if original is not None else str(item)
