"""Reads the requests of a HAR file. Its responses serve to link them, and give the statuses to expect."""

import base64
import json
import re
from collections import Counter
from contextlib import suppress
from datetime import datetime
from urllib.parse import parse_qsl, quote, unquote_plus, urlencode

from shadow_oracle.config import nodes
from shadow_oracle.importers.flows.streams import Message, as_session, count_events
from shadow_oracle.importers.request import Request, multipart, split_url
from shadow_oracle.model.capture import header_map
from shadow_oracle.model.errors import ShadowError, listing, suggest
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import Spool, decode, encode
from shadow_oracle.wire.content import body_form
from shadow_oracle.wire.http import list_items
from shadow_oracle.wire.websocket import BINARY, TEXT, Frame

# They belong to the browser's connection, or ask for encodings that a capture cannot decode.
_LEFT_OUT = frozenset({"host", "connection", "keep-alive", "proxy-connection", "te", "priority", "accept-encoding"})
_EMPTY_UPLOAD = re.compile(r'filename="[^"]+"\r\n(?:[\w-]+:[^\r\n]*\r\n)*\r\n\r\n--')


def read_har(path: str, host: str | None) -> tuple[list[Request], list[str]]:
    """The requests to `host`, else to the one most asked; and notes on what was passed over."""
    name = nodes.shown_path(path)
    try:
        entries = list(json.loads(nodes.read_text(path))["log"]["entries"])
    except json.JSONDecodeError as problem:
        raise ShadowError(f"{name}:{problem.lineno}: not JSON ({problem.msg}); export the HAR file again") from None
    except (LookupError, TypeError, ValueError, RecursionError):
        raise ShadowError(f"{name}: not a HAR file, since it has no list at log.entries") from None
    numbered = list(enumerate(entries))
    times = [0.0] * len(entries)
    # The format promises no order. Without times, the file's stands.
    with suppress(LookupError, TypeError, ValueError, OverflowError):
        times = [datetime.fromisoformat(entry["startedDateTime"]).timestamp() for entry in entries]
    numbered.sort(key=lambda pair: times[pair[0]])
    requests: list[Request] = []
    hollow: list[Request] = []
    altered: list[Request] = []
    for number, entry in numbered:
        try:
            request = _answered(_request(entry["request"]), entry)
            hollow += [request] if request and _lacks_content(entry["request"], request) else []
            altered += [request] if request and hollow[-1:] != [request] and _has_another_length(request) else []
        except (LookupError, TypeError, ValueError, AttributeError):
            raise ShadowError(
                f"{name}: log.entries[{number}] is not a request with a method, a url and headers, "
                "or its response is damaged"
            ) from None
        requests += [request._replace(at=times[number])] if request else []
    hosts = Counter(request.origin for request in requests)
    if not hosts:
        raise ShadowError(f"{name} holds no HTTP request; record some, and export it again")
    host = host or hosts.most_common(1)[0][0]
    chosen = [host] if host in hosts else [origin for origin in hosts if origin.rpartition(":")[0] == host]
    if not chosen:
        raise ShadowError(f'{name} has no request to "{host}"{suggest(host, hosts)}')
    notes = []
    if others := [f"{origin} ({count})" for origin, count in hosts.items() if origin not in chosen]:
        notes.append(f"Took the requests to {listing(chosen)}, and not those to {listing(others)}; choose with --host.")
    if skipped := len(entries) - len(requests):
        notes.append(f"Passed over {skipped} that {'is' if skipped == 1 else 'are'} not plain HTTP.")
    if lacking := [f"{one.method} {one.path.partition('?')[0]}" for one in hollow if one.origin in chosen]:
        notes.append(f"The file leaves out a body or an upload of {listing(sorted(set(lacking)))}; add it to the cell.")
    if differing := {f"{one.method} {one.path.partition('?')[0]}" for one in altered if one.origin in chosen}:
        notes.append(
            f"The file's body of {listing(sorted(differing))} is not as long as its Content-Length, so it is not the "
            "one that was sent. The cell sends the file's; check it."
        )
    if left_out := sorted(_headers_left_out(entries)):
        notes.append(f"Left out the headers that belong to the recorded connection: {listing(left_out, 20)}.")
    return [request for request in requests if request.origin in chosen], notes


def _headers_left_out(entries: list[Json]) -> set[str]:
    written = {header["name"].strip().lower() for entry in entries for header in entry["request"].get("headers") or ()}
    return written & _LEFT_OUT - {"host", "connection"}


