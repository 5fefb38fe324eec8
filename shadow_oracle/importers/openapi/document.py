"""Reads an OpenAPI document as a list of operations. A `$ref` may lead into another file, and never to the network."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from shadow_oracle.config import nodes
from shadow_oracle.config.schema import AnyJson
from shadow_oracle.model import pointer
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json

Schema = Mapping[str, Json]
PATH_PARAMETER = re.compile(r"\{([^{}]+)\}")
_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_IGNORED_HEADERS = ("accept", "content-type", "authorization")  # the specification says so of such parameters
_MOST_HOPS = 50


class Parameter(NamedTuple):
    name: str
    place: str  # path, query, header or cookie
    schema: Schema  # with the parameter's own examples
    is_required: bool
    style: str
    explodes: bool


class Body(NamedTuple):
    media_type: str
    schema: Schema
    is_required: bool


class Operation(NamedTuple):
    method: str
    path: str  # with its {parameters}
    prefix: str  # the path of its server
    parameters: Sequence[Parameter]
    body: Body | None
    success: Schema  # the first 2xx response
    schemes: Sequence[Schema]  # the security schemes of its first requirement

    @property
    def streams(self) -> bool:
        content = self.success.get("content")
        return isinstance(content, dict) and [*content] == ["text/event-stream"]

    @property
    def title(self) -> str:
        return f"{self.method} {self.path}"


class Document:
    def __init__(self, path: str) -> None:
        self.name = nodes.shown_path(path)
        self._files: dict[str, Json] = {}
        self._root = self._load(os.path.abspath(path))
        if isinstance(self._root, dict) and "swagger" in self._root:
            raise ShadowError(f"{self.name} is Swagger 2.0; convert it to OpenAPI 3 first")
        if not isinstance(self._root, dict) or not re.match(r"3\.\d", str(self._root.get("openapi"))):
            raise ShadowError(f'{self.name} is not an OpenAPI document, since it has no "openapi: 3.0" or "3.1"')

    def _load(self, path: str) -> Json:
        if path not in self._files:
            self._files[path] = _with_whole_references(AnyJson().read(nodes.read_file(path)), path)
        return self._files[path]

    def resolved(self, value: Json) -> Schema:
        """What stands beside a `$ref` wins over what it leads to."""
        for _ in range(_MOST_HOPS):
            if not isinstance(value, dict):
                return {}
            if not isinstance(reference := value.get("$ref"), str):
                return value
            path, _, place = reference.partition("#")
            if "://" in path:
                raise ShadowError(f"{self.name}: the $ref {reference} is not fetched; bundle it into the document")
            try:
                target = pointer.resolve(self._load(path), unquote(place))
            except (LookupError, ValueError):
                raise ShadowError(f"{nodes.shown_path(path)}: a $ref leads to #{place}, and nothing is there") from None
            siblings = {key: item for key, item in value.items() if key != "$ref"}
            value = {**target, **siblings} if isinstance(target, dict) else siblings
        raise ShadowError(f"{self.name}: the $ref to #{place} leads round in a circle")

    def operations(self) -> Iterator[Operation]:
        for path, written in self.resolved(self._root.get("paths")).items():
            item = self.resolved(written)
            for method in (key for key in item if key in _METHODS and path.startswith("/")):
                try:
                    yield self._operation(method.upper(), path, item, self.resolved(item[method]))
                except (LookupError, TypeError, ValueError, AttributeError):
                    raise self.damaged(f"{method.upper()} {path}") from None

    def damaged(self, operation: str) -> ShadowError:
        return ShadowError(f"{self.name}: {operation} is not written as OpenAPI has it; check it with a validator")

    def _operation(self, method: str, path: str, item: Schema, written: Schema) -> Operation:
        declared = [self.resolved(one) for owner in (item, written) for one in owner.get("parameters") or ()]
        implied = [{"name": name, "in": "path"} for name in PATH_PARAMETER.findall(path)]
        by_name = {(one["in"], str(one["name"])): one for one in (*implied, *declared)}
        parameters = [
            self._parameter(one)
            for (place, name), one in by_name.items()
            if not (place == "header" and name.lower() in _IGNORED_HEADERS)
        ]
        responses = self.resolved(written.get("responses"))
        success = next((responses[status] for status in sorted(responses) if status.startswith("2")), None)
        requirements = written.get("security", self._root.get("security")) or ()
        known = self.resolved(self.resolved(self._root.get("components")).get("securitySchemes"))
        first = next(filter(None, requirements), ())
        schemes = [self.resolved(known.get(name)) for name in ([first] if isinstance(first, str) else first)]
        servers = written.get("servers") or item.get("servers") or self._root.get("servers") or [{"url": ""}]
        body = self._body(self.resolved(written.get("requestBody")))
        return Operation(method, path, _prefix(servers[0]), parameters, body, self.resolved(success), schemes)

    def _parameter(self, written: Schema) -> Parameter:
        place = written["in"]
        holder = next(iter(written["content"].values())) if "content" in written else written
        style = "json" if "content" in written else written.get("style", "simple" if place == "path" else "form")
        explodes = written.get("explode", style == "form" and place == "query")
        is_required = place == "path" or written.get("required") is True
        return Parameter(str(written["name"]), place, self._with_examples(holder), is_required, style, explodes)

    def _body(self, written: Schema) -> Body | None:
        content = self.resolved(written.get("content"))
        if not content:
            return None
        media_type = min(content, key=lambda name: ("json" not in name, "form" not in name))
        schema = self._with_examples(self.resolved(content[media_type]))
        return Body(media_type.replace("*/*", "application/json"), schema, written.get("required") is True)

    def _with_examples(self, holder: Schema) -> Schema:
        named = map(self.resolved, self.resolved(holder.get("examples")).values())
        examples = [*([holder["example"]] if "example" in holder else []), *(e["value"] for e in named if "value" in e)]
        return {**self.resolved(holder.get("schema")), **({"examples": examples} if examples else {})}


def _prefix(server: Schema) -> str:
    url = PATH_PARAMETER.sub(lambda name: str(server["variables"][name[1]]["default"]), server["url"])
    path = urlsplit(url).path.strip("./")
    return f"/{path}" if path else ""


def _with_whole_references(value: Json, file: str) -> Json:
    """Each `$ref` names its file in full, so that it can be followed from anywhere."""
    if isinstance(value, list):
        return [_with_whole_references(item, file) for item in value]
    if not isinstance(value, dict):
        return value
    members = {key: _with_whole_references(item, file) for key, item in value.items()}
    if isinstance(reference := members.get("$ref"), str) and "://" not in reference:
        other, _, place = reference.partition("#")
        path = os.path.normpath(os.path.join(os.path.dirname(file), unquote(other))) if other else file
        members["$ref"] = f"{path}#{place}"
    return members
