"""Proposes `read` for the archives, documents and databases whose bytes vary. The survey then looks inside them."""

import calendar
import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress

from shadow_oracle.learn.clocks import Window
from shadow_oracle.learn.evidence import Evidence, Learned, by_class, named
from shadow_oracle.model.content import AUTO, MARK, reader_of
from shadow_oracle.model.errors import Unrunnable
from shadow_oracle.model.exactjson import Json, same, texts
from shadow_oracle.model.rule import Rule, Selector
from shadow_oracle.model.text import encode
from shadow_oracle.readers.captures import read_capture
from shadow_oracle.readers.table import HEAD_BYTES, READERS, recognized

_WHY = "Its bytes differ between runs of one binary. All that it holds is still compared."
_ZIP_MEMBER = "PK\3\4"
_ZONES_SECONDS = 15 * 3600  # a zip's times are local


def readers(evidence: Evidence) -> list[Learned]:
    if evidence.is_steady and not any(_ZIP_MEMBER in text for text in texts(evidence.captures[0].classes())):
        return []
    runs, found = by_class(evidence.under(())), set()
    for name in runs[0].keys() - {"status", "headers"}:
        with suppress(Unrunnable):  # without the extra the cell is unstable, and is advised to use `read`
            read = read_capture(evidence.captures[0], [Rule("", Selector((name,)), "read", AUTO)])
            if read.fired:
                values, content = [run.get(name) for run in runs], read.capture.classes()[name]
                found |= {(name, reader) for reader in _of_varying(values, content, evidence.reader.window)}
    return [Learned(named("read", reader, Selector((name,)), "read", reader), _WHY) for name, reader in sorted(found)]


def _of_varying(values: Sequence[Json], content: Json, window: Window) -> Iterator[str]:
    """`values` is one place as each run has it, and `content` is that place with every reader applied."""
    first = values[0]
    if isinstance(first, str):
        if first == content or (all(first == value for value in values) and not _holds_the_time(first, window)):
            return
        reader = reader_of(content) or AUTO  # a body without its content coding is not marked
        # A form of text fields is read well enough as text.
        if reader not in ("form", "multipart") or sum(text.startswith(MARK) for text in texts(content)) > 1:
            yield reader
    elif isinstance(first, dict) and isinstance(content, dict) and not reader_of(first):
        for key in first.keys() & content.keys():
            below = [value.get(key) if isinstance(value, dict) else None for value in values]
            if reader_of(_content_of(content[key])) == "sqlite" and _log_varies(key, values):
                yield "sqlite"
            yield from _of_varying(below, content[key], window)
    elif isinstance(first, list) and isinstance(content, list):
        for index, item in enumerate(content[: len(first)]):
            below = [value[index] if isinstance(value, list) and index < len(value) else None for value in values]
            yield from _of_varying(below, item, window)


def _content_of(entry: Json) -> Json:
    return entry.get("content") if isinstance(entry, dict) else None


def _log_varies(name: str, runs: Sequence[Json]) -> bool:
    """A database's log is salted at random, while the file beside it may be the same in every run."""
    logs = [files.get(f"{name}-wal") if isinstance(files, dict) else None for files in runs]
    return not all(same(logs[0], log) for log in logs)


def _holds_the_time(data: str, window: Window) -> bool:
    """A zip's times count in steps of two seconds, so a few runs in a row may all write the same one."""
    if recognized(encode(data[:HEAD_BYTES])) is not READERS["zip"]:
        return False
    with suppress(zipfile.BadZipFile, ValueError), zipfile.ZipFile(io.BytesIO(encode(data))) as archive:
        times = (calendar.timegm(member.date_time) for member in archive.infolist())
        return any(window.start - _ZONES_SECONDS < at < window.end + _ZONES_SECONDS for at in times)
    return False