def _answered(request: Request | None, entry: Json) -> Request | None:
    """With its response, and any session that followed. A request that failed or was never sent has the status 0."""
    response = entry.get("response") or {}
    if request is None or not isinstance(response.get("status"), int) or response["status"] < 100:
        return None if request is None or request.header("sec-websocket-key") else request
    # Firefox writes the values of a repeated header on the lines of one.
    pairs = [(one["name"], line) for one in response.get("headers") or () for line in str(one["value"]).split("\n")]
    headers = header_map(pairs)
    if "set-cookie" not in headers and response.get("cookies"):
        headers["set-cookie"] = [f"{one['name']}={one['value']}; Path=/" for one in response["cookies"]]
    content = response.get("content") or {}
    text, body = content.get("text") or "", Spool()
    body.write(base64.b64decode(text) if content.get("encoding") == "base64" else text.encode(errors="replace"))
    form = {"status": response["status"], "headers": headers, "body": body_form(body, content.get("mimeType") or "")}
    if request.header("sec-websocket-key"):
        if "_webSocketMessages" not in entry:
            return None
        return as_session(request._replace(response=form), map(_frame, entry["_webSocketMessages"]), closes=True)
    is_stream = "event-stream" in (content.get("mimeType") or "")
    return request._replace(response=form, events=(count_events(form) or 1) if is_stream else None)


def _frame(message: Json) -> Message:
    is_binary = message.get("opcode") == BINARY
    payload = base64.b64decode(message["data"]) if is_binary else message["data"].encode(errors="replace")
    return float(message.get("time") or 0), message["type"] == "send", Frame(BINARY if is_binary else TEXT, payload)


def _lacks_content(written: Json, request: Request) -> bool:
    """An exporter may leave out the posted data, or the content of a file in it."""
    if request.body is None:
        return isinstance(size := written.get("bodySize"), int) and size > 0
    posted = written["postData"]
    if posted.get("text"):
        return _EMPTY_UPLOAD.search(request.body) is not None
    return any(one.get("fileName") and one.get("value") in (None, "", "(binary)") for one in posted["params"])


def _has_another_length(request: Request) -> bool:
    stated = request.header("content-length")
    return bool(stated) and stated != str(len(encode(request.body or "")))


def _as_sent(text: str, headers: list[tuple[str, str]]) -> str:
    """mitmproxy writes a body that is not UTF-8 as one character for each byte, and only its length tells."""
    if ("content-length", str(len(text))) in [(name.lower(), value) for name, value in headers]:
        with suppress(UnicodeEncodeError):
            return decode(text.encode("latin-1"))
    return text


def _request(written: Json) -> Request | None:
    pairs = [(header["name"].strip(), str(header["value"])) for header in written.get("headers") or ()]
    names = {name.lower() for name, _ in pairs}
    if not written["url"].lower().startswith(("http://", "https://", "ws://", "wss://")):
        return None
    options = list_items(",".join(value for name, value in pairs if name.lower() == "connection"))
    left_out = _LEFT_OUT.union(options)
    headers = [(name, value) for name, value in pairs if name.lower() not in left_out and not name.startswith(":")]
    if len(crumbs := [pair for pair in headers if pair[0].lower() == "cookie"]) > 1:
        # HTTP/2 may split the header, and HTTP/1.1 allows only one.
        headers = [pair for pair in headers if pair not in crumbs]
        headers.append((crumbs[0][0], "; ".join(value for _, value in crumbs)))
    elif "cookie" not in names and written.get("cookies"):
        headers.append(("Cookie", "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in written["cookies"])))
    posted = written.get("postData") or {}
    body, kind, fields = posted.get("text"), posted.get("mimeType"), posted.get("params")
    if body and posted.get("encoding") == "base64":
        body = decode(base64.b64decode(body))
    elif isinstance(body, str) and body:
        body = _as_sent(body, headers)
    elif fields and not body and (kind or "").startswith("multipart/"):
        parts = [(one["name"], one.get("fileName"), one.get("contentType"), one.get("value") or "") for one in fields]
        kind, body = multipart(parts)
        headers = [(name, value) for name, value in headers if name.lower() != "content-type"]
    elif fields and not body:
        body = urlencode([(field["name"], "" if field.get("value") is None else field["value"]) for field in fields])
    if not isinstance(body, str | None):
        raise TypeError("a body is text")
    if body and kind and all(name.lower() != "content-type" for name, _ in headers):
        headers.append(("Content-Type", str(kind)))
    _, origin, path = split_url(written["url"])
    # Insomnia lists the parameters apart from the URL. Browsers write them in both places.
    listed = [(one["name"], one.get("value") or "") for one in written.get("queryString") or ()]
    in_url = {name for name, _ in parse_qsl(path.partition("?")[2], keep_blank_values=True)}
    if apart := [pair for pair in listed if pair[0] and not in_url & {pair[0], unquote_plus(pair[0])}]:
        path += ("&" if "?" in path else "?") + urlencode(apart, quote_via=quote)
    return Request(written["method"].upper(), origin, path, headers, body or None)
