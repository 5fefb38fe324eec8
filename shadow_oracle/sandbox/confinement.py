"""Keeps a program that is given invented input from harming the machine.

Inside `confined`, each worker (see `pool`) shuts itself in before its first cell, and all that it starts inherits that.
The calling process is left as it is. There are three layers, and each is used where the system has it:

- Namespaces (user, mount, network). Every mount is read-only but the run's own folders, new files in /tmp are
  private, the only network is a private loopback, and root has no say over the clock, the host's name or the devices.
- Landlock. It refuses writes elsewhere too, which matters where namespaces are switched off, and it refuses signals to
  other processes.
- Resource limits, which every Unix has.

What the system allows is found out once, by trying it in a child. A worker that then fails to do the same runs nothing.
This guards against accidents. It does not hide the machine's files, and is no prison for a hostile program.
"""

import fcntl
import os
import resource
import socket
import struct
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

from shadow_oracle.model import limits
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.sandbox import pool, ports
from shadow_oracle.sandbox.site import remove_tree

MEMORY_BYTES = 2048 * limits.MIB  # of each process, as are the next two
FILE_BYTES = 256 * limits.MIB
CPU_SECONDS = 300

_NEW_MOUNTS, _NEW_IPC, _NEW_USERS, _NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x40000000
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_MOUNT_SETATTR, _AT_CWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF, _PR_SET_NO_NEW_PRIVS = 444, 445, 446, 38
# Landlock's rights. The second line makes and removes each kind of file; moving and truncating came in later versions.
_WRITE_FILE, _MOVE, _TRUNCATE = 1 << 1, 1 << 13, 1 << 14
_MAKE_AND_REMOVE = 0x1FF0
_SOCKETS_AND_SIGNALS = 3
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts")
_SHARED_MEMORY, _TEMPORARY = "/dev/shm", "/tmp"
_MOST_TEMPORARY_ENTRIES = 5000  # each costs a mount
_DETACH = 2


class Confinement(NamedTuple):
    has_namespaces: bool
    landlock_version: int  # 0 where there is none
    allows_network: bool = False
    limits_memory: bool = True

    @property
    def holds_writes(self) -> bool:
        return self.has_namespaces or self.landlock_version > 0

    def warnings(self) -> Iterator[str]:
        """What this system leaves open."""
        if not self.holds_writes:
            yield (
                "This system has neither Landlock nor user namespaces, so nothing keeps the program from writing "
                "outside its work directory. A container would."
            )
        if not self.has_namespaces and not self.allows_network:
            yield "This system has no network namespaces for this user, so the program can reach the network."
        if not self.limits_memory:
            yield "The program's memory is not limited, since a sanitizer reserves more than any limit allows."


def available() -> Confinement:
    if sys.platform != "linux":
        return Confinement(False, 0)
    folder = tempfile.gettempdir()
    version = max(0, _libc().syscall(_CREATE_RULESET, None, 0, 1))
    has_landlock = version > 0 and _works(lambda: _restrict_writes([folder], version))
    return Confinement(_works(lambda: _enter_namespaces([folder], False)), version if has_landlock else 0)


@contextmanager
def confined(confinement: Confinement, writable: Sequence[str] = ()) -> Iterator[None]:
    """Workers may write in their cells' directories, and in the `writable` folders, which must exist."""
    folder = os.path.realpath(tempfile.mkdtemp(prefix="x"))
    if os.geteuid() == 0:
        os.chmod(folder, 0o711)  # a server that root starts may drop to another user
    folders = [folder, *map(os.path.realpath, writable)]
    before = tempfile.tempdir, pool.prepare_worker
    tempfile.tempdir, pool.prepare_worker = folder, lambda: _shut_in(confinement, folders)
    try:
        yield
    finally:
        tempfile.tempdir, pool.prepare_worker = before
        remove_tree(folder)


def _shut_in(confinement: Confinement, folders: list[str]) -> None:
    try:
        ports.lock_file()  # it is opened for writing, and lies outside
        if confinement.has_namespaces:
            folders = [*folders, *_enter_namespaces(folders, confinement.allows_network)]
        if confinement.landlock_version:
            _restrict_writes(folders, confinement.landlock_version)
    except OSError as problem:
        raise ShadowError(f"a worker could not be confined, so it ran nothing: {problem.strerror}") from None
    ceilings = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: FILE_BYTES, resource.RLIMIT_CPU: CPU_SECONDS}
    if confinement.limits_memory:
        # Not the address space: Go, Java and Node.js reserve far more of that than they use.
        ceilings[resource.RLIMIT_DATA] = MEMORY_BYTES
    for kind, most in ceilings.items():
        lowest = min(limit for limit in (most, *resource.getrlimit(kind)) if limit != resource.RLIM_INFINITY)
        resource.setrlimit(kind, (lowest, lowest))


@cache
def _libc() -> Any:
    import ctypes

    return ctypes.CDLL(None, use_errno=True)


