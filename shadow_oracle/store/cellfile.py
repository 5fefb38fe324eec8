"""One capture as one JSON file, a line for each value, for the sake of version control.

A text of several lines is stored as `{"$lines": [...]}`, and one that is binary as `{"$base64": "..."}`.
A product's own object that looks like either is stored as `{"$object": [key, value]}`.
"""

import binascii
import hashlib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import repeat
from operator import attrgetter, itemgetter

from shadow_oracle.model import bulk, exactjson, limits
from shadow_oracle.model.capture import Capture, as_body
from shadow_oracle.model.exactjson import Json, Number, dumps, quote
from shadow_oracle.model.text import decode, encode, is_binary, lines

_DEEPEST = limits.NESTING + 50  # a product's JSON, inside the structure that a driver puts around it
_FEW = 4  # members; fewer are quicker to lay out one by one
_MARKERS = ("$lines", "$base64", "$object")
_PLAIN_ID = re.compile(r"[a-z0-9][a-z0-9.+-]*(?:\|[a-z0-9.+-]+)*")
_OPTIONAL = ("ws", "reference", "alarm", "probes", "optional", "tolerances")
# Of a stored capture's members: the container, and what it holds.
_SHAPES: dict[str, tuple[type, type]] = {
    **dict.fromkeys(("headers", "effects", "observed", "measured"), (dict, object)),
    **dict.fromkeys(("probes", "applied", "optional"), (list, str)),
    **dict.fromkeys(("tolerances", "reference"), (list, dict)),
    "counts": (dict, int),
    **dict.fromkeys(("draws", "pictures"), (dict, str)),
    "unpacked": (dict, dict),
}


@lru_cache(maxsize=1)  # a cell's files are read or written one after another
def file_name(cell_id: str) -> str:
    """Distinct for distinct ids, even on a disk that ignores case."""
    if len(cell_id) <= 100 and _PLAIN_ID.fullmatch(cell_id):
        return cell_id.replace("|", "__") + ".json"
    readable = re.sub(r"[^A-Za-z0-9.+_-]", "_", cell_id.replace("|", "__"))[:80].lstrip(".-")
    return f"{readable}~{hashlib.sha256(encode(cell_id)).hexdigest()[:16]}.json"


def to_bytes(cell_id: str, capture: Capture, expect: Mapping[str, Json] | None = None, *, raw: bool = False) -> bytes:
    """A raw capture keeps the product's key order, generated values, counts and measurements."""
    members: dict[str, Json] = {
        "id": cell_id,
        "status": capture.status,
        "headers": capture.headers,
        "body": capture.body,
        "effects": capture.effects,
        "applied": capture.applied,
    }
    for name in _OPTIONAL:
        if (value := getattr(capture, name)) is not None and value != ():
            members[name] = value
    if capture.observations_version > 1:
        members["observations_version"] = capture.observations_version
    if capture.observed:
        members["observed"] = capture.observed
    if capture.has_secrets:
        members["has_secrets"] = True
    if capture.pictures:
        members["pictures"] = capture.pictures
    if raw and capture.unpacked:
        members["unpacked"] = capture.unpacked
    if expect:
        members["expect"] = expect
    if raw:
        members.update(counts=capture.counts, draws=capture.draws, measured=capture.measured)
    return exactjson.to_bytes(_members(members.items(), "", raw) + "\n")


def _laid_out(value: Json, indent: str, raw: bool) -> str:
    if isinstance(value, dict):
        return _object_laid_out(value, indent, raw) if value else "{}"
    if type(value) is str:
        return quote(value) if len(value) <= 4 or value.removesuffix("\n").isprintable() else _text(value, indent)
    if not isinstance(value, (list, tuple)):
        return dumps(value)
    inner = indent + "  "
    return f"[\n{inner}" + f",\n{inner}".join(_each_laid_out(value, inner, raw)) + f"\n{indent}]" if value else "[]"


def _text(text: str, indent: str) -> str:
    if is_binary(text) and decode(data := encode(text)) == text:
        return f'{{"$base64": "{binascii.b2a_base64(data, newline=False).decode()}"}}'
    if 0 <= text.find("\n") < len(text) - 1:
        return f'{{"$lines": [\n{indent}  ' + f",\n{indent}  ".join(map(quote, lines(text))) + f"\n{indent}]}}"
    return quote(text)


def _object_laid_out(value: dict[str, Json], indent: str, raw: bool) -> str:
    if len(value) == 1 and next(iter(value)) in _MARKERS:
        return f'{{"$object": {_laid_out(next(iter(value.items())), indent, raw)}}}'
    if len(value) < _FEW or not _are_one_line_texts(value.values()):
        return _members(value.items() if raw else sorted(value.items()), indent, raw)
    keys = value if raw else sorted(value)  # such as headers, which the interpreter's own loops can lay out
    members = map(": ".join, zip(map(quote, keys), map(quote, map(value.__getitem__, keys)), strict=True))
    return f"{{\n{indent}  " + f",\n{indent}  ".join(members) + f"\n{indent}}}"


