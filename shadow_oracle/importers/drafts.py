"""New cells as they will be written, from a command line or a request."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shadow_oracle.disk import which
from shadow_oracle.importers.arguments import without_secrets
from shadow_oracle.importers.inputs import Fixtures, not_copied, read_input
from shadow_oracle.importers.redact import SAVED_VARIABLE, VARIABLE, Redactor, names_a_secret
from shadow_oracle.importers.request import Request
from shadow_oracle.model import limits
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import encode

_INLINE_CHARACTERS = 4000
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")
_ANY_VARIABLE = re.compile("([\ufdd0\ufdd2][\\w-]+[\ufdd1\ufdd3])")
_UNREAD_CODING = re.compile(r"(?i)\b(?:br|zstd|dcb|dcz)\b")


class Draft(NamedTuple):
    family: str
    name: str
    content: dict[str, Json]


class Command(NamedTuple):
    args: Sequence[str] = ()
    stdin: str | None = None
    files: Sequence[str] = ()
    env: Sequence[str] = ()  # NAME=VALUE


class Drafter:
    def __init__(self, redactor: Redactor, fixtures: Fixtures) -> None:
        self.redactor, self.fixtures = redactor, fixtures
        self.notes: list[str] = []
        self._not_copied: list[str] = []

    def name(self, words: str) -> str:
        text = VARIABLE.sub(" ", self.redactor.marked(words))
        return re.sub(r"[\W_]+", "-", text).strip("-")[:48].rstrip("-")

    def text(self, text: str) -> str:
        if _NOT_TEXT.search(text):
            raise ShadowError("an argument, a path or a header is not UTF-8 text, so a cells file cannot hold it")
        return self.redactor.finished(text)

    def _content(self, text: str, name: str) -> Json:
        """In the cell if it is short text, else as a fixture. Only text in the cell can hold a placeholder."""
        marked = self.redactor.marked(text)
        if not _NOT_TEXT.search(text) and (len(text) <= _INLINE_CHARACTERS or _ANY_VARIABLE.search(marked)):
            return self.redactor.finished(text)
        if VARIABLE.search(marked):
            raise ShadowError(f"the {name} holds a secret among bytes that are not text; write this cell by hand")
        return {"from": self.fixtures.of_bytes(name, encode(text))}

    def requests(self, requests: Sequence[Request]) -> list[Draft]:
        """A cell for each. Nothing is known of their answers, except that a credential is meant to be taken."""
        # Every secret is found before any text is finished, since one may stand unnamed in an earlier request.
        drafts = []
        for request in [hidden(request, self.redactor) for request in requests]:
            content: dict[str, Json] = {"http": self.request_keys(request)}
            if any(VARIABLE.search(value) and _holds_credentials(name) for name, value in request.headers):
                content["expect"] = {"status_not": [401, 403]}
            drafts.append(Draft("http", self.request_name(request), content))
        return drafts

    def request_name(self, request: Request) -> str:
        return self.name(f"{request.method.lower()} {SAVED_VARIABLE.sub('', request.path)}")

    def request_keys(self, request: Request) -> dict[str, Json]:
        """As an `http` cell, or a step of one, has them."""
        block: dict[str, Json] = {} if request.method == "GET" else {"method": self.text(request.method)}
        block["path"] = self.text(request.path)
        if pairs := [(self.text(name), self.text(value)) for name, value in self._sendable_headers(request)]:
            block["headers"] = (
                dict(pairs) if len({name.lower() for name, _ in pairs}) == len(pairs) else list(map(list, pairs))
            )
        if request.continues:
            block = {}
        if request.until:
            block["until"] = self._with_finished_texts(request.until)
        if request.body is not None:
            block["body"] = self._body(request.body)
        if request.follow:
            block["follow"] = True
        if request.events:
            block["events"] = request.events
        if request.session:
            script = [{kind: self.text(value)} for kind, value in request.session.script]
            block["ws"] = {
                "script": script,
                **({} if request.session.close is True else {"close": request.session.close}),
            }
        return block

    def _with_finished_texts(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {self.text(key): self._with_finished_texts(member) for key, member in value.items()}
        return self.text(value) if isinstance(value, str) else value

    def _sendable_headers(self, request: Request) -> Iterator[tuple[str, str]]:
        for name, value in request.headers:
            if name.lower() == "content-length":  # the client writes it, for the body that it really sends
                continue
            if name.lower() == "accept-encoding" and _UNREAD_CODING.search(value):
                self.note("Accept-Encoding no longer offers br or zstd, since rules cannot reach such a body.")
                value = ", ".join(item.strip() for item in value.split(",") if not _UNREAD_CODING.search(item))
                value = value or "identity"
            yield name, value

    def _body(self, body: str) -> Json:
        """Bytes that are not text cannot hold a placeholder, so an upload with a token in it is written in pieces."""
        pieces = _ANY_VARIABLE.split(self.redactor.marked(body))
        if len(pieces) == 1 or not _NOT_TEXT.search(body):
            return self._content(body, "body")
        return [self._content(piece, "body") for piece in pieces if piece]

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def command(self, command: Command) -> Draft:
        files: dict[str, Json] = {}
        staged = [self._with_files_staged(word, files) for word in command.args]
        args = without_secrets(staged, self.redactor, lambda word: word in files or os.path.exists(word))
        for path in command.files:
            if not os.path.exists(path):
                raise ShadowError(f"--file {path} does not exist")
            if refusal := self.fixtures.refusal(path):
                raise ShadowError(f"--file {path} cannot be copied, since {refusal}")
            self._stage(path, files)
        env = {}
        for setting in command.env:
            name, equals, value = setting.partition("=")
            if not equals or not name:
                raise ShadowError("--env takes NAME=VALUE")
            env[name] = self.redactor.hide(name, value, f"--env {name}") if names_a_secret(name) else value
        block: dict[str, Json] = {"args": list(map(self.text, args))}
        for path in self._not_copied:
            if not any(os.path.abspath(given) == os.path.abspath(path) for given in (*command.files, *command.args)):
                self.note(f"{path} is not copied with its folder. If the cell needs it, add --file {path}")
        if command.stdin is not None:
            block["stdin"] = self._content(command.stdin, "stdin")
        if env:
            block["env"] = {self.text(name): self.text(value) for name, value in env.items()}
        if args and (
            which(args[0]) if os.sep not in args[0] else os.access(args[0], os.X_OK) and os.path.isfile(args[0])
        ):
            self.notes.append(f'"{args[0]}" is passed to the binary under test. If it is that binary, leave it out.')
        name = self.name(" ".join(args)) or ("args" if args else "no-args")
        return Draft("cli", name, {**({"files": files} if files else {}), "exec": block})

    def _with_files_staged(self, word: str, files: dict[str, Json]) -> str:
        """An argument may be a path, or end in one: `--config=PATH`, `@PATH`, `-fPATH`."""
        for lead in ("", *re.findall(r"^[^=]*=@?|^@|^-[A-Za-z](?=.*[./])", word)):
            path = word[len(lead) :]
            if not path.strip("./") or not (os.path.isfile(path) or os.path.isdir(path)):
                continue
            if (
                os.path.isabs(path)
                and _is_outside(path)
                and (os.path.isdir(path) or re.match("/(dev|proc|sys)/", path))
            ):
                self.notes.append(f"{path} is not copied, so the cell depends on this machine; --file copies it.")
            elif refusal := self.fixtures.refusal(path):
                self.notes.append(f"{path} is not copied, since {refusal}. The cell will not find it.")
            else:
                staged = self._stage(path, files)
                return word if os.path.normpath(path) == staged and ".." not in path else lead + staged
            break
        return word

    def copy_of(self, path: str) -> Json:
        """A file or folder, as a value of a cell's `files`."""
        text = read_input(path) if os.path.isfile(path) and os.path.getsize(path) <= limits.STORED_BYTES else ""
        if VARIABLE.search(self.redactor.marked(text)):
            return self._content(text, f"file {path}")
        return {"from": self.fixtures.of_path(path)}

    def _stage(self, path: str, files: dict[str, Json]) -> str:
        """Gives its name in the cell's directory."""
        name = os.path.basename(os.path.abspath(path)) if _is_outside(path) else os.path.relpath(path)
        source = self.copy_of(path)
        self._not_copied += not_copied(path)
        if files.setdefault(self.text(name), source) != source:
            raise ShadowError(f'two different files would both be "{name}" in the cell; copy them below this directory')
        return name


def hidden(request: Request, redactor: Redactor) -> Request:
    """With a variable in place of each secret."""
    path, *others = request.texts()
    headers = [redactor.header(name, value) for name, value in request.headers]
    bodies = [text if _NOT_TEXT.search(text) else redactor.text(text, "the body") for text in others[len(headers) :]]
    return request.with_texts([redactor.text(path, "the query"), *headers, *bodies])


def _holds_credentials(header: str) -> bool:
    return header.lower() == "cookie" or names_a_secret(header)


def _is_outside(path: str) -> bool:
    return os.path.relpath(path).split(os.sep)[0] == os.pardir
