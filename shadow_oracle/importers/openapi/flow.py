"""Builds one flow of calls.

A call that needs a thing, by an id in its path or its body, comes after the call that creates such a thing. The id is
saved with a default, so where the server does not take the made-up values the flow still runs, and the recording says
which operations never got a 2xx.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from shadow_oracle.importers.drafts import Drafter
from shadow_oracle.importers.flows import names
from shadow_oracle.importers.openapi.calls import Bare, Call, request_of
from shadow_oracle.importers.openapi.document import PATH_PARAMETER, Document, Operation, Parameter
from shadow_oracle.importers.openapi.values import ABSENT, Values
from shadow_oracle.importers.redact import saved_variable
from shadow_oracle.model import exactjson, placeholders, pointer
from shadow_oracle.model.exactjson import Json

_NO_SUCH_NUMBER = 987654321
_MOST_FILTERED = 5  # further things in a list, which differ in what it can be filtered by


class Flow:
    def __init__(
        self, document: Document, operations: Sequence[Operation], drafter: Drafter, credential: str | None, seed: str
    ) -> None:
        self._document, self._operations = document, operations
        self._drafter, self._credential = drafter, credential
        self._values = Values(document, seed)
        self._ids: dict[str, Json] = {}  # by the path of the thing, with {} for each parameter
        self.steps: list[dict[str, Json]] = []

    def send(self, call: Call, **keys: Json) -> None:
        body = call.operation.body
        members = self._values.members(self._values.flat(body.schema)) if body else {}
        files = frozenset(
            name
            for name, member in members.items()
            for schema in (member, self._values.flat(member.get("items")))
            if schema.get("format") == "binary" or "contentMediaType" in schema
        )
        step = self._drafter.request_keys(request_of(call, self._credential, files))
        self.steps.append({**({"_why": placeholders.escape(call.why)} if call.why else {}), **step, **keys})

    def usual(self, operation: Operation, is_full: bool = False, uses_examples: bool = True) -> Call:
        """Sends what it needs first."""
        arguments = {}
        for parameter in operation.parameters:
            if parameter.place == "path":
                arguments["path", parameter.name] = self._id(_thing(operation.path, parameter.name), parameter)
            elif parameter.is_required or is_full:
                arguments[parameter.place, parameter.name] = self._values.usual(parameter.schema, is_full)
        if operation.body is None:
            return Call(operation, arguments)
        body = self._values.usual(operation.body.schema, is_full, uses_examples=uses_examples)
        return Call(operation, arguments, self._with_references(operation, body))

    def _with_references(self, operation: Operation, body: Json, unless: str = "") -> Json:
        """A member such as `owner_id` gets the id of an owner."""
        if not isinstance(body, dict):
            return body
        body = dict(body)
        for name, value in body.items():
            if name == unless or not names.is_id(name) or not names.noun(name) or isinstance(value, dict | list):
                continue
            for other in self._operations:
                last = other.path.rstrip("/").rpartition("/")
                is_its_path = names.noun(last[0].rpartition("/")[2]) == names.noun(name) and last[2].startswith("{")
                if is_its_path and not shape(other.path).startswith(shape(operation.path)):
                    parameter = next(one for one in other.parameters if f"{{{one.name}}}" in last[2])
                    found = self._id(shape(other.path), parameter)
                    body[name] = Bare(found) if isinstance(found, str) and not isinstance(value, str) else found
                    break
        return body

    def _id(self, thing: str, parameter: Parameter) -> Json:
        if thing not in self._ids:
            self._ids[thing] = self._values.usual(parameter.schema)
            self._create(thing, parameter)
        return self._ids[thing]

    def forget(self, operation: Operation) -> None:
        self._ids.pop(shape(operation.path), None)

    def reader(self, operation: Operation) -> Operation | None:
        """The GET of its path, or else of the nearest path above it."""
        own = shape(operation.path) + "/"
        reads = [one for one in self._operations if one.method == "GET" and not one.streams and shape(one.path)]
        above = [one for one in reads if own.startswith(shape(one.path) + "/")]
        return max(above, key=lambda one: len(shape(one.path)), default=None)

    def fill(self, listing: Operation) -> bool:
        """Makes things for it to list, since an empty list shows no order, page or filter. Gives whether it could."""
        path = shape(listing.path)
        if (creator := self.creator(path + "/{}")) is None or creator.method != "POST" or path.endswith("}"):
            return False
        usual = self.usual(creator)
        filters = {f"/{one.name}" for one in listing.parameters if one.place == "query"}
        filtered = (call for call in self.variations(usual, valid=True) if call.why.partition(" ")[0] in filters)
        others = [self.usual(creator, is_full, uses_examples=False) for is_full in (False, True)]
        for call in (usual, *others, *islice(filtered, _MOST_FILTERED)):
            self.send(call._replace(why="the list gets something to show"))
        return True

    def pages(self, usual: Call) -> Iterator[Call]:
        """A limit or an offset that cuts a short list in the middle, as its bounds do not."""
        for parameter in usual.operation.parameters:
            schema = self._values.flat(parameter.schema)
            if parameter.place == "query" and schema.get("type") == "integer" and "enum" not in schema:
                arguments = {**usual.arguments, ("query", parameter.name): 2}
                yield usual._replace(arguments=arguments, why=f"{parameter.name} is 2")

    def creator(self, thing: str) -> Operation | None:
        routes = {(one.method, shape(one.path)): one for one in self._operations}
        collection = thing.rpartition("/")[0]
        if direct := routes.get(("POST", collection)) or routes.get(("PUT", thing)):
            return direct
        # /tasks/{} may be made only below its owner, by POST /projects/{}/tasks.
        ending = "/{}/" + collection.rpartition("/")[2]
        nested = [one for (method, path), one in routes.items() if method == "POST" and path.endswith(ending)]
        return min(nested, key=lambda one: len(shape(one.path)), default=None) if "{}" not in collection else None

    def _create(self, thing: str, parameter: Parameter) -> None:
        if (creator := self.creator(thing)) is None:
            return
        call = self.usual(creator)
        chosen = call.body.get(parameter.name) if isinstance(call.body, dict) else None
        if creator.method == "PUT" or (chosen is not None and not names.is_id(parameter.name)):
            self._ids[thing] = self._ids[thing] if creator.method == "PUT" else chosen
            self.send(call)
            return
        name = f"{names.subject(thing.replace('{}', ''))}_id".lstrip("0123456789")
        name += str(len(self.steps)) if saved_variable(name) in self._ids.values() else ""
        # A client may choose the id, and then the response need not repeat it.
        if isinstance(call.body, dict) and isinstance(own := call.body.get("id", chosen), str | int):
            self._ids[thing] = own
        default = self._ids[thing] if isinstance(self._ids[thing], str) else exactjson.dumps(self._ids[thing])
        source = {**self._id_source(creator, parameter.name), "default": default}
        self.send(call, save={name: {key: placeholders.escape(text) for key, text in source.items()}})
        self._ids[thing] = saved_variable(name)

    def _id_source(self, creator: Operation, parameter: str) -> dict[str, str]:
        resolved = self._document.resolved
        for link in map(resolved, resolved(creator.success.get("links")).values()):
            if found := re.fullmatch(r"\$response\.body#(/.*)", str(resolved(link.get("parameters")).get(parameter))):
                return {"pointer": found[1]}
        wanted = [parameter, *names.words(parameter)[-1:], "id", "_id", "uuid"]
        for media in resolved(creator.success.get("content")).values():
            top = self._values.flat(resolved(media).get("schema")).get("properties", {})
            holders = {"": top} | {
                pointer.child("", name): self._values.flat(member).get("properties", {}) for name, member in top.items()
            }
            for place, members in holders.items():
                if name := next((name for name in wanted if name in members), None):
                    return {"pointer": pointer.child(place, name)}
        if any(name.lower() == "location" for name in resolved(creator.success.get("headers"))):
            return {"header": "location", "match": "([^/]+)/?$"}
        return {"match": rf'"(?:{"|".join(map(re.escape, dict.fromkeys(wanted)))})":\s*"?([^",}}]+)'}

    def variations(self, usual: Call, valid: bool) -> Iterator[Call]:
        """Each differs from the usual call in one thing."""
        operation = usual.operation
        if not valid and operation.schemes and self._credential:
            yield usual._replace(has_credentials=False, why="no credentials")
        for parameter in operation.parameters:
            key = parameter.place, parameter.name
            for label, value in self._parameter_cases(parameter, operation, valid):
                yield usual._replace(arguments={**usual.arguments, key: value}, why=f"{parameter.name} is {label}")
        if (body := operation.body) is None:
            return
        if not valid and body.is_required:
            yield usual._replace(body=ABSENT, why="the body is missing")
        if not valid and "json" in body.media_type:
            yield usual._replace(body=Bare('{"'), why="the body is not JSON")
        for case in self._values.cases(body.schema):
            if case.is_valid == valid:
                value = self._with_references(operation, case.value, unless=case.place[1:].partition("/")[0])
                yield usual._replace(body=value, why=f"{case.place or 'the body'} is {case.label}")

    def _parameter_cases(self, parameter: Parameter, operation: Operation, valid: bool) -> Iterator[tuple[str, Json]]:
        if parameter.place == "path":
            if not valid:
                other = self._values.usual(parameter.schema, uses_examples=False)
                yield "unknown", _NO_SUCH_NUMBER if exactjson.is_number(other) else other
            elif self.creator(_thing(operation.path, parameter.name)):
                return  # any other value names nothing
        elif parameter.is_required and not valid:
            yield "missing", ABSENT
        elif valid and not parameter.is_required:
            yield "given", self._values.usual(parameter.schema)
        for case in self._values.cases(parameter.schema):
            # In a URL or a header, a number is as good a text as any.
            is_text_anyway = case.label == "of the wrong type" and case.value != "text"
            if case.is_valid == valid and not is_text_anyway and (case.value != "" or parameter.place != "path"):
                yield case.label, case.value


def shape(path: str) -> str:
    """The same for two paths that name their parameters differently."""
    return PATH_PARAMETER.sub("{}", path).rstrip("/")


def _thing(path: str, parameter: str) -> str:
    """The path up to and with a parameter."""
    return shape(path.partition(f"{{{parameter}}}")[0] + "{}")
