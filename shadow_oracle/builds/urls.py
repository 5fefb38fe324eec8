"""A server that is already running, as a side."""

import hashlib
import ipaddress
import socket
from typing import NamedTuple
from urllib.parse import urlsplit

from shadow_oracle.model.cell import Binary
from shadow_oracle.model.code import Code, Extent
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.sandbox.services import listeners

_USUAL_PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443, "tcp": 0}


class Address(NamedTuple):
    host: str
    port: int
    prefix: str


def address_of(url: str) -> Address | None:
    try:
        parts = urlsplit(url)
        address = Address(parts.hostname or "", parts.port or _USUAL_PORTS[parts.scheme], parts.path.rstrip("/"))
    except (ValueError, KeyError):
        return None
    return address if address.host and address.port else None


def resolve(given: str) -> Binary:
    scheme, _, rest = given.partition("://")
    if "@" in rest.partition("/")[0]:
        raise ShadowError("a URL that is a side cannot hold a user or password; send an Authorization header instead")
    url = f"{scheme.lower()}://{rest.rstrip('/')}"
    if address_of(url) is None or not url.isprintable() or any(sign in url for sign in ("?", "#", " ", "{{")):
        raise ShadowError(
            f'"{given}" is not the address of a server; write it as http://HOST:PORT, with a path if need be'
        )
    # There is no program, and cells that would start one are not run.
    return Binary(url, ("/dev/null",), hashlib.sha256(url.encode()).hexdigest(), code=Code("", Extent.PART), url=url)


def is_one_server(first: str, second: str) -> bool | None:
    """None if they may be: two host names at one address and port, which a proxy there can still tell apart."""
    one, other = address_of(first), address_of(second)
    if one is None or other is None or one[1:] != other[1:]:
        return False
    if one.host.rstrip(".") == other.host.rstrip("."):
        return True
    if not (reached := _reached(one)) or reached != _reached(other):
        return False
    return None if _is_site_name(one.host) and _is_site_name(other.host) else True


def _reached(address: Address) -> str | None:
    """What a connection arrives at: a listening socket of this machine, or an address on another."""
    try:
        with socket.create_connection(address[:2], timeout=5) as connection:
            peer = connection.getpeername()[0]
    except (OSError, UnicodeError):
        return None
    ip = ipaddress.ip_address(peer.partition("%")[0])
    ip = getattr(ip, "ipv4_mapped", None) or ip
    is_here = ip.is_loopback or _can_bind(ip.version, str(ip))
    return (is_here and listeners.socket_at(ip.packed, address.port)) or str(ip)


def _can_bind(version: int, ip: str) -> bool:
    with socket.socket(socket.AF_INET if version == 4 else socket.AF_INET6) as probe:
        try:
            probe.bind((ip, 0))
        except OSError:
            return False
    return True


def _is_site_name(host: str) -> bool:
    try:
        socket.getaddrinfo(host, None, flags=socket.AI_NUMERICHOST)
    except OSError:
        return host.rstrip(".") not in ("localhost", "localhost.localdomain", "ip6-localhost", socket.gethostname())
    return False
