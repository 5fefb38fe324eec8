"""The files around a call, as they are at one moment.

Nothing portable tells us in advance which files a program will read. So before each call we note all that it could
plausibly reach: what its arguments and variables name, its directory, the folders beside the named files, and the files
of the folders above it. `probe` later finds out which of those it does read.

This happens while the suite waits, so it is bounded, and a file whose inode has not changed is not read again.
"""

import hashlib
import os
import re
import stat
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Literal, NamedTuple

from shadow_oracle.config import nodes
from shadow_oracle.importers.inputs import MOST_FILES
from shadow_oracle.model import limits

MOST_FILE_BYTES = 64 * limits.MIB  # of a file that the call names
MOST_NEARBY_BYTES = 4 * limits.MIB  # of any other
MOST_NEARBY = 1000  # entries, outside the folders that its arguments name
_LEVELS_ABOVE = 3
_SCANNED_BYTES = 1 << 16  # of a text that is searched for paths
_MOST_MENTIONS = 200
# A change within one tick of the file system's clock may leave a file's times as they were.
_SETTLED_NANOSECONDS = 20_000_000
_SYSTEM = re.compile(r"/(dev|proc|sys|run|etc|s?bin|lib\w*|nix|System|usr(?!(/local)?/src/))(/|$)|/[^/]*$")
_PATH_IN_TEXT = re.compile(r"(?<![\w./-])(?:\.\.)?/[\w.+@%~/-]+|(?<=file://)/[\w.+@%~/-]+")


class Entry(NamedTuple):
    kind: Literal["file", "dir", "link", "special"]
    mode: int = 0
    content: str | None = None  # a file's digest, or None if it was not kept; a link's target
    mtime: int = 0  # in nanoseconds
    is_fresh: bool = False  # the suite made or changed it, so it is no private file that merely lies near


Listing = Mapping[str, Entry]  # by absolute path


class View(NamedTuple):
    named: Listing  # what the call mentions, with the folders on the way to it
    listings: Mapping[str, Listing]  # the folders that were seen whole
    regions: Sequence[str]  # outside the call's directory: the folders that all the rest lies in

    def entries(self) -> dict[str, Entry]:
        return {**{path: entry for each in self.listings.values() for path, entry in each.items()}, **self.named}


class _Folder(NamedTuple):
    listing: Listing
    leads: Sequence[str]  # those of its entries that may lead further: folders, links, and texts that hold paths


class Mention(NamedTuple):
    spelled: str
    path: str  # absolute


class Signs(NamedTuple):
    """What belongs to test runners and their like. harness.yaml explains each."""

    variables: re.Pattern[str]
    folders: Sequence[str]
    bookkeeping: Sequence[str]


@cache
def harness_signs() -> Signs:
    signs = nodes.read_file(os.path.join(os.path.dirname(__file__), "harness.yaml")).value
    lists = ([node.value for node in signs[name].value] for name in ("folders", "bookkeeping"))
    return Signs(re.compile(signs["variables"].value), *lists)


