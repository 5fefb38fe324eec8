"""Sends a cell's requests one after another, with the cookie jar and the redirects that they ask for."""

from collections.abc import Mapping
from typing import Any

from shadow_oracle.model.errors import Broken
from shadow_oracle.model.exactjson import Json
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.services.steps import header_values, title, with_bytes
from shadow_oracle.wire import exchange
from shadow_oracle.wire.cookies import CookieJar
from shadow_oracle.wire.syntax import header_pairs

MOST_REDIRECTS = 20
_REDIRECTS = (301, 302, 303, 307, 308)
_BODY_HEADERS = ("content-type", "content-length", "content-encoding", "transfer-encoding", "expect")


class Browser:
    """`cookies` and `follow` hold for each request that does not say otherwise."""

    def __init__(self, context: Context, cookies: bool = False, follow: bool = False) -> None:
        self._context, self._cookies, self._follow = context, cookies, follow
        self._jar = CookieJar()

    def request(self, request: Mapping[str, Any], among: int = 1) -> dict[str, Json]:
        """The last response. Any that redirected to it are under its `redirects`."""
        if not request.get("follow", self._follow) or "raw" in request:
            return self._send(request, among)
        expected = request.get("expect", {}).get("status")
        hop = {key: value for key, value in request.items() if key != "expect"}
        redirects: list[Json] = []
        form = self._send(hop, among)
        while (following := self._redirected(hop, form)) is not None:
            if len(redirects) == MOST_REDIRECTS:
                raise Broken(f"{title(request)} was redirected more than {MOST_REDIRECTS} times, which is the limit")
            redirects.append(form)
            self._context.count("requests")
            hop, form = following, self._send(following, among)
        if expected is not None and str(form["status"]) != expected:
            raise Broken(f"{title(request)} was expected to answer {expected}, not {form['status']}")
        return {**form, "redirects": redirects} if redirects else form

    def stream(self, request: Mapping[str, Any], deadline: float) -> exchange.Stream:
        """Sends the request, and leaves its response to be read in parts."""
        service, spec = self._context.service, with_bytes(self.with_cookies(request), self._context.settings.data)
        try:
            built = exchange.build(spec, service.authority_at(service.port_named(spec.get("port"))), service.prefix)
        except ValueError as problem:
            raise Broken(f"cannot send {title(request)}: {problem}") from None
        return exchange.Stream(service.connect(spec.get("port"), spec.get("tls")), built, deadline)

    def with_cookies(self, request: Mapping[str, Any]) -> Mapping[str, Any]:
        """A request's own `Cookie` header is sent in place of the jar's."""
        if not request.get("cookies", self._cookies) or "raw" in request:
            return request
        headers = header_pairs(request.get("headers", ()))
        cookies = self._jar.pairs(self._target(request))
        if not cookies or any(name.lower() == "cookie" for name, _ in headers):
            return request
        headers.append(("Cookie", "; ".join(f"{name}={value}" for name, value in cookies)))
        return {**request, "headers": list(map(list, headers))}

    def keep_cookies(self, request: Mapping[str, Any], form: Mapping[str, Json]) -> None:
        if request.get("cookies", self._cookies):
            date = "".join(header_values(form, "date")[:1])
            self._jar.take(self._target(request), header_values(form, "set-cookie"), date)

    def _target(self, request: Mapping[str, Any]) -> str:
        return f"{self._context.service.prefix}{request.get('path', '/')}"

    def _send(self, request: Mapping[str, Any], among: int) -> dict[str, Json]:
        form = self._context.service.request(self.with_cookies(request), among)
        self.keep_cookies(request, form)
        return form

    def _redirected(self, request: Mapping[str, Any], form: Mapping[str, Json]) -> dict[str, Any] | None:
        """The request that a redirect asks for. Nothing is ever sent to another server."""
        if form["status"] not in _REDIRECTS or not (locations := header_values(form, "location")):
            return None
        from urllib.parse import urljoin, urlsplit

        service = self._context.service
        headers = header_pairs(request.get("headers", ()))
        authority = service.authority_at(service.port_named(request.get("port")))
        own = {authority, *(value.lower() for name, value in headers if name.lower() == "host")}
        try:
            url = urlsplit(urljoin(f"http://{authority}{self._target(request)}", locations[0]))
        except ValueError:
            url = urlsplit("")
        is_own = url.netloc.lower() in own or url.netloc.replace("localhost", "127.0.0.1") in own
        if not is_own or not f"{url.path}/".startswith(f"{service.prefix}/"):
            self._context.caution(f"a redirect to {locations[0][:200]} leaves the service, so it was not followed")
            return None
        path = (url.path.removeprefix(service.prefix) or "/") + (f"?{url.query}" if url.query else "")
        method, status = request.get("method", "GET"), form["status"]
        if not ((status == 303 and method != "HEAD") or (status in (301, 302) and method == "POST")):
            return {**request, "path": path}
        kept = {key: value for key, value in request.items() if key not in ("method", "body", "json")}
        return {**kept, "path": path, "headers": [pair for pair in headers if pair[0].lower() not in _BODY_HEADERS]}
