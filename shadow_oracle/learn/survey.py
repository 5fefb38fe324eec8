"""Walks the captures of several runs of one cell side by side, and says what moves, or why that cannot be said.

Members and items are paired across the runs, and each pair of texts is taken apart into lines and tokens. A token that
differs becomes a `Slot`, and a group whose items change places a `Shuffle`; `propose` makes rules of those. Anything
that no narrow rule could steady, such as a changing status, raises `Refusal`.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.learn.lines import Piece, Reader
from shadow_oracle.learn.order import pairing, unnumbered
from shadow_oracle.learn.printed import Printed, canonical, records_of
from shadow_oracle.learn.tokens import PADDING, PLACEHOLDER, TokenType, cue
from shadow_oracle.model import pointer
from shadow_oracle.model.capture import unwrap
from shadow_oracle.model.exactjson import Json, dumps, is_number, same, type_name
from shadow_oracle.model.observations import FILE_TIMES, declared
from shadow_oracle.model.text import is_binary, is_sealed

LONGEST_LINE = 1_000_000
MOST_TOKENS = 200_000
_FEW_TERMS = 6
_NO_TOKEN = "what changes is not a time, a number or an id"
_AMOUNTS = ("duration", "size", "number")


class Refusal(Exception):
    """No narrow rule can steady the cell. The message is the cause."""


class Place(NamedTuple):
    class_: str
    header: str | None = None
    path: tuple[str, ...] | None = None  # None is the whole class
    any_item: tuple[str, ...] | None = None  # the same, with `*` for each index
    in_document: bool = False

    def below(self, step: str, is_index: bool = False) -> "Place":
        wide = "*" if is_index else step
        return self._replace(path=(*(self.path or ()), step), any_item=(*(self.any_item or ()), wide))

    def document(self) -> "Place":
        return Place(self.class_, None, (), (), True)

    @property
    def label(self) -> str:
        return self.header or next((step for step in reversed(self.any_item or ()) if step != "*"), "")

    def __str__(self) -> str:
        if self.class_ == "effects.files" and self.path and not self.in_document:
            return " ".join((self.class_, *self.path))
        return " ".join(filter(None, (self.class_, self.header, as_pointer(self.path))))


def as_pointer(path: Sequence[str] | None) -> str | None:
    return None if path is None else "".join(pointer.child("", step) for step in path)


class Line(NamedTuple):
    place: Place
    pieces: list[Piece]
    above: tuple[str, ...] = ()  # the steady lines just before it
    whole: bool = True  # False for a key inside printed JSON, which has no line of its own


class Slot(NamedTuple):
    """One token that moves."""

    line: Line
    at: int
    kind: TokenType
    values: tuple[str, ...]
    presumed: str


class Shuffle(NamedTuple):
    place: Place
    what: str  # lines, items or keys
    runs: Sequence[Sequence[str]]
    depth: int


class Survey:
    def __init__(self, runs: Sequence[Mapping[str, Json]], reader: Reader, as_text: bool = False) -> None:
        """Each run is its values by class. With `as_text`, printed JSON is read as lines like any other."""
        self.slots: list[Slot] = []
        self.shuffles: list[Shuffle] = []
        self.has_documents = False
        self._reader, self._as_text = reader, as_text
        self._depth = 0
        for name in dict.fromkeys(name for run in runs for name in run):
            if any(name not in run for run in runs):
                raise Refusal(f"{name} comes and goes")
            self._class(Place(name), [run[name] for run in runs])
        self._keep_the_justified()
        self._refuse_reshuffled_columns()

    def _refuse_reshuffled_columns(self) -> None:
        """Two columns that keep their values and pair them anew hold data, and masking both would hide all of it."""
        columns: dict[tuple[str, object, int], list[tuple[str, ...]]] = {}
        for slot in self.slots:
            if slot.kind is not PADDING and not slot.presumed:
                place = slot.line.place
                columns.setdefault((place.class_, place.any_item, slot.at), []).append(slot.values)
        kept = Counter(key[0] for key, rows in columns.items() if _are_permuted(rows))
        for name in (name for name, count in kept.items() if count > 1):
            raise Refusal(f"{name}: the same values come each time, paired up differently")

    def _keep_the_justified(self) -> None:
        timed = any(slot.kind.name == "duration" and not slot.presumed for slot in self.slots)
        self.slots = [slot for slot in self.slots if timed or slot.presumed != "floor"]
        measuring = {id(slot.line) for slot in self.slots if slot.kind.name in _AMOUNTS and not slot.presumed}
        self.slots = [slot for slot in self.slots if slot.presumed != "face" or id(slot.line) in measuring]
        # Among many dates, some lie a week or a month from today by chance.
        if len({slot.values[0] for slot in self.slots if slot.presumed == "term"}) > _FEW_TERMS:
            self.slots = [slot for slot in self.slots if slot.presumed != "term"]
        typed = {id(slot.line) for slot in self.slots if slot.kind is not PADDING}
        classes = {slot.line.place.class_ for slot in self.slots if slot.kind is not PADDING}
        self.slots = [slot for slot in self.slots if slot.presumed != "room" or id(slot.line) in typed]
        for slot in self.slots:
            if slot.line.place.class_ not in classes:
                raise Refusal(f"{slot.line.place}: the spacing changes, and no value beside it does")

    def _class(self, place: Place, values: list[Json]) -> None:
        if place.class_ == "status":
            if not _agree(values):
                raise Refusal(f"status: the outcome itself changes: {_examples(values)}")
        elif place.class_ == "headers":
            self._headers(place, values)
        elif place.class_ == "body":
            wrappers, contents = zip(*map(unwrap, values), strict=True)
            if len(set(wrappers)) > 1:
                raise Refusal(f"body: its format changes: {_examples([name or 'text' for name in wrappers])}")
            self._value(place.document() if wrappers[0] == "json" else place, list(contents))
        else:
            self._value(place, values)

    def _headers(self, place: Place, runs: list[Json]) -> None:
        for name in dict.fromkeys(name for headers in runs for name in headers):
            here = place._replace(header=name)
            if any(name not in headers for headers in runs):
                raise Refusal(f"{here}: the header comes and goes")
            values = [headers[name] for headers in runs]
            if all(isinstance(value, str) for value in values):
                parts = [re.split(r"\s*,\s*", value) for value in values]
                if not _agree(values) and _agree([sorted(part) for part in parts]):
                    self.shuffles.append(Shuffle(here, "items", parts, 0))
                else:
                    self._line(here, values)
            elif all(isinstance(value, list) for value in values):
                for repeats in self._paired(here, "items", values, values)[0]:
                    self._line(here, repeats)
            elif not _agree(values):
                raise Refusal(f"{here}: a repeat of the header comes and goes")

    def _value(self, place: Place, values: list[Json]) -> None:
        first = values[0]
        if len({"number" if is_number(value) else type(value) for value in values}) > 1:
            names = ["object" if isinstance(value, Printed) else type_name(value) for value in values]
            raise Refusal(f"{place}: its type changes: {_examples(names)}")
        self._depth += 1
        if isinstance(first, str):
            self._text(place, values)
        elif is_number(first):
            self._line(place, list(map(repr, values)))
        elif isinstance(first, Printed):
            self._members(place, [value.members for value in values], printed=True)
        elif isinstance(first, list):
            groups, shuffled = self._paired(place, "items", values, [list(map(canonical, run)) for run in values])
            for index, items in enumerate(groups):
                self._value(place.below("*" if shuffled else str(index), True), items)
        elif isinstance(first, dict) and not any(map(is_sealed, values)):
            self._members(place, [sorted(value.items(), key=lambda member: member[0]) for value in values])
        elif not _agree([unnumbered(dumps(value, sort=True)) for value in values]):
            is_digest = is_sealed(first) and "$sha256" in first
            cause = "a value changes that is stored only as a digest" if is_digest else _NO_TOKEN
            raise Refusal(f"{place}: {cause}: {_examples(values)}")
        self._depth -= 1

    def _paired(
        self, place: Place, what: str, runs: Sequence[Sequence[Json]], texts: Sequence[Sequence[str]], note: bool = True
    ) -> tuple[list[list[Json]], bool]:
        """Each item with its counterparts in the other runs, and whether they changed places."""
        if len(set(map(len, runs))) > 1:
            counts = [Counter(re.sub(r"\d+", "0", text) for text in run) for run in texts]
            longest, shortest = max(texts, key=len), min(counts, key=Counter.total)
            extra = max(counts, key=Counter.total) - shortest
            example = next(text for text in longest if re.sub(r"\d+", "0", text) in extra)
            one = {"lines": "a line", "items": "an item", "keys": "a field"}[what]
            raise Refusal(f"{place}: {one} comes and goes: {_examples([example])}")
        orders = None if _agree(texts) else pairing(texts)
        if orders is None:
            return [list(items) for items in zip(*runs, strict=True)], False
        if note:
            self.shuffles.append(Shuffle(place, what, texts, self._depth))
        ordered = [[run[index] for index in order] for run, order in zip(runs, orders, strict=True)]
        return [list(items) for items in zip(*ordered, strict=True)], True

    def _members(self, place: Place, runs: list[list[tuple[str, Json]]], printed: bool = False) -> None:
        names = [[unnumbered(key) for key, _ in members] for members in runs]
        steady = set.intersection(*map(set, names))
        # A key that moves is known by its value too.
        texts = [
            [
                name if name in steady else f"{name} {canonical(value)}"
                for name, (_, value) in zip(run, members, strict=True)
            ]
            for run, members in zip(names, runs, strict=True)
        ]
        groups, _ = self._paired(place, "keys", runs, texts if len(set(map(len, runs))) == 1 else names, note=printed)
        for members in groups:
            keys, values = [key for key, _ in members], [value for _, value in members]
            known = len(self.slots)
            self._line(
                Place(place.class_), [f'"{key}"' for key in keys] if printed else keys, whole=not printed, is_key=True
            )
            is_framing = not place.in_document and keys[0] in declared(place.class_).structure - FILE_TIMES
            here = place.below("*" if len(self.slots) > known or re.search(PLACEHOLDER, keys[0]) else keys[0])
            if is_framing and not isinstance(values[0], dict):
                if not _agree(values):
                    raise Refusal(f"{here}: the outcome itself changes: {_examples(values)}")
            else:
                self._value(place.document() if keys[0] == "json" and not place.in_document else here, values)

    def _text(self, place: Place, texts: list[str]) -> None:
        steady = _agree(texts)
        if steady and (is_binary(texts[0]) or not self._reader.may_presume(f"{place.label} {texts[0]}")):
            return
        if any(map(is_binary, texts)) and not _binary_parts_agree(texts):
            raise Refusal(f"{place}: bytes that are not text change")
        runs = [records_of(text.removesuffix("\n"), not (self._as_text or place.in_document)) for text in texts]
        if len({text.endswith("\n") for text in texts}) > 1:
            raise Refusal(f"{place}: {'the last line break' if all(texts) else 'the text'} comes and goes")
        keys = [
            [record.text if record.document is None else canonical(record.document) for record in run] for run in runs
        ]
        groups, shuffled = self._paired(place, "lines", runs, keys, note=False)
        if shuffled:
            if any("\n" in record.text for record in runs[0]):
                raise Refusal(f"{place}: JSON documents of several lines change places")
            self.shuffles.append(
                Shuffle(place, "lines", [[record.text for record in run] for run in runs], self._depth)
            )
        above: tuple[str, ...] = ()
        for records in groups:
            known = len(self.slots)
            if all(record.document is not None for record in records):
                self.has_documents = True
                self._value(place.document(), [record.document for record in records])
            else:
                self._line(place, [record.text for record in records], above)
            is_plain = len(self.slots) == known and not shuffled and records[0].document is None
            above = (*above[-2:], records[0].text) if is_plain else ()

    def _line(
        self, place: Place, lines: Sequence[str], above: tuple[str, ...] = (), whole: bool = True, is_key: bool = False
    ) -> None:
        steady = len(set(map(unnumbered, lines))) == 1
        too_long = max(map(len, lines)) > LONGEST_LINE
        if steady and (too_long or is_binary(lines[0]) or not self._reader.may_presume(f"{place.label} {lines[0]}")):
            return
        if too_long or len(self.slots) > MOST_TOKENS:
            raise Refusal(
                f"{place}: too much moves (the limits: {LONGEST_LINE} characters a line, {MOST_TOKENS} tokens)"
            )
        pieces = self._reader.read(lines[:1] if steady else lines, place.label)
        if pieces is None:
            what = "a field comes and goes" if is_key else _NO_TOKEN
            raise Refusal(f"{place}: {what}: {_examples(lines)}")
        line = Line(place, pieces, above, whole)
        moved = []
        for at, (kind, values, presumed) in enumerate(pieces):
            if kind is not None:
                self.slots.append(Slot(line, at, kind, values * len(lines) if steady else values, presumed))
                moved += [values] if kind is not PADDING and not presumed else []
                before = f"{place.label} {''.join(piece.text for piece in pieces[max(0, at - 4) : at])}"
                if kind.form == "number" and set(values) == {"0", "1"} and not cue("measured").search(before):
                    raise Refusal(f"{place}: a flag changes: {_examples(lines)}")
        if _are_permuted(moved):
            raise Refusal(f"{place}: values change places within a line: {_examples(lines)}")


def _binary_parts_agree(texts: Sequence[str]) -> bool:
    """Of a multipart body, whose boundary lines and text parts are read like any other lines."""
    if not all(text.lstrip("\r\n").startswith("--") for text in texts):
        return False
    parts = [text.split(text.lstrip("\r\n").partition("\n")[0].rstrip("\r")) for text in texts]
    return _agree([[part.partition("\r\n\r\n")[2] for part in run if is_binary(part)] for run in parts])


def _are_permuted(tokens: Sequence[tuple[str, ...]]) -> bool:
    return len(tokens) > 1 and _agree([sorted(run) for run in zip(*tokens, strict=True)])


def _agree(values: Sequence[Json]) -> bool:
    return all(value is values[0] or same(values[0], value) for value in values[1:])


def _examples(values: Sequence[Json]) -> str:
    """The first two that differ, from just before where they part."""
    texts = list(dict.fromkeys(value if isinstance(value, str) else canonical(value) for value in values))[:2]
    parting = next((n for n, (a, b) in enumerate(zip(texts[0], texts[-1], strict=False)) if a != b), 0)
    start = max(0, parting - 30) if max(map(len, texts)) > 70 else 0
    return ", then ".join(
        f'"{"…" if start > 0 else ""}{text[start : start + 70]}{"…" if len(text) > start + 70 else ""}"'
        for text in texts
    )