def _checked(result: int) -> int:
    if result < 0:
        import ctypes

        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _start(action: Callable[[], object]) -> int:
    """Runs it in a child, which exits 0 if it raised nothing."""
    if (pid := os.fork()) == 0:
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    return pid


def _works(action: Callable[[], object]) -> bool:
    return os.waitpid(_start(action), 0)[1] == 0


def _enter_namespaces(folders: Sequence[str], allows_network: bool) -> list[str]:
    """Gives the further folders that are now private, and so may be written."""
    libc = _libc()
    _unshare_as_same_user(_NEW_USERS | _NEW_MOUNTS | _NEW_IPC | (0 if allows_network else _NEW_NETWORK))
    _checked(libc.mount(None, b"/", None, _RECURSIVE | _PRIVATE, None))
    for folder in map(os.fsencode, folders):
        _checked(libc.mount(folder, folder, None, _BIND | _RECURSIVE, None))
    _set_read_only("/", True)
    for path in folders:
        _set_read_only(path, False)
    if not allows_network:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    # Semaphores and shared memory are files there, so programs get an empty one of their own.
    is_in_use = any(folder.startswith(_SHARED_MEMORY) for folder in folders)
    is_replaced = not is_in_use and libc.mount(b"tmpfs", _SHARED_MEMORY.encode(), b"tmpfs", 0, b"size=256m") == 0
    replaced = [_SHARED_MEMORY] if is_replaced else []
    return [*replaced, _TEMPORARY] if _replace_temporary() else replaced


def _replace_temporary() -> bool:
    """C's `tmpfile` writes in /tmp whatever TMPDIR says, so programs get one of their own.

    All that the real one holds is mounted into it, and stays as writable as it was: the program itself may lie there.
    """
    libc, path = _libc(), _TEMPORARY.encode()
    try:
        real = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return False
    try:
        entries = list(os.scandir(real))
        if len(entries) > _MOST_TEMPORARY_ENTRIES or libc.mount(b"tmpfs", path, b"tmpfs", 0, b"size=256m") != 0:
            return False
        try:
            for entry in entries:
                with suppress(FileNotFoundError):  # another process has removed it
                    _show(entry, f"/proc/self/fd/{real}/{entry.name}", f"{_TEMPORARY}/{entry.name}")
        except OSError:
            _checked(libc.umount2(path, _DETACH))
            return False
        return True
    finally:
        os.close(real)


def _show(entry: os.DirEntry[str], source: str, target: str) -> None:
    if entry.is_symlink():
        os.symlink(os.readlink(source), target)
        return
    os.mkdir(target) if entry.is_dir() else os.mknod(target)
    _checked(_libc().mount(os.fsencode(source), os.fsencode(target), None, _BIND | _RECURSIVE, None))


def _set_read_only(path: str, is_read_only: bool) -> None:
    attributes = struct.pack("4Q", *((_READ_ONLY, 0) if is_read_only else (0, _READ_ONLY)), 0, 0)
    flags = _AT_RECURSIVE if is_read_only else 0
    _checked(_libc().syscall(_MOUNT_SETATTR, _AT_CWD, os.fsencode(path), flags, attributes, len(attributes)))


def _unshare_as_same_user(flags: int) -> None:
    """A user may map only itself. Root maps everyone, which only a process that stays outside can do for it."""
    own, user, group = os.getpid(), os.geteuid(), os.getegid()
    if user != 0:
        _checked(_libc().unshare(flags))
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            _write(f"/proc/self/{name}", text)
        return
    wait, go = os.pipe()

    def map_everyone() -> None:
        os.close(go)
        os.read(wait, 1)
        for name in ("uid_map", "gid_map"):
            with open(f"/proc/self/{name}") as file:
                ranges = [line.split() for line in file]
            _write(f"/proc/{own}/{name}", "".join(f"{first} {first} {count}\n" for first, _, count in ranges))

    helper = _start(map_everyone)
    try:
        _checked(_libc().unshare(flags))
    finally:
        os.close(go)
        os.close(wait)
        status = os.waitpid(helper, 0)[1]
    if status:
        raise OSError(0, "its users could not be mapped")


def _write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)


def _restrict_writes(folders: Sequence[str], version: int) -> None:
    libc = _libc()
    on_files = _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
    on_folders = on_files | _MAKE_AND_REMOVE | (_MOVE if version >= 2 else 0)
    handled = struct.pack("3Q", on_folders, 0, _SOCKETS_AND_SIGNALS if version >= 6 else 0)
    ruleset = _checked(libc.syscall(_CREATE_RULESET, handled, len(handled), 0))
    for path, rights in (*((path, on_folders) for path in folders), *((path, on_files) for path in _DEVICES)):
        with suppress(FileNotFoundError):
            opened = os.open(path, os.O_PATH)
            _checked(libc.syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, opened), 0))
            os.close(opened)
    _checked(libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    _checked(libc.syscall(_RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)
