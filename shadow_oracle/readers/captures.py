"""Finds the files and bodies in a capture, and puts their content in their place.

This works from the raw capture alone, so that `renormalize`, `learn` and `mutate` read just as a recording did. Two
things cannot be had from there: a file or stream that is too large to store, and a database of which only the log
changed. Those are read from disk while the cell runs (see `observe.contents`), and wait in `Capture.unpacked`.
"""

import io
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from shadow_oracle.model import limits
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.content import AUTO, MARK, OwnReader, marked, reader_of
from shadow_oracle.model.exactjson import Json, same
from shadow_oracle.model.rule import Rule, Selector
from shadow_oracle.model.terminal import MEASURED, SCREEN
from shadow_oracle.model.text import encode, is_sealed
from shadow_oracle.readers.recent import Recent
from shadow_oracle.readers.table import HEAD_BYTES, READERS
from shadow_oracle.readers.unpacking import Source, Unpacking, choose, require

COMPANION_SUFFIXES = tuple(suffix for reader in READERS.values() for suffix in reader.companions)
_CODINGS = {"br": "brotli", "zstd": "zstd"}  # gzip and deflate are taken off as a message arrives


class Read(NamedTuple):
    capture: Capture
    fired: tuple[str, ...] = ()  # the ids of the rules that read something
    notes: tuple[str, ...] = ()  # what could not be read, and why


def read_capture(capture: Capture, rules: Iterable[Rule]) -> Read:
    """Applies the `read` rules among these. Raises `Unrunnable` if a reader's extra is not installed."""
    fired: list[str] = []
    notes: list[str] = []
    for rule in rules:
        if rule.action != "read":
            continue
        if rule.argument == SCREEN and SCREEN not in (own.name for own in rule.own_readers):
            shown = as_screens(capture, rule.selector)
            fired += [rule.id] if shown is not capture else []
            capture = shown
            continue
        reading = _Reading(rule.argument, rule.own_readers, capture.unpacked)
        values = capture.classes()
        if rule.selector.covers("body") and isinstance(capture.body, str):
            values["headers"], values["body"] = reading.message(capture.headers, capture.body)
        for name, value in values.items():
            is_read = name == "body" and isinstance(capture.body, str)
            if value and not is_read and name not in ("status", "headers", "ws") and rule.selector.covers(name):
                values[name] = reading.files(value) if name == "effects.files" else reading.within(value)
        notes += reading.notes
        if reading.fired:
            fired.append(rule.id)
            capture = capture.with_classes(values)._replace(pictures={**capture.pictures, **reading.pictures})
    return Read(capture._replace(unpacked={}) if capture.unpacked else capture, tuple(fired), tuple(notes))


def as_screens(capture: Capture, selector: Selector) -> Capture:
    """Nothing in the bytes says that they are for a terminal. So only a command's streams are read, unless `in` names
    other classes, and the sizes and pauses are those that its driver measured."""
    require(READERS[SCREEN])
    from shadow_oracle.readers.screen import screens

    def read(value: Json, measured: Json = None) -> Json:
        if not isinstance(value, str) or not (value or measured):
            return value
        return marked(SCREEN, screens(value, measured, capture.draws))

    def read_files(files: Json) -> Json:
        return {name: {**file, "content": read(file["content"])} if "content" in file else file for name, file in files}

    before = capture.classes()
    usual = () if capture.headers else ("body", "effects.stderr")
    values = dict(before)
    for name in filter(selector.covers, before if selector.classes else usual):
        if name == "effects.files":
            values[name] = read_files(before[name].items())
        elif name in before and name != "status":
            values[name] = read(before[name], capture.measured.get(MEASURED) if name == "body" else None)
    return capture if same(values, before) else capture.with_classes(values)


class Content(NamedTuple):
    value: Json  # None if the bytes are compared as they are
    notes: tuple[str, ...]
    pictures: Mapping[str, str]


_recent: Recent[Content] = Recent(2 * limits.STORED_FILES_BYTES)


def content_of(
    data: str,
    name: str = "",
    media_type: str = "",
    wanted: str = AUTO,
    own: tuple[OwnReader, ...] = (),
    companions: tuple[tuple[str, str], ...] = (),
) -> Content:
    def read() -> tuple[Content, int]:
        unpacking = Unpacking(own)
        beside = {suffix: io.BytesIO(encode(text)) for suffix, text in companions}
        value = unpacking.read(Source(io.BytesIO(encode(data)), name, media_type, beside), wanted)
        weight = len(data) + sum(len(text) for _, text in companions) + unpacking.weight()
        return Content(value, tuple(unpacking.notes), unpacking.pictures), weight

    return _recent.get((data, name, media_type, wanted, own, companions), read)


