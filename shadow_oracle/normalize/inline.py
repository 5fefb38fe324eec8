"""Sorts within a line: parameters between separators, and the attributes and children of XML elements.

All of it works on the text, and moves pieces of it unchanged, so every byte is still compared.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from shadow_oracle.model.patterns import compiled

Arrange = Callable[[list[str]], list[str]]
_VALUE = r"""(?:"[^"]*"|'[^']*')"""
_ATTRIBUTE = rf"[\w:.-]+\s*=\s*{_VALUE}"
_OPAQUE = r"<!--(?s:.*?)(?:-->|\Z)|<!\[CDATA\[(?s:.*?)(?:\]\]>|\Z)"
_TAG = rf"{_OPAQUE}|<(?P<closes>/?)(?P<name>[\w:.-]+)(?:\s+{_ATTRIBUTE})*+\s*(?P<empty>/?)>"


class Element(NamedTuple):
    name: str
    start: int
    end: int
    children: "list[Element]"


def rearranged(text: str, spans: list[tuple[int, int]], arrange: Arrange) -> str:
    """With the pieces at these spans in another order, and all between them left where it is."""
    pieces, at = [], 0
    for (start, end), piece in zip(spans, arrange([text[start:end] for start, end in spans]), strict=True):
        pieces += [text[at:start], piece]
        at = end
    return "".join(pieces) + text[at:]


def attribute_lists(text: str) -> list[tuple[str, list[tuple[int, int]]]]:
    """For each opening tag, its name and where its attributes are."""
    tags = (tag for tag in compiled(_TAG).finditer(text) if tag["name"])
    attribute = compiled(_ATTRIBUTE)
    return [
        (tag["name"], [found.span() for found in attribute.finditer(text, tag.end("name"), tag.end())]) for tag in tags
    ]


def with_attributes(text: str, names: re.Pattern[str], arrange: Arrange) -> str:
    pieces, at = [], 0
    for name, spans in attribute_lists(text):
        if len(spans) > 1 and names.fullmatch(name):
            end = spans[-1][1]
            pieces.append(rearranged(text[at:end], [(first - at, last - at) for first, last in spans], arrange))
            at = end
    return "".join(pieces) + text[at:]


def elements(text: str) -> list[Element]:
    """The outermost ones. A tag that is never closed, such as a placeholder, is only text."""
    stack = [Element("", 0, 0, [])]
    open_names: dict[str, int] = {}
    closed_names = set(compiled(r"</([\w:.-]+)").findall(text))

    def unwind() -> None:
        unclosed = stack.pop()
        open_names[unclosed.name] -= 1
        stack[-1].children.extend(unclosed.children)

    for tag in compiled(_TAG).finditer(text):
        if not (name := tag["name"]) or (not tag["closes"] and not tag["empty"] and name not in closed_names):
            continue
        if tag["empty"]:
            stack[-1].children.append(Element(name, *tag.span(), []))
        elif not tag["closes"]:
            stack.append(Element(name, *tag.span(), []))
            open_names[name] = open_names.get(name, 0) + 1
        elif open_names.get(name):
            while stack[-1].name != name:
                unwind()
            open_names[name] -= 1
            closed = stack.pop()._replace(end=tag.end())
            stack[-1].children.append(closed)
    while len(stack) > 1:
        unwind()
    return stack[0].children


def with_children(text: str, parents: re.Pattern[str], only: re.Pattern[str] | None, arrange: Arrange) -> str:
    """`only` is searched in a child's text. Those without it keep their places."""

    def rewritten(element: Element) -> str:
        texts = list(map(rewritten, element.children))
        if element.name and parents.fullmatch(element.name):
            slots = [index for index, child in enumerate(texts) if only is None or only.search(child)]
            for index, child in zip(slots, arrange([texts[index] for index in slots]), strict=True):
                texts[index] = child
        spans = [(child.start - element.start, child.end - element.start) for child in element.children]
        return rearranged(text[element.start : element.end], spans, lambda _: texts)

    try:
        return rewritten(Element("", 0, len(text), elements(text)))
    except RecursionError:
        return text  # left as it is, it is compared more strictly


def parts(text: str, separator: str) -> list[str]:
    """Like `text.split(separator)`, but not inside a pair of quotes that opens a part or a value."""
    quoted = r"""(?<![^\s=:,;&|])(?:"[^"\n]*"|'[^'\n]*')"""
    cuts = [found for found in re.finditer(f"({re.escape(separator)})|{quoted}", text) if found[1]]
    edges = [0, *(edge for cut in cuts for edge in cut.span()), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
