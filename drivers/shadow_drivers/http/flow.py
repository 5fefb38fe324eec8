"""A flow: the `steps` of an `http` cell, sent in order, with every response compared.

`status` is the list of their statuses, and `body` lists the responses. A flow goes on whatever a step is answered, so
that a candidate's changes are all seen, and each can be accepted. A step that is not answered as expected, or a value
that cannot be saved, therefore condemns only a golden. The steps that need such a value are not sent, and say so.
"""

from collections.abc import Mapping
from typing import Any

from shadow_drivers import ws
from shadow_drivers.http import polling
from shadow_drivers.http.held import UNFINISHED, WAIT_SECONDS, Answer, Connections, check_connections, not_sent
from shadow_oracle.driver import Broken, Capture, Context, Fields, Json, ListOf, Loading, Name, Record, exactjson
from shadow_oracle.driver.browser import Browser
from shadow_oracle.driver.http import EXCLUSIVE, PLACEHOLDER, saved_values, title, unanswered
from shadow_oracle.driver.steps import STEP, prepare_step, restart, run_post, run_pre

_SECONDS_A_STEP = 0.5  # on top of the usual timeout, so that a long flow needs no `timeout_secs`
_USUAL_SECONDS = 30.0
_SESSION = Record(
    {key: ws.SCHEMA.fields[key] for key in ("script", "close", "timeout_secs")},
    "Make it a WebSocket session, as in a `ws` cell.",
)
_OPERATION = Name("What it calls. The report warns if no step with this name gets a 2xx.")
_NOT_IN_A_SESSION = ("method", "body", "json", "raw", "dialect", "follow", "events", "half_close", "until")
_CONNECTION = Name("Steps with the same name share one session or stream, which stays open between them.")
STEPS = ListOf(
    Record(
        {**STEP.fields, "ws": _SESSION, "connection": _CONNECTION, "until": polling.UNTIL, "operation": _OPERATION},
        exclusive=[
            *EXCLUSIVE,
            *(("ws", key) for key in _NOT_IN_A_SESSION),
            *(("connection", key) for key in ("until", "follow", "raw")),
        ],
    ),
    "Requests to send in order, in place of the one. Every response is compared.",
    least=1,
)
_BESIDE_STEPS = ("steps", "headers", "cookies", "follow", "port", "tls", "pre", "post")


def prepare(block: Fields, loading: Loading) -> dict[str, Any]:
    for key in block:
        if key not in _BESIDE_STEPS:
            raise block.error(key, f'"{key}" belongs to one request; move it into one of the `steps`')
    for step in block["steps"]:
        ws.check_script(step.get("ws", Fields()), {})
        if "until" in step and not {"status", "json"} & step["until"].keys():
            raise step.error("until", "until needs a `status` or `json` to wait for")
    check_connections(block["steps"])
    loading.timeout = _USUAL_SECONDS + sum(map(_seconds, block["steps"]))
    lists = {
        key: [_with_shared(prepare_step(step, loading), block) for step in block[key]]
        for key in ("pre", "steps", "post")
        if key in block
    }
    _mark_connections(lists["steps"])
    return {**lists, "cookies": block.get("cookies", True), "follow": block.get("follow", False)}


def _seconds(step: Fields) -> float:
    """A session that waits in vain is over, so its later steps add nothing."""
    opens_session = "ws" in step and ("path" in step or "connection" not in step)
    waits = step["ws"].get("timeout_secs", WAIT_SECONDS) if opens_session else polling.patience(step)
    return _SECONDS_A_STEP + waits


def _mark_connections(steps: list[dict[str, Any]]) -> None:
    """Says which step opens and which closes each connection. A later step is known by the first one's request."""
    latest: dict[str, dict[str, Any]] = {}
    for step in steps:
        if "ws" not in step and "connection" not in step:
            continue
        earlier = latest.get(step.get("connection", ""))
        step.update(opens=earlier is None, closes=True)
        if earlier is not None:
            earlier["closes"] = False
            step.update({key: earlier[key] for key in ("method", "path") if key in earlier})
        if "connection" in step:
            latest[step["connection"]] = step


