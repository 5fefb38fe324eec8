"""The Arm instructions that fault on an unaligned address, which unicorn carries out without complaint.

ARMv7 lets a plain load or store use any address. Those that move several words (LDRD, LDM, VLDR, VLDM and their
stores), the exclusive ones, and a NEON one that states an alignment all fault instead. Wasm allows any address, so a
compiler that picks one of them for an `i64.load` is wrong on the device. AArch64 is as strict about its ordered loads
and stores, LDAR and STLR.

A hook on every access to memory would slow all code down. So the code is searched for these instructions once, and
only they are watched. The search tries every position without telling code from data. A match inside a constant or
another instruction does no harm, because the processor never arrives there.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from shadow_drivers.wasm.image import Section
from shadow_drivers.wasm.target import Target

# For each family of processors, its registers in the order of their numbers in an instruction.
REGISTERS = {"arm": [f"r{n}" for n in range(16)], "arm64": [*(f"x{n}" for n in range(31)), "sp"]}
_SP, _PC = 13, 15
_ALWAYS = 14  # the condition field of an instruction that has no condition


class Access(NamedTuple):
    """How one instruction forms its address. A constant that is a multiple of `alignment` is left out."""

    name: str
    base: int  # a register's number
    alignment: int = 4
    offset: int = 0
    offset_register: int | None = None
    offset_sign: int = 1
    condition: int = _ALWAYS
    in_thumb: bool = False

    def excess(self, register: Callable[[int], int]) -> int:
        """How many bytes the address lies past a multiple of the alignment."""
        added = 0 if self.offset_register is None else self.offset_sign * register(self.offset_register)
        return (register(self.base) + self.offset + added) % self.alignment

    def runs_under(self, status: int) -> bool:
        """Whether the flags in this status register meet its condition."""
        n, z, c, v = (bool(status >> bit & 1) for bit in (31, 30, 29, 28))
        met = (z, c, n, v, c and not z, n == v, n == v and not z, True)[self.condition >> 1]
        return met != bool(self.condition & 1)


def accesses(section: Section, target: Target) -> Iterator[tuple[int, Access]]:
    """Each such instruction that the section may hold, with its address."""
    is_cortex_m = bool(target.code_bit)
    if target.has_thumb:
        yield from _thumb_accesses(section.content, section.address, sp_is_aligned=is_cortex_m)
    if target.family in REGISTERS and not is_cortex_m:
        decode, start = _a32 if target.has_thumb else _aarch64, -section.address % 4
        words = section.content[start:]
        for number, word in enumerate(struct.unpack_from(f"<{len(words) // 4}I", words)):
            if access := decode(word):
                yield section.address + start + 4 * number, access


def _thumb_accesses(code: bytearray, address: int, *, sp_is_aligned: bool) -> Iterator[tuple[int, Access]]:
    """A Cortex-M keeps its SP aligned, so what sets the SP is watched, and not its many pushes and pops."""
    halves = struct.unpack_from(f"<{len(code) // 2}H", code)
    for number, (first, second) in enumerate(zip(halves, (*halves[1:], 0), strict=False)):
        access = _thumb(first, second) if first >= 0xB400 else None
        if access and (access.base == _PC or (sp_is_aligned and access.base == _SP)):
            continue
        if not access and sp_is_aligned and (first & 15 == _SP or first & 0xFD87 == 0x4485):
            access = _sp_write(first, second)
        if access:
            yield address + 2 * number, access._replace(in_thumb=True)


def _thumb(first: int, second: int) -> Access | None:
    if first & 0xF600 == 0xB400:
        return Access("pop" if first & 0x800 else "push", _SP)
    if first & 0xF000 == 0xC000:
        return Access("ldm" if first & 0x800 else "stm", first >> 8 & 7)
    word = first << 16 | second
    if first & 0xFE40 == 0xE800:
        return _access(word, "ldm", "stm")
    if first & 0xFE40 == 0xE840:
        if first & 0x120:
            return _access(word, "ldrd", "strd")
        # The rest of this group are the exclusives and the table branches, which take any address.
        size = {5: 2, 7: 8}.get(second >> 4 & 15) if first & 0x80 else 4
        return _access(word, "ldrex", "strex", size) if size else None
    if first & 0xFF10 == 0xF900:
        return _neon(word)
    return _floating(word) if first >> 12 == _ALWAYS else None


def _sp_write(first: int, second: int) -> Access | None:
    """A Cortex-M drops the two low bits of a new SP, and unicorn does not, so the code would use other addresses."""
    to_sp = second & 0x8F00 == _SP << 8
    if first & 0xFD87 == 0x4485:  # add sp, rm; mov sp, rm
        return Access("sp", first >> 3 & 15)
    if first in (0xEB0D, 0xEBAD) and second & 0xFFF0 == _SP << 8:  # add.w and sub.w sp, sp, rm
        return Access("sp", _SP, offset_register=second & 15, offset_sign=1 if first == 0xEB0D else -1)
    if first & 0xFBFF in (0xF20D, 0xF2AD) and to_sp:  # addw, subw
        amount, adds = second & 0xFF, not first & 0x80
    elif first & 0xFBEF in (0xF10D, 0xF1AD) and to_sp:  # add.w and sub.w, whose constant is a byte moved left
        rotation = (first >> 10 & 1) << 4 | second >> 11 & 14 | second >> 7 & 1
        amount, adds = (second if rotation < 8 else second << 32 - rotation) & 0xFF, not first & 0x80
    elif first & 0xFE80 == 0xF800 and second & 0x900 == 0x900:  # a load or store that moves the SP
        amount, adds = second & 0xFF, bool(second & 0x200)
    else:
        return None
    return Access("sp", _SP, offset=amount if adds else -amount) if amount % 4 else None


def _a32(word: int) -> Access | None:
    if word >> 28 == 15:
        return _neon(word) if word & 0x0F10_0000 == 0x0400_0000 else None
    if word & 0x0E00_0000 == 0x0800_0000:
        access = _access(word, "ldm", "stm")
    elif word & 0x0E10_00D0 == 0x0000_00D0:
        access = _a32_doubleword(word)
    elif word & 0x0F80_0FF0 == 0x0180_0F90:
        access = _access(word, "ldrex", "strex", (4, 8, 1, 2)[word >> 21 & 3])
    elif floating := _floating(word):
        access = floating
    else:
        return None
    is_aligned_literal = access.base == _PC and not access.offset % 4 and access.offset_register is None
    return None if is_aligned_literal else access._replace(condition=word >> 28)


def _aarch64(word: int) -> Access | None:
    if word & 0x3FA0_0000 != 0x0880_0000:
        return None
    return Access("ldar" if word >> 22 & 1 else "stlr", word >> 5 & 31, 1 << (word >> 30))


def _access(word: int, load: str, store: str, alignment: int = 4) -> Access:
    return Access(load if word >> 20 & 1 else store, word >> 16 & 15, alignment)


def _a32_doubleword(word: int) -> Access:
    """Unlike Thumb's, its offset counts bytes, and may be a register."""
    access = Access("strd" if word & 0x20 else "ldrd", word >> 16 & 15)
    sign = 1 if word >> 23 & 1 else -1
    if not word >> 24 & 1:  # the offset is added after the access
        return access
    if word >> 22 & 1:
        return access._replace(offset=sign * (word >> 4 & 0xF0 | word & 15))
    return access._replace(offset_register=word & 15, offset_sign=sign)


