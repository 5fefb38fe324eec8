"""One WebSocket session: the handshake, any number of scripts, and the close."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from shadow_drivers.conversation import Script
from shadow_drivers.ws import noise
from shadow_drivers.ws.client import Client
from shadow_oracle.driver import Broken, Capture, Context, Json, encode
from shadow_oracle.driver import http as http_api
from shadow_oracle.driver.ws import TooLarge, accept_key

_KEY = "dGhlIHNhbXBsZSBub25jZQ=="  # RFC 6455's own sample, so that the handshake follows from the cell


class Session:
    """`handshake` is the answer to the upgrade. If that was refused, there is no `client`."""

    def __init__(self, request: Mapping[str, Any], frames: Json, context: Context, deadline: float) -> None:
        self._context, self._frames = context, frames
        self._reported = 0  # frames that `news` has given
        self.client: Client | None = None
        self.accept_ok = False
        with self._explained():
            self.connection = context.service.connect(request.get("port"), request.get("tls"))
            self.handshake = self._shake_hands(request, deadline)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (TooLarge, http_api.TooLarge) as problem:
            raise Broken(f"the session carried {problem}") from None
        except Broken:
            self._context.service.check_alive()  # if it died, that is the better account
            raise

    def _shake_hands(self, request: Mapping[str, Any], deadline: float) -> Capture:
        service = self._context.service
        usual = {
            "Host": service.authority_at(service.port_named(request.get("port"))),
            "Upgrade": "websocket",
            "Connection": "Upgrade",
            "Sec-WebSocket-Key": _KEY,
            "Sec-WebSocket-Version": "13",
        }
        headers = http_api.header_pairs(http_api.merged_headers(usual, request.get("headers", [])))
        parser = http_api.Parser("GET")
        try:
            head = http_api.request_head("GET", service.prefix + request.get("path", "/"), headers)
            self.connection.send(head, deadline)
            while not parser.feed(self.connection.receive(deadline)):
                pass
        except ValueError as problem:
            raise Broken(f"cannot send the handshake: {problem}") from None
        except TimeoutError:
            raise Broken("timed out (timeout_secs): the answer to the handshake did not end") from None
        self._context.count("requests")
        response = parser.message
        if response.status == 101:
            self.client = Client(self.connection, parser.leftover, self._frames)
            key = next(value for name, value in headers if name.lower() == "sec-websocket-key")
            self.accept_ok = response.values("sec-websocket-accept") == [accept_key(encode(key).strip(b" \t"))]
        return http_api.response_capture(request, http_api.message_form(response))

    def play(self, script: Script, deadline: float, close: Json) -> None:
        """With None for `close`, it stays open for another script."""
        if self.client is not None:
            with self._explained():
                self.client.play(script, deadline, close)
        elif script and "status" not in self._context.cell.options.expect:
            self._context.caution(f"the upgrade was refused with {self.handshake.status}, so the `script` did not run")
        if close is not None:
            self.connection.close()

    def news(self) -> dict[str, Json]:
        """As a capture's `ws`, with the frames since it was last asked."""
        if self.client is None:
            return {"accept_ok": False, "close": None, "frames": []}
        entries = self.client.transcript.entries[self._reported :]
        self._reported += len(entries)
        noise.seal_audio(entries, self._frames or {})
        self._context.count("frames", sum(entry["dir"] == "in" for entry in entries))
        return {"accept_ok": self.accept_ok, "close": self.client.close and dict(self.client.close), "frames": entries}
