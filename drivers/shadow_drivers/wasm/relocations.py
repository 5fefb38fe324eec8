"""The relocations of Arm, AArch64 and RISC-V, by their numbers in each architecture's ELF supplement.

A compiler that does not yet know a symbol's address leaves a blank in an instruction, and a relocation says how to
fill it. Nearly all of them work alike: compute a value from the symbol's address and the address of the blank (the
place), check that it fits, and spread its bits over the instruction. A `Kind` states these three things, so most
relocations are one row of a table. Instructions are read as little-endian numbers, so the first half of a 32-bit Thumb
instruction is in bits 0 to 15.

A constant, the addend, is added to the symbol's address first. Arm keeps it in the blank itself, where
`implicit_addend` reads it by running the same description backwards. The others keep it beside the relocation.

What takes more than one instruction's bits is the job of `linker`: the global offset table (GOT), and branches that
must change instruction set or go further than they can. The tables at the end tell it where those apply.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from shadow_drivers.wasm.values import signed

# Where the bits of a value lie in an instruction: (lowest bit of the value, how many, lowest bit in the instruction).
Scatter = Sequence[tuple[int, int, int]]
Value = Callable[[int, int], int]  # from the symbol's address plus the addend, and the place's address


class Origin(Enum):
    """What the `address` that a kind's value is computed from stands for."""

    SYMBOL = auto()
    SYMBOL_FROM_GOT = auto()  # its distance from the start of the GOT
    SLOT = auto()  # the place in the GOT that holds the symbol's address
    SLOT_FROM_GOT = auto()
    GOT = auto()


class Misaligned(Exception):
    """The instruction cannot hold the low bits of the value."""


class Kind(NamedTuple):
    size: int
    scatter: Scatter
    value: Value
    reach: int = 0  # the value must fit in this many signed bits
    # How the field, once gathered, spells the value; each is its own inverse.
    spelling: Callable[[int], int] = int
    adds: bool = False  # to what the place holds already
    origin: Origin = Origin.SYMBOL
    multiple_of: int = 1
    sign_at: int | None = None  # for a field that holds a magnitude: the bit that is set unless the value is negative

    def gathered(self, word: int) -> int:
        return self.spelling(sum((word >> at & (1 << count) - 1) << low for low, count, at in self.scatter))

    def implicit_addend(self, word: int) -> int:
        if self.sign_at is not None:
            return self.gathered(word) if word >> self.sign_at & 1 else -self.gathered(word)
        return signed(self.gathered(word), max(low + count for low, count, _ in self.scatter))

    def patched(self, word: int, address: int, place: int) -> int:
        value = self.value(address, place) + (word if self.adds else 0)
        if self.reach and signed(value, self.reach) != value:
            raise OverflowError
        if value % self.multiple_of:
            raise Misaligned
        if self.sign_at is not None:
            word = word & ~(1 << self.sign_at) | (value >= 0) << self.sign_at
            value = abs(value)
            if value >> self.reach - 1:
                raise OverflowError
        value = self.spelling(value)
        for low, count, at in self.scatter:
            mask = (1 << count) - 1
            word = word & ~(mask << at) | (value >> low & mask) << at
        return word


def _absolute(address: int, place: int) -> int:
    return address


def _relative(address: int, place: int) -> int:
    return address - place


def _from_word(address: int, place: int) -> int:
    """Thumb's literal loads and BLX count from the PC rounded down to a word."""
    return address - (place & ~3)


def _pages(address: int, place: int) -> int:
    return (address >> 12) - (place >> 12)


def _data(size: int, value: Value = _absolute, origin: Origin = Origin.SYMBOL) -> Kind:
    return Kind(size, [(0, 8 * size, 0)], value, origin=origin)


def _thumb_branch_bits(value: int) -> int:
    """Bits 22 and 23 are stored inverted when the offset is positive."""
    return value if value >> 24 & 1 else value ^ 0xC00000


