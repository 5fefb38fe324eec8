"""Targets that read bytes or text. Each returns for any input, unless it has found a bug."""

import json
import struct
from contextlib import suppress
from typing import Any
from unittest import mock
from zlib import crc32

from shadow_drivers.wasm import wast
from shadow_drivers.wasm.values import Mistake
from shadow_oracle.ci_checks import headers
from shadow_oracle.ci_checks.rigs import formats, lines
from shadow_oracle.importers import curl
from shadow_oracle.model import exactjson, jsonspans, pointer, tsv
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.text import decode, encode
from shadow_oracle.store import cellfile
from shadow_oracle.wire import content, events, eventstream, http, prometheus, transcript, websocket


def _pieces(data: bytes) -> list[bytes]:
    """A byte at a time, or in a thousand pieces if it is long."""
    step = len(data) // 1000 + 1
    return [data[at : at + step] for at in range(0, len(data), step)]


def _survives_storage(body: Any) -> None:
    stored = cellfile.from_bytes(cellfile.to_bytes("a", Capture(effects={"seen": body})))[1]
    assert exactjson.same(stored.effects["seen"], body), "a cell file changed it"


def _http_message(method: str | None, pieces: list[bytes]) -> Any:
    parser = http.Parser(method)
    try:
        for piece in filter(None, pieces):
            parser.feed(piece)
        assert parser.feed(b""), "the end of the stream did not end the message"
        return content.message_form(parser.message, 1 << 20), parser.leftover.decode("latin-1")
    except http.TooLarge:
        return None


def _http(method: str | None, data: bytes) -> None:
    whole = _http_message(method, [data])
    assert whole == _http_message(method, _pieces(data)), "the result depends on how the bytes were cut"
    _survives_storage(whole and whole[0])


def http_request(data: bytes) -> None:
    _http(None, data)


def http_response(data: bytes) -> None:
    _http("GET", data)


def _frames(pieces: list[bytes]) -> tuple[list[websocket.Frame], bytes | None]:
    parser, frames = websocket.FrameParser(), []
    try:
        for piece in pieces:
            parser.feed(piece)
            while (frame := parser.next()) is not None:
                frames.append(frame)
    except websocket.TooLarge:
        return frames, None
    return frames, parser.rest()


def websocket_frames(data: bytes) -> None:
    frames, rest = _frames([data])
    assert (frames, rest) == _frames(_pieces(data)), "the result depends on how the bytes were cut"
    assert rest is None or b"".join(map(websocket.encode_frame, frames)) + rest == data, "a byte was lost"
    joiner, kept = websocket.Joiner(), transcript.Transcript(as_json=True)
    with suppress(websocket.TooLarge):
        for frame in frames:
            joiner.add(frame)
            kept.add("in", frame)
    _survives_storage(kept.entries)


def server_sent_events(data: bytes) -> None:
    found = events.server_sent(decode(data))
    early = [event for event in events.server_sent(decode(data)[: len(data) // 2]) if "unterminated" not in event]
    assert found[: len(early)] == early, "a finished event changed when more arrived"
    _survives_storage([found, events.json_lines(decode(data))])


def aws_event_stream(data: bytes) -> None:
    # Damage seldom leaves a checksum right, so the bytes also go in as one message's headers and payload.
    lengths = struct.pack(">II", 16 + len(data), min(data[0] if data else 0, len(data)))
    message = lengths + crc32(lengths).to_bytes(4) + data[1:] + data[:1]
    _survives_storage([eventstream.decode_body(each) for each in (data, message + crc32(message).to_bytes(4))])


def prometheus_text(data: bytes) -> None:
    try:
        samples = prometheus.parse(decode(data)).samples
    except ValueError as problem:
        assert str(problem).startswith("line "), "an error does not say where"
    else:
        assert len(samples) <= data.count(b"\n") + 1


def wast_script(data: bytes) -> None:
    with suppress(Mistake):
        for module in wast.read_script(data.decode(errors="replace"))[0]:
            for call in module.invocations:
                if call.asserted is not None:
                    wast.holds(call.asserted, (0,) * len(call.asserted), ("f32",) * len(call.asserted))


def script_headers(data: bytes) -> None:
    for parse in (headers.parse_status, headers.parse_floor):
        with suppress(headers.HeaderError):
            parse(data.decode(errors="replace"))


def json_spans(data: bytes) -> None:
    text = decode(data)
    assert all(0 <= span.start < span.end <= len(text) for span in jsonspans.documents(text))
    assert tsv.fields(tsv.row([text, "x"])) == [text, "x"]
    assert pointer.resolve({text: 1}, pointer.child("", text)) == 1
    try:
        value = exactjson.loads(text)
    except ValueError:
        return
    span = jsonspans.scan(text, jsonspans.skip_space(text, 0))
    assert exactjson.same(exactjson.loads(text[span.start : span.end]), value), "the two JSON readers disagree"
    assert json.loads(exactjson.dumps(value), parse_int=str) == json.loads(text, parse_int=str)


def curl_command(data: bytes) -> None:
    # The files that a fuzzed command names are not opened.
    with mock.patch.object(curl, "read_input", lambda path: "a: b\n"), suppress(ShadowError):
        for request in curl.read_curl(decode(data.replace(b"\0", b""))):
            assert encode(request.path).startswith(b"/")


def suite_results(data: bytes) -> None:
    text = data.decode(errors="replace")
    kind = formats.guess_format("", text)
    with suppress(formats.Unreadable):
        readers = {"tap": formats.read_tap, "tsv": formats.read_tsv, "lines": lines.read_lines}
        results = formats.read_junit(data) if kind == "junit" else readers[kind](text)
        assert all(row.verdict in formats.VERDICTS for row in results.rows)
