"""The mock upstream's HTTP: reads each request, notes it as egress, and plays its route or the fault that is due.

One server runs for a site, and may outlast a cell. What belongs to the cell is in the `Scene`: the faults that it asked
for, and the requests that it caused. Each connection is served on a thread of its own, so the scene is changed only
under its lock.
"""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from shadow_oracle.model.dialect import ADDRESSES, OK, REFUSALS, Route, Upstream
from shadow_oracle.model.errors import Broken
from shadow_oracle.model.text import Spool, encode
from shadow_oracle.sandbox.mock import answers, egress, routing, session
from shadow_oracle.sandbox.mock.listener import HOST, Listener, Peer
from shadow_oracle.sandbox.mock.routing import Routed
from shadow_oracle.sandbox.mock.scene import Entry, Scene
from shadow_oracle.wire import http, syntax, websocket
from shadow_oracle.wire.http import Message

if TYPE_CHECKING:
    import ssl

SLOW_MS = 2000
EXCESS_BYTES = 1 << 16  # more is kept as a digest
_ALWAYS_PLAYABLE = (OK, "slow", "cut", *REFUSALS)


def unwatched() -> Scene:
    """For the time outside any cell: no faults, and nothing kept."""
    return Scene(sink=lambda _: None)


class MockServer:
    def __init__(self, upstream: Upstream, port: int) -> None:
        self.upstream = upstream
        self.scene = unwatched()
        self.before_request: Callable[[], None] = lambda: None
        self._tls: ssl.SSLContext | None = None
        self._authority_path = ""
        try:
            self.listener = Listener(port, self._serve, self._fail)
        except OSError as problem:
            raise Broken(f"the mock upstream cannot listen on {HOST}:{port}: {problem.strerror}") from None

    def offer_tls(self, authority_path: str) -> None:
        """Writes the certificate that a client must trust."""
        if self._tls is None:
            from shadow_oracle.sandbox.mock.certificates import issue

            self._tls, authority = issue(HOST)
            self._authority_path = authority_path
            with open(authority_path, "wb") as file:
                file.write(authority)

    def addresses(self) -> dict[str, str]:
        port = self.listener.port
        parts = {"host": HOST, "port": port, "address": f"{HOST}:{port}", "ca": self._authority_path}
        return {name: form.format(**parts) for name, form in ADDRESSES.items()}

    def _fail(self, problem: str) -> None:
        self.scene.fail(problem)

    def _serve(self, peer: Peer) -> None:
        if peer.starts_tls() and not self._secure(peer):
            return
        early: bytes | None = b""
        try:
            while early is not None and (parser := _read_request(peer, early)) is not None:
                early = self._exchange(peer, parser.message, parser.leftover)
        except (http.TooLarge, websocket.TooLarge) as problem:
            self._fail(f"the product sent the mock upstream {problem}")

    def _secure(self, peer: Peer) -> bool:
        try:
            if self._tls is None:
                self._fail("the product spoke TLS to a mock that offers none; use {{mock.https}} and {{mock.ca}}")
                return False
            peer.secure_with(self._tls)
        except OSError:
            # Turning a certificate down is behaviour too.
            entry = {"tls": True, "transport": "the TLS handshake failed"}
            self.scene.add(entry)
            self.scene.finished(entry)
        return peer.secure

    def _exchange(self, peer: Peer, request: Message, early: bytes) -> bytes | None:
        """Gives the bytes that begin the next request, or None if the connection is over."""
        self.before_request()
        scene, routed = self.scene, routing.route(self.upstream, request)
        spec = routed.spec
        entry = egress.request_entry(self.upstream, routed.route, request, peer.secure)
        response: Entry = {"status": None}
        entry["response"] = response
        objection = _objection(request, routed)
        extra = session.FAULTS if "session" in spec else ("stream-error",) if answers.stream_kind(spec) else ()
        with scene.lock:  # so that the nth request in the egress is the one that met the nth verb
            scene.add(entry, request.body.size)
            cue = scene.cue(routed, () if objection else (*_ALWAYS_PLAYABLE, *extra))
            if not ("session" in spec and cue.verb in session.FAULTS):
                scene.fired(cue, response)

        delay = self.upstream.config.get("slow_ms", SLOW_MS) / 1000 if cue.verb == "slow" else 0
        if (heard := _hold(peer, delay)) is None:
            scene.finished(entry)
            return None
        if routed.route and "session" in spec and not objection and cue.verb not in REFUSALS:
            with scene.lock:
                response.update(status=101, elapsed=egress.delay_bucket(delay))
            peer.in_session = True
            peer.write(_handshake(request, routed.route, routed))
            session.Session(peer, routed.route, routed, lambda: self.scene).play(scene, entry, cue, early + heard)
            return None

        reply = objection or self._reply(request, routed, cue.verb)
        with scene.lock:
            response.update(status=reply.status, elapsed=egress.delay_bucket(delay))
            if wait := {name.lower(): text for name, text in reply.headers.items()}.get("retry-after"):
                response["retry_after"] = wait
        scene.finished(entry)
        chunked, cut = request.version == "HTTP/1.1", cue.verb == "cut"
        closing = request.closes or reply.closes or not chunked or _flaw(request) is not None
        for piece in answers.on_the_wire(
            reply, chunked=chunked, closing=closing, head_only=request.method == "HEAD", cut=cut
        ):
            peer.write(piece)
        if not closing and not cut:
            return early + heard
        if cut or (reply.closes and not request.closes):  # the product could not know, so the rest is timing
            peer.hang_up(orderly=not cut)
        else:
            self._hang_up(peer, scene, entry, early + heard)
        return None

    def _hang_up(self, peer: Peer, scene: Scene, entry: Entry, early: bytes) -> None:
        """Keeps what follows the last request, as when its Content-Length is too small or cannot be read."""
        sent = Spool(EXCESS_BYTES)

        def heard(data: bytes) -> None:
            with scene.lock:
                scene.weigh(0 if sent.overflowed else len(data))
                sent.write(data)
                entry["excess"] = egress.excess(self.upstream, sent)

        peer.hang_up(early=early, heard=heard)

    def _reply(self, request: Message, routed: Routed, verb: str) -> answers.Answer:
        if verb in REFUSALS:
            sources = [*([routed.route.dialect] if routed.route else []), self.upstream.config]
            return answers.refusal(verb, sources, routed.variables)
        if routed.route is None:
            return answers.plain(404, f"The mock has no route for {request.method} {routed.path}.")
        reply = answers.answer(routed.spec, routed.variables, verb == "stream-error")
        if request.method == "CONNECT" and reply.status < 300:  # which would say that a tunnel is open
            return answers.plain(501, "The mock opens no tunnel.")
        return reply


