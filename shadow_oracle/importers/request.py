"""A request that was written down elsewhere."""

import re
from typing import NamedTuple

from shadow_oracle.importers.redact import VARIABLE

MULTIPART_BOUNDARY = "shadow-oracle-boundary"


class Request(NamedTuple):
    method: str
    origin: str  # the host and port that it was meant for; a cell goes to its own service
    path: str
    headers: list[tuple[str, str]]
    body: str | None = None  # bytes that are not UTF-8 are lone surrogates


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
