"""HTTP for drivers: a request's shape, the parser, the client, and a message in the form that a capture holds.

SERVICE = True
SCHEMA = Record(REQUEST_FIELDS, exclusive=EXCLUSIVE)
prepare = prepare_request

def run(block, context):
    return response_capture(block, context.service.request(block))
"""

from collections.abc import Mapping
from typing import Any

from shadow_oracle.config import requests
from shadow_oracle.config.cells import Loading
from shadow_oracle.config.requests import HEADERS, PATH, PORT, SAVE
from shadow_oracle.config.schema import Fields, Flag, Shape
from shadow_oracle.driver.dialects import DIALECT_REQUEST, build_request
from shadow_oracle.model.capture import Capture, json_body
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.placeholders import PLACEHOLDER
from shadow_oracle.sandbox.services.service import READY, Service
from shadow_oracle.sandbox.services.steps import document, saved_values, title
from shadow_oracle.wire.client import Connection
from shadow_oracle.wire.content import as_capture, message_form
from shadow_oracle.wire.exchange import Stream
from shadow_oracle.wire.http import Message, Parser, TooLarge
from shadow_oracle.wire.syntax import header_pairs, request_head

__all__ = [
    "BROWSER_FIELDS", "EXCLUSIVE", "HEADERS", "PATH", "PLACEHOLDER", "PORT", "READY", "REQUEST_FIELDS", "SAVE",
    "STEP_FIELDS",
    "Connection", "Message", "Parser", "Service", "Stream", "TooLarge", "as_capture", "document", "header_pairs",
    "json_body", "merged_headers",
    "message_form", "prepare_request", "request_head", "response_capture", "saved_values", "title", "unanswered",
]  # fmt: skip

REQUEST_FIELDS: dict[str, Shape] = {**requests.REQUEST_FIELDS, "dialect": DIALECT_REQUEST}
STEP_FIELDS: dict[str, Shape] = {**requests.STEP_FIELDS, "dialect": DIALECT_REQUEST}
BROWSER_FIELDS: dict[str, Shape] = {
    "cookies": Flag("Keep the cookies that responses set, and send them back. Default: only in a flow."),
    "follow": Flag("Follow redirects within the service. The responses on the way are compared too."),
}
EXCLUSIVE = [*requests.EXCLUSIVE, ("dialect", "raw")]


def merged_headers(usual: Mapping[str, str], own: list[list[str]]) -> list[list[str]]:
    """The usual headers that the cell's own do not replace, and then those."""
    replaced = {name.lower() for name, _ in own}
    return [[name, value] for name, value in usual.items() if name.lower() not in replaced] + own


def prepare_request(request: Fields, loading: Loading) -> dict[str, Any]:
    """Declares the files that it sends and the variables that it saves, and works in its dialect."""
    for path in requests.source_files(request):
        if "{{" not in path.removeprefix("{{data}}/"):
            loading.file(path, request.where())
    if "save" in request:
        requests.check_saved_names(request)
        loading.declare(*request["save"])
    if "dialect" not in request:
        return dict(request)
    built = build_request(request["dialect"], loading)
    headers = merged_headers(built["headers"], request.get("headers", []))
    if "body" in request:
        built.pop("json", None)
    merged = {**built, **request, "headers": headers}
    if isinstance(built.get("json"), dict) and isinstance(request.get("json"), dict):
        merged["json"] = {**built["json"], **request["json"]}
    del merged["dialect"]
    return merged


def unanswered(request: Mapping[str, Any], form: Mapping[str, Json]) -> str | None:
    """Why a response more likely shows a mistake in the set-up than a behaviour. A raw request may earn anything."""
    if isinstance(form["status"], int) or "raw" in request:
        return None
    return "it closed the connection with no answer" if form["status"] == "closed" else "its answer is not HTTP"


def response_capture(request: Mapping[str, Any], form: dict[str, Json]) -> Capture:
    capture, alarm = as_capture(form), unanswered(request, form)
    return capture._replace(alarm=alarm) if alarm else capture
