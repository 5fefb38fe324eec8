"""A compiler's output as the emulator needs it: bytes at addresses, and the names of some of them."""

from typing import NamedTuple

from shadow_oracle.driver import Unrunnable

PAGE = 0x1000


class Section(NamedTuple):
    name: str
    address: int
    size: int
    content: bytearray  # empty when it is all zeros
    writable: bool
    executable: bool

    @property
    def end(self) -> int:
        return self.address + self.size


class Symbol(NamedTuple):
    address: int
    size: int = 0


class Image(NamedTuple):
    sections: list[Section]
    symbols: dict[str, Symbol]
    undefined: dict[str, int]  # each has an address of its own in `placeholders`, where nothing is readable
    placeholders: range
    flags: int
    labels: list[tuple[int, str]]  # functions, in order
    has_thread_locals: bool  # which are not loaded

    def section_at(self, address: int) -> Section | None:
        return next((section for section in self.sections if section.address <= address < section.end), None)

    def describe(self, address: int) -> str:
        before = [label for label in self.labels if label[0] <= address]
        if not before or self.section_at(address) is None:
            return f"{address:#x}"
        return f"{before[-1][1]}+{address - before[-1][0]:#x}"


def unsupported(what: str, remedy: str) -> Unrunnable:
    """For a file that may well be right. The cell is then INCOMPLETE, and the compiler is not blamed."""
    return Unrunnable("unsupported-platform", f"shadow cannot load {what}; {remedy}")
