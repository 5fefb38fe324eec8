"""One call of an operation, from its values to the request that carries them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote

from shadow_oracle.importers.openapi.document import PATH_PARAMETER, Body, Operation, Parameter, Schema
from shadow_oracle.importers.openapi.values import ABSENT
from shadow_oracle.importers.redact import SAVED_VARIABLE, VARIABLE
from shadow_oracle.importers.request import Request, multipart
from shadow_oracle.model import exactjson
from shadow_oracle.model.exactjson import Json

_SEPARATORS = {"spaceDelimited": "%20", "pipeDelimited": "|"}


class Bare(str):
    """Text that stands in a JSON body without quotes: a saved number, or a body that is broken on purpose."""

    __slots__ = ()


class Call(NamedTuple):
    operation: Operation
    arguments: Mapping[tuple[str, str], Json]  # by place and name
    body: Json = ABSENT
    has_credentials: bool = True
    why: str = ""


def request_of(call: Call, credential: str | None, files: frozenset[str]) -> Request:
    """`files` are the members of the body that are uploads."""
    operation = call.operation
    pairs: dict[str, list[tuple[str, str]]] = {"path": [], "query": [], "header": [], "cookie": []}
    for parameter in operation.parameters:
        if (value := call.arguments.get((parameter.place, parameter.name), ABSENT)) is not ABSENT:
            pairs[parameter.place] += _pairs(parameter, value)
    for scheme in operation.schemes if credential and call.has_credentials else ():
        place, name, before = _credential_place(scheme)
        pairs[place].append((name, f"{before}{credential}"))
    path = operation.prefix + PATH_PARAMETER.sub(lambda name: dict(pairs["path"])[name[1]], operation.path)
    if pairs["query"]:
        path += "?" + _joined(pairs["query"], "&")
    headers = pairs["header"] + ([("Cookie", _joined(pairs["cookie"], "; "))] if pairs["cookie"] else [])
    if operation.body is None or call.body is ABSENT:
        # Such a stream may never end.
        return Request(operation.method, "", path, headers, events=1 if operation.streams else None)
    media_type, body = _encoded(operation.body, call.body, files)
    return Request(operation.method, "", path, [*headers, ("Content-Type", media_type)], body)


def _credential_place(scheme: Schema) -> tuple[str, str, str]:
    if scheme.get("type") == "apiKey":
        return scheme["in"], scheme["name"], ""
    return "header", "Authorization", f"{scheme.get('scheme', 'bearer').capitalize()} "


def _joined(pairs: list[tuple[str, str]], separator: str) -> str:
    return separator.join(f"{name}={value}" for name, value in pairs)


def _text(value: Json) -> str:
    return value if isinstance(value, str) else "" if value is None else exactjson.dumps(value)


def _escaped(value: Json) -> str:
    text = _text(value)
    return text if SAVED_VARIABLE.fullmatch(text) or VARIABLE.fullmatch(text) else quote(text, safe="")


def _pairs(parameter: Parameter, value: Json) -> Iterator[tuple[str, str]]:
    name = quote(parameter.name, safe="[]$") if parameter.place == "query" else parameter.name
    written = _text if parameter.place == "header" else _escaped
    if parameter.style == "json" or not isinstance(value, list | dict):
        yield name, written(value)
    elif isinstance(value, dict) and parameter.style == "deepObject":
        yield from ((f"{name}[{_escaped(key)}]", written(item)) for key, item in value.items())
    elif parameter.explodes and parameter.place == "query":
        members = value.items() if isinstance(value, dict) else ((parameter.name, item) for item in value)
        yield from ((quote(key, safe="[]$"), written(item)) for key, item in members)
    else:
        items = [part for member in value.items() for part in member] if isinstance(value, dict) else value
        yield name, _SEPARATORS.get(parameter.style, ",").join(map(written, items))


def _encoded(body: Body, value: Json, files: frozenset[str]) -> tuple[str, str]:
    if "json" in body.media_type:
        return body.media_type, _json(value)
    if not isinstance(value, dict) or not ("form" in body.media_type or "multipart" in body.media_type):
        return body.media_type.replace("/*", "/octet-stream"), _text(value)
    fields = [(name, one) for name, item in value.items() for one in (item if isinstance(item, list) else [item])]
    if "multipart" not in body.media_type:
        return body.media_type, _joined([(_escaped(name), _escaped(item)) for name, item in fields], "&")
    return multipart(
        [
            (name, "upload.txt", "text/plain", _text(item)) if name in files else (name, None, None, _text(item))
            for name, item in fields
        ]
    )


def _json(value: Json) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{exactjson.dumps(key)}: {_json(item)}" for key, item in value.items()) + "}"
    return value if isinstance(value, Bare) else exactjson.dumps(value)
