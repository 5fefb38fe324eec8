"""A probe is one source seen one way. It keeps a baseline and its latest reading, and gives the change between them.

The source is a request, a file, a command or the service's own output. The view is the class: `Probe` records the
latest value, and `Items` and `Tail` what was appended. A reading that fails is not an error at once, since probes are
read again until they settle; `check` raises only if the last one cannot be recorded.
"""

import os
import stat
from collections.abc import Iterable

from shadow_oracle.model import pointer
from shadow_oracle.model.capture import body_text
from shadow_oracle.model.errors import Broken
from shadow_oracle.model.exactjson import Json, same
from shadow_oracle.model.limits import MIB, STORED_BYTES
from shadow_oracle.model.patterns import search
from shadow_oracle.model.remarks import Kind, Remark
from shadow_oracle.model.settings import ProbeSpec
from shadow_oracle.model.text import decode, is_sealed
from shadow_oracle.sandbox import alarms
from shadow_oracle.sandbox.filetree import read_content
from shadow_oracle.sandbox.services import steps
from shadow_oracle.sandbox.services.service import Service

TOO_MUCH = f"it is more than {STORED_BYTES // MIB} MiB, which is the limit"
_OVERLAP = 256  # bytes before a tail's offset, read again to notice a file that was written anew


class Probe:
    """The view `value`, and what all views share."""

    has_baseline = False
    is_unmatched = False  # `only` and `except` left nothing of its latest reading

    def __init__(self, name: str, spec: ProbeSpec, service: Service) -> None:
        self.name, self.spec, self.service = name, spec, service
        self.asks = spec.get is not None or spec.run is not None  # reading it may itself have effects
        self.paths = [service.context.path_of(spec.file)] if spec.file is not None else service.output.paths
        self.files = self.paths if spec.file is not None else []  # which it compares, in the place of `effects.files`
        self._flaw: str | None = None  # why the latest reading failed; the next may not
        self._lack: str | None = None  # what the latest reading did not find, which a baseline need not
        self.latest: Json = None

    def read(self) -> None:
        self._flaw = self._lack = None
        try:
            self._refresh()
        except (ValueError, LookupError, OSError) as problem:
            self._flaw = (isinstance(problem, OSError) and problem.strerror) or str(problem)

    def _refresh(self) -> None:
        self._take(self._source())

    def change(self) -> Json:
        return self.latest

    def has_seen_something(self) -> bool:
        return bool(self.change())

    def has_moved(self) -> bool:
        """Reads it once more, after the cell's own last reading."""
        before = self.latest
        self.read()
        return not same(before, self.latest)

    def advance(self) -> None:
        """The latest reading becomes the baseline."""

    def calibrate(self, readings: list[Json]) -> None:
        """Learn from three readings in a row what reading does to it."""

    def remarks(self) -> list[Remark]:
        """What the cell that has just ended must say of it."""
        return [Remark(Kind.UNMATCHED, self.name)] if self.is_unmatched else []

    def check(self, as_baseline: bool = False) -> None:
        """Raises unless the latest reading can be recorded."""
        if flaw := self._flaw or (None if as_baseline else self._lack):
            source = self.spec.get or self.spec.file or ("its command" if self.asks else "the output")
            source = "its database" if self.spec.database else source  # whose URL may hold a password
            raise Broken(f'the probe "{self.name}" cannot read {source}: {flaw}')

    def _source(self) -> Json:
        """A body: text, or a decoded value. None for a file that is not there."""
        spec, service = self.spec, self.service
        if spec.get is not None:
            keys = {"headers": list(spec.headers), "port": spec.port, "tls": spec.tls}
            try:
                form = service.request(service.context.fill({**keys, "path": spec.get}))
            except Broken as problem:
                raise Broken(f'the probe "{self.name}" cannot be read: {problem}') from None
            if "transport" in form or not (isinstance(form["status"], int) and 200 <= form["status"] < 300):
                raise ValueError(f"it answered {steps.describe(form)} {form.get('transport', '')}".strip())
            return form["body"]
        if spec.run is not None:
            status, stdout, stderr = service.run(service.context.fill(spec.run))
            if status != 0:
                raise ValueError(f"it ended with {status} {stderr.text().strip()[-300:]}".strip())
            if isinstance(spec.run, str) and alarms.hides_failed_start(stderr.text()):
                raise ValueError(f"a command in it could not start: {stderr.text().strip()[-300:]}")
            return stdout.value()
        if not os.path.exists(self.paths[0]):
            self._note_lack()
            return None
        if not os.path.isfile(self.paths[0]):
            raise ValueError("it is not a plain file")
        first, *more = map(read_content, self.paths)
        return first + more[0] if more and isinstance(first, str) and isinstance(more[0], str) else first

    def _note_lack(self, what: str = "it does not exist") -> None:
        if not self.spec.optional:
            self._lack = f"{what} (if that may be so, set `optional: true`)"

    def _part(self, body: Json) -> Json:
        """The JSON that `pointer` names, or the whole document."""
        document = steps.document(body)
        try:
            return pointer.resolve(document, self.spec.pointer or "")
        except LookupError:
            raise LookupError(f"it has nothing at {self.spec.pointer}") from None

    def _take(self, body: Json) -> None:
        self.latest = {"json": self._part(body)} if self.spec.pointer is not None and body is not None else body

    def _keeps(self, names: Iterable[str]) -> bool:
        names = list(names)
        only, leave = self.spec.only, self.spec.leave_out
        if only is not None and not any(search(only, name) for name in names):
            return False
        return leave is None or not any(search(leave, name) for name in names)

    def _kept(self, items: list[Json]) -> list[Json]:
        if self.spec.only is None and self.spec.leave_out is None:
            return items
        return [item for item in items if self._keeps([_item_text(item)])]


