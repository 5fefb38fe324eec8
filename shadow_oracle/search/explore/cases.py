"""An input as a flat list of parts, which can be changed or left out one by one, and its way to a cell and back.

A case always has an origin: the cell that it grew from, or an empty one. The origin keeps all that the search leaves
alone, such as the environment, the service and the files that are too large to change.
"""

import base64
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import quote

from shadow_oracle.model import exactjson, placeholders
from shadow_oracle.model.cell import Cell
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode, encode
from shadow_oracle.search.explore.manual import Manual

_LARGEST_TEXT = 20_000  # bytes; a larger fixture is given as it is
_NOT_FOR_A_FILE = re.compile("[\ud800-\udfff]")
_LABELS = ("id", "why", "family", "plane", "expect", "floor")
_REQUEST_KEYS = ("method", "path", "headers", "body", "json")
_ONLY_ALONE = ("repeat", "save")  # beside a single request, and not beside `steps`
_RESERVED_IN_URLS = "%{}:@!$'()*+,;=[]"


class Role(StrEnum):
    SUBCOMMAND = "subcommand"
    OPTION = "option"
    WORD = "word"  # any other argument
    STDIN = "stdin"
    FILE = "file"
    STEP = "step"  # starts a request, and is named for its method; the parts that follow belong to it
    SEGMENT = "segment"
    PARAMETER = "parameter"
    HEADER = "header"
    BODY = "body"
    JSON = "json"


ARGUMENTS = (Role.SUBCOMMAND, Role.OPTION, Role.WORD)
DATA = (Role.STDIN, Role.FILE, Role.BODY, Role.JSON)
BUNDLED = "+"  # the `glue` of the S in -cS


class Part(NamedTuple):
    role: Role
    name: str = ""
    values: tuple[str, ...] = ()
    glue: str = " "  # between an option and its value
    known_as: str = ""  # one name for all the spellings of an option
    step: int = -1  # which of the origin's steps a request grew from

    def holding(self, *values: str) -> "Part":
        return self._replace(values=values)


class Case(NamedTuple):
    origin: int
    parts: tuple[Part, ...]

    @property
    def size(self) -> int:
        return sum(8 + sum(map(len, part.values)) for part in self.parts)

    def places(self, *roles: Role) -> list[int]:
        return [at for at, part in enumerate(self.parts) if part.role in roles]

    def spliced(self, start: int, end: int, *parts: Part) -> "Case":
        return Case(self.origin, (*self.parts[:start], *parts, *self.parts[end:]))

    def with_value(self, at: int, which: int, value: str) -> "Case":
        values = self.parts[at].values
        return self.spliced(at, at + 1, self.parts[at].holding(*values[:which], value, *values[which + 1 :]))

    @property
    def subcommands(self) -> tuple[str, ...]:
        return tuple(part.name for part in self.parts if part.role is Role.SUBCOMMAND)

    def steps(self) -> list[tuple[int, int]]:
        """Where each request starts and ends."""
        starts = self.places(Role.STEP)
        return list(zip(starts, [*starts[1:], len(self.parts)], strict=False))


class Origin(NamedTuple):
    case: Case
    cell: Cell | None = None
    keys: Mapping[str, Json] = {}  # the cell's other keys
    block: Mapping[str, Json] = {}  # and its driver's
    steps: Sequence[Mapping[str, Json]] = ()  # and those of each request
    driver: str = "exec"

    @property
    def is_request(self) -> bool:
        return bool(self.steps)

    @property
    def takes_arguments(self) -> bool:
        return not self.is_request and "run" not in self.block


def origin_of(cell: Cell, number: int, data: str, manual: Manual) -> Origin | None:
    """None for a cell that has nothing that the search could change."""
    name = cell.driver.name
    block = dict(cell.definition.get(name) or {})
    keys = {key: value for key, value in cell.definition.items() if key not in (*_LABELS, name)}
    if cell.driver.needs_service:
        return (
            _request_origin(Origin(Case(number, ()), cell, keys, block, driver=name), data) if name == "http" else None
        )
    if name != "exec":
        return None
    words = block.pop("args", ())
    if "run" in block and (plain := _plain_call(block["run"])) is not None:
        del block["run"]
        words = plain
    parts = arguments(words, manual)
    if (text := _text_of(block.get("stdin"), data)) is not None:
        parts.append(Part(Role.STDIN, values=(text,)))
        del block["stdin"]
    files = dict(keys.pop("files", {}))
    for path, source in list(files.items()):
        if not path.endswith("/") and (text := _text_of(source, data)) is not None:
            parts.append(Part(Role.FILE, path, (text,)))
            del files[path]
    if "run" in block and not parts:
        return None
    return Origin(Case(number, tuple(parts)), cell, {**keys, **({"files": files} if files else {})}, block)