def _with_shared(step: dict[str, Any], block: Fields) -> dict[str, Any]:
    """The block's `headers`, `port` and `tls` hold for each request that does not give its own."""
    if "restart" in step:
        return step
    shared = {key: block[key] for key in ("port", "tls") if key in block}
    if "headers" in block and "raw" not in step:
        own = step.get("headers", [])
        replaced = {name.lower() for name, _ in own}
        step = {**step, "headers": [pair for pair in block["headers"] if pair[0].lower() not in replaced] + own}
    return {**shared, **step}


def run(block: dict[str, Any], context: Context) -> Capture:
    browser = Browser(context, block["cookies"], block["follow"])
    effects = run_pre(block, context, browser)
    connections = Connections(browser, context)
    expected = _expected_statuses(block["steps"], context)
    responses: list[dict[str, Json]] = []
    shortfalls: list[str] = []
    lost: set[str] = set()  # variables that could not be saved
    for step in block["steps"]:
        if "restart" in step:
            restart(step, context)
            continue
        answer = _answer(step, lost, browser, connections, context)
        form = answer.form
        wanted, place = expected[len(responses)], f"step {len(responses) + 1} ({title(step)})"
        if wanted is not None and str(form["status"]) != context.fill(wanted):
            shortfalls.append(f"{place} was expected to answer {wanted}, not {_status_words(form)}")
        elif wanted is None and (why := form["transport"] if form["status"] == UNFINISHED else unanswered(step, form)):
            shortfalls.append(f"{place} failed: {why}; if it should, say so in its expect.status")
        elif "never_met" in form:
            shortfalls.append(f"{place} never answered {form['never_met']}; if it needs longer, set until.timeout_secs")
        for name, source in step.get("save", {}).items():
            try:
                saving = {**step, "save": {name: context.fill(source)}}
                context.variables.update(saved_values(saving, answer.to_save_from))
                lost.discard(name)
            except Broken as problem:
                lost.add(name)
                form.setdefault("not_saved", []).append(name)
                shortfalls.append(f"step {len(responses) + 1}: {problem}")
        responses.append({"request": title(step), **form})
    _warn_of_unreached(block["steps"], responses, context)
    shortfall = shortfalls[0] if shortfalls else None
    return Capture(
        status=[response["status"] for response in responses],
        body={"events": responses},
        effects={**effects, **(run_post(block, context, browser) if not lost else {})},
        alarm=shortfall,
        shortfall=shortfall,
    )


def _warn_of_unreached(steps: list[dict[str, Any]], responses: list[dict[str, Json]], context: Context) -> None:
    statuses: dict[str, set[str]] = {}
    for step, response in zip((step for step in steps if "restart" not in step), responses, strict=True):
        if "operation" in step:
            statuses.setdefault(context.fill(step["operation"]), set()).add(str(response["status"]))
    for operation, seen in statuses.items():
        if not any(status.startswith("2") for status in seen):
            context.caution(f"{operation} never got a 2xx, only {', '.join(sorted(seen))}, so its work is not compared")


def _expected_statuses(steps: list[dict[str, Any]], context: Context) -> list[str | None]:
    """For each request, its own `expect.status`, or else its place in the cell's."""
    requests = [step for step in steps if "restart" not in step]
    listed = context.cell.options.expect.get("status")
    if not isinstance(listed, list):
        listed = [listed] * len(requests)
    elif len(listed) != len(requests):
        raise Broken(f"expect.status lists {len(listed)} statuses for {len(requests)} requests; give one for each")
    return [step.get("expect", {}).get("status", status) for step, status in zip(requests, listed, strict=True)]


def _status_words(form: Mapping[str, Json]) -> str:
    return f"{form['status']} ({form['transport']})" if form["status"] == UNFINISHED else str(form["status"])


def _answer(
    step: Mapping[str, Any], lost: set[str], browser: Browser, connections: Connections, context: Context
) -> Answer:
    sent = {key: value for key, value in step.items() if key not in ("expect", "save", "operation")}
    if lost and any(lost.intersection(PLACEHOLDER.findall(text)) for text in exactjson.texts(sent)):
        return not_sent()
    request = context.fill(sent)
    if "opens" in request:
        return connections.answer(request)
    context.count("requests")
    return Answer(polling.poll(request, browser, context) if "until" in request else browser.request(request))