def _floating(word: int) -> Access | None:
    is_move_between_registers = not word & 0x01A0_0000
    if word & 0x0E00_0E00 != 0x0C00_0A00 or is_move_between_registers:
        return None
    is_single = word & 0x0120_0000 == 0x0100_0000
    return _access(word, "vldr", "vstr") if is_single else _access(word, "vldm", "vstm")


def _neon(word: int) -> Access | None:
    """VLD1 to VLD4 and their stores fault only if they state an alignment, as in `[r0:64]`."""
    stated, size, count = word >> 4 & 3, word >> 10 & 3, (word >> 8 & 3) + 1
    if not word >> 23 & 1:  # whole registers
        alignment = 4 << stated if stated else 1
    elif size == 3:  # one element, copied to all lanes
        size = word >> 6 & 3
        alignment = (16 if size == 3 else min(count << size, 8)) if stated & 1 else 1
    elif count == 4 and size == 2:  # one lane, with a choice of two alignments
        alignment = 4 << stated if stated else 1
    else:
        alignment = count << size if stated & 1 else 1
    return Access("vld" if word >> 21 & 1 else "vst", word >> 16 & 15, alignment) if alignment > 1 else None


def spans(addresses: Iterable[int], most: int) -> list[tuple[int, int]]:
    """At most `most` pairs of a first and a last address that cover them all, split at the widest gaps."""
    ordered = sorted(addresses)
    by_gap = sorted(range(1, len(ordered)), key=lambda n: ordered[n - 1] - ordered[n])
    starts = [0, *sorted(by_gap[: most - 1])] if ordered else []
    return [(ordered[start], ordered[end - 1]) for start, end in zip(starts, [*starts[1:], len(ordered)], strict=False)]