def is_below(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def parents(path: str) -> Iterator[str]:
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


class Blobs:
    """Contents by digest, on disk."""

    def __init__(self, folder: str) -> None:
        os.mkdir(folder)
        self._folder = folder
        self.made_at = os.stat(folder).st_ctime_ns  # by the file system's clock, which lags ours
        self.paths_in: dict[str, Sequence[str]] = {}  # the absolute paths that each text holds

    def put(self, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        if digest not in self.paths_in:
            with open(f"{self._folder}/{digest}", "wb") as file:
                file.write(content)
            text = os.fsdecode(content[:_SCANNED_BYTES]) if b"\0" not in content else ""
            found = dict.fromkeys(path for path in _PATH_IN_TEXT.findall(text) if path.startswith("/"))
            self.paths_in[digest] = list(found)[:_MOST_MENTIONS]
        return digest

    def get(self, digest: str) -> bytes:
        with open(f"{self._folder}/{digest}", "rb") as file:
            return file.read()


class Surroundings:
    def __init__(self, blobs: Blobs, stand_in: str, off_limits: Sequence[str]) -> None:
        self.blobs, self.stand_in = blobs, stand_in
        self._off_limits = tuple(off_limits)
        self.temporary = {os.path.realpath(each) for each in ("/tmp", "/var/tmp", tempfile.gettempdir())}
        self.project = os.getcwd()
        self.own = (*self.temporary, *([] if self.project == "/" else [self.project]))  # where a suite's files are
        self._started = blobs.made_at
        # Folders that hold much that is no business of the suite's.
        self.shared = {*self.temporary, os.path.realpath(os.path.expanduser("~")), "/"}
        self._files: dict[str, tuple[tuple[int, ...], Entry]] = {}
        self._listings: dict[str, Listing] = {}
        self._folders: dict[str, tuple[object, _Folder]] = {}  # each with what showed it to be unchanged
        self._lock = threading.Lock()

    def is_the_suites(self, path: str) -> bool:
        if any(is_below(path, folder) for folder in self._off_limits):
            return False
        return any(path.startswith(folder + "/") for folder in self.own) or not _SYSTEM.match(path)

    def mentions(self, words: Iterable[str], cwd: str) -> list[Mention]:
        """A word may be a path, or hold some: `--out=PATH`, `@PATH`, `-fPATH`, `A:B`, `load("/PATH")`."""
        found = {}
        for word in words:
            pieces = [word, word.partition("=")[2], word[2:] if re.match(r"-\w", word) else ""]
            pieces += re.split(r"[=:,@]", word)[:_MOST_MENTIONS] + _PATH_IN_TEXT.findall(word)[:_MOST_MENTIONS]
            whole = ""
            for piece in dict.fromkeys(pieces):
                if 0 < len(piece) < 4096 and piece not in whole and (path := self._path_of(piece, cwd)):
                    found[piece] = Mention(piece, path)
                    whole = piece if os.path.lexists(path) else whole
        return list(found.values())

    def _path_of(self, word: str, cwd: str) -> str | None:
        """A path that does not exist counts if its folder is the suite's, since the call may be about to write it."""
        path = os.path.normpath(os.path.join(cwd, word))
        if not os.path.isabs(word) and is_below(path, cwd):
            return path
        if path == cwd:
            return path
        if not self.is_the_suites(path) or path in self.shared or "\n" in word:
            return None
        folder = next(filter(os.path.isdir, parents(path)))
        if folder not in self.own and folder != cwd and not self.is_the_suites(folder) and not os.path.lexists(path):
            return None
        return os.path.join(os.path.realpath(folder), os.path.relpath(path, folder))

    def entry(self, path: str, status: os.stat_result, most_bytes: int) -> Entry:
        signature = (status.st_ino, status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_mode)
        known = self._files.get(path)
        if known and known[0] == signature and (known[1].content is not None or status.st_size > most_bytes):
            return known[1]
        mode, mtime = stat.S_IMODE(status.st_mode), status.st_mtime_ns
        is_fresh = status.st_ctime_ns > self._started
        if stat.S_ISDIR(status.st_mode):
            return Entry("dir", mode, None, mtime, is_fresh)
        if stat.S_ISLNK(status.st_mode):
            return Entry("link", 0, os.readlink(path), mtime, is_fresh)
        if not stat.S_ISREG(status.st_mode):
            return Entry("special")
        is_settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NANOSECONDS
        digest = None
        if status.st_size <= most_bytes:
            try:
                with open(path, "rb") as file:
                    digest = self.blobs.put(file.read(most_bytes + 1))
            except PermissionError:  # the call cannot read it either
                digest = self.blobs.put(b"")
        entry = Entry("file", mode, digest, mtime, is_fresh)
        if is_settled:
            self._files[path] = signature, entry
        return entry

    def listing(self, folder: str, most_entries: int, most_bytes: int) -> _Folder | None:
        """None if it holds more than that, or cannot be read."""
        try:
            fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        except OSError:
            return None
        try:
            with os.scandir(fd) as scan:
                items = list(islice(scan, most_entries + 1))
            if len(items) > most_entries:
                return None
            known = self._folders.get(folder)
            with suppress(OSError):
                times = [item.stat(follow_symlinks=False).st_ctime_ns for item in items]
                signature = (most_bytes, [item.name for item in items], times)
                if known and known[0] == signature:
                    return known[1]
                if time.time_ns() - max(times, default=0) > _SETTLED_NANOSECONDS:
                    self._folders[folder] = signature, self._read_folder(folder, items, most_bytes)
                    return self._folders[folder][1]
            return self._read_folder(folder, items, most_bytes)
        finally:
            os.close(fd)

    def _read_folder(self, folder: str, items: Iterable[os.DirEntry[str]], most_bytes: int) -> _Folder:
        listing: dict[str, Entry] = {}
        for item in items:
            if (path := f"{folder.rstrip('/')}/{item.name}") not in self._off_limits:
                with suppress(OSError):  # it has just gone
                    listing[path] = self.entry(path, item.stat(follow_symlinks=False), most_bytes)
        if self._listings.get(folder) != listing:  # calls that saw the same share one copy of it
            self._listings[folder] = listing
        leads = [path for path, entry in listing.items() if entry.kind != "file" or self.own_paths_in(entry)]
        return _Folder(self._listings[folder], leads)

    def own_paths_in(self, entry: Entry) -> list[str]:
        """Those in a file's text that lead into the suite's own directories."""
        return [path for path in self.blobs.paths_in.get(entry.content or "", ()) if path.startswith(self.own)]

    def look(self, cwd: str, arguments: Sequence[str], others: Sequence[str], again: Sequence[str] = ()) -> View:
        """`arguments` are the paths that the call's arguments name, and `others` those of its variables.

        `again` holds the regions of an earlier look, which this one might pass over if the call made folders in them.
        """
        with self._lock:
            return _Walk(self, cwd, [folder for folder in again if folder not in self.shared]).view(arguments, others)


class _Walk:
    def __init__(self, surroundings: Surroundings, cwd: str, again: Sequence[str]) -> None:
        self._around, self._cwd = surroundings, cwd
        self._named: dict[str, Entry] = {}
        self._listings: dict[str, Listing] = {}
        self._regions: dict[str, None] = {}
        self._noted: set[str] = set()
        self._nearby: deque[str] = deque([cwd])
        self._again = again

    def view(self, arguments: Sequence[str], others: Sequence[str]) -> View:
        for path in (*arguments, *others):
            self._note(path)
        # A "." is too often no path at all, as in `jq .`, to be worth a long walk.
        named = [path for path in arguments if path in self._named and not is_below(self._cwd, path)]
        folders = [os.path.realpath(path) for path in named if os.path.isdir(path)]
        self._descend(deque(filter(self._around.is_the_suites, folders)), MOST_FILES, are_named=True)
        self._nearby += [folder for folder in self._again if folder not in self._regions]
        left = self._descend(self._nearby, MOST_NEARBY)
        for folder in islice(parents(self._cwd), _LEVELS_ABOVE):
            if folder in self._around.shared or not self._around.is_the_suites(folder):
                break
            if folder not in self._listings and (seen := self._around.listing(folder, left, MOST_NEARBY_BYTES)):
                self._listings[folder] = seen.listing
                # A program's own folder, such as .git, is hidden.
                hidden = [path for path in seen.leads if "/." in path[len(folder) :] and _is_worth_a_look(path)]
                folders = [path for path in hidden if seen.listing[path].kind == "dir"]
                left = self._descend(deque(folders), left - len(seen.listing))
        return View(self._named, self._listings, list(self._regions))

    def _note(self, path: str) -> None:
        """Takes in a path that something mentions, and makes a note to look beside it."""
        if path in self._noted or len(self._noted) > MOST_NEARBY:
            return
        self._noted.add(path)
        folder = (
            path if os.path.isdir(path) and not os.path.islink(path) else next(filter(os.path.isdir, parents(path)))
        )
        region = self._cwd
        if not is_below(path, self._cwd):
            # A folder keeps its own name, unless that is a temporary one.
            parent = os.path.dirname(path)
            region = parent if folder == path and parent not in self._around.shared else folder
            self._regions[region] = None
        for each in reversed([each for each in (path, *parents(path)) if is_below(each, region)]):
            with suppress(OSError, ValueError):
                entry = self._around.entry(each, os.lstat(each), MOST_FILE_BYTES)
                self._named[each] = entry
                self._follow(each, entry)
                if entry.kind == "link" and each != path:  # the rest is noted where it really lies
                    self._note_if_the_suites(os.path.realpath(path))
                    break
        if folder not in self._around.shared:
            self._nearby.append(os.path.realpath(folder))

    def _note_if_the_suites(self, path: str) -> None:
        around = self._around
        if path not in self._noted and around.is_the_suites(path) and path not in around.shared:
            self._note(path)

    def _follow(self, path: str, entry: Entry, is_named: bool = True) -> None:
        """A text that merely lies near, and is older than the suite, leads nowhere outside the project."""
        if entry.kind == "link":
            target = os.path.normpath(os.path.join(os.path.dirname(path), entry.content or ""))
            if os.path.lexists(target):
                self._note_if_the_suites(target)
        else:
            for held in filter(os.path.lexists, self._around.own_paths_in(entry)):
                if is_named or entry.is_fresh or is_below(held, self._around.project):
                    self._note_if_the_suites(os.path.normpath(held))

    def _descend(self, pending: deque[str], left: int, *, are_named: bool = False) -> int:
        """Breadth first, so that what is cut off is what lies deepest. Gives how many more entries may be seen."""
        most_bytes = MOST_FILE_BYTES if are_named else MOST_NEARBY_BYTES
        while pending and left > 0:
            folder = pending.popleft()
            if folder in self._listings or (seen := self._around.listing(folder, left, most_bytes)) is None:
                continue
            self._listings[folder] = seen.listing
            left -= len(seen.listing) + 1
            for path in () if folder in self._around.shared else seen.leads:
                if seen.listing[path].kind != "dir":
                    self._follow(path, seen.listing[path], are_named)
                elif pending is not self._nearby or _is_worth_a_look(path):
                    pending.append(path)
        return left


def _is_worth_a_look(folder: str) -> bool:
    return os.path.basename(folder) not in harness_signs().folders
