"""`until`: a step that is sent again and again, while the service finishes something in the background."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from shadow_oracle.driver import Context, Json, Name, Real, Record, exactjson
from shadow_oracle.driver.browser import Browser
from shadow_oracle.driver.http import document
from shadow_oracle.driver.ws import PointerMap, matches

WAIT_SECONDS = 10.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5
UNTIL = Record(
    {
        "status": Name("The status to wait for."),
        "json": PointerMap("Pointer -> the value to wait for in the body."),
        "timeout_secs": Real(f"How long to go on. Default: {WAIT_SECONDS:g}.", least=0.001, most=7 * 86400),
    },
    "Send it again until it is answered so. Only the last answer is compared.",
)


def patience(step: Mapping[str, Any]) -> float:
    return step["until"].get("timeout_secs", WAIT_SECONDS) if "until" in step else 0.0


def poll(request: Mapping[str, Any], browser: Browser, context: Context) -> dict[str, Json]:
    """The answer that was waited for, or else the last one, with `never_met`."""
    until, pause = request["until"], _FIRST_PAUSE
    deadline = time.monotonic() + patience(request)
    while not _is_met(until, form := browser.request(request)):
        if time.monotonic() + pause > min(deadline, context.deadline):
            wanted = {key: value for key, value in until.items() if key != "timeout_secs"}
            return {**form, "never_met": exactjson.dumps(wanted)}
        time.sleep(pause)
        pause = min(pause * 1.5, _LONGEST_PAUSE)
    return form


def _is_met(until: Mapping[str, Any], form: Mapping[str, Json]) -> bool:
    if until.get("status", str(form["status"])) != str(form["status"]):
        return False
    with suppress(LookupError):
        return "json" not in until or matches(document(form["body"]), until["json"])
    return False
