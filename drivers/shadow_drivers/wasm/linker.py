"""Fills in the relocations of an object file whose sections already have their addresses.

Most relocations need only `relocations.Kind.patched`. For the others a linker adds something of its own, and so do we.
Position-independent code reads addresses from a global offset table (GOT), which gets a slot for each symbol that is
used so. A branch that cannot reach its target, or cannot change between the Arm and Thumb instruction sets as the
target needs, goes by way of a veneer: a few instructions that jump to any address. A call changes instruction set
without one, by turning from BL into BLX.

The GOT and the veneers lie just below the object's first section, which is usually its code.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from shadow_drivers.wasm import relocations
from shadow_drivers.wasm.image import PAGE, Section, unsupported
from shadow_drivers.wasm.relocations import Kind, Origin
from shadow_drivers.wasm.target import Target
from shadow_oracle.driver import Broken

_LINK_IT = "have the compile command link a static executable"
_A32_VENEER = bytes.fromhex("04f01fe5")  # ldr pc, [pc, #-4]
_THUMB_VENEER = bytes.fromhex("dff800f0")  # ldr.w pc, [pc]
_AARCH64_VENEER = bytes.fromhex("50000058 00021fd6")  # ldr x16, .+8; br x16
_A32_BL, _A32_BLX, _THUMB_BL_BIT = 0xEB00_0000, 0xFA00_0000, 1 << 28
_THUMB_NOP = 0x8000_F3AF  # nop.w
_A32_PC_LEAD, _THUMB_PC_LEAD = 8, 4  # how far past a branch the PC is, which its addend makes up for


class Referent(NamedTuple):
    """The symbol that a relocation names."""

    address: int
    is_function: bool = False  # on Arm, bit 0 of its address then says whether it is Thumb code
    is_absent: bool = False  # weak, and defined nowhere


class Relocation(NamedTuple):
    section: Section
    offset: int
    number: int
    referent: Referent
    addend: int | None  # None when the place itself holds it

    @property
    def place(self) -> int:
        return self.section.address + self.offset

    def __str__(self) -> str:
        return f'relocation {self.number} at {self.offset:#x} in "{self.section.name}"'


def got_address(slots: int, target: Target, below: int) -> int:
    return (below - slots * target.word_bytes) // PAGE * PAGE


class Linker:
    def __init__(self, target: Target, entries: Sequence[Relocation], got: int) -> None:
        """`got` must have room for a slot for each symbol of the file."""
        self.target, self.machine, self.got = target, target.elf_machine, got
        self.entries = [entry for entry in entries if entry.number not in relocations.HINTS[self.machine]]
        self._slots: dict[int, int] = {}  # the address that it holds -> its own
        self._veneers: dict[bytes, int] = {}
        self._lowest = got
        self._upper_halves = {e.place: e for e in self.entries if e.number in relocations.RISCV_UPPER_HALVES}

    def link(self) -> list[Section]:
        """Patches the sections in place, and gives those that had to be added."""
        for entry in self.entries:
            self._apply(entry)
        veneers = bytearray().join(reversed(self._veneers))
        table = bytearray().join(address.to_bytes(self.target.word_bytes, "little") for address in self._slots)
        return [
            Section("veneers", self._lowest, len(veneers), veneers, writable=False, executable=True),
            Section(".got", self.got, len(table), table, writable=False, executable=False),
        ]

    def _apply(self, entry: Relocation) -> None:
        if (kind := relocations.KINDS[self.machine].get(entry.number)) is None:
            raise unsupported(str(entry), _LINK_IT)
        content, end = entry.section.content, entry.offset + kind.size
        if end > len(content):
            raise Broken(f"{entry} lies outside that section")
        word = int.from_bytes(content[entry.offset : end], "little")
        try:
            word = self._patched(entry, kind, word)
        except OverflowError:
            raise unsupported(f"{entry}, which does not reach its symbol from there", _LINK_IT) from None
        except relocations.Misaligned:
            raise Broken(f"{entry} names an address that is not aligned as its instruction needs") from None
        content[entry.offset : end] = word.to_bytes(kind.size, "little")

    def _patched(self, entry: Relocation, kind: Kind, word: int) -> int:
        if self.machine == "EM_ARM" and entry.number in (*relocations.A32_BRANCHES, *relocations.THUMB_BRANCHES):
            return self._arm_branch(entry, kind, word)
        addend = kind.implicit_addend(word) if entry.addend is None else entry.addend
        address = self._origin(kind, entry.referent) + addend
        if self.machine == "EM_AARCH64" and entry.number in relocations.AARCH64_BRANCHES:
            if entry.referent.is_absent:
                return self.target.nop
            if not _reaches(kind, address - entry.place):
                address = self._veneer(_AARCH64_VENEER + struct.pack("<Q", address))
        elif self.machine == "EM_RISCV" and entry.number in relocations.RISCV_LOWER_HALVES:
            if (upper := self._upper_halves.get(entry.referent.address)) is None:
                raise Broken(f"{entry} names no instruction that holds the upper half of its address")
            upper_kind = relocations.KINDS[self.machine][upper.number]
            address = self._origin(upper_kind, upper.referent) + (upper.addend or 0) - upper.place
        return kind.patched(word, address, entry.place)

    def _origin(self, kind: Kind, referent: Referent) -> int:
        if kind.origin is Origin.GOT:
            return self.got
        address = referent.address
        if kind.origin in (Origin.SLOT, Origin.SLOT_FROM_GOT):
            address = self._slots.setdefault(address, self.got + len(self._slots) * self.target.word_bytes)
        return address - self.got if kind.origin in (Origin.SYMBOL_FROM_GOT, Origin.SLOT_FROM_GOT) else address

    def _arm_branch(self, entry: Relocation, kind: Kind, word: int) -> int:
        from_thumb, referent = entry.number in relocations.THUMB_BRANCHES, entry.referent
        if referent.is_absent:
            return _THUMB_NOP if from_thumb else self.target.nop
        if from_thumb:
            can_switch = entry.number == relocations.THUMB_CALL
            was_blx = can_switch and not word & _THUMB_BL_BIT
        else:
            was_blx = word & 0xFE00_0000 == _A32_BLX
            can_switch = was_blx or word & 0xFF00_0000 == _A32_BL  # BLX takes no condition
        written = relocations.A32_BLX if was_blx and not from_thumb else kind
        lead = _THUMB_PC_LEAD if from_thumb else _A32_PC_LEAD
        address = referent.address + lead + (written.implicit_addend(word) if entry.addend is None else entry.addend)
        # Only a function's symbol says which instruction set it is in; for a plain label the instruction is believed.
        # A Cortex-M has Thumb alone, and some compilers for it leave bit 0 off their symbols.
        to_thumb = from_thumb != was_blx
        if referent.is_function:
            to_thumb = bool((referent.address | self.target.code_bit) & 1)
        address &= ~1
        if (to_thumb != from_thumb and not can_switch) or not _reaches(kind, address - lead - entry.place):
            jump = _THUMB_VENEER if from_thumb else _A32_VENEER
            address, to_thumb = self._veneer(jump + struct.pack("<I", address | to_thumb)), from_thumb
        if from_thumb and not to_thumb:
            kind, word = relocations.THUMB_BLX, word & ~_THUMB_BL_BIT
        elif to_thumb and not from_thumb:
            kind, word = relocations.A32_BLX, _A32_BLX
        elif was_blx:
            word = word | _THUMB_BL_BIT if from_thumb else _A32_BL
        return kind.patched(word, address - lead, entry.place)

    def _veneer(self, code: bytes) -> int:
        if code not in self._veneers:
            self._lowest -= len(code)
            self._veneers[code] = self._lowest
        return self._veneers[code]


def _reaches(kind: Kind, distance: int) -> bool:
    return -(1 << kind.reach - 1) <= distance < 1 << kind.reach - 1
