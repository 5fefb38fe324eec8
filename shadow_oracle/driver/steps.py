"""`pre` and `post`: the requests and restarts around a cell's own request."""

from collections.abc import Mapping
from typing import Any

from shadow_oracle.config.cells import Loading
from shadow_oracle.config.schema import Choice, Either, Fields, Flag, ListOf, Record, Shape
from shadow_oracle.driver.browser import Browser
from shadow_oracle.driver.http import BROWSER_FIELDS, EXCLUSIVE, STEP_FIELDS, prepare_request, saved_values, unanswered
from shadow_oracle.model.errors import Broken
from shadow_oracle.model.exactjson import Json
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.services.steps import title

__all__ = ["AROUND_FIELDS", "STEP", "prepare_step", "prepare_steps", "restart", "run_post", "run_pre"]

_RESTART = Either(
    Flag(),
    Choice(["kill", "upgrade"]),
    doc="Stop the service and boot it again. `kill` gives it no warning. Up to `upgrade`, it ran as the golden.",
)
STEP = Record({**STEP_FIELDS, **BROWSER_FIELDS, "restart": _RESTART}, exclusive=EXCLUSIVE)
AROUND_FIELDS: dict[str, Shape] = {
    "pre": ListOf(STEP, "Steps before it. Only their statuses are compared.", single=True),
    "post": ListOf(STEP, "Steps after it. Their answers are effects.readback.", single=True),
}


def prepare_steps(block: Fields, loading: Loading) -> dict[str, Any]:
    """The block as `request`, and any `pre` and `post`."""
    request = prepare_request(block, loading)
    around = {
        key: [prepare_step(step, loading) for step in request.pop(key)] for key in AROUND_FIELDS if key in request
    }
    return {"request": request, **around}


def prepare_step(step: Fields, loading: Loading) -> dict[str, Any]:
    if "restart" in step and (len(step) > 1 or not step["restart"]):
        raise step.error("restart", "a restart is a step of its own: {restart: true}, or `kill` or `upgrade` for true")
    loading.upgrades |= step.get("restart") == "upgrade"
    return prepare_request(step, loading)


def restart(step: Mapping[str, Any], context: Context) -> None:
    context.service.restart(kill=step["restart"] == "kill", upgrade=step["restart"] == "upgrade")
    context.count("restarts")


def run_pre(block: Mapping[str, Any], context: Context, browser: Browser | None = None) -> dict[str, Json]:
    """The effects of `pre`."""
    statuses = [form["status"] for form in _run(block["pre"], context, browser, True)] if "pre" in block else []
    return {"pre": statuses} if statuses else {}


def run_post(block: Mapping[str, Any], context: Context, browser: Browser | None = None) -> dict[str, Json]:
    """The effects of `post`."""
    return {"readback": _run(block["post"], context, browser, False)} if "post" in block else {}


def _run(
    steps: list[dict[str, Any]], context: Context, browser: Browser | None, is_set_up: bool
) -> list[dict[str, Json]]:
    browser = browser or Browser(context)
    forms = []
    for step in steps:
        if "restart" in step:
            restart(step, context)
            continue
        request = context.fill(step)
        form = browser.request(request)
        context.count("requests")
        if "expect" not in request and (why := unanswered(request, form)):
            context.service.check_alive()
            part = "the set-up request" if is_set_up else "the readback"
            raise Broken(f"{part} {title(request)} failed: {why}; if it should, say so in its expect.status")
        if is_set_up and "expect" not in request and isinstance(form["status"], int) and form["status"] >= 400:
            context.caution(f"a `pre` request was answered {form['status']}; if it should be, give it expect.status")
        context.variables.update(saved_values(request, form))
        forms.append(form)
    return forms
