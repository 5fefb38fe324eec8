"""`ws`: a scripted WebSocket session with the cell's service, recorded frame by frame."""

import re
from collections.abc import Mapping
from typing import Any

from shadow_drivers import conversation
from shadow_drivers.ws import noise, steps
from shadow_drivers.ws.client import Client
from shadow_oracle.driver import (
    Broken,
    Capture,
    Context,
    Fields,
    Flag,
    Json,
    Loading,
    Name,
    Record,
    encode,
)
from shadow_oracle.driver import http as http_api
from shadow_oracle.driver.dialects import build_request, use_dialect
from shadow_oracle.driver.steps import AROUND_FIELDS, prepare_steps, run_post, run_pre
from shadow_oracle.driver.ws import TooLarge, accept_key

SERVICE = True
FILLS_BLOCK = True
SCHEMA = Record(
    {
        "path": http_api.PATH,
        "headers": http_api.HEADERS,
        "dialect": Name("What is noise in the frames, and the default path."),
        **conversation.script_fields(steps.STEPS),
        "close": steps.CLOSE,
        "port": http_api.PORT,
        "tls": Flag("Whether to speak wss. Default: as the service says."),
        **AROUND_FIELDS,
    },
    "A WebSocket session with the service.",
)

_KEY = "dGhlIHNhbXBsZSBub25jZQ=="  # RFC 6455's own sample, so that the handshake follows from the cell


def prepare(block: Fields, loading: Loading) -> dict[str, Any]:
    name, frames, usual = block.get("dialect"), None, {}
    if name is not None:
        spec = use_dialect(name, loading, block.where("dialect")).spec
        frames = dict(spec["frames"]) if "frames" in spec else None
        if frames is None and not any("session" in route for route in spec.get("routes", ())):
            raise block.error("dialect", f'"{name}" has no `frames`, so it says nothing of a session; choose another')
        loading.add_rules(noise.rules(name, frames or {}))
        usual = build_request(name, loading) if "request" in spec else {}
    check_script(block, frames or {})
    conversation.allow_time(block, loading)
    around = Fields({key: value for key, value in block.items() if key != "dialect"})
    around.node = block.node
    prepared = prepare_steps(around, loading)
    session = prepared["request"]
    session.setdefault("path", usual.get("path", "/"))
    session["headers"] = http_api.merged_headers(usual.get("headers", {}), session.get("headers", []))
    return {**prepared, "frames": frames}


def check_script(block: Fields, frames: Mapping[str, Json]) -> None:
    """A text after `await` is a regex, unless the dialect names events."""
    for step in block.get("script", ()):
        if isinstance(step.get("await"), str) and "event" not in frames:
            try:
                re.compile(step["await"])
            except re.error as problem:
                raise step.error("await", f"await: not a valid regex: {problem}") from None


def run(block: dict[str, Any], context: Context) -> Capture:
    effects = run_pre(block, context)
    capture = hold_session(context.fill(block["request"]), block["frames"], context)
    return capture._replace(effects={**effects, **capture.effects, **run_post(block, context)})


def hold_session(session: dict[str, Any], frames: Json, context: Context) -> Capture:
    deadline = conversation.deadline_of(session, context)
    try:
        with context.service.connect(session.get("port"), session.get("tls")) as connection:
            return _converse(connection, session, frames, context, deadline)
    except (TooLarge, http_api.TooLarge) as problem:
        raise Broken(f"the session carried {problem}") from None
    except Broken:
        context.service.check_alive()  # if it died, that is the better account
        raise


def _converse(
    connection: http_api.Connection, session: dict[str, Any], frames: Json, context: Context, deadline: float
) -> Capture:
    service = context.service
    usual = {
        "Host": service.authority_at(service.port_named(session.get("port"))),
        "Upgrade": "websocket",
        "Connection": "Upgrade",
        "Sec-WebSocket-Key": _KEY,
        "Sec-WebSocket-Version": "13",
    }
    headers = http_api.header_pairs(http_api.merged_headers(usual, session["headers"]))
    parser = http_api.Parser("GET")
    try:
        connection.send(http_api.request_head("GET", service.prefix + session["path"], headers), deadline)
        while not parser.feed(connection.receive(deadline)):
            pass
    except ValueError as problem:
        raise Broken(f"cannot send the handshake: {problem}") from None
    except TimeoutError:
        raise Broken("timed out (timeout_secs): the answer to the handshake did not end") from None
    context.count("requests")
    response = parser.message
    capture = http_api.response_capture(session, http_api.message_form(response))
    if response.status != 101:
        if session.get("script") and "status" not in context.cell.options.expect:
            context.caution(f"the upgrade was refused with {response.status}, so the `script` did not run")
        return capture._replace(ws={"accept_ok": False, "close": None, "frames": []})

    client = Client(connection, parser.leftover, deadline, frames, session.get("close", True))
    client.play(session.get("script", ()))
    entries = client.transcript.entries
    noise.seal_audio(entries, frames or {})
    context.count("frames", sum(entry["dir"] == "in" for entry in entries))
    key = next(value for name, value in headers if name.lower() == "sec-websocket-key")
    accept_ok = response.values("sec-websocket-accept") == [accept_key(encode(key).strip(b" \t"))]
    return capture._replace(ws={"accept_ok": accept_ok, "close": client.close, "frames": entries})
