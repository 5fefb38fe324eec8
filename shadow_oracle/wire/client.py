"""The one socket client. Every wait has a deadline on `time.monotonic()`, and raises `TimeoutError` past it."""

import select
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

_CHUNK = 1 << 16


class Tls(NamedTuple):
    verify: bool = False
    ca: str | None = None  # a PEM file to trust in place of the system's
    server_name: str | None = None
    cert: str | None = None  # the client's own, with `key`
    key: str | None = None


class Connection:
    """A reset counts as the end of the stream: which of the two a peer's close turns into is a matter of timing."""

    def __init__(self, sock: socket.socket) -> None:
        self.socket = sock
        sock.setblocking(False)
        self._must_wait: tuple[type[Exception], ...] = (BlockingIOError,)
        if type(sock) is not socket.socket:
            import ssl

            self._must_wait += (ssl.SSLWantReadError, ssl.SSLWantWriteError)

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.socket.close()

    def _wait(self, events: int, deadline: float) -> None:
        waiter = select.poll()
        waiter.register(self.socket, events)
        if (left := deadline - time.monotonic()) <= 0 or not waiter.poll(min(left, 1e6) * 1000):
            raise TimeoutError

    def _read(self) -> bytes | None:
        try:
            return self.socket.recv(_CHUNK)
        except self._must_wait:
            return None
        except OSError:
            return b""

    def receive(self, deadline: float) -> bytes:
        """The next bytes, or b"" at the end of the stream."""
        if time.monotonic() > deadline:
            raise TimeoutError
        while (data := self._read()) is None:
            self._wait(select.POLLIN, deadline)
        return data

    def send(self, data: bytes, deadline: float, heard: Callable[[bytes], bool] | None = None) -> bool:
        """Whether all of it went. While the peer is not reading, `heard` gets what it says; True from that stops us."""
        unsent = memoryview(data)
        while unsent:
            try:
                unsent = unsent[self.socket.send(unsent[:_CHUNK]) :]
            except self._must_wait:
                if heard is not None and (answer := self._read()) is not None:
                    if heard(answer) or not answer:
                        return False
                    if time.monotonic() < deadline:
                        continue
                self._wait(select.POLLOUT | (select.POLLIN if heard else 0), deadline)
            except OSError:
                return False
        return True

    def stop_sending(self) -> None:
        with suppress(OSError):
            socket.socket.shutdown(self.socket, socket.SHUT_WR)  # a TLS socket's own would stop decrypting too


def connect(host: str, port: int, deadline: float, tls: Tls | None = None) -> Connection:
    """Raises `OSError` if nothing listens there, or if the TLS handshake fails."""
    left = max(deadline - time.monotonic(), 0.001)
    sock = socket.socket() if host == "127.0.0.1" else socket.create_connection((host, port), left)
    try:
        if host == "127.0.0.1":  # spares the resolver
            sock.settimeout(left)
            sock.connect((host, port))
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls is not None:
            sock = _tls_context(tls).wrap_socket(sock, server_hostname=tls.server_name or host)
    except BaseException:
        sock.close()
        raise
    return Connection(sock)


def connect_unix(path: str, deadline: float, tls: Tls | None = None) -> Connection:
    sock = socket.socket(socket.AF_UNIX)
    try:
        sock.settimeout(max(deadline - time.monotonic(), 0.001))
        sock.connect(path)
        if tls is not None:
            sock = _tls_context(tls).wrap_socket(sock, server_hostname=tls.server_name or "localhost")
    except BaseException:
        sock.close()
        raise
    return Connection(sock)


@cache
def _tls_context(tls: Tls) -> Any:
    import ssl

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if tls.ca is not None:
        context.load_verify_locations(tls.ca)
    elif tls.verify:
        context.load_default_certs()
    if not tls.verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if tls.cert is not None:
        context.load_cert_chain(tls.cert, tls.key, password="")  # with no password given, OpenSSL would prompt
    return context
