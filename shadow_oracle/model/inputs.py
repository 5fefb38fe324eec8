"""A cell's own inputs, by digest."""

from typing import NamedTuple


class Inputs(NamedTuple):
    definition: str
    service: str
    files: str
    rules: str
    driver: str
    earlier: str

    def __str__(self) -> str:
        return ",".join(self)

    @staticmethod
    def parse(text: str) -> "Inputs":
        parts = text.split(",")
        return Inputs._make((parts + [""] * 6)[:6])

    def moved(self, other: "Inputs") -> list[str]:
        return [words for words, mine, theirs in zip(_IN_WORDS, self, other, strict=True) if mine != theirs]


# The file that holds an empty folder of fixtures in git. It is neither staged nor part of any digest.
EMPTY_FOLDER_MARK = ".shadow-empty"
FILES_MOVED = "the files that it uses"
RULES_MOVED = "the rules in its scope"
_IN_WORDS = (
    "its definition",
    "its service or the environment in oracle.yaml",
    FILES_MOVED,
    RULES_MOVED,
    "its driver's capture revision",
    "the earlier cells of its shared service",
)
