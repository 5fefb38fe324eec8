"""What surrounds one request: bytes that come from a file, and the values that are saved from its response."""

import os
from collections.abc import Mapping
from typing import Any

from shadow_oracle.model import exactjson, pointer
from shadow_oracle.model.capture import body_text, json_body, unwrap
from shadow_oracle.model.errors import Broken, Unrunnable
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.patterns import search
from shadow_oracle.model.text import encode
from shadow_oracle.wire.cookies import read_set_cookie


def title(spec: Mapping[str, Any]) -> str:
    return "a raw request" if "raw" in spec else f"{spec.get('method', 'GET')} {spec.get('path', '/')[:200]}"


def with_bytes(spec: Mapping[str, Any], data: str) -> Mapping[str, Any]:
    for key in ("body", "raw"):
        if isinstance(source := spec.get(key), dict):
            return {**spec, key: _bytes(source, data)}
        if isinstance(source, list):
            pieces = (encode(piece) if isinstance(piece, str) else _bytes(piece, data) for piece in source)
            return {**spec, key: b"".join(pieces)}
    return spec


def _bytes(source: Mapping[str, str], data: str) -> bytes:
    if "base64" in source:
        from base64 import b64decode

        return b64decode("".join(source["base64"].split()))
    try:
        with open(os.path.join(data, source["from"]), "rb") as file:
            return file.read()
    except FileNotFoundError:
        raise Unrunnable("absent-fixture", f"{source['from']} does not exist") from None


def describe(form: Mapping[str, Json]) -> str:
    said = body_text(form["body"]).strip()[:200]
    return f"{form['status']}" + (f" ({said})" if said else "")


def document(body: Json) -> Json:
    """The JSON in a body, whatever its label. Raises `LookupError` if there is none."""
    kind, content = unwrap(json_body(body) if isinstance(body, str) else body)
    if kind is None:
        raise LookupError("it is not JSON")
    return content


def saved_values(spec: Mapping[str, Any], form: Mapping[str, Json]) -> dict[str, str]:
    values = {}
    for name, source in spec.get("save", {}).items():
        try:
            values[name] = saved_value({"pointer": source} if isinstance(source, str) else source, form)
        except LookupError:
            wanted = source if isinstance(source, str) else " ".join(f"{key} {text}" for key, text in source.items())
            raise Broken(f'cannot save "{name}" from {wanted}: {title(spec)} answered {describe(form)}') from None
    return values


def header_values(form: Mapping[str, Json], name: str) -> list[str]:
    value = form["headers"].get(name, [])
    return value if isinstance(value, list) else [value]


def saved_value(source: Mapping[str, str], form: Mapping[str, Json]) -> str:
    """Raises `LookupError` if the response does not hold it, and there is no default."""
    try:
        return _recoded(_value(source, form), source.get("decode"), source.get("encode"))
    except LookupError:
        return source["default"]


def _recoded(text: str, decoding: str | None, encoding: str | None) -> str:
    if decoding is None and encoding is None:
        return text
    import html
    from urllib.parse import quote, unquote

    if decoding is not None:
        text = html.unescape(text) if decoding == "html" else unquote(text, errors="surrogateescape")
    if encoding is not None:
        text = exactjson.dumps(text)[1:-1] if encoding == "json" else quote(encode(text), safe="")
    return text


def _value(source: Mapping[str, str], form: Mapping[str, Json]) -> str:
    if "header" in source:
        candidates = header_values(form, source["header"].lower())
    elif "cookie" in source:
        headers = [line for hop in (*form.get("redirects", ()), form) for line in header_values(hop, "set-cookie")]
        cookies = filter(None, map(read_set_cookie, reversed(headers)))
        candidates = [cookie.value for cookie in cookies if cookie.name == source["cookie"]]
    elif "pointer" in source:
        if (value := pointer.resolve(document(form["body"]), source["pointer"])) is None:
            raise LookupError("null")
        candidates = [value if isinstance(value, str) else exactjson.dumps(value)]
    else:
        candidates = [body_text(form["body"])]
    for text in candidates:
        if "match" not in source:
            return str(text)
        if found := search(source["match"], text):
            return found[1] or "" if found.re.groups else found[0]
    raise LookupError("no match")
