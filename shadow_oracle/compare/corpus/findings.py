"""A corpus's tolerances, and what comparing it found."""

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from shadow_oracle.model import limits
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.words import plural

LISTED = limits.LISTED_DIFFERENCES - 1  # a cell's listing keeps one place for "and so many more"


class Tolerance(NamedTuple):
    """Two floats agree when they are at most `max(abs, rel * |expected|)` apart."""

    abs: float = 1e-9
    rel: float = 0.0

    def __str__(self) -> str:
        return f"abs {_short(self.abs)}" + (f", rel {_short(self.rel)}" if self.rel else "")


def _short(number: float, digits: int = 15) -> str:
    return f"{number:.{digits}g}".replace("e-0", "e-")


def matches(name: str, glob: str) -> bool:
    """A glob without a slash names a file at any depth."""
    glob = glob.removeprefix("**/")
    return name == glob or fnmatchcase(name if "/" in glob else name.rpartition("/")[2], glob.removeprefix("./"))


class Policy(NamedTuple):
    tolerance: Tolerance = Tolerance()
    by_file: Mapping[str, Tolerance] = {}  # the first glob that matches holds
    as_bytes: tuple[str, ...] = ()

    def glob_of(self, name: str) -> str | None:
        return next((glob for glob in self.by_file if matches(name, glob)), None)

    def tolerance_of(self, name: str) -> Tolerance:
        return self.tolerance if (glob := self.glob_of(name)) is None else self.by_file[glob]

    def unused_globs(self, names: Iterable[str]) -> list[str]:
        known = list(names)
        return [glob for glob in (*self.by_file, *self.as_bytes) if not any(matches(name, glob) for name in known)]


class Mismatch(NamedTuple):
    file: str
    place: str  # a JSON pointer, a line, or a row and column
    expected: Json
    actual: Json
    note: str

    @property
    def where(self) -> str:
        return f"{self.file} {self.place}" if self.place else self.file


class Findings:
    """The listing is capped and the counts are exact."""

    def __init__(self) -> None:
        self.files: list[str] = []  # of the actual corpus
        self.compared_files = 0
        self.values = 0
        self.floats = 0
        self.count = 0
        self.differing_files: dict[str, None] = {}
        self.largest = 0.0
        self.largest_at = ""
        self.of_files: list[Mismatch] = []
        self.of_structure: list[Mismatch] = []
        self.of_values: list[Mismatch] = []

    def add(self, kind: list[Mismatch], mismatch: Mismatch) -> None:
        self.count += 1
        self.differing_files[mismatch.file] = None
        if len(kind) < LISTED:
            kind.append(mismatch)

    def absorb(self, other: "Findings") -> None:
        self.values += other.values
        self.floats += other.floats
        self.count += other.count
        self.differing_files.update(other.differing_files)
        if other.largest > self.largest:
            self.largest, self.largest_at = other.largest, other.largest_at
        self.of_structure = (self.of_structure + other.of_structure)[:LISTED]
        self.of_values = (self.of_values + other.of_values)[:LISTED]

    def listed(self) -> list[Mismatch]:
        """Structure first: a lost key explains more than the thousand numbers that moved with it."""
        return [*self.of_files, *self.of_structure, *self.of_values][:LISTED]

    def summary(self) -> Iterator[str]:
        if self.count:
            yield f"{plural(self.count, 'difference')} in {plural(len(self.differing_files), 'file')}"
        yield f"{plural(self.values, 'value')} compared in {plural(self.compared_files, 'file')}"
        if self.largest:
            yield f"largest deviation {deviation_text(self.largest)} at {self.largest_at}"
        elif self.floats:
            yield "largest deviation 0"


def deviation_text(deviation: float) -> str:
    return _short(deviation, 3)
