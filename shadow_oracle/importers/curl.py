"""Reads a curl command as the requests that it would send. It sends none."""

import base64
import os
import re
from collections.abc import Iterator
from urllib.parse import quote_plus, unquote

from shadow_oracle.importers.inputs import read_input
from shadow_oracle.importers.redact import VARIABLE
from shadow_oracle.importers.request import Request, multipart, split_url
from shadow_oracle.importers.shell import words
from shadow_oracle.model.errors import ShadowError, suggest
from shadow_oracle.model.text import encode

_SHORT = {
    "X": "request", "H": "header", "d": "data", "F": "form", "u": "user", "b": "cookie", "A": "user-agent",
    "e": "referer", "r": "range", "T": "upload-file", "G": "get", "I": "head", "o": "output", "w": "write-out",
    "m": "max-time", "D": "dump-header", "c": "cookie-jar", "x": "proxy", "E": "cert", "s": "silent",
    "S": "show-error", "v": "verbose", "i": "include", "k": "insecure", "L": "location", "f": "fail", "g": "globoff",
    "N": "no-buffer", "O": "remote-name", "J": "remote-header-name", "#": "progress-bar", "4": "ipv4", "6": "ipv6",
    "q": "disable",
}  # fmt: skip
_HEADERS = {"user-agent": "User-Agent", "referer": "Referer", "cookie": "Cookie", "range": "Range"}
_DATA = ("data", "data-ascii", "data-raw", "data-binary", "data-urlencode", "json")
_FLAGS = ("get", "head", "compressed")
_VALUED = (
    *_HEADERS, *_DATA, "request", "header", "form", "form-string", "user", "oauth2-bearer", "upload-file", "url",
    "url-query",
)  # fmt: skip
# These change how curl connects or what it prints, and not the request.
_IDLE_FLAGS = (
    "silent", "show-error", "verbose", "include", "show-headers", "insecure", "location", "location-trusted", "fail",
    "fail-with-body", "globoff", "no-buffer", "remote-name", "remote-header-name", "progress-bar", "no-progress-meter",
    "ipv4", "ipv6", "disable", "http1.1", "http2", "http2-prior-knowledge", "http3", "basic", "path-as-is", "raw",
    "no-keepalive", "retry-all-errors", "retry-connrefused", "tlsv1.2", "tlsv1.3",
)  # fmt: skip
_IDLE_VALUED = (
    "output", "write-out", "max-time", "connect-timeout", "dump-header", "cookie-jar", "proxy", "noproxy", "cert",
    "key", "cacert", "capath", "retry", "retry-delay", "retry-max-time", "max-redirs", "resolve", "connect-to",
    "limit-rate", "unix-socket", "trace", "trace-ascii",
)  # fmt: skip
_KNOWN = (*_FLAGS, *_VALUED, *_IDLE_FLAGS, *_IDLE_VALUED)

Options = list[tuple[str, str]]


def _options(arguments: list[str]) -> Iterator[tuple[str, str]]:
    rest = arguments[::-1]
    while rest:
        word = rest.pop()
        if not word.startswith("-"):
            yield "url", word
            continue
        if word.startswith("--"):
            shown, equals, attached = word.partition("=")
            name, given = shown[2:], attached if equals else None
        else:
            shown, name, given = word[:2], _SHORT.get(word[1:2], ""), word[2:] or None
        if name not in _KNOWN:
            hint = suggest(shown, [f"--{known}" for known in _KNOWN])
            raise ShadowError(
                f"curl's {shown} is not an option that a cell can keep; leave it out{hint * ('mean' in hint)}"
            )
        if name in _FLAGS or name in _IDLE_FLAGS:
            rest += [f"-{given}"] if given and not word.startswith("--") else []
            yield name, ""
        elif given is None and not rest:
            raise ShadowError(f"curl's {shown} needs a value")
        else:
            yield name, rest.pop() if given is None else given


def _encoded(value: str) -> str:
    """As --data-urlencode has it: `text`, `name=text`, `@file` or `name@file`."""
    sign = "=" if "=" in value else "@" if "@" in value else ""
    name, _, text = value.partition(sign) if sign else ("", "", value)
    pieces = re.split(f"({VARIABLE.pattern.replace('(', '(?:')})", read_input(text) if sign == "@" else text)
    pieces[::2] = [quote_plus(encode(piece)) for piece in pieces[::2]]
    return (f"{name}=" if name else "") + "".join(pieces)


def _data(name: str, value: str) -> str:
    if name == "data-urlencode":
        return _encoded(value)
    if name == "data-raw" or not value.startswith("@"):
        return value
    content = read_input(value[1:])
    return content if name in ("data-binary", "json") else re.sub("[\r\n]", "", content)


