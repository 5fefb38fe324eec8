"""Identifies a side by the code that it runs.

The file that starts a program is often the same in every release: a shell launcher, a virtual environment's python,
`node cli.js`. So this begins at the command's files, and follows them to the rest: the shared libraries of a native
program, the files that a script names or imports (see `references`), and a virtual environment's packages. The digest
is of names and contents alone, so it is the same wherever a build is unpacked.

Following text can show that two sides differ, but not that nothing was missed. The result therefore says how far it
reaches, and only a side whose code is known whole is ever called the same as another.
"""

import os
import re
import stat
from collections.abc import Iterable

from shadow_oracle.builds import references
from shadow_oracle.builds.references import is_code, is_system_path
from shadow_oracle.config.digests import file_sha256, listing_sha256
from shadow_oracle.disk import which
from shadow_oracle.model.cell import Binary
from shadow_oracle.model.code import Code, Extent, Identity
from shadow_oracle.model.errors import Broken, ShadowError
from shadow_oracle.model.limits import MIB
from shadow_oracle.model.text import decode
from shadow_oracle.sandbox import process
from shadow_oracle.sandbox.interpreters import first_line_command, virtual_environment

_MOST_ENTRIES = 100_000  # of folders that are looked through; past it, the rest is left out
_MOST_INSTALLED = 10_000  # files of a virtual environment; past it, only its code is read
_HASHED_BYTES = 64 * MIB  # a larger file in such a folder counts by its size
_READ_BYTES = 2 * MIB  # of a script that is searched for references
_LAUNCHER_BYTES = 100_000  # a native program this small that starts others is taken for a launcher
_STARTS_OTHERS = rb"\0(?:exec[lv]p?e?|posix_spawnp?|system|popen|dlopen)\0"
_NOT_CODE = frozenset({"__pycache__", ".git", ".shadow", ".cache"})


def identity_of(binary: Binary) -> Identity:
    return Identity(binary.name, binary.sha256, code_of(binary))


def are_one_binary(first: Binary, second: Binary) -> bool:
    """For two binaries of the same run, in which one command is one program whatever code it reaches."""
    if first.sha256 != second.sha256:
        return False
    return (first.command, first.env) == (second.command, second.env) or identity_of(first).is_surely(
        identity_of(second)
    )


def code_of(binary: Binary) -> Code:
    if binary.code is not None:
        return binary.code
    if binary.pinned_paths or binary.download_sha256:
        return Code(binary.download_sha256 or "", Extent.WHOLE)
    search = _Search(binary)
    search.follow_command()
    extent = Extent.WHOLE if search.is_whole else Extent.PART if search.found else Extent.LAUNCHER
    return Code(listing_sha256(sorted(search.found.values())) if search.found else "", extent)


