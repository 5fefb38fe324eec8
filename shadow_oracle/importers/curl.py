"""Reads a curl command as the requests that it would send. It sends none."""

import base64
import os
import re
from collections.abc import Callable, Iterator
from urllib.parse import quote, quote_plus, unquote

from shadow_oracle.importers.curl_urls import expanded, without_dot_segments
from shadow_oracle.importers.inputs import read_input
from shadow_oracle.importers.redact import VARIABLE
from shadow_oracle.importers.request import Request, multipart, split_url
from shadow_oracle.importers.shell import words
from shadow_oracle.model.errors import ShadowError, listing, suggest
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
_FLAGS = ("get", "head", "compressed", "location", "location-trusted", "globoff", "path-as-is")
_VALUED = (
    *_HEADERS, *_DATA, "request", "header", "form", "form-string", "user", "oauth2-bearer", "upload-file", "url",
    "url-query",
)  # fmt: skip
# These change how curl connects or what it prints, and not the request.
_IDLE_FLAGS = (
    "silent", "show-error", "verbose", "include", "show-headers", "insecure", "fail",
    "fail-with-body", "no-buffer", "remote-name", "remote-header-name", "progress-bar", "no-progress-meter",
    "ipv4", "ipv6", "disable", "http1.1", "http2", "http2-prior-knowledge", "http3", "basic", "raw",
    "no-keepalive", "retry-all-errors", "retry-connrefused", "tlsv1.2", "tlsv1.3",
)  # fmt: skip
_IDLE_VALUED = (
    "output", "write-out", "max-time", "connect-timeout", "dump-header", "cookie-jar", "proxy", "noproxy", "cert",
    "key", "cacert", "capath", "retry", "retry-delay", "retry-max-time", "max-redirs", "resolve", "connect-to",
    "limit-rate", "unix-socket", "trace", "trace-ascii",
)  # fmt: skip
# Of those, a server could tell these from their absence, so leaving one out is said.
_NOTICEABLE = (
    "http2", "http2-prior-knowledge", "http3", "cookie-jar", "proxy", "cert", "key", "retry", "max-redirs",
    "limit-rate", "unix-socket",
)  # fmt: skip
# All that curl guesses from a file's name.
_FILE_TYPES = {
    ".gif": "image/gif", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".png": "image/png", ".svg": "image/svg+xml",
    ".txt": "text/plain", ".htm": "text/html", ".html": "text/html", ".pdf": "application/pdf",
    ".xml": "application/xml",
}  # fmt: skip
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
    if re.search(r';\s*(?:headers|encoder)=|^@[^";]*,|^\(', content):
        raise ShadowError(f"a cell cannot keep the headers, the encoder or the several files of --form {name}=…")
    content, *settings = re.split(r";\s*(type|filename)=", content)
    if ";" in content and not content.lstrip("@<").startswith('"'):
        raise ShadowError(f'curl would cut --form {name}=… off at its ";"; use --form-string to send all of it')
    given = {key: text.strip('"') for key, text in zip(settings[::2], settings[1::2], strict=True)}
    path = content[1:].strip('"') if content.startswith(("@", "<")) else None
    filename = given.get("filename", os.path.basename(path or "")) if content.startswith("@") else None
    if path is None:
        filename, content = given.get("filename"), re.sub(r'^"(.*)"$', r"\1", content.strip())
    guessed = _file_type(filename) or _file_type(path) or ("application/octet-stream" if path and filename else None)
    kind = given.get("type") or (None if guessed == "text/plain" and filename is None else guessed)
    return name, filename, kind, content if path is None else read_input(path)


