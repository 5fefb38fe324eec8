"""The part of reading that cannot wait until a cell's directory is gone.

`read` rules are applied to the raw capture, with the other rules. But a cell whose reader is not installed must not be
recorded at all, a file or stream that is too large to store must be read from disk, and so must a database whose log
alone has changed. And a secret inside an archive can be taken out only of the archive's content.
"""

import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import IO, TYPE_CHECKING

from shadow_oracle.model import limits
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.errors import Broken, Overrun
from shadow_oracle.model.exactjson import Json, same, texts
from shadow_oracle.model.rule import Rule
from shadow_oracle.model.text import Spool, is_sealed
from shadow_oracle.readers.captures import COMPANION_SUFFIXES, is_wanted, read_capture
from shadow_oracle.readers.table import HEAD_BYTES
from shadow_oracle.readers.unpacking import Source, Unpacking, choose
from shadow_oracle.sandbox import pool
from shadow_oracle.sandbox.context import Context

if TYPE_CHECKING:
    from shadow_oracle.model.secrets import Secrets


class Contents:
    """Made before a cell runs, with its `read` rules."""

    def __init__(self, rules: Sequence[Rule], context: Context) -> None:
        self._rules, self._context = rules, context
        self._long_streams: list[tuple[Spool, IO[bytes]]] = []
        Spool.on_overflow = self._copy_to_disk
        context.defer(self._close)

    def _close(self) -> None:
        Spool.on_overflow = None
        for _, file in self._long_streams:
            file.close()

    def _copy_to_disk(self, spool: Spool) -> Callable[[bytes], object] | None:
        start = spool.bytes()
        if not any(choose(start[:HEAD_BYTES], "", rule.argument, rule.own_readers) for rule in self._rules):
            return None
        import tempfile

        file = tempfile.TemporaryFile(dir=self._context.site.scratch.path)  # noqa: SIM115 - closed with the cell
        file.write(start)
        self._long_streams.append((spool, file))
        return lambda chunk: spool.size <= limits.READ_UNPACKED_BYTES and file.write(chunk)

    def made_readable(self, capture: Capture, secrets: "Secrets | None") -> Capture:
        """Raises `Unrunnable` if a rule needs an extra that is not installed."""
        pool.limit_time(limits.READ_SECONDS)
        try:
            for rule in self._rules:
                if rule.selector.covers("effects.files") and capture.effects.get("files"):
                    capture = _with_files(capture, rule, self._context)
                if self._long_streams:
                    capture = self._with_streams(capture, rule)
            content, fired, notes = read_capture(capture, self._rules)
        except Overrun:
            raise Broken(f"reading its output took more than {limits.READ_SECONDS:g} s") from None
        finally:
            pool.limit_time(0)
        for note in dict.fromkeys(notes):
            self._context.caution(note)
        if secrets and fired and not same(secrets.scrub_capture(content).classes(), content.classes()):
            return content  # whose secrets the caller takes out
        return capture

    def _with_streams(self, capture: Capture, rule: Rule) -> Capture:
        stored = set(texts([value for name, value in capture.classes().items() if rule.selector.covers(name)]))
        for spool, file in self._long_streams:
            if (digest := spool.value()["$sha256"]) not in stored or f"/{digest}" in capture.unpacked:
                continue
            if spool.size > limits.READ_UNPACKED_BYTES:
                most = limits.READ_UNPACKED_BYTES // limits.MIB
                self._context.caution(f"the body is compared as bytes, since it is larger than {most} MiB")
            else:
                capture = _with_read(capture, f"/{digest}", {}, Source(file), rule, self._context)
        return capture


def _with_read(
    capture: Capture, key: str, entry: Mapping[str, Json], source: Source, rule: Rule, context: Context
) -> Capture:
    unpacking = Unpacking(rule.own_readers)
    content = unpacking.read(source, rule.argument)
    for note in unpacking.notes:
        context.caution(note)
    if not is_wanted(content, rule.argument):
        return capture
    unpacked = {**capture.unpacked, key: {**entry, "content": content}}
    return capture._replace(unpacked=unpacked, pictures={**capture.pictures, **unpacking.pictures})


def _with_files(capture: Capture, rule: Rule, context: Context) -> Capture:
    files = capture.effects["files"]
    for name in sorted(set(_not_stored(files)) - capture.unpacked.keys()):
        site = context.site
        path = f"{site.home}/{name[2:]}" if name.startswith("~/") else f"{site.work}/{name}"
        if not _is_readable(path):
            continue
        mode = f"{stat.S_IMODE(os.stat(path).st_mode):04o}"
        entry = {"change": "changed", "type": "file", "mode": mode, **files.get(name, {})}
        with ExitStack() as opened:
            beside = (suffix for suffix in COMPANION_SUFFIXES if _is_readable(path + suffix))
            companions = {suffix: opened.enter_context(open(path + suffix, "rb")) for suffix in beside}
            source = Source(opened.enter_context(open(path, "rb")), name, "", companions)
            capture = _with_read(capture, name, entry, source, rule, context)
    return capture


def _not_stored(files: Mapping[str, Json]) -> Iterator[str]:
    """The files whose bytes, with those of their companions, are not all in the capture."""
    for name, entry in files.items():
        is_too_large = is_sealed(entry.get("content"))
        if name.endswith(COMPANION_SUFFIXES) and (is_too_large or name.rpartition("-")[0] not in files):
            yield name.rpartition("-")[0]
        if is_too_large:
            yield name


def _is_readable(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path) and os.access(path, os.R_OK)
