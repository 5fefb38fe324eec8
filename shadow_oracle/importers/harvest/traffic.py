"""`harvest --service`: boots the service, records what the suite sends it, and drafts a cell for each flow."""

import os
import re
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from shadow_oracle.config import nodes
from shadow_oracle.config.cells import CellReader
from shadow_oracle.gate import live
from shadow_oracle.gate.cellrun import Runner
from shadow_oracle.importers.adding import SERVICE_EXAMPLE
from shadow_oracle.importers.drafts import Draft, Drafter, hidden
from shadow_oracle.importers.flows.drafting import Steps, draft_flow
from shadow_oracle.importers.flows.linking import Flow, Linked, link
from shadow_oracle.importers.flows.streams import in_parts
from shadow_oracle.importers.harvest import flow_ids
from shadow_oracle.importers.harvest.proxy import Proxy
from shadow_oracle.importers.harvest.settling import Settler
from shadow_oracle.importers.harvest.source import Gathered, Job, LeftOut, Sighting, SuiteEnd
from shadow_oracle.importers.harvest.suite import run_suite
from shadow_oracle.importers.harvest.tape import Exchange, Unusable
from shadow_oracle.importers.redact import Redactor, is_vendor_key, names_a_secret, saved_variable
from shadow_oracle.importers.request import Request
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.errors import Broken, ShadowError, Unrunnable, listing, suggest
from shadow_oracle.model.text import fingerprint
from shadow_oracle.sandbox.context import Context
from shadow_oracle.wire import client

_SUITE_SECONDS = 7 * 86400.0
_CONNECT_SECONDS = 30.0
_TELLING = 8  # a value this long is no coincidence where it turns up again


class _Recording(NamedTuple):
    suite: SuiteEnd
    exchanges: Sequence[Exchange]
    port: int  # the proxy's
    prefix: str  # the path in the service's url


def gather(job: Job) -> Gathered:
    recording = _record(job)
    requests, left_out = [], []
    is_live = job.product.settings.services[job.options.service or ""].url is not None
    for exchange in recording.exchanges:
        try:
            request = _portable(exchange.request(), recording, job)
            if is_live and request.method.upper() not in live.READING_METHODS:
                raise Unusable("it may write, and checking it would repeat that on a server that is already running")
            requests.append(request)
        except (Unusable, ShadowError) as problem:
            left_out.append(LeftOut(exchange.title, str(problem)))
    if not recording.exchanges:
        job.drafter.note("The suite sent no request to $SHADOW_URL, which is also {{url}} in its command.")
    settled = Settler(job, link(in_parts(requests))).settle()
    linked, requests = settled.linked, list(settled.linked.requests)
    flows = [Steps(linked, flow).joined() for flow in settled.flows]
    _hide_secrets(flows, job.drafter)
    told: set[int | None] = set()  # a connection's later parts go with the first that is left out
    for number, why in settled.left_out.items():
        if requests[number].connection not in told - {None}:
            left_out.append(LeftOut(requests[number].title, why))
        told.add(requests[number].connection)
    if otherwise := sorted({" ".join(requests[number].route) for number in settled.answer_otherwise}):
        job.drafter.note(f"Kept {listing(otherwise)}, with the status that the suite saw but another body.")
    sightings = {}
    for flow, steps in zip(settled.flows, flows, strict=True):
        draft, steadier = draft_flow(steps, job.drafter), partial(_without, settled.erratic, flow, linked, job)
        sightings[fingerprint(draft.content, 32)] = _sighting(draft, steps, job)._replace(otherwise=steadier)
    marked = job.drafter.redactor.finished
    distinct = dict.fromkeys(LeftOut(marked(label), marked(why)) for label, why in left_out)
    return Gathered(recording.suite, len(recording.exchanges), list(sightings.values()), list(distinct), "request")


def _record(job: Job) -> _Recording:
    """The suite runs as the driver of a cell, so the service gets its files, mock and set-up as in any other."""
    settings, name = job.product.settings, job.options.service or ""
    if name not in settings.services:
        fix = suggest(name, settings.services) or f"; say in oracle.yaml how to start it:\n{SERVICE_EXAMPLE}"
        raise ShadowError(f'there is no service "{name}"{fix}')
    recordings = []

    def run(_: object, context: Context) -> Capture:
        context.deadline = time.monotonic() + _SUITE_SECONDS
        recordings.append(_run_suite_through_proxy(job, context))
        raise Unrunnable("harvested", "nothing that the suite left behind is looked at")

    written = {"id": "harvest", "service": name, "http": {}}
    cell = CellReader(settings).read(nodes.from_value(written, "the harvest"), {})
    runner = Runner(job.product, job.binary)
    try:
        [(_, outcome)] = runner.run_unit([cell._replace(driver=cell.driver._replace(run=run))])
    finally:
        runner.scratch.remove()
    if not recordings:
        raise ShadowError(f"the suite did not run: {outcome.detail}")
    return recordings[0]