def _plain_call(line: str) -> list[str] | None:
    """The arguments of a shell line that does nothing but call the binary."""
    unquoted = re.sub(r"'[^']*'", "", line.strip())
    words = placeholders.shell_words(line)
    return words[1:] if words and words[0] == "{{bin}}" and not re.search(r"[|&;<>()$`*?\[~#\n]", unquoted) else None


def arguments(words: Sequence[str], manual: Manual) -> list[Part]:
    """Groups each option with its values, so that `words_of` gives the same words again."""
    parts: list[Part] = []
    left = list(words)
    while left:
        word = left.pop(0)
        if word in manual.subcommands and not any(part.role is Role.WORD for part in parts):
            parts.append(Part(Role.SUBCOMMAND, word))
            manual = manual.subcommands[word]
        elif word == "--":
            parts += [Part(Role.OPTION, word), *(Part(Role.WORD, values=(each,)) for each in left)]
            break
        elif not re.match(r"--?[^\W\d]", word) and word not in manual.by_name:
            parts.append(Part(Role.WORD, values=(word,)))
        else:
            parts += _option(word, left, manual)
    return parts


def _option(word: str, left: list[str], manual: Manual) -> list[Part]:
    name, equals, value = word.partition("=")
    if option := manual.by_name.get(name):
        if equals:
            return [Part(Role.OPTION, name, (value,), "=", option.name)]
        count = 0 if option.is_value_optional else len(option.takes)
        return [Part(Role.OPTION, name, tuple(left.pop(0) for _ in left[:count]), known_as=option.name)]
    if not word.startswith("--") and (first := manual.by_name.get(word[:2])):
        if first.takes:
            return [Part(Role.OPTION, word[:2], (word[2:],), "", first.name)]
        rest = [manual.by_name.get(f"-{letter}") for letter in word[2:]]
        if all(each and not each.takes for each in rest):
            bundled = (Part(Role.OPTION, f"-{c}", (), BUNDLED, manual.by_name[f"-{c}"].name) for c in word[2:])
            return [Part(Role.OPTION, word[:2], known_as=first.name), *bundled]
    return [Part(Role.OPTION, name, (value,), "=") if equals else Part(Role.OPTION, word)]


def words_of(case: Case) -> list[str]:
    words: list[str] = []
    for part in case.parts:
        if part.role not in ARGUMENTS:
            continue
        if part.glue == BUNDLED and words and re.fullmatch(r"-[^\W\d]+", words[-1]):
            words[-1] += part.name[1:]
        elif part.values and part.glue in ("=", ""):
            words.append(part.name + part.glue + part.values[0])
        else:
            words += [part.name, *part.values] if part.name else part.values
    return words


def _text_of(source: Json, data: str) -> str | None:
    if isinstance(source, str):
        return source
    if not isinstance(source, dict) or len(source) != 1:
        return None
    if "base64" in source:
        content = base64.b64decode(source["base64"])
    elif "from" in source:
        path = os.path.join(data, source["from"].removeprefix("{{data}}/"))
        if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_TEXT or os.access(path, os.X_OK):
            return None
        with open(path, "rb") as file:
            content = file.read()
    else:
        return source.get("text")
    return placeholders.escape(decode(content))


def _written(text: str) -> Json:
    if not _NOT_FOR_A_FILE.search(text):
        return text
    return {"base64": base64.b64encode(encode(text.replace("{{lbrace}}", "{{"))).decode()}


def _request_origin(origin: Origin, data: str) -> Origin | None:
    block = dict(origin.block)
    requests = block.pop("steps", None) or [{key: block.pop(key) for key in (*_REQUEST_KEYS, "save") if key in block}]
    if "raw" in block:
        return None
    parts: list[Part] = []
    others = []
    for number, request in enumerate(requests):
        rest = {key: value for key, value in request.items() if key != "expect"}
        if request.keys() & {"restart", "raw", "ws"}:
            parts.append(Part(Role.STEP, step=number))
        else:
            parts += [Part(Role.STEP, rest.pop("method", "GET"), step=number), *_request_parts(rest, data)]
        others.append(rest)
    return origin._replace(case=origin.case._replace(parts=tuple(parts)), block=block, steps=others)


