"""A request that was written down elsewhere."""

import base64
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.importers.redact import VARIABLE
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode

MULTIPART_BOUNDARY = "shadow-oracle-boundary"


class SessionStep(NamedTuple):
    """A step of a `ws` script, such as ("send_text", "hello")."""

    kind: str
    value: str


class Session(NamedTuple):
    script: Sequence[SessionStep]
    close: Json = True  # as a `ws` cell has it


class Moment(NamedTuple):
    """When a step of a session or an event of a stream happened."""

    at: float
    heard: str = ""  # the text of a message from the server


class Request(NamedTuple):
    method: str
    origin: str  # the host and port that it was meant for; a cell goes to its own service
    path: str
    headers: list[tuple[str, str]]
    body: str | None = None  # bytes that are not UTF-8 are lone surrogates
    follow: bool = False  # whether it follows redirects
    response: Mapping[str, Json] | None = None  # what it was answered, in the form that a capture holds
    events: int | None = None  # of a stream that the client left before its end
    session: Session | None = None  # what followed a WebSocket handshake
    at: float = 0.0  # when it began, in seconds on any clock
    timeline: Sequence[Moment] = ()  # of each step of its session and then of its end, or of each event
    connection: int | None = None  # shared by the parts into which a session or a stream was cut
    continues: bool = False  # it is such a part, and not the first
    until: Mapping[str, Json] | None = None  # as a step has it

    def header(self, name: str) -> str:
        """By its lower-case name."""
        return ", ".join(value for key, value in self.headers if key.lower() == name)

    def without_headers(self, *names: str) -> "Request":
        return self._replace(headers=[pair for pair in self.headers if pair[0].lower() not in names])

    @property
    def route(self) -> tuple[str, str]:
        return self.method, self.path.partition("?")[0]

    @property
    def title(self) -> str:
        return ("a later part of " if self.continues else "") + " ".join(self.route)

    @property
    def status(self) -> int | None:
        status = self.response["status"] if self.response else None
        return status if isinstance(status, int) else None

    @property
    def succeeded(self) -> bool:
        return self.status is not None and self.status < 400

    @property
    def is_read(self) -> bool:
        if self.session is None:
            return self.continues or self.method in ("GET", "HEAD", "OPTIONS")
        return self.continues and [step.kind for step in self.session.script] in (["await_opcode"], ["await"])

    @property
    def wrote(self) -> bool:
        return self.succeeded and not self.is_read

    @property
    def credentials(self) -> str:
        return self.header("authorization") + self.header("cookie")

    def basic_credentials(self) -> list[str]:
        """The user and the password, if it has them."""
        scheme, _, encoded = self.header("authorization").partition(" ")
        try:
            return decode(base64.b64decode(encoded)).split(":", 1) if scheme.lower() == "basic" else []
        except ValueError:
            return []

    def texts(self) -> list[str]:
        """All in it that can hold a value: the path, each header's value, the body, and each step of a session."""
        script = self.session.script if self.session else ()
        sent = (step.value if step.kind == "send_text" else "" for step in script)
        return [self.path, *(value for _, value in self.headers), self.body or "", *sent]

    def with_texts(self, texts: Sequence[str]) -> "Request":
        path, *rest = texts
        headers = [(name, value) for (name, _), value in zip(self.headers, rest, strict=False)]
        body, *sent = rest[len(headers) :]
        session = self.session
        if session:
            script = [step._replace(value=text or step.value) for step, text in zip(session.script, sent, strict=True)]
            session = session._replace(script=script)
        return self._replace(path=path, headers=headers, body=None if self.body is None else body, session=session)


def split_url(url: str) -> tuple[str, str, str]:
    """Any `user:password`, the host with its port, and the path with its query."""
    rest = re.sub(r"^[A-Za-z][\w+.-]*://", "", url).partition("#")[0]
    authority, path = re.split(r"(?=[/?]|\Z)", rest, maxsplit=1)
    user, _, host = authority.rpartition("@")
    return user, VARIABLE.sub(r"$\1", host), path if path.startswith("/") else "/" + path


def multipart(parts: list[tuple[str, str | None, str | None, str]]) -> tuple[str, str]:
    """The content type and the body for parts of (name, file name, type, content)."""
    boundary = MULTIPART_BOUNDARY
    while any(boundary in content for *_, content in parts):
        boundary += "-x"
    body = ""
    for name, filename, kind, content in parts:
        body += f'--{boundary}\r\nContent-Disposition: form-data; name="{_quoted(name)}"'
        body += f'; filename="{_quoted(filename)}"' if filename is not None else ""
        body += f"\r\nContent-Type: {kind}" if kind else ""
        body += f"\r\n\r\n{content}\r\n"
    return f"multipart/form-data; boundary={boundary}", f"{body}--{boundary}--\r\n"


def _quoted(text: str) -> str:
    return text.replace('"', "%22").replace("\r", "%0D").replace("\n", "%0A")
