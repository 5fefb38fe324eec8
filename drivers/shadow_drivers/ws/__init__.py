"""`ws`: a scripted WebSocket session with the cell's service, recorded frame by frame."""

import re
from collections.abc import Mapping
from typing import Any

from shadow_drivers import conversation
from shadow_drivers.ws import noise, steps
from shadow_drivers.ws.session import Session
from shadow_oracle.driver import Capture, Context, Fields, Flag, Json, Loading, Name, Record
from shadow_oracle.driver import http as http_api
from shadow_oracle.driver.dialects import build_request, use_dialect
from shadow_oracle.driver.steps import AROUND_FIELDS, prepare_steps, run_post, run_pre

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
    request = context.fill(block["request"])
    deadline = conversation.deadline_of(request, context)
    session = Session(request, block["frames"], context, deadline)
    session.play(request.get("script", ()), deadline, request.get("close", True))
    capture = session.handshake._replace(ws=session.news())
    return capture._replace(effects={**effects, **capture.effects, **run_post(block, context)})
