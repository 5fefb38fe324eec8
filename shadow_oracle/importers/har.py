"""Reads the requests of a HAR file. Its responses are not used: the golden says what the answers are."""

import base64
import json
from collections import Counter
from contextlib import suppress
from datetime import datetime
from urllib.parse import urlencode

from shadow_oracle.config import nodes
from shadow_oracle.importers.request import Request, multipart, split_url
from shadow_oracle.model.errors import ShadowError, listing, suggest
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode
from shadow_oracle.wire.http import list_items

# They belong to the browser's connection, or ask for encodings that a capture cannot decode.
_LEFT_OUT = frozenset({"host", "connection", "keep-alive", "proxy-connection", "te", "priority", "accept-encoding"})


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
    with suppress(LookupError, TypeError, ValueError):  # the format promises no order; without times, the file's stands
        numbered = sorted(numbered, key=lambda pair: datetime.fromisoformat(pair[1]["startedDateTime"]))
    requests: list[Request] = []
    hollow: list[Request] = []
    for number, entry in numbered:
        try:
            request = _request(entry["request"])
            hollow += [request] if request and _lacks_content(entry["request"], request) else []
        except (LookupError, TypeError, ValueError, AttributeError):
            raise ShadowError(
                f"{name}: log.entries[{number}] is not a request with a method, a url and headers"
            ) from None
        requests += [request] if request else []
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
    return [request for request in requests if request.origin in chosen], notes


def _lacks_content(written: Json, request: Request) -> bool:
    """An exporter may leave out the posted data, or the content of a file in it."""
    if request.body is None:
        return isinstance(size := written.get("bodySize"), int) and size > 0
    posted = written["postData"]
    return not posted.get("text") and any(one.get("fileName") and one.get("value") is None for one in posted["params"])


def _request(written: Json) -> Request | None:
    pairs = [(header["name"].strip(), str(header["value"])) for header in written.get("headers") or ()]
    names = {name.lower() for name, _ in pairs}
    if not written["url"].lower().startswith(("http://", "https://")) or "sec-websocket-key" in names:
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
    return Request(written["method"].upper(), origin, path, headers, body or None)
