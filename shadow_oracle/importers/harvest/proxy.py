"""A relay on loopback between a test suite and the service.

It passes bytes on unchanged, one connection of the service's for each of the suite's, and a `Tape` reads them on the
side. So keep-alive, chunks, `Expect`, streams and upgrades all work as they would without it. Even `Host` names the
relay, and the absolute links that the service builds from it lead back here.
"""

import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from shadow_oracle.importers.harvest.tape import Exchange, Tape
from shadow_oracle.model.errors import Broken
from shadow_oracle.wire.client import Connection

_TICK_SECONDS = 0.1
_SEND_SECONDS = 3600.0
_PARTING_SECONDS = 2.0


class Proxy:
    def __init__(self, connect: Callable[[], Connection]) -> None:
        self.exchanges: list[Exchange] = []  # in the order in which their requests began
        self.failures: list[str] = []  # of connecting to the service
        self._connect = connect
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self._listener.settimeout(_TICK_SECONDS)
        self.port: int = self._listener.getsockname()[1]
        self._ending = threading.Event()
        self._relays: list[threading.Thread] = []
        self._accepting = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self) -> "Proxy":
        self._accepting.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ending.set()
        self._accepting.join()
        self._listener.close()
        deadline = time.monotonic() + _PARTING_SECONDS
        for relay in self._relays:
            relay.join(max(0.0, deadline - time.monotonic()))

    def _accept(self) -> None:
        while not self._ending.is_set():
            with suppress(OSError):
                accepted, _ = self._listener.accept()
                accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                relay = threading.Thread(target=self._serve, args=(Connection(accepted),), daemon=True)
                relay.start()
                self._relays = [*filter(threading.Thread.is_alive, self._relays), relay]

    def _serve(self, suite: Connection) -> None:
        with suite:
            try:
                service = self._connect()
            except Broken as problem:
                self.failures.append(str(problem))
                return
            with service, suppress(TimeoutError):
                self._relay(suite, service, Tape(self.exchanges.append))

    def _relay(self, suite: Connection, service: Connection, tape: Tape) -> None:
        waiter = select.poll()
        for side in (suite, service):
            waiter.register(side.socket, select.POLLIN)
        is_over = False

        def to_suite(data: bytes) -> bool:
            nonlocal is_over
            tape.from_service(data)
            is_over = not data or not suite.send(data, time.monotonic() + _SEND_SECONDS)
            return is_over

        while not is_over:
            ready = waiter.poll(_TICK_SECONDS * 1000)
            if self._ending.is_set() and (not ready or tape.suite_has_left):
                return
            for fd, _ in ready:
                side = suite if fd == suite.socket.fileno() else service
                try:
                    data = side.receive(time.monotonic() + _TICK_SECONDS)
                except TimeoutError:  # TLS has messages of its own
                    continue
                if side is service:
                    to_suite(data)
                    continue
                tape.from_suite(data)
                if data:
                    service.send(data, time.monotonic() + _SEND_SECONDS, to_suite)
                else:
                    waiter.unregister(fd)
                    service.stop_sending()