def is_wanted(content: Json, wanted: str) -> bool:
    """Whether it is in the format that a rule names, under any compression."""
    name = reader_of(content)
    if name is None or wanted in (AUTO, name):
        return name is not None
    return name in READERS and READERS[name].is_compression and is_wanted(content[MARK + name]["content"], wanted)


class _Reading:
    """One rule's pass over one capture."""

    def __init__(self, wanted: str, own: tuple[OwnReader, ...], unpacked: Mapping[str, Json]) -> None:
        self.wanted, self.own, self.unpacked = wanted, own, unpacked
        self.fired = False
        self.notes: list[str] = []
        self.pictures: dict[str, str] = {}

    def value(self, data: Json, name: str = "", media_type: str = "", companions: Mapping[str, str] = {}) -> Json:
        if is_sealed(data):
            content = self.unpacked.get(f"/{data.get('$sha256')}", {}).get("content")
            self.fired |= (is_read := is_wanted(content, self.wanted))
            return content if is_read else data
        if not isinstance(data, str) or not choose(
            encode(data[:HEAD_BYTES]), media_type or name, self.wanted, self.own
        ):
            return data
        content = content_of(data, name, media_type, self.wanted, self.own, tuple(companions.items()))
        self.notes += content.notes
        if not is_wanted(content.value, self.wanted):
            return data
        self.fired = True
        self.pictures.update(content.pictures)
        return content.value

    def files(self, files: dict[str, Json]) -> dict[str, Json]:
        read = dict(files)
        for name, entry in self.unpacked.items():
            if not name.startswith("/") and is_wanted(entry["content"], self.wanted):
                read[name], self.fired = entry, True
        for name, entry in list(read.items()):
            if not isinstance(entry, dict) or "content" not in entry:
                continue
            if isinstance(entry["content"], str) and not _is_companion(name, files):
                beside = {suffix: files.get(name + suffix, {}).get("content") for suffix in COMPANION_SUFFIXES}
                if not any(map(is_sealed, beside.values())):
                    companions = {suffix: text for suffix, text in beside.items() if isinstance(text, str)}
                    entry = read[name] = {**entry, "content": self.value(entry["content"], name, "", companions)}
            if (reader := READERS.get(reader_of(entry["content"]) or "")) is not None:
                for suffix in reader.companions:
                    read.pop(name + suffix, None)
        return read

    def within(self, value: Json) -> Json:
        """In a driver's structure, such as the requests to the mock, or in a probe's reading."""
        if isinstance(value, list):
            return [self.within(item) for item in value]
        if not isinstance(value, dict) or is_sealed(value):
            return self.value(value)
        if reader_of(value):
            return value
        if isinstance(value.get("headers"), dict) and "body" in value:
            headers, body = self.message(value["headers"], value["body"])
            return {**value, "headers": headers, "body": body}
        return {key: item if key == "json" else self.within(item) for key, item in value.items()}

    def message(self, headers: Mapping[str, Json], body: Json) -> tuple[Json, Json]:
        if not isinstance(body, str) or not body:
            return headers, self.value(body)
        media_type = headers.get("content-type")
        media_type = media_type if isinstance(media_type, str) else ""
        coding = _CODINGS.get(str(headers.get("content-encoding")).strip().lower())
        if coding is not None and self.wanted in (AUTO, coding):
            headers, body = self._decoded(headers, body, coding, media_type)
        content = self.value(body, "", media_type)
        if reader_of(content) == "multipart":
            from shadow_oracle.readers.multipart import without_boundary

            return without_boundary(dict(headers), content), content
        return headers, content

    def _decoded(self, headers: Mapping[str, Json], body: str, coding: str, media_type: str) -> tuple[Json, Json]:
        """The header is marked, or plain text sent under a coding's name would pass for the coded text."""
        from shadow_oracle.readers.codings import decoded

        try:
            content = decoded(encode(body), coding, media_type)
        except ValueError as problem:
            self.notes.append(f"the body is compared as bytes, since {problem}")
            return headers, body
        self.fired = True
        return {**headers, "content-encoding": f"{headers['content-encoding']} (decoded)"}, content


def _is_companion(name: str, files: Mapping[str, Json]) -> bool:
    return name.endswith(COMPANION_SUFFIXES) and name.rpartition("-")[0] in files
