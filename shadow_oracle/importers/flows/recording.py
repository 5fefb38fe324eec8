"""Cells from the requests of a HAR file.

`add` sends nothing, so a flow cannot be tried here. Where it is in doubt whether two requests belong together, they are
therefore kept together: a flow that is too long still works.
"""

import re
from collections.abc import Iterator, Sequence

from shadow_oracle.importers.drafts import Draft, Drafter, hidden
from shadow_oracle.importers.flows import names
from shadow_oracle.importers.flows.drafting import Steps, draft_flow
from shadow_oracle.importers.flows.linking import link
from shadow_oracle.importers.flows.streams import in_parts
from shadow_oracle.importers.redact import saved_variable
from shadow_oracle.importers.request import Request
from shadow_oracle.model.errors import listing

_VALIDATORS = ("if-none-match", "if-modified-since")


def draft_recording(requests: Sequence[Request], drafter: Drafter) -> list[Draft]:
    requests = [_from_own_origin(request, drafter) for request in _without_cache(requests, drafter)]
    requests = in_parts(requests)
    linked = link(requests)
    flows = [Steps(linked, flow).joined() for flow in linked.flows(_in_doubt(requests, drafter))]
    # Every secret is found before any text is finished, since one may stand unnamed in an earlier request.
    for steps in flows:
        steps.requests = [hidden(request, drafter.redactor) for request in steps.requests]
    if hollow := sorted({" ".join(request.route) for request in requests if _has_lost_its_answer(request)}):
        drafter.note(
            f"The file leaves out what {listing(hollow)} answered, so an id or a token from there is not carried into "
            "later requests; export it with content."
        )
    return [draft_flow(steps, drafter) for steps in flows]


def _has_lost_its_answer(request: Request) -> bool:
    if request.method != "POST" or request.response is None:
        return request.method == "POST"
    return (
        request.wrote and not request.response["body"] and "json" in request.response["headers"].get("content-type", "")
    )


def _without_cache(requests: Sequence[Request], drafter: Drafter) -> Iterator[Request]:
    """A browser asks about what it cached before the recording began, and a fresh boot knows nothing of that."""
    etags: set[str] = set()
    for request in requests:
        if any(map(request.header, _VALIDATORS)) and request.header("if-none-match") not in etags:
            drafter.note("Left out If-None-Match and If-Modified-Since where they came from the browser's cache.")
            request = request.without_headers(*_VALIDATORS)
            if request.response and request.status == 304:
                request = request._replace(response={**request.response, "status": 200})
        elif request.response:
            etags.add(str(request.response["headers"].get("etag")))
        yield request


def _from_own_origin(request: Request, drafter: Drafter) -> Request:
    """Frameworks refuse a form whose Origin is not their own, and the service's is no longer the recorded one."""
    recorded = re.compile(rf"^https?://{re.escape(request.origin)}(?=/|$)")
    own = f"http://127.0.0.1:{saved_variable('port')}"
    headers = [
        (name, recorded.sub(own, value) if name.lower() in ("origin", "referer") else value)
        for name, value in request.headers
    ]
    if headers != request.headers:
        drafter.note(f"Origin and Referer name the service, where they named {request.origin}.")
    return request._replace(headers=headers)


def _in_doubt(requests: Sequence[Request], drafter: Drafter) -> Iterator[tuple[int, int]]:
    """Each request, with the last write to its collection; or with the last write of all, if its login is unknown."""
    has_credentials = any(one.header("cookie") or one.header("authorization") for one in requests)
    # Unless it is told otherwise, Chrome takes cookies and credentials out of the file.
    is_sanitized = not has_credentials and any(one.header("sec-fetch-site") and one.wrote for one in requests)
    if is_sanitized:
        drafter.note(
            "The file has no Cookie or Authorization header, so all that follows a write is one flow, which keeps its "
            'own cookies. If the browser left them out, export it "with sensitive data".'
        )
    writes: dict[str, int] = {}
    for number, request in enumerate(requests):
        collection = "" if is_sanitized else names.collection(request.path)
        if collection in writes:
            yield number, writes[collection]
        if request.wrote:
            writes[collection] = number