def _item_text(item: Json) -> str:
    return str(item["unterminated"]) if isinstance(item, dict) and "unterminated" in item else body_text(item)


def _lines(text: str) -> list[Json]:
    *whole, rest = text.split("\n")
    return [*whole, {"unterminated": rest}] if rest else list(whole)


class Items(Probe):
    """`appended`, for a source that is read whole."""

    has_baseline = True
    _before: list[Json] = []

    def _take(self, body: Json) -> None:
        self.latest = [] if body is None else self._kept(self._items(body))

    def _items(self, body: Json) -> list[Json]:
        if is_sealed(body):
            raise ValueError(TOO_MUCH)
        if isinstance(body, dict) and "events" in body and self.spec.pointer is None:
            return list(body["events"])
        if isinstance(body, str) and self.spec.pointer is None:
            try:
                items = _the_list(steps.document(body), alone=True)
            except LookupError:
                return _lines(body)
        else:
            items = _the_list(self._part(body), alone=False)
        return [{"json": item} for item in items]

    def change(self) -> Json:
        from shadow_oracle.observe.views import appended

        added, removed = appended(self._before, self.latest or [])
        return {"added": added, "removed": removed} if removed else added

    def advance(self) -> None:
        self._before = self.latest or []


def _the_list(document: Json, alone: bool) -> list[Json]:
    """The document, or its one array. Unlabelled text could be one line of a log, so there nothing may stand beside."""
    if isinstance(document, list):
        return document
    arrays = [item for item in document.values() if isinstance(item, list)] if isinstance(document, dict) else []
    if len(arrays) != 1 or (alone and len(document) > 1):
        raise LookupError("it is JSON, but not a list; name the list with `pointer`")
    return arrays[0]


class Tail(Probe):
    """`appended`, for text in files: only what is new is read, so a long log costs nothing."""

    has_baseline = True

    def __init__(self, name: str, spec: ProbeSpec, service: Service) -> None:
        super().__init__(name, spec, service)
        self._before = dict.fromkeys(self.paths, (0, b""))  # an offset, and the bytes just before it
        self._reached = dict(self._before)
        self._rewritten = False
        self.latest = []

    def _refresh(self) -> None:
        self._rewritten = False
        self.latest = self._kept([line for path in self.paths for line in _lines(self._new_text(path))])

    def _new_text(self, path: str) -> str:
        offset, overlap = self._before[path]
        try:
            fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except FileNotFoundError:
            self._note_lack()
            self._rewritten, self._reached[path] = offset > 0, (0, b"")
            return ""
        try:
            status = os.fstat(fd)
            if not stat.S_ISREG(status.st_mode):
                raise ValueError("it is not a plain file")
            if os.pread(fd, len(overlap), offset - len(overlap)) != overlap:
                self._rewritten, offset, overlap = True, 0, b""
            if status.st_size - offset > STORED_BYTES:
                self._reached[path] = status.st_size, os.pread(fd, _OVERLAP, status.st_size - _OVERLAP)
                raise ValueError(f"what is new in it is more than {STORED_BYTES // MIB} MiB, which is the limit")
            new = os.pread(fd, max(0, status.st_size - offset), offset)
        finally:
            os.close(fd)
        self._reached[path] = offset + len(new), (overlap + new[-_OVERLAP:])[-_OVERLAP:]
        return decode(new)

    def change(self) -> Json:
        return {"rewritten": self.latest} if self._rewritten else self.latest

    def advance(self) -> None:
        self._before, self.latest, self._rewritten = dict(self._reached), [], False
