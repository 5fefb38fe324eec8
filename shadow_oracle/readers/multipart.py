"""Multipart bodies, by part. Left out: the boundary, and in a form the order of different fields."""

import re
from email.message import Message

from shadow_oracle.model.capture import header_map
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode, encode
from shadow_oracle.readers.unpacking import Source, Unpacking, by_name


def read(source: Source, unpacking: Unpacking) -> Json:
    boundary = _parameter(source.media_type, "boundary")
    if not boundary:
        raise ValueError("its Content-Type names no boundary")
    # The `email` package mends what is malformed, and takes a part that is a message apart, so the split is made here.
    inside, end, epilogue = (b"\r\n" + source.whole()).partition(b"\r\n--" + encode(boundary) + b"--")
    if not end:
        raise ValueError("its last boundary is missing")
    preamble, *parts = inside.split(b"\r\n--" + encode(boundary) + b"\r\n")
    is_form = source.media_type.lower().startswith("multipart/form-data")
    named = []
    for number, part in enumerate(parts, 1):
        head, blank_line, content = (b"\r\n" + part).partition(b"\r\n\r\n")
        fields = [line.partition(":") for line in decode(head).split("\r\n")[1:]]
        if not blank_line or not all(colon for _, colon, _ in fields):
            raise ValueError(f"the headers of part {number} are malformed")
        headers = header_map((name, value.strip()) for name, _, value in fields)
        disposition, media_type = (str(headers.get(name, "")) for name in ("content-disposition", "content-type"))
        read = unpacking.member([content], _parameter(disposition, "filename"), media_type)
        name = _parameter(disposition, "name") if is_form else ""
        named.append((name or f"part {number}", {"headers": without_boundary(headers, read), "content": read}))
    besides = {"(preamble)": preamble, "(epilogue)": epilogue.removeprefix(b"\r\n")}
    return by_name([*named, *((name, decode(data)) for name, data in besides.items() if data)])


def without_boundary(headers: dict[str, Json], content: Json) -> dict[str, Json]:
    if not isinstance(content, dict) or "$read:multipart" not in content:
        return headers
    media_type = re.sub(r'(?i)(boundary=)(?:"[^"]*"|[^;\s]*)', r"\1<BOUNDARY>", headers["content-type"])
    return {**headers, "content-type": media_type}


def _parameter(header: str, name: str) -> str:
    message = Message()
    message["content-type"] = encode(header).decode(errors="replace")
    value = message.get_param(name, "")
    return value if isinstance(value, str) else value[2]
