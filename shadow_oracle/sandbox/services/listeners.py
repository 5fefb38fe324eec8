"""Who listens on a port. Another program's answers must never be taken for the service's."""

import os
import socket
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST, _LISTENING = 4, 20, 0x301, 1 << 10
# The addresses at which a connection to 127.0.0.1 may arrive.
_LOOPBACK_V4 = (bytes(16), bytes([127, 0, 0, 1]) + bytes(12))
_LOOPBACK_V6 = (bytes(16), bytes(10) + bytes([255, 255, 127, 0, 0, 1]))


def is_foreign(port: int, pids: Iterable[int]) -> bool:
    """True only if it is certain that none of these processes holds the socket that listens there."""
    try:
        inodes = _listening(socket.AF_INET, port, _LOOPBACK_V4) or _listening(socket.AF_INET6, port, _LOOPBACK_V6)
        wanted = {f"socket:[{inode}]" for inode in inodes}
        return bool(wanted) and not any(_holds(pid, wanted) for pid in pids)
    except OSError:
        return False


def socket_at(packed_address: bytes, port: int) -> str | None:
    """Names the socket of this machine at which a connection to that address arrives, where the system says."""
    everywhere = (bytes(16),)
    choices = [(socket.AF_INET6, (packed_address,))]
    if len(packed_address) == 4:
        choices = [(socket.AF_INET, (packed_address + bytes(12),)), (socket.AF_INET, everywhere)]
    with suppress(OSError):
        for family, addresses in (*choices, (socket.AF_INET6, everywhere)):
            if inodes := _listening(family, port, addresses):
                return f"socket:[{min(inodes)}]"
    return None


def _holds(pid: int, sockets: set[str]) -> bool:
    with suppress(FileNotFoundError, ProcessLookupError):
        for fd in os.listdir(f"/proc/{pid}/fd"):
            with suppress(FileNotFoundError):
                if os.readlink(f"/proc/{pid}/fd/{fd}") in sockets:
                    return True
    return False


def _listening(family: int, port: int, addresses: tuple[bytes, ...]) -> list[int]:
    """The inodes, from sock_diag(7): unlike /proc/net/tcp, it does not walk through every open connection."""
    if sys.platform != "linux":
        return []
    inodes: list[int] = []
    request = struct.pack("=BBxxI", family, socket.IPPROTO_TCP, _LISTENING) + port.to_bytes(2) + bytes(46)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as kernel:
        kernel.settimeout(1)
        kernel.send(struct.pack("=IHH8x", 16 + len(request), _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST) + request)
        while reply := kernel.recv(1 << 16):
            while reply:
                length, kind = struct.unpack_from("=IH", reply)
                if kind != _SOCK_DIAG_BY_FAMILY:
                    return inodes if kind == 3 else _from_proc(family, port)  # 3 is NLMSG_DONE
                if reply[20:22] == port.to_bytes(2) and reply[24:40] in addresses:
                    inodes.append(struct.unpack_from("=I", reply, 84)[0])
                reply = reply[(length + 3) & ~3 :]
    return inodes


def _from_proc(family: int, port: int) -> list[int]:
    """For a kernel without sock_diag. Listening sockets come first in the table."""
    inodes = []
    with open("/proc/net/tcp" if family == socket.AF_INET else "/proc/net/tcp6") as table:
        next(table, None)
        for fields in map(str.split, table):
            if fields[3] != "0A":
                break
            if fields[1].endswith(f":{port:04X}"):
                inodes.append(int(fields[9]))
    return inodes