def _file_type(name: str | None) -> str | None:
    return _FILE_TYPES.get(os.path.splitext(name or "")[1].lower())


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
    if uploads:
        return read_input(uploads[0]), {"Transfer-Encoding": "chunked"} if uploads[0] == "-" else {}
    if not data:
        return None, {}
    body = data[0][1] + "".join(text if name == "json" else f"&{text}" for name, text in data[1:])
    if any(name == "json" for name, _ in data):
        return body, {"Content-Type": "application/json", "Accept": "application/json"}
    return body, {"Content-Type": "application/x-www-form-urlencoded"}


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
        elif option == "range":
            implied["Range"] = f"bytes={value}" if "-" in value else f"bytes={value}-"
        elif option in _HEADERS:
            implied[_HEADERS[option]] = value.removesuffix(";auto") if option == "referer" else value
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
    if boundary := implied.get("Content-Type", "").partition("; boundary=")[2]:
        # A form keeps its boundary, whichever type it is given.
        given = [(name, f"{text}; boundary={boundary}") for name, text in written if name.lower() == "content-type"]
        written = [pair for pair in written if pair[0].lower() != "content-type"] + given[:1]
    return written + [(name, value) for name, value in implied.items() if value and name.lower() not in named]


def _notes(options: Options) -> Iterator[str]:
    last = dict(options)
    if dropped := [f"--{name}" for name in last if name in _NOTICEABLE]:
        yield f"Left out {listing(dropped)}: a cell makes one plain HTTP/1.1 connection to its own service."
    if "location" in last and "request" in last:
        yield "A cell follows redirects as a browser does, so after a 301, 302 or 303 it does not keep to -X."
    if "location" in last and last.get("referer", "").endswith(";auto"):
        yield "The Referer stays as it is after a redirect, though curl's ;auto would change it."
    named = {re.split("[:;]", value)[0].lower() for name, value in options if name == "header"}
    if "content-length" in named:
        yield "Left out Content-Length: a cell sends the length of its body. To send another, use `raw`."
    if not ("user-agent" in {*named, *last} and ("accept" in named or "json" in last)):
        yield "What curl adds by itself (User-Agent, Accept: */*, Expect) is not sent; give it with -H if it matters."


def _paths(url_path: str, options: Options, query: list[str], note: Callable[[str], object]) -> Iterator[str]:
    last = dict(options)
    for whole in [url_path] if "globoff" in last else expanded(url_path, note):
        path, mark, own_query = whole.partition("?")
        path = path if "path-as-is" in last else without_dot_segments(path)
        if "upload-file" in last and path.endswith("/") and last["upload-file"] != "-":
            path += quote(encode(os.path.basename(last["upload-file"])))
        joined = "&".join(filter(None, [own_query, *query]))
        yield path + ("?" + joined if mark or joined else "")


def read_curl(command: str, note: Callable[[str], object] = lambda text: None) -> list[Request]:
    """`note` is told of each way in which the cells will differ from what curl sends."""
    arguments = words(command)
    if arguments and os.path.basename(arguments[0]) in ("curl", "curl.exe"):
        del arguments[0]
    options = [("location" if name == "location-trusted" else name, value) for name, value in _options(arguments)]
    last = dict(options)
    body, implied = _body(options)
    query = [value[1:] if value.startswith("+") else _encoded(value) for name, value in options if name == "url-query"]
    if "get" in last and body is not None and any(name in last for name in _DATA):
        if query:
            raise ShadowError("curl ignores --url-query when --get has data; give it all with --data-urlencode")
        query, body, implied = [body], None, implied if "json" in last else {}
    if body is not None and ("range" in last or "head" in last):
        raise ShadowError("the curl command has a body beside --range or --head; give the header or method outright")
    method = "HEAD" if "head" in last else "PUT" if "upload-file" in last else "GET" if body is None else "POST"
    requests = []
    headers: dict[str, list[tuple[str, str]]] = {}  # by the URL's user
    for url in (value for name, value in options if name == "url"):
        if not re.match(r"(?i)https?://\S|(?![\w+.-]+://)[^\s/]+(?:/|$)|/", url):
            raise ShadowError("the curl command has a word that is no option and no http URL; check its quotes")
        user, origin, url_path = split_url(url)
        if user not in headers:
            login = {"Authorization": _basic(unquote(user))} if user else {}
            headers[user] = _headers(options, {**implied, **login})
        requests += [
            Request(last.get("request", method), origin, path, list(headers[user]), body, "location" in last)
            for path in _paths(url_path, options, query, note)
        ]
    if not requests:
        raise ShadowError("the curl command has no URL; put the whole command in quotes after --curl")
    for text in _notes(options):
        note(text)
    return requests
