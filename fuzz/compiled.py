"""Targets for what the wasm driver reads of a compiler's output. It is loaded and linked, and never run."""

from contextlib import suppress
from functools import cache

from shadow_drivers.wasm import alignment, elf, relocations, target
from shadow_drivers.wasm.image import Section
from shadow_drivers.wasm.linker import Linker, Referent, Relocation
from shadow_oracle.driver import Broken, Unrunnable

_target = cache(target.load)
_BY_MACHINE = {b"\x28": "arm", b"\xb7": "aarch64", b"\xf3": "rv32"}
_CODE_AT, _GOT_AT = 0x0800_0000, 0x07FF_F000
RELOCATION_BYTES = 12


def elf_file(data: bytes) -> None:
    """What is loaded must be fit to be mapped."""
    processor = _target(_BY_MACHINE.get(data[18:19], "arm"))
    with suppress(Broken, Unrunnable):
        image = elf.load(data, processor, {"other": 0x2000_0000}, ["host"])
        assert sum(section.size for section in image.sections) <= 3 * elf.MOST_LOADED_BYTES, "it is past the limit"
        for section in image.sections:
            assert len(section.content) <= section.size, "a section holds more than its size"
            assert 0 <= section.address <= section.end <= 1 << 8 * processor.word_bytes, "there is no such address"
            list(alignment.accesses(section, processor) if section.executable else ())
        assert image.placeholders.stop <= 1 << 8 * processor.word_bytes, "there is no such address"


def linked(data: bytes) -> None:
    """The loader calls whatever goes wrong damage, so the linker is also tried alone.

    After a byte that picks the processor, each relocation is its kind, its offset, some flags, an addend, the symbol's
    address and the instruction that it patches.
    """
    processor = _target(("arm", "cortex-m3", "aarch64", "rv32")[sum(data[:1]) % 4])
    numbers = sorted(relocations.KINDS[processor.elf_machine])
    rows = [data[at : at + RELOCATION_BYTES] for at in range(1, len(data) - RELOCATION_BYTES + 1, RELOCATION_BYTES)]
    code = bytearray(b"".join(row[8:] for row in rows) + bytes(4))
    section = Section(".text", _CODE_AT, len(code), code, writable=False, executable=True)
    entries = [
        Relocation(
            section,
            4 * at + row[1] % 4,
            numbers[row[0] % len(numbers)],
            Referent(int.from_bytes(row[4:8], "little") ^ _CODE_AT, bool(row[2] & 1), bool(row[2] & 2)),
            row[3] - 128 if row[2] & 4 else None,
        )
        for at, row in enumerate(rows)
    ]
    with suppress(Broken, Unrunnable):
        Linker(processor, entries, _GOT_AT).link()
    assert len(code) == section.size, "a relocation changed the size of its section"