def _members(pairs: Iterable[tuple[str, Json]], indent: str, raw: bool) -> str:
    inner, texts = indent + "  ", []
    for key, item in pairs:
        if type(item) is str and item.isprintable():
            texts.append(f"{quote(key)}: {quote(item)}")
        elif type(item) is int:
            texts.append(f"{quote(key)}: {item}")
        else:
            texts.append(f"{quote(key)}: {_laid_out(item, inner, raw)}")
    return f"{{\n{inner}" + f",\n{inner}".join(texts) + f"\n{indent}}}"


def _are_one_line_texts(values: Collection[Json]) -> bool:
    return {str}.issuperset(map(type, values)) and "".join(values).isprintable()


def _each_laid_out(values: Sequence[Json], indent: str, raw: bool) -> list[str]:
    """A long list is mostly of values that are alike, and those are laid out a kind and a member at a time."""
    if _are_one_line_texts(values):
        return list(map(quote, values))
    if len(values) < bulk.MANY:
        return [_laid_out(value, indent, raw) for value in values]
    kinds: list[object] = list(map(type, values))
    if dict in kinds:
        kinds = [tuple(value) if kind is dict else kind for kind, value in zip(kinds, values, strict=True)]
    if kinds.count(kind := kinds[0]) < len(kinds):
        groups: dict[object, list[Json]] = {}
        for kind, value in zip(kinds, values, strict=True):
            groups.setdefault(kind, []).append(value)
        texts = {kind: iter(_each_laid_out(group, indent, raw)) for kind, group in groups.items()}
        return [next(texts[kind]) for kind in kinds]
    if kind in (int, Number):
        return list(map(repr if kind is int else attrgetter("text"), values))
    if not isinstance(kind, tuple) or not kind or kind[0] in _MARKERS:
        return [_laid_out(value, indent, raw) for value in values]
    keys, inner = kind if raw else sorted(kind), indent + "  "
    layout = ",\n".join(f"{inner}{quote(key).replace('%', '%%')}: %s" for key in keys)
    columns = [_each_laid_out(list(map(itemgetter(key), values)), inner, raw) for key in keys]
    return list(map(f"{{\n{layout}\n{indent}}}".__mod__, zip(*columns, strict=True)))


def _object(pairs: list[tuple[str, Json]]) -> Json:
    if len(pairs) == 1 and pairs[0][0] in _MARKERS:
        marker, content = pairs[0]
        if marker == "$base64":
            return decode(binascii.a2b_base64(content, strict_mode=True))
        if type(content) is not list or (marker == "$object" and not (content and type(content[0]) is str)):
            raise ValueError(f'a "{marker}" has the wrong shape')
        return "".join(content) if marker == "$lines" else dict([content])
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("an object repeats a key")
    return members


_DECODER = exactjson.decoder(_object)


def from_bytes(data: bytes) -> tuple[str | None, Capture]:
    """The cell's id and its capture, or `ValueError`. Keys that this version does not know count as effects."""
    try:
        stored = _DECODER.decode(data.decode("utf-8-sig"))
    except (RecursionError, TypeError) as problem:
        raise ValueError(str(problem)) from None
    if data.count(b"[") + data.count(b"{") > _DEEPEST and exactjson.depth(stored) > _DEEPEST:
        raise ValueError(f"nested more than {_DEEPEST} levels deep")
    if not isinstance(stored, dict) or not stored.keys() & {"status", "body"}:
        raise ValueError("it is not a capture: an object with status, headers, body and effects")
    cell_id = stored.pop("id", None)
    stored.pop("expect", None)
    unknown = {key: stored.pop(key) for key in list(stored) if key not in Capture._fields}
    _check_shapes(stored)
    for name in ("probes", "applied", "optional", "tolerances"):
        stored[name] = tuple(stored.get(name, ()))
    stored["body"] = as_body(stored.get("body", ""))
    if unknown:
        stored["effects"] = {**stored.get("effects", {}), "$unknown": unknown}
    return cell_id, Capture(**stored)


def expects_status(data: bytes) -> bool:
    """For a file that `from_bytes` has read."""
    expect = _DECODER.decode(data.decode("utf-8-sig")).get("expect")
    return isinstance(expect, dict) and "status" in expect


def _check_shapes(stored: dict[str, Json]) -> None:
    if type(stored.get("observations_version", 1)) is not int:
        raise ValueError('its "observations_version" is not a whole number')
    for name in stored.keys() & _SHAPES.keys():
        value, (container, item) = stored[name], _SHAPES[name]
        items = value.values() if isinstance(value, dict) else value
        if not isinstance(value, container) or not all(map(isinstance, items, repeat(item))):
            raise ValueError(f'its "{name}" has the wrong shape')
