"""`http`: one request to the cell's service, or a flow of several, with any requests before and after."""

from typing import Any

from shadow_drivers.http import flow
from shadow_oracle.driver import Capture, Context, Fields, Integer, Loading, Record
from shadow_oracle.driver.browser import Browser
from shadow_oracle.driver.http import BROWSER_FIELDS, EXCLUSIVE, REQUEST_FIELDS, SAVE, response_capture, saved_values
from shadow_oracle.driver.steps import AROUND_FIELDS, prepare_steps, run_post, run_pre

SERVICE = True
FILLS_BLOCK = True
SCHEMA = Record(
    {
        **REQUEST_FIELDS,
        **BROWSER_FIELDS,
        "steps": flow.STEPS,
        "save": SAVE,
        "repeat": Integer("Send it this many times in a row. The last answer is the cell's.", least=1, most=10_000),
        **AROUND_FIELDS,
    },
    "One HTTP request to the service, or a flow of several.",
    exclusive=EXCLUSIVE,
)


def prepare(block: Fields, loading: Loading) -> dict[str, Any]:
    return flow.prepare(block, loading) if "steps" in block else prepare_steps(block, loading)


def run(block: dict[str, Any], context: Context) -> Capture:
    if "steps" in block:
        return flow.run(block, context)
    browser = Browser(context, block["request"].get("cookies", False))
    effects = run_pre(block, context, browser)
    request = context.fill(block["request"]) if context.cell.placeholders else block["request"]
    times = request.get("repeat", 1)
    *earlier, last = [browser.request(request, times) for _ in range(times)]
    context.count("requests", times)
    if earlier:
        effects["earlier"] = earlier
    context.variables.update(saved_values(request, last))
    capture = response_capture(request, last)
    readback = run_post(block, context, browser)
    return capture._replace(effects={**effects, **capture.effects, **readback}) if effects or readback else capture