def _run_suite_through_proxy(job: Job, context: Context) -> _Recording:
    service = context.service
    host, port, tls = service.host, service.port, service.tls

    def connect() -> client.Connection:
        try:
            return client.connect(host, port, time.monotonic() + _CONNECT_SECONDS, tls)
        except OSError as problem:
            raise Broken(f"cannot connect to {service.title}: {problem.strerror or problem}") from None

    with Proxy(connect) as proxy:
        url = f"http://127.0.0.1:{proxy.port}{service.prefix}"
        end = run_suite(job, {"SHADOW_URL": url}, {"url": url}, lambda: len(proxy.exchanges))
    try:
        service.check_alive()
    except Broken as problem:
        proxy.failures.insert(0, str(problem))
    if proxy.failures:
        job.drafter.note(f"While the suite ran: {proxy.failures[0]}")
    answers = (exchange.answered.message for exchange in proxy.exchanges if exchange.answered)
    if any(f":{port}/" in answer.header("location") for answer in answers):
        job.drafter.note("The service redirects to its own port, past the proxy. What the suite sent there is missed.")
    return _Recording(end, proxy.exchanges, proxy.port, service.prefix)


def _portable(request: Request, recording: _Recording, job: Job) -> Request:
    """With the service's port wherever the proxy's stood. Raises `ShadowError` if a cells file cannot hold it."""
    address = re.compile(rf"(?i)((?:127\.0\.0\.1|localhost)(?::|%3A)){recording.port}\b")
    if address.fullmatch(request.header("host")):
        request = request.without_headers("host")
    path, *others = (address.sub(lambda found: found[1] + saved_variable("port"), text) for text in request.texts())
    request = request.with_texts([path.removeprefix(recording.prefix) or "/", *others])
    trial = Drafter(Redactor((), {}), job.drafter.fixtures).request_keys(request._replace(body=None))
    written = {"id": "request", "service": job.options.service, "http": {"steps": [trial]}}
    CellReader(job.product.settings).read(nodes.from_value(written, "its cell"), {})
    return request


def _hide_secrets(flows: Sequence[Steps], drafter: Drafter) -> None:
    """A password that a test makes up for a fresh boot opens nothing, and nobody could supply it again.

    So of all that `add` would hide, only what came from the environment, or has the shape of a vendor's key, is hidden.
    """
    redactor, suspects = drafter.redactor, Redactor((), {})
    requests = [request for steps in flows for request in steps.requests]
    given = {value for name, value in os.environ.items() if names_a_secret(name) or len(value) >= _TELLING}
    for request in requests:
        hidden(request, suspects)
        if given.intersection(request.basic_credentials()[1:]):
            redactor.header("Authorization", request.header("authorization"))
    made_up = set()
    for name, value in suspects.values().items():
        if value in given or is_vendor_key(value):
            holders = (holder for holder, held in sorted(os.environ.items()) if held == value)
            redactor.declare(next(holders, name), value, suspects.secrets[name])
        elif value not in redactor.values().values():
            made_up.add(suspects.secrets[name])
    texts = "\0".join(text for request in requests for text in request.texts())
    for name, value in os.environ.items():
        if names_a_secret(name) and len(value) >= _TELLING and value in texts:
            redactor.declare(name, value, "a request")
    if made_up:
        drafter.note(
            f"Taken for test data, and so written in the cells: {listing(sorted(made_up))}. "
            "To keep a real secret out, give it to the suite in an environment variable."
        )


def _sighting(draft: Draft, steps: Steps, job: Job) -> Sighting:
    """The flow's bodies were held to the suite's while it was settled, and its `expect` holds the statuses."""
    draft = draft._replace(content={"service": job.options.service, **draft.content})
    titles = [job.drafter.redactor.finished(" ".join(request.route)) for request in steps.requests]
    label = titles[0] if len(titles) == 1 else f"a flow of {len(titles)} requests: {listing(titles, 4)}"
    return Sighting(label, [draft], Capture(), lambda _: Capture(), flow_ids.identity(draft.content))


def _without(erratic: frozenset[int], flow: Flow, linked: Linked, job: Job) -> Sighting | None:
    """For a flow that no rule can steady, so that one erratic answer does not cost all the others."""
    rest = tuple(number for number in flow if number not in erratic)
    if not rest or rest == flow:
        return None
    titles = sorted({" ".join(linked.requests[number].route) for number in erratic.intersection(flow)})
    job.drafter.note(job.drafter.redactor.finished(f"Left out of a flow, since no rule steadies it: {listing(titles)}"))
    steps = Steps(linked, rest).joined()
    return _sighting(draft_flow(steps, job.drafter), steps, job)