def _request_parts(request: dict[str, Json], data: str) -> Iterator[Part]:
    """Takes out of `request` what it gives."""
    if request.get("path", "/").startswith("/"):
        yield from path_parts(request.pop("path", "/"))
    yield from (Part(Role.HEADER, name, (value,)) for name, value in request.pop("headers", ()))
    if "json" in request:
        yield Part(Role.JSON, values=(exactjson.dumps(exactjson.exact(request.pop("json"))),))
    elif (text := _text_of(request.get("body"), data)) is not None:
        yield Part(Role.BODY, values=(text,))
        del request["body"]


def path_parts(target: str) -> Iterator[Part]:
    path, _, query = target.partition("?")
    yield from (Part(Role.SEGMENT, values=(segment,)) for segment in path.split("/")[1:] if path != "/")
    for name, equals, value in (pair.partition("=") for pair in query.split("&") if query):
        yield Part(Role.PARAMETER, name, (value,) if equals else ())


def definition(case: Case, origin: Origin) -> dict[str, Json]:
    """The cell as it would be written, but for its id."""
    block = _request_block(case, origin) if origin.is_request else _command_block(case, origin)
    files = {part.name: _written(part.values[0]) for part in case.parts if part.role is Role.FILE}
    staged = {"files": {**origin.keys.get("files", {}), **files}} if files else {}
    return {**origin.keys, **staged, origin.driver: block}


def _command_block(case: Case, origin: Origin) -> dict[str, Json]:
    block: dict[str, Json] = {"args": words_of(case)} if origin.takes_arguments else {}
    stdin = "".join(part.values[0] for part in case.parts if part.role is Role.STDIN)
    return {**block, **origin.block, **({"stdin": _written(stdin)} if stdin else {})}


def _request_block(case: Case, origin: Origin) -> dict[str, Json]:
    requests = [_request(case.parts[start:end], origin) for start, end in case.steps()]
    block = dict(origin.block)
    if len(requests) == 1 and not requests[0].keys() & {"restart", "ws"}:
        only = {key: value for key, value in requests[0].items() if key not in ("operation", "save")}
        own = {name.lower() for name, _ in only.get("headers", ())}
        if shared := [pair for pair in block.pop("headers", ()) if pair[0].lower() not in own]:
            only["headers"] = [*shared, *only.get("headers", ())]
        return {**block, **only}
    return {**{key: value for key, value in block.items() if key not in _ONLY_ALONE}, "steps": requests}


def _request(parts: Sequence[Part], origin: Origin) -> dict[str, Json]:
    first, *rest = parts
    others = origin.steps[first.step] if first.step >= 0 else {}
    if not first.name:
        return dict(others)

    def encoded(text: str, also: str = "") -> str:
        return quote(encode(text), _RESERVED_IN_URLS + also)

    path = "/" + "/".join(encoded(part.values[0]) for part in rest if part.role is Role.SEGMENT)
    query = ["=".join(encoded(t, "/?") for t in (p.name, *p.values)) for p in rest if p.role is Role.PARAMETER]
    request: dict[str, Json] = {} if first.name == "GET" else {"method": first.name}
    request["path"] = path + ("?" + "&".join(query) if query else "")
    headers = [[part.name, part.values[0]] for part in rest if part.role is Role.HEADER]
    for part in rest:
        if part.role is Role.JSON and (value := _as_json(part.values[0])):
            request["json"] = value[0]
        elif part.role in (Role.JSON, Role.BODY):
            request["body"] = _written(part.values[0])
            if part.role is Role.JSON and all(name.lower() != "content-type" for name, _ in headers):
                headers.append(["Content-Type", "application/json"])
    return {**request, **({"headers": headers} if headers else {}), **others}


def _as_json(text: str) -> list[Json]:
    """The value, if a cell can hold it as one."""
    try:
        value = exactjson.loads(text)
    except ValueError:
        return []
    return [] if value is None or any(map(_NOT_FOR_A_FILE.search, exactjson.texts(value))) else [value]
