"""The mock upstream. A site has one of its own, so parallel cells cannot hear each other's requests."""

import time
from collections.abc import Callable

from shadow_oracle.model.capture import Capture
from shadow_oracle.model.dialect import OK, TLS_ADDRESSES, Upstream
from shadow_oracle.model.errors import Broken
from shadow_oracle.model.placeholders import PLACEHOLDER
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.mock.scene import Scene
from shadow_oracle.sandbox.mock.server import MockServer, unwatched

SETTLE_MS = 25
SESSION_END_SECONDS = 1.0  # for a product to end its upstream session once its own caller has gone
_SETTLE_LIMIT_SECONDS = 10.0


class CellMock:
    """`context.mock`."""

    def __init__(self, context: Context, server: MockServer) -> None:
        self._context, self._server = context, server
        self._scene = Scene(context.cell.options.mock_control or OK)
        self.url = server.addresses()["mock"]

    def begin(self) -> None:
        """The cell starts now. What a service sent while it booted is no cell's, and met no fault."""
        self._server.listener.settle(0, 0, 0, _SETTLE_LIMIT_SECONDS)
        self._server.scene = self._scene

    def finish(self, capture: Capture) -> Capture:
        self._settle()
        self.end()
        egress = self._scene.egress()
        self._context.count("upstream_requests", len(egress))
        reported = {"egress (reported)": capture.effects["egress"]} if "egress" in capture.effects else {}
        return capture._replace(effects={**capture.effects, **reported, "egress": egress})

    def _settle(self) -> None:
        """A command has exited, so all that it sent is here. A service may send more after it has answered."""
        service, listener = self._context.service, self._server.listener
        settle_ms = service.settings.settle_ms if service else 0
        still = (SETTLE_MS if settle_ms is None else settle_ms) / 1000
        limit = _SETTLE_LIMIT_SECONDS + 10 * still
        began = time.monotonic()
        while listener.settle(began, still, SESSION_END_SECONDS, began + limit - time.monotonic()):
            heard = listener.last_active
            if service:
                service.rest()  # on a busy machine, silence may only mean that it has not had its turn
            if listener.settle(0, 0, 0, _SETTLE_LIMIT_SECONDS) and listener.last_active == heard:
                return
        raise Broken(f"the product was still sending to the mock upstream {limit:g} s after the cell ended")

    def end(self) -> None:
        self._server.scene = unwatched()


def attach(context: Context, upstream: Upstream) -> Callable[[Capture], Capture]:
    """Called before staging, so that `{{mock}}` has a value. What it returns adds `effects.egress` to the capture."""
    site = context.site
    if "mock" not in site.kept:
        site.kept["mock"] = started = MockServer(upstream, site.port("(mock)"))
        site.defer(started.listener.close)
        started.listener.start()
    server: MockServer = site.kept["mock"]
    environment = " ".join([*context.settings.env.values(), *context.binary.env.values()])
    if TLS_ADDRESSES & {*context.cell.placeholders, *PLACEHOLDER.findall(environment)}:
        server.offer_tls(site.private("mock-ca.pem"))
    site.variables.update(server.addresses())
    context.mock = mock = CellMock(context, server)
    context.defer(mock.end)
    return mock.finish