def _read_request(peer: Peer, early: bytes) -> http.Parser | None:
    """None if the connection ends between requests."""
    while not (early := early.lstrip(b"\r\n")):
        if not (early := peer.read() or b""):
            return None
    parser = http.Parser(None)
    parser.feed(early)
    invited = False
    while not parser.done:
        request = parser.message
        if not invited and request.version == "HTTP/1.1" and "100-continue" in request.tokens("expect"):
            peer.write(answers.head(100, {}))
            invited = True
        parser.feed(peer.read() or b"")
    return parser


def _hold(peer: Peer, seconds: float) -> bytes | None:
    """Waits, and gives what came meanwhile. None if the product gave up."""
    heard, until = b"", time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        if (data := peer.read(left)) == b"":
            return None
        heard += data or b""
        if len(heard) > http.HEAD_BYTES:
            time.sleep(max(0, until - time.monotonic()))
    return heard


def _flaw(request: Message) -> str | None:
    """Why it is not known where the request ends (RFC 9112, sections 5.1 and 6)."""
    if request.fault is not None:
        return request.fault
    if any(name != name.strip(" \t") for name, _ in request.headers):
        return "a header's name has space around it"
    if request.version == "HTTP/1.0" and request.values("transfer-encoding"):
        return "HTTP/1.0 has no Transfer-Encoding"
    return None


def _objection(request: Message, routed: Routed) -> answers.Answer | None:
    if flaw := _flaw(request):
        return answers.plain(400, f"The mock cannot read this request: {flaw}.")
    if "session" not in routed.spec:
        return None
    upgrades = request.version == "HTTP/1.1" and "upgrade" in request.tokens("connection")
    if not upgrades or not request.header("sec-websocket-key"):
        return answers.plain(400, "An upgrade needs HTTP/1.1, Connection: Upgrade and a Sec-WebSocket-Key.")
    if request.header("sec-websocket-version") not in ("", "13"):
        refusal = answers.plain(426, "The mock speaks version 13 of WebSocket.")
        offer = {"Upgrade": "websocket", "Connection": "Upgrade, close", "Sec-WebSocket-Version": "13"}
        return refusal._replace(headers={**refusal.headers, **offer})
    return None


def _handshake(request: Message, route: Route, routed: Routed) -> bytes:
    accept = websocket.accept_key(encode(request.header("sec-websocket-key")))
    headers = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept}
    # Clients give up on a server that picks none of the subprotocols that they offer.
    offered = (item.strip(" \t") for item in request.header("sec-websocket-protocol").split(","))
    if chosen := next(filter(syntax.is_token, offered), None):
        headers["Sec-WebSocket-Protocol"] = chosen
    own = answers.answer({"headers": route.spec.get("headers", {})}, routed.variables).headers
    replaced = {name.lower() for name in own}
    return answers.head(101, {**{name: text for name, text in headers.items() if name.lower() not in replaced}, **own})