class _Search:
    def __init__(self, binary: Binary) -> None:
        self.binary = binary
        self.found: dict[str, tuple[str, str]] = {}  # real path -> its name and digest
        self.is_whole = True
        self._seen: set[str] = set()
        self._entries = 0
        listed = (entry for value in binary.env.values() for entry in value.split(os.pathsep))
        self._given_paths = [p for p in listed if os.path.isabs(p) and os.path.exists(p) and not is_system_path(p)]

    def follow_command(self) -> None:
        program, *arguments = self.binary.command
        scripts = [word for word in arguments if os.path.isabs(word) and os.path.isfile(word)]
        self._seen.update(map(os.path.realpath, (program, *scripts)))  # these are in the binary's own sha256
        if not scripts or first_line_command(program):
            self._follow(program)
        self._follow_environment(program)
        for script in filter(is_code, scripts):
            self._follow(script)
        folders = [word for word in arguments if os.path.isabs(word) and os.path.isdir(word)]
        if self._given_paths or folders or ("-m" in arguments and not virtual_environment(program)):
            self.is_whole = False
        self._add_all([*self._given_paths, *folders])

    def _follow_environment(self, interpreter: str) -> None:
        if (prefix := virtual_environment(interpreter)) is not None and prefix not in self._seen:
            self._seen.add(prefix)
            reached = references.of_virtual_environment(prefix)
            self._add_all(reached.paths)
            installed = list(references.installed_files(prefix)) if reached.stands_alone else []
            if not reached.stands_alone or len(installed) > _MOST_INSTALLED:
                self.is_whole = False
                return
            for path in installed:
                if os.path.realpath(path) not in self._seen:
                    self._add_by_content_or_size(path)

    def _follow(self, path: str) -> None:
        try:
            with open(path, "rb") as file:
                head = file.read(_READ_BYTES)
        except OSError:
            self.is_whole = False
            return
        if b"\0" not in head[:1024] or head.startswith(b"#!"):
            self._follow_script(path, decode(head))
            return
        for library in _own_libraries(path, head, self.binary):
            self._add(library, file_sha256(library))
        if len(head) < _LAUNCHER_BYTES and re.search(_STARTS_OTHERS, head):
            self.is_whole = False
            texts = re.findall(rb"[ -~]*/[ -~]+(?=\0)", head)
            self._add_all(references.named_paths(path, decode(b"\n".join(texts))))

    def _follow_script(self, path: str, text: str) -> None:
        if interpreter := first_line_command(path)[:1]:
            self._follow_environment(interpreter[0])
        reached = references.of_script(path, text)
        self.is_whole = self.is_whole and (
            reached.stands_alone or _is_entry_point(path, [*interpreter, *reached.paths])
        )
        self._add_all(reached.paths)

    def _add_all(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._follow_environment(path)
            if (real := os.path.realpath(path)) in self._seen or is_system_path(real) or virtual_environment(path):
                continue
            if os.path.isdir(real):
                self._add_folder(real)
            elif os.path.isfile(real) and os.access(real, os.R_OK):
                self._add(real, file_sha256(real))
                self._follow(real)

    def _add(self, path: str, digest: str) -> None:
        self._seen.add(real := os.path.realpath(path))
        self.found[real] = (os.path.basename(path), digest)

    def _add_folder(self, top: str) -> None:
        """Only its code counts, since a program may keep logs or a cache there."""
        self._seen.add(top)
        for folder, folders, names in os.walk(top):
            folders[:] = sorted(name for name in folders if name not in _NOT_CODE)
            self._entries += len(names) + 1
            if self._entries > _MOST_ENTRIES:
                self.is_whole = False
                return
            for path in (os.path.join(folder, name) for name in sorted(names)):
                if is_code(path) and os.path.realpath(path) not in self._seen:
                    self._add_by_content_or_size(path)

    def _add_by_content_or_size(self, path: str) -> None:
        try:
            if stat.S_ISREG((status := os.stat(path)).st_mode):
                is_small = status.st_size <= _HASHED_BYTES
                self.is_whole = self.is_whole and is_small
                self._add(path, file_sha256(path) if is_small else str(status.st_size))
        except (OSError, ShadowError):  # a broken link, or a file that we may not read
            self.is_whole = False


def _is_entry_point(script: str, named: list[str]) -> bool:
    """Whether it is in a virtual environment and names only its Python, whose packages are then all that it uses."""
    real = os.path.realpath(script)  # which often bears the name of the package that it imports
    environments = {virtual_environment(path) for path in named if path != real and not is_system_path(path)}
    return environments == {os.path.dirname(os.path.dirname(real))}


def _own_libraries(program: str, head: bytes, binary: Binary) -> list[str]:
    """The system's libraries are the machine's and not the product's, except one that bears the program's name."""
    needed = set(re.findall(rb"\0lib([\w+-]+)[\w.+-]*\.so", head)) - {b"c", b"m", b"dl", b"pthread", b"rt", b"gcc_s"}
    if not head.startswith(b"\x7fELF") or not needed or (ldd := which("ldd")) is None:
        return []
    try:
        listed = process.run_command([ldd, program], os.sep, 10, {"PATH": os.defpath, **binary.env}).stdout.text()
    except (Broken, TimeoutError):
        return []
    namesake = f"lib{os.path.basename(program)}."
    paths = re.findall(r"=> (/.*) \(0x", listed)
    return [path for path in paths if not is_system_path(path) or os.path.basename(path).startswith(namesake)]
