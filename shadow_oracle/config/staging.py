"""The `files` of a cell or a service, and the checks on the placeholders that they leave for run time."""

import os
import re
from collections.abc import Collection, Iterator
from typing import Any

from shadow_oracle.config.locate import require_file
from shadow_oracle.config.nodes import Node, shown_path
from shadow_oracle.config.schema import Checked, Either, Fields, Flag, ListOf, MapOf, Name, Record, Scope, Text
from shadow_oracle.model import exactjson, placeholders
from shadow_oracle.model.errors import suggest
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.settings import StagedFile
from shadow_oracle.model.text import decode


def decode_base64(text: str) -> bytes:
    import base64

    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError as problem:
        raise ValueError(f"not valid base64 ({problem})") from None


def _mode(text: str) -> int:
    if not re.fullmatch("(0o?)?[0-7]{3,4}", text):
        raise ValueError('write it in octal, as in "0755"')
    return int(text, 8)


def _nanoseconds(text: str) -> int:
    from datetime import datetime

    if not (found := re.fullmatch(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?Z", text)):
        raise ValueError("write it in UTC, as in 2021-06-30T12:00:00Z")
    return int(datetime.fromisoformat(found[1] + "Z").timestamp()) * 10**9 + int((found[2] or "").ljust(9, "0"))


FILES = MapOf(
    Either(
        Text(),
        Record(
            {
                "from": Name("A file or folder in the data directory."),
                "text": Text("The content."),
                "base64": Checked(decode_base64, "The content, for bytes that are not text."),
                "link": Name("The target of a symbolic link."),
                "template": Flag("Fill the placeholders in a `from` file."),
                "mode": Checked(_mode, "Permissions, in octal."),
                "mtime": Checked(_nanoseconds, "When it was last changed. Default: 2020-01-01T00:00:00Z."),
            },
            one_of=("from", "text", "base64", "link"),
        ),
    ),
    "Files to stage, by path in the work directory. `~/` is its HOME; a path that ends in `/` is an empty folder.",
    verbatim=True,
)


def _check_word(text: str) -> None:
    if "\0" in text:
        raise ValueError("no process can be given a NUL character; pass it in stdin or in a file")


class _Environment(MapOf):
    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        variables = super().convert(node, scope, name)
        for key in variables:
            if not key or "=" in key or "\0" in key:
                raise variables.error(key, f'"{key}" cannot name an environment variable; write NAME: value')
        return variables


WORD = Checked(_check_word)
ENV = _Environment(WORD, "Added to the fixed environment.", verbatim=True)
IGNORE_FILES = ListOf(Name(), "Globs for what to leave out of effects.files, with all below it.", single=True)
USES = ListOf(Name(), "Other paths in the data directory that it reads, so that editing them is skew.", single=True)


def staged_files(files: Fields, data: str, scope: Scope, may_be_absent: bool = False) -> tuple[StagedFile, ...]:
    plain_files = {os.path.normpath(path) for path, spec in files.items() if isinstance(spec, str) and path[-1:] != "/"}
    for path in files:
        if (parent := os.path.dirname(os.path.normpath(path))) in plain_files:
            raise files.error(path, f'"{parent}" is staged as a file, so "{path}" cannot be inside it')
    return tuple(_timed(_staged_file(path, files, data, scope, may_be_absent), files[path]) for path in files)


def _timed(file: StagedFile, spec: str | Fields) -> StagedFile:
    return file if isinstance(spec, str) or "mtime" not in spec else file._replace(mtime=_nanoseconds(spec["mtime"]))


def _staged_file(path: str, files: Fields, data: str, scope: Scope, may_be_absent: bool) -> StagedFile:
    if os.path.isabs(path) or ".." in path.split("/") or "\0" in path or os.path.normpath(path) in (".", "~"):
        raise files.error(path, f'"{path}" is not inside the work directory; use a relative path without ".."')
    spec = files[path]
    if isinstance(spec, str):
        return StagedFile(path, text=spec)
    mode = _mode(spec["mode"]) if "mode" in spec else None
    if "from" not in spec:
        content = decode_base64(spec["base64"]) if "base64" in spec else None
        return StagedFile(path, text=spec.get("text"), content=content, link=spec.get("link"), mode=mode)
    relative = spec["from"].removeprefix("{{data}}/")
    source = os.path.normpath(os.path.join(data, relative))
    if "{{" in relative or (may_be_absent and not os.path.exists(source)):
        return StagedFile(path, source=relative if "{{" in relative else source, mode=mode)
    require_file(data, relative, spec.where("from"))
    if not spec.get("template"):
        return StagedFile(path, source=source, mode=mode)
    if os.path.isdir(source):
        raise spec.error("template", "a folder cannot be a template; list its files one by one")
    with open(source, "rb") as file:
        template = decode(file.read()).split("\n")
    name = shown_path(source)
    text = "\n".join(scope.fill(line, Node(line, name, number)) for number, line in enumerate(template, 1))
    executable = 0o755 if os.stat(source).st_mode & 0o100 else None
    return StagedFile(path, text=text, source=source, template=True, mode=executable if mode is None else mode)


def check_placeholders(scope: Scope, declared: Collection[str] = ()) -> frozenset[str]:
    for name, where in scope.pending.items():
        if not placeholders.is_built_in(name) and name not in declared:
            hint = suggest(name, [*placeholders.BUILT_IN, *declared, *scope.variables])
            raise where.error(f"unknown placeholder {{{{{name}}}}}{hint} (a literal {{{{ is written {{{{lbrace}}}})")
    return frozenset(scope.pending)


def used_paths(definition: Fields, files: tuple[StagedFile, ...], data: str, scope: Scope) -> tuple[str, ...]:
    """What a definition reads in the data directory: staged sources, `uses`, and paths spelled with `{{data}}`."""
    if not files and not scope.pending and "uses" not in definition:
        return ()
    paths = [file.source for file in files if file.source and os.path.isabs(file.source)]
    paths += [require_file(data, relative, definition.where("uses")) for relative in definition.get("uses", ())]
    if "data" in scope.pending:
        paths += _spelled_paths([definition, [file.text for file in files]], data)
    return tuple(dict.fromkeys(paths))


def _spelled_paths(value: Json, data: str) -> Iterator[str]:
    for text in exactjson.texts(value):
        for found in re.finditer(r"\{\{data\}\}[\"']?/([^\"'\n]+)", text):
            # A name may hold spaces, or be followed by more of a shell line.
            for relative in (found[1], re.split(r"[\s;|&<>)]", found[1])[0]):
                if os.path.exists(path := os.path.normpath(os.path.join(data, relative))) and path != data:
                    yield path
                    break