def _form_part(option: str, value: str) -> tuple[str, str | None, str | None, str]:
    name, equals, content = value.partition("=")
    if not equals:
        raise ShadowError(f"curl's --{option} takes NAME=VALUE")
    if option == "form-string":
        return name, None, None, content
    content, *settings = re.split(r";\s*(type|filename)=", content)
    given = {key: text.strip('"') for key, text in zip(settings[::2], settings[1::2], strict=True)}
    if content.startswith("@"):
        import mimetypes

        path = content[1:].strip('"')
        kind = given.get("type") or mimetypes.MimeTypes().guess_type(path)[0] or "application/octet-stream"
        return name, given.get("filename", os.path.basename(path)), kind, read_input(path)
    content = read_input(content[1:]) if content.startswith("<") else re.sub(r'^"(.*)"$', r"\1", content)
    return name, given.get("filename"), given.get("type"), content


def _body(options: Options) -> tuple[str | None, dict[str, str]]:
    """The body, and the headers that curl sends with it."""
    data = [(name, _data(name, value)) for name, value in options if name in _DATA]
    parts = [_form_part(name, value) for name, value in options if name in ("form", "form-string")]
    uploads = [value for name, value in options if name == "upload-file"]
    if bool(data) + bool(parts) + len(uploads) > 1:
        raise ShadowError("the curl command has more than one body; keep one of --data, --form and --upload-file")
    if parts:
        kind, body = multipart(parts)
        return body, {"Content-Type": kind}
    if any(name == "json" for name, _ in data):
        return "".join(text for _, text in data), {"Content-Type": "application/json", "Accept": "application/json"}
    if data:
        return "&".join(text for _, text in data), {"Content-Type": "application/x-www-form-urlencoded"}
    return read_input(uploads[0]) if uploads else None, {}


def _basic(credentials: str) -> str:
    if VARIABLE.search(credentials):
        raise ShadowError("a cell cannot encode a variable for --user; use -H 'Authorization: Basic $ENCODED'")
    return "Basic " + base64.b64encode(encode(credentials + (":" if ":" not in credentials else ""))).decode()


def _headers(options: Options, implied: dict[str, str]) -> list[tuple[str, str]]:
    implied, written, named = dict(implied), [], set()
    for option, value in options:
        if option == "cookie":
            if "=" not in value and not VARIABLE.search(value):
                raise ShadowError("curl's --cookie names a cookie jar; give the cookies as NAME=VALUE")
            implied["Cookie"] = "; ".join(filter(None, (implied.get("Cookie"), value)))
        elif option in _HEADERS:
            implied[_HEADERS[option]] = ("bytes=" if option == "range" else "") + value
        elif option in ("user", "oauth2-bearer"):
            implied["Authorization"] = _basic(value) if option == "user" else f"Bearer {value}"
        elif option == "compressed":
            implied["Accept-Encoding"] = "gzip, deflate"
        elif option == "header":
            for line in read_input(value[1:]).strip().splitlines() if value.startswith("@") else [value]:
                name, colon, text = line.partition(":")
                if not colon and not line.endswith(";"):
                    raise ShadowError("curl's --header takes 'Name: value'")
                named.add(name.rstrip(";").lower())
                # "Name:" takes a header away, and "Name;" sends it empty.
                written += [(name.rstrip(";"), text.strip())] if text.strip() or not colon else []
    return written + [(name, value) for name, value in implied.items() if name.lower() not in named]


def read_curl(command: str) -> list[Request]:
    arguments = words(command)
    if arguments and os.path.basename(arguments[0]) in ("curl", "curl.exe"):
        del arguments[0]
    options = list(_options(arguments))
    last = dict(options)
    body, implied = _body(options)
    query = [value[1:] if value.startswith("+") else _encoded(value) for name, value in options if name == "url-query"]
    if "get" in last and body is not None:
        query, body, implied = [body, *query], None, {}
    method = "HEAD" if "head" in last else "PUT" if "upload-file" in last else "GET" if body is None else "POST"
    requests = []
    headers: dict[str, list[tuple[str, str]]] = {}  # by the URL's user
    for url in (value for name, value in options if name == "url"):
        if not re.match(r"(?i)https?://\S|(?![\w+.-]+://)[^\s/]+(?:/|$)|/", url):
            raise ShadowError("the curl command has a word that is no option and no http URL; check its quotes")
        user, origin, path = split_url(url)
        if "upload-file" in last and path.endswith("/"):
            path += os.path.basename(last["upload-file"])
        path += ("&" if "?" in path else "?") * bool(query) + "&".join(query)
        if user not in headers:
            login = {"Authorization": _basic(unquote(user))} if user else {}
            headers[user] = _headers(options, {**implied, **login})
        requests.append(Request(last.get("request", method), origin, path, list(headers[user]), body))
    if not requests:
        raise ShadowError("the curl command has no URL; put the whole command in quotes after --curl")
    return requests
