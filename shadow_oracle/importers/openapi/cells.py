"""Drafts the cells of a document: for each operation a flow of valid calls and one of invalid calls, and for each
resource a flow that creates, reads, changes and deletes it."""

import re
from collections.abc import Iterator, Sequence
from decimal import DecimalException
from functools import partial
from itertools import chain, islice
from urllib.parse import urlsplit

from shadow_oracle.config.services import service_variables
from shadow_oracle.importers.drafts import Draft, Drafter
from shadow_oracle.importers.flows import names
from shadow_oracle.importers.openapi.calls import Call
from shadow_oracle.importers.openapi.document import Document, Operation
from shadow_oracle.importers.openapi.flow import Flow, shape
from shadow_oracle.importers.redact import saved_variable, variable
from shadow_oracle.model import placeholders
from shadow_oracle.model.errors import ShadowError, listing, suggest
from shadow_oracle.model.settings import ServiceSpec

MOST_CASES = 60  # of one operation's valid calls, and of its invalid ones


def draft_openapi(path: str, drafter: Drafter, service: ServiceSpec | None, auth: str | None) -> list[Draft]:
    credential = _credential(auth, service, drafter)
    base = urlsplit(service.url).path.rstrip("/") if service and service.url else ""
    document = Document(path)
    operations = [one._replace(prefix=one.prefix.removeprefix(base)) for one in document.operations()]
    if not operations:
        raise ShadowError(f"{document.name} has no operation under `paths`")
    if credential is None and (secured := [one.title for one in operations if one.schemes]):
        drafter.note(
            f"No credentials are sent to {listing(secured, 3)}. Let the service's `setup` log in and save `token`, "
            "or give --auth NAME, and add the document again in place of these cells."
        )
    if streams := [one.title for one in operations if one.streams and one.body is None]:
        drafter.note(f"Only the first event of {listing(streams, 3)} is read, since it may never end; see `events`.")
    new_flow = partial(Flow, document, operations, drafter, credential)
    drafts = []
    for operation in operations:
        name = "-".join(names.words(operation.path)) or "root"
        stem = f"{operation.method.lower()}-{name}"
        try:
            flows = {
                stem: _valid(new_flow(operation.title), operation, drafter),
                f"{stem}-invalid": _invalid(new_flow(f"not {operation.title}"), operation, drafter),
                f"life-of-{name}": _life(new_flow(operation.path), operation, operations),
            }
        except (LookupError, TypeError, ValueError, AttributeError, DecimalException):
            raise document.damaged(operation.title) from None
        drafts += [Draft("api", title, {"http": {"steps": flow.steps}}) for title, flow in flows.items() if flow]
    return drafts


def _credential(auth: str | None, service: ServiceSpec | None, drafter: Drafter) -> str | None:
    """What stands for the value of each security scheme."""
    saved = service_variables(service)
    if (auth or "token") in saved:
        return saved_variable(auth or "token")
    if auth is None:
        return None
    if not re.fullmatch("[A-Z][A-Z0-9_]*", auth):
        fix = suggest(auth, saved) or "; save it there, or name an environment variable, in capitals"
        raise ShadowError(f'--auth: the service\'s `setup` saves no "{auth}"{fix}')
    return drafter.redactor.hide(auth, variable(auth), "")


def _limited(calls: Iterator[Call], drafter: Drafter) -> Iterator[Call]:
    yield from islice(calls, MOST_CASES)
    if further := next(calls, None):
        title = further.operation.title
        drafter.note(f'{title} has more than {MOST_CASES} cases; those from "{further.why}" on are left out.')


def _valid(flow: Flow, operation: Operation, drafter: Drafter) -> Flow:
    def send(call: Call) -> None:
        flow.send(call, operation=placeholders.escape(operation.title))

    is_filled = operation.method == "GET" and not operation.streams and flow.fill(operation)
    send(usual := flow.usual(operation))
    if operation.method not in ("GET", "HEAD", "OPTIONS") and (read := flow.reader(operation)):
        flow.send(flow.usual(read)._replace(why="what the call changed is read back"))
    if operation.method == "DELETE":
        flow.forget(operation)
    if any(not one.is_required for one in operation.parameters) or operation.body:
        send(flow.usual(operation, is_full=True)._replace(why="all that is optional is given"))
    for call in _limited(chain(flow.variations(usual, valid=True), flow.pages(usual) if is_filled else ()), drafter):
        send(call)
    return flow


def _invalid(flow: Flow, operation: Operation, drafter: Drafter) -> Flow | None:
    calls = list(_limited(flow.variations(flow.usual(operation), valid=False), drafter))
    for call in calls:
        flow.send(call)
    return flow if calls else None


def _life(flow: Flow, operation: Operation, operations: Sequence[Operation]) -> Flow | None:
    """Once for each resource, at its first operation. Each change is read back, so one that does nothing shows."""
    thing = shape(operation.path)
    own = {one.method: one for one in operations if shape(one.path) == thing}
    if not thing.endswith("/{}") or next(iter(own.values())) is not operation or not (creator := flow.creator(thing)):
        return None
    showing = (thing, thing[: -len("/{}")], shape(creator.path))
    reads = [one for one in operations if one.method == "GET" and shape(one.path) in showing]
    flow.usual(operation)
    for change in (None, *(own[method] for method in ("PUT", "PATCH", "DELETE") if method in own)):
        if change:
            flow.send(flow.usual(change, is_full=change.method != "DELETE", uses_examples=False))
        for read in reads:
            flow.send(flow.usual(read))
    if "DELETE" in own:
        _delete_an_owner(flow, own["DELETE"], operations)
    return flow


def _delete_an_owner(flow: Flow, delete: Operation, operations: Sequence[Operation]) -> None:
    """What a thing holds may go with it, stay, or keep it from being deleted."""
    below = shape(delete.path) + "/"
    reads = {shape(one.path): one for one in operations if one.method == "GET" and not one.streams}
    held = [
        read
        for path, read in reads.items()
        if path.endswith("/{}") and (creator := flow.creator(path)) and shape(creator.path).startswith(below)
    ]
    if not held:
        return
    flow.forget(delete)
    calls = [flow.usual(read)._replace(why="its owner is deleted") for read in held[:MOST_CASES]]
    for call in (flow.usual(delete)._replace(why="it holds other things"), *calls):
        flow.send(call)
