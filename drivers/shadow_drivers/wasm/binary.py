"""Just enough of the wasm binary format to walk a valid module's instructions and to add to its sections."""

from collections.abc import Iterator, Sequence

from shadow_drivers.wasm.values import BadModule

TYPE, IMPORT, FUNCTION, TABLE, MEMORY, GLOBAL, EXPORT, START, ELEMENT, CODE, DATA, DATA_COUNT, TAG = range(1, 14)
_ORDER = (TYPE, IMPORT, FUNCTION, TABLE, MEMORY, TAG, GLOBAL, EXPORT, START, ELEMENT, DATA_COUNT, CODE, DATA)
HEADER = b"\0asm\1\0\0\0"

# Opcode -> its immediates: n a LEB128 number, t a value or block type, m a memory argument, b one byte,
# N and T a counted list of n or t. An opcode with a prefix is the prefix times 0x1000, plus its number.
_IMMEDIATES = {
    **dict.fromkeys((0x00, 0x01, 0x05, 0x0B, 0x0F, 0x1A, 0x1B, *range(0x45, 0xC5), 0xD1, 0xD3, 0xD4), ""),
    **dict.fromkeys((0x02, 0x03, 0x04), "t"),
    **dict.fromkeys((0x0C, 0x0D, 0x10, 0x12, 0x14, 0x15, *range(0x20, 0x27), *range(0x3F, 0x43)), "n"),
    **dict.fromkeys((0xD0, 0xD2, 0xD5, 0xD6), "n"),
    **dict.fromkeys(range(0x28, 0x3F), "m"),
    0x0E: "Nn", 0x11: "nn", 0x13: "nn", 0x1C: "T", 0x43: "b" * 4, 0x44: "b" * 8,
    **dict.fromkeys(range(0xFC000, 0xFC008), ""),
    **dict.fromkeys((0xFC009, 0xFC00B, 0xFC00D, 0xFC00F, 0xFC010, 0xFC011), "n"),
    **dict.fromkeys((0xFC008, 0xFC00A, 0xFC00C, 0xFC00E), "nn"),
    **dict.fromkeys(range(0xFD000, 0xFD114), ""),
    **dict.fromkeys((*range(0xFD000, 0xFD00C), 0xFD05C, 0xFD05D), "m"),
    **dict.fromkeys((0xFD00C, 0xFD00D), "b" * 16),
    **dict.fromkeys(range(0xFD015, 0xFD023), "b"),
    **dict.fromkeys(range(0xFD054, 0xFD05C), "mb"),
    **dict.fromkeys(range(0xFE000, 0xFE04F), "m"),
    0xFE003: "b",
}  # fmt: skip


def leb(value: int) -> bytes:
    """An unsigned LEB128 number."""
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + leb(value >> 7)


def signed_leb(value: int) -> bytes:
    return bytes([value & 0x7F]) if -0x40 <= value < 0x40 else bytes([value & 0x7F | 0x80]) + signed_leb(value >> 7)


def sized(content: bytes) -> bytes:
    return leb(len(content)) + content


class Reader:
    def __init__(self, data: bytes, at: int = 0) -> None:
        self.data, self.at = data, at

    def byte(self) -> int:
        self.at += 1
        return self.data[self.at - 1]

    def number(self) -> int:
        value = shift = 0
        while (byte := self.byte()) & 0x80:
            value |= (byte & 0x7F) << shift
            shift += 7
        return value | byte << shift

    def sized(self) -> bytes:
        size = self.number()
        self.at += size
        return self.data[self.at - size : self.at]

    def skip(self, immediates: str) -> None:
        for letter in immediates:
            if letter == "b":
                self.at += 1
            elif letter in "NT":
                self.skip(letter.lower() * self.number())
            elif letter == "m":
                self.skip("nn" if self.number() & 0x40 else "n")
            elif self.number() in (0x63, 0x64) and letter == "t":  # a reference, with its heap type
                self.number()


def instructions(body: bytes) -> Iterator[tuple[int, int, int]]:
    """Each opcode of a function, with the offsets at which its instruction starts and ends."""
    reader = Reader(body)
    reader.skip("nt" * reader.number())
    while (at := reader.at) < len(body):
        opcode = reader.byte()
        if opcode >= 0xFB:
            opcode = opcode << 12 | reader.number()
        if opcode not in _IMMEDIATES:
            raise BadModule(f"it uses opcode {body[at]:#x}; exceptions and garbage collection are not supported")
        reader.skip(_IMMEDIATES[opcode])
        yield opcode, at, reader.at


class Sections:
    """A module without its custom sections."""

    def __init__(self, binary: bytes) -> None:
        self.contents: dict[int, bytes] = {}
        reader = Reader(binary, len(HEADER))
        while reader.at < len(binary):
            section = reader.byte()
            self.contents[section] = reader.sized()

    def reader(self, section: int) -> Reader:
        return Reader(self.contents.get(section, b"\0"))

    def count(self, section: int) -> int:
        return self.reader(section).number()

    def append(self, section: int, items: Sequence[bytes]) -> None:
        reader = self.reader(section)
        self.contents[section] = leb(reader.number() + len(items)) + reader.data[reader.at :] + b"".join(items)

    def binary(self) -> bytes:
        return HEADER + b"".join(bytes([n]) + sized(self.contents[n]) for n in _ORDER if n in self.contents)