_A32_MOVE = [(0, 12, 0), (12, 4, 16)]
_THUMB_MOVE = [(0, 8, 16), (8, 3, 28), (11, 1, 10), (12, 4, 0)]
_THUMB_BRANCH = [(1, 11, 16), (12, 10, 0), (22, 1, 27), (23, 1, 29), (24, 1, 10)]
_ARM = {
    **dict.fromkeys((1, 27, 28, 29), Kind(4, [(2, 24, 0)], _relative, 26)),  # PC24, PLT32, CALL, JUMP24
    **dict.fromkeys((2, 38), _data(4)),  # ABS32, TARGET1
    3: _data(4, _relative),  # REL32
    4: Kind(4, [(0, 12, 0)], _relative, 13, sign_at=23),  # LDR_PC_G0
    5: _data(2)._replace(reach=17),  # ABS16
    8: _data(1)._replace(reach=9),  # ABS8
    24: _data(4, origin=Origin.SYMBOL_FROM_GOT),  # GOTOFF32
    25: _data(4, _relative, Origin.GOT),  # BASE_PREL
    26: _data(4, origin=Origin.SLOT_FROM_GOT),  # GOT_BREL
    **dict.fromkeys((41, 96), _data(4, _relative, Origin.SLOT)),  # TARGET2, GOT_PREL
    95: _data(4, origin=Origin.SLOT),  # GOT_ABS
    54: Kind(4, [(0, 12, 16)], _from_word, 13, sign_at=7),  # THM_PC12
    **{132 + n: Kind(2, [(8 * n, 8, 0)], _absolute) for n in range(4)},  # THM_ALU_ABS_G0_NC to G3
    **dict.fromkeys((10, 30), Kind(4, _THUMB_BRANCH, _relative, 25, _thumb_branch_bits)),  # THM_CALL, THM_JUMP24
    42: Kind(4, [(0, 31, 0)], _relative),  # PREL31
    # MOVW and MOVT: absolute, then relative; in A32, then in Thumb
    **{
        first + number: Kind(4, scatter, value)
        for first, scatter in ((43, _A32_MOVE), (47, _THUMB_MOVE))
        for number, value in enumerate((_absolute, lambda a, p: a >> 16, _relative, lambda a, p: a - p >> 16))
    },
    51: Kind(4, [(1, 11, 16), (12, 6, 0), (18, 1, 29), (19, 1, 27), (20, 1, 10)], _relative, 21),  # THM_JUMP19
    102: Kind(2, [(1, 11, 0)], _relative, 12),  # THM_JUMP11
    103: Kind(2, [(1, 8, 0)], _relative, 9),  # THM_JUMP8
}
# What a BL becomes when it has to change instruction set. Only in A32 does the offset gain a bit.
A32_BLX = Kind(4, [(2, 24, 0), (1, 1, 24)], _relative, 26)
THUMB_BLX = _ARM[10]._replace(value=_from_word, multiple_of=4)
_ADR = [(0, 2, 29), (2, 19, 5)]
_AARCH64 = {
    257: _data(8),  # ABS64
    258: _data(4),  # ABS32
    259: _data(2)._replace(reach=17),  # ABS16
    260: _data(8, _relative),  # PREL64
    **dict.fromkeys((261, 314), _data(4, _relative)),  # PREL32, PLT32
    262: _data(2, _relative)._replace(reach=16),  # PREL16
    **{263 + number: Kind(4, [(number // 2 * 16, 16, 5)], _absolute) for number in range(7)},  # MOVW_UABS_G*
    **dict.fromkeys((273, 280), Kind(4, [(2, 19, 5)], _relative, 21, multiple_of=4)),  # LD_PREL_LO19, CONDBR19
    274: Kind(4, _ADR, _relative, 21),  # ADR_PREL_LO21
    **dict.fromkeys((275, 276), Kind(4, _ADR, _pages, 21)),  # PG_HI21
    # ADD_ABS_LO12_NC, and LDST8 to LDST128_ABS_LO12_NC
    **{
        number: Kind(4, [(scale, 12 - scale, 10)], _absolute, multiple_of=1 << scale)
        for number, scale in ((277, 0), (278, 0), (284, 1), (285, 2), (286, 3), (299, 4))
    },
    279: Kind(4, [(2, 14, 5)], _relative, 16),  # TSTBR14
    **dict.fromkeys((282, 283), Kind(4, [(2, 26, 0)], _relative, 28)),  # JUMP26, CALL26
    309: Kind(4, [(2, 19, 5)], _relative, 21, origin=Origin.SLOT),  # GOT_LD_PREL19
    311: Kind(4, _ADR, _pages, 21, origin=Origin.SLOT),  # ADR_GOT_PAGE
    312: Kind(4, [(3, 9, 10)], _absolute, origin=Origin.SLOT),  # LD64_GOT_LO12_NC
    313: Kind(4, [(3, 12, 10)], _absolute, 16, origin=Origin.SLOT_FROM_GOT),  # LD64_GOTPAGE_LO15
    315: _data(4, _relative, Origin.SLOT),  # GOTPCREL32
}
_UPPER, _I_TYPE, _S_TYPE = [(12, 20, 12)], [(0, 12, 20)], [(0, 5, 7), (5, 7, 25)]
_COMPRESSED_JUMP = [(5, 1, 2), (1, 3, 3), (7, 1, 6), (6, 1, 7), (10, 1, 8), (8, 2, 9), (4, 1, 11), (11, 1, 12)]
_RISCV = {
    1: _data(4),  # 32
    16: Kind(4, [(11, 1, 7), (1, 4, 8), (5, 6, 25), (12, 1, 31)], _relative, 13),  # BRANCH
    17: Kind(4, [(12, 8, 12), (11, 1, 20), (1, 10, 21), (20, 1, 31)], _relative, 21),  # JAL
    # CALL, CALL_PLT. The lower twelve bits are signed, so the upper twenty are rounded.
    **dict.fromkeys((18, 19), Kind(8, [*_UPPER, (0, 12, 52)], lambda a, p: a - p + ((a - p & 0x800) << 1))),
    20: Kind(4, _UPPER, lambda a, p: a - p + 0x800, origin=Origin.SLOT),  # GOT_HI20
    23: Kind(4, _UPPER, lambda a, p: a - p + 0x800),  # PCREL_HI20
    24: Kind(4, _I_TYPE, _absolute),  # PCREL_LO12_I
    25: Kind(4, _S_TYPE, _absolute),  # PCREL_LO12_S
    26: Kind(4, _UPPER, lambda a, p: a + 0x800),  # HI20
    27: Kind(4, _I_TYPE, _absolute),  # LO12_I
    28: Kind(4, _S_TYPE, _absolute),  # LO12_S
    **{33 + n: _data(1 << n)._replace(adds=True) for n in range(4)},  # ADD8 to ADD64
    **{37 + n: _data(1 << n, lambda a, p: -a)._replace(adds=True) for n in range(4)},  # SUB8 to SUB64
    44: Kind(2, [(5, 1, 2), (1, 2, 3), (6, 2, 5), (3, 2, 10), (8, 1, 12)], _relative, 9),  # RVC_BRANCH
    45: Kind(2, _COMPRESSED_JUMP, _relative, 12),  # RVC_JUMP
    41: _data(4, _relative, Origin.SLOT),  # GOT32_PCREL
    52: Kind(1, [(0, 6, 0)], lambda a, p: -a, adds=True),  # SUB6
    53: Kind(1, [(0, 6, 0)], _absolute),  # SET6
    **{54 + n: _data(1 << n) for n in range(3)},  # SET8 to SET32
    **dict.fromkeys((57, 59), _data(4, _relative)),  # 32_PCREL, PLT32
}
KINDS = {"EM_ARM": _ARM, "EM_AARCH64": _AARCH64, "EM_RISCV": _RISCV}
# NONE, and hints to a linker that shortens code: V4BX; ALIGN and RELAX.
HINTS = {"EM_ARM": (0, 40), "EM_AARCH64": (0, 256), "EM_RISCV": (0, 43, 51)}
# On RISC-V, the symbol of a PCREL_LO12 is the place of the GOT_HI20 or PCREL_HI20 whose offset it completes.
RISCV_LOWER_HALVES, RISCV_UPPER_HALVES = (24, 25), (20, 23)
THUMB_CALL = 10
A32_BRANCHES, THUMB_BRANCHES = (1, 27, 28, 29), (THUMB_CALL, 30, 51)
AARCH64_BRANCHES = (282, 283)


class Dynamic(Enum):
    """What a relocation that is left for load time puts in a word."""

    MOVED = auto()  # the addend, plus the distance by which the file was moved
    SYMBOL_PLUS_ADDEND = auto()
    SYMBOL = auto()  # what the word held before is no addend


# RELATIVE, then the absolute word, then GLOB_DAT and JUMP_SLOT
DYNAMIC = {
    "EM_ARM": {23: Dynamic.MOVED, 2: Dynamic.SYMBOL_PLUS_ADDEND, 21: Dynamic.SYMBOL, 22: Dynamic.SYMBOL},
    "EM_AARCH64": {1027: Dynamic.MOVED, **dict.fromkeys((257, 1025, 1026), Dynamic.SYMBOL_PLUS_ADDEND)},
    "EM_RISCV": {3: Dynamic.MOVED, 1: Dynamic.SYMBOL_PLUS_ADDEND, 5: Dynamic.SYMBOL},
}
