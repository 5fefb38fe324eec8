"""Turns the compiler's output, an ELF file of any of three kinds, into an `Image`.

An executable says where its sections lie. A position-independent executable or a shared library leaves the choice to
us, and lists the words to correct afterwards: its dynamic relocations. An object file has no addresses at all, so its
sections are laid out here, read-only ones first, and `linker` fills in the references between them.

A symbol that the file uses and does not define gets a placeholder: an address of its own, where the emulator can run
an import's stub or say which symbol was missing. As under a linker, a weak one is 0 instead, and names such as
`__bss_start` are defined for the file.

Files are loaded by section, since a young compiler's program headers are often wrong while nothing reads them.
A file that is damaged breaks its cell. One that only needs more than this loader does makes it INCOMPLETE.
"""

import io
import itertools
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from shadow_drivers.wasm import linker, relocations
from shadow_drivers.wasm.image import PAGE, Image, Section, Symbol, unsupported
from shadow_drivers.wasm.linker import Referent, Relocation
from shadow_drivers.wasm.relocations import Dynamic
from shadow_drivers.wasm.target import Target
from shadow_oracle.driver import Broken, Unrunnable

MOST_LOADED_BYTES = 512 << 20
_LOAD_AT = 0x0800_0000
_LEAST_CHOSEN_ADDRESS = 0x10000  # a movable file that starts lower was linked for 0, where a null pointer must fault
_WRITE, _ALLOC, _EXECUTE, _THREAD_LOCAL = 1, 2, 4, 0x400
_NOT_LOADED = ("SHT_NULL", "SHT_SYMTAB", "SHT_STRTAB", "SHT_REL", "SHT_RELA", "SHT_NOTE")
_ANDROID_PACKED = ("SHT_ANDROID_REL", "SHT_ANDROID_RELA", 0x6000_0001, 0x6000_0002, 0x6FFF_FF00)
_EXTENDED_INDEX = (0xFFFF, "SHN_XINDEX")
_UNDEFINED_BYTES = 16
_LINK_STATICALLY = "link it with -static -no-pie"


def load(content: bytes, target: Target, provided: Mapping[str, int], stubbed: Collection[str] = ()) -> Image:
    """Should the file leave them undefined, `provided` holds addresses for symbols, and `stubbed` names functions."""
    if not content.startswith(b"\x7fELF"):
        raise Broken(f"the compiler's output is not an ELF file; it starts with {content[:8]!r}")
    try:
        file: Any = ELFFile(io.BytesIO(content))
        if (file["e_machine"], file.elfclass, file.little_endian) != (target.elf_machine, 8 * target.word_bytes, True):
            order = "little" if file.little_endian else "big"
            made_for = f"{file.elfclass}-bit {order}-endian {file['e_machine']}"
            raise Broken(f"the compiler's output is for {made_for}, not for {target.name}")
        return _Loader(file, target, provided, stubbed).image()
    except (Broken, Unrunnable):
        raise
    except Exception as problem:  # pyelftools raises all sorts on a damaged file
        raise Broken(f"the compiler's output is a damaged ELF file: {type(problem).__name__}: {problem}") from None


def _check_size(sizes: Iterable[int]) -> None:
    if sum(sizes) > MOST_LOADED_BYTES:
        raise Broken(f"the compiler's output takes more than the limit of {MOST_LOADED_BYTES >> 20} MiB to load")


def _load_segments(file: Any) -> list[Any]:
    try:
        return [segment.header for segment in file.iter_segments("PT_LOAD")]
    except ELFError:
        return []


def _stated_float_abi(file: Any) -> str | None:
    """An Arm object states it in its build attributes, from which a linker sets the flags of the header."""
    # The first vendor is the ABI's own, and its first scope the whole file. pyelftools goes round for ever when it
    # looks for more after one whose length is 0.
    try:
        tags = {
            attribute.tag: attribute.value
            for section in file.iter_sections("SHT_ARM_ATTRIBUTES")
            for vendor in itertools.islice(section.iter_subsections(), 1)
            if vendor["vendor_name"] == "aeabi"
            for scope in itertools.islice(vendor.iter_subsubsections(), 1)
            for attribute in scope.iter_attributes()
        }
    except ELFError:
        return None
    # No tag means soft, but only a file that says that it uses floats can be taken to mean anything by that.
    passing = tags.get("TAG_ABI_VFP_ARGS", 0 if tags.get("TAG_ABI_FP_NUMBER_MODEL") else None)
    return "soft" if passing == 0 else "hard" if passing == 1 else None


class _Loader:
    def __init__(self, file: Any, target: Target, provided: Mapping[str, int], stubbed: Collection[str]) -> None:
        self.target, self.provided, self.stubbed, self.flags = target, provided, stubbed, file["e_flags"]
        self.is_object, self.is_movable = file["e_type"] == "ET_REL", file["e_type"] == "ET_DYN"
        self.headers = list(file.iter_sections())
        self.segments = [] if self.is_object else _load_segments(file)
        if self.is_object and not self.flags & target.float_flags.get("mask", 0):
            self.flags |= target.float_flags.get(_stated_float_abi(file) or "", 0)
        self.sections: dict[int, Section] = {}
        self.undefined: dict[str, int] = {}
        self.supplied: dict[str, Symbol] = {}  # the undefined symbols that have a real address
        self.linker_symbols: dict[str, int] = {}
        self.next_address = _LOAD_AT
        self.moved_by = 0

    def image(self) -> Image:
        self._place_sections()
        # By type: not every compiler gives its symbol table a name.
        tables = self._headers_of("SHT_SYMTAB") or self._headers_of("SHT_DYNSYM")
        if not tables:
            raise Broken("the compiler's output has no symbol table, so its functions cannot be found; do not strip it")
        entries = list(tables[0].iter_symbols())
        defined = {n: self._address(entry, n) for n, entry in enumerate(entries) if entry["st_shndx"] != "SHN_UNDEF"}
        first_placeholder = self.next_address = self._room_for_placeholders(len(entries))
        added: list[Section] = []
        if self.is_object:
            added = self._link(entries, defined)
        else:
            self._relocate_dynamically()

        named = [(entries[n], address) for n, address in defined.items() if entries[n].name]
        named = [(entry, address) for entry, address in named if entry["st_info"]["type"] != "STT_FILE"]
        named.sort(key=lambda pair: pair[0]["st_info"]["bind"] != "STB_LOCAL")  # so that a global name wins
        symbols = self.supplied | {entry.name: Symbol(address, entry["st_size"]) for entry, address in named}
        labels = sorted(
            (address & ~1, entry.name)
            for entry, address in named
            if entry["st_info"]["type"] == "STT_FUNC" or entry["st_info"]["bind"] != "STB_LOCAL"
        )
        sections = sorted((s for s in (*self.sections.values(), *added) if s.size), key=lambda s: s.address)
        _check_size(section.size for section in sections)  # with the common symbols, this time
        for first, second in itertools.pairwise(sections):
            if first.end > second.address:
                raise Broken(f'the sections "{first.name}" and "{second.name}" overlap; link them at different places')
        sections += self._stored_copies(sections)
        placeholders = range(first_placeholder, self.next_address)
        limit = 1 << 8 * self.target.word_bytes
        if placeholders.stop > limit or any(section.address < 0 or section.end > limit for section in sections):
            raise Broken(f"the compiler's output does not fit in the addresses of {self.target.name}")
        has_thread_locals = any(header["sh_flags"] & _THREAD_LOCAL and header["sh_size"] for header in self.headers)
        return Image(sections, symbols, self.undefined, placeholders, self.flags, labels, has_thread_locals)

    def _headers_of(self, *types: str | int) -> list[Any]:
        return [header for header in self.headers if header["sh_type"] in types]

    def _stored_copies(self, sections: list[Section]) -> list[Section]:
        """Data also lies where it is stored, usually in flash, for a reset routine to copy."""
        copies = [
            section._replace(address=section.address + header.p_paddr - header.p_vaddr, writable=False)
            for header in self.segments
            for section in sections
            if section.writable and section.content
            if 0 <= section.address - self.moved_by - header.p_vaddr < header.p_filesz
        ]
        return [copy for copy in copies if not any(s.address < copy.end and copy.address < s.end for s in sections)]

    def _place_sections(self) -> None:
        loaded = [
            (index, header)
            for index, header in enumerate(self.headers)
            if header["sh_flags"] & (_ALLOC | _THREAD_LOCAL) == _ALLOC
            and header["sh_type"] not in _NOT_LOADED
            and header.name != ".eh_frame"
        ]
        _check_size(header["sh_size"] for _, header in loaded)
        if any(header.compressed for _, header in loaded):
            raise Broken("the compiler's output has a compressed section among those to load, which ELF does not allow")
        if self.is_movable and any(header["sh_addr"] < _LEAST_CHOSEN_ADDRESS for _, header in loaded):
            self.moved_by = _LOAD_AT
        for writable in (False, True):
            self.next_address += -self.next_address % PAGE
            for index, header in loaded:
                if bool(header["sh_flags"] & _WRITE) == writable:
                    size, linked_at = header["sh_size"], header["sh_addr"] + self.moved_by
                    address = self._take(size, header["sh_addralign"]) if self.is_object else linked_at
                    content = bytearray(b"" if header["sh_type"] == "SHT_NOBITS" else header.data())
                    executable = bool(header["sh_flags"] & _EXECUTE)
                    self.sections[index] = Section(header.name, address, size, content, writable, executable)

    def _take(self, size: int, alignment: int) -> int:
        address = self.next_address + -self.next_address % max(alignment, 4)
        self.next_address = address + size
        return address

    def _room_for_placeholders(self, count: int) -> int:
        """The first address with a free page before and after all that they could take."""
        start = self.next_address + -self.next_address % PAGE + PAGE
        for section in sorted(self.sections.values(), key=lambda section: section.address):
            if section.address < start + count * _UNDEFINED_BYTES + 2 * PAGE and section.end > start - PAGE:
                start = section.end + -section.end % PAGE + PAGE
        return start

    def _address(self, entry: Any, number: int) -> int:
        """Of a symbol that the file defines. A common one is given its room here."""
        index, value = entry["st_shndx"], int(entry["st_value"])
        if index == "SHN_COMMON":
            address = self._take(entry["st_size"], value)
            self.sections[-address] = Section(entry.name, address, entry["st_size"], bytearray(), True, False)
            return address
        if not self.is_object:
            return value if index == "SHN_ABS" else value + self.moved_by
        if index in _EXTENDED_INDEX:
            index = self._headers_of("SHT_SYMTAB_SHNDX")[0].get_section_index(number)
        return value + self.sections[index].address if index in self.sections else value

    def _referent(self, entry: Any, address: int | None) -> Referent:
        """`address` is None for an undefined symbol."""
        name, info = entry.name, entry["st_info"]
        if info["type"] in ("STT_LOOS", "STT_GNU_IFUNC"):
            raise unsupported(f'the indirect function "{name}"', "build it without ifunc")
        if address is not None or not name:
            return Referent(address or 0, is_function=info["type"] == "STT_FUNC")
        if (address := self.provided.get(name, self.linker_symbols.get(name))) is not None:
            self.supplied[name] = Symbol(address, entry["st_size"])
            return Referent(address)
        if info["bind"] == "STB_WEAK" and name not in self.stubbed:
            return Referent(0, is_absent=True)
        if name not in self.undefined:
            self.undefined[name] = self._take(_UNDEFINED_BYTES, _UNDEFINED_BYTES)
        return Referent(self.undefined[name] | self.target.code_bit, is_function=True)

    def _link(self, entries: list[Any], defined: Mapping[int, int]) -> list[Section]:
        got = linker.got_address(len(entries), self.target, below=_LOAD_AT)
        wanted = {entry.name for number, entry in enumerate(entries) if number not in defined}
        self.linker_symbols = {"_GLOBAL_OFFSET_TABLE_": got, **_bounds(list(self.sections.values()), wanted)}
        referents = [self._referent(entry, defined.get(number)) for number, entry in enumerate(entries)]
        found = [
            Relocation(
                self.sections[header["sh_info"]],
                entry["r_offset"],
                entry["r_info_type"],
                referents[entry["r_info_sym"]],
                entry["r_addend"] if entry.is_RELA() else None,
            )
            for header in self._headers_of("SHT_REL", "SHT_RELA")
            if header["sh_info"] in self.sections
            for entry in header.iter_relocations()
        ]
        return linker.Linker(self.target, found, got).link()

    def _relocate_dynamically(self) -> None:
        if self._headers_of(*_ANDROID_PACKED):
            raise unsupported("Android's packed relocations", _LINK_STATICALLY)
        for header in self._headers_of("SHT_RELR"):
            for entry in header.iter_relocations():
                self._correct(entry["r_offset"], self.moved_by, None)
        for header in self._headers_of("SHT_REL", "SHT_RELA"):
            if header["sh_flags"] & _ALLOC:  # the others were applied by the linker, and kept by --emit-relocs
                for entry in header.iter_relocations():
                    self._apply_dynamic(entry, self.headers[header["sh_link"]])

    def _apply_dynamic(self, entry: Any, table: Any) -> None:
        number, machine = entry["r_info_type"], self.target.elf_machine
        if number in relocations.HINTS[machine]:
            return
        if (kind := relocations.DYNAMIC[machine].get(number)) is None:
            raise unsupported(f"dynamic relocation {number} at {entry['r_offset']:#x}", _LINK_STATICALLY)
        base = self.moved_by
        if kind is not Dynamic.MOVED:
            symbol = table.get_symbol(entry["r_info_sym"])
            address = None if symbol["st_shndx"] == "SHN_UNDEF" else self._address(symbol, entry["r_info_sym"])
            base = self._referent(symbol, address).address
        addend = entry["r_addend"] if entry.is_RELA() else None
        self._correct(entry["r_offset"], base, 0 if kind is Dynamic.SYMBOL else addend)

    def _correct(self, linked_at: int, base: int, addend: int | None) -> None:
        """Sets a word to `base` plus the addend, which by default is what the word holds."""
        size, place = self.target.word_bytes, linked_at + self.moved_by
        for section in self.sections.values():
            if section.address <= place <= section.end - size:
                section.content.extend(bytes(section.size - len(section.content)))
                word = slice(place - section.address, place - section.address + size)
                value = base + (int.from_bytes(section.content[word], "little") if addend is None else addend)
                section.content[word] = (value % (1 << 8 * size)).to_bytes(size, "little")


def _bounds(sections: list[Section], wanted: Collection[str]) -> dict[str, int]:
    """The symbols that a linker defines for the starts and ends of sections."""
    end = max((section.end for section in sections), default=_LOAD_AT)
    data = [section for section in sections if section.writable and section.content]
    zeros = [section for section in sections if section.writable and not section.content]
    groups = {
        ("__executable_start", "_end"): sections,
        ("__executable_start", "_etext"): [section for section in sections if section.executable],
        ("__data_start", "_edata"): data,
        ("__bss_start", "__bss_end"): zeros,
        ("__bss_start__", "__bss_end__"): zeros,
        ("__init_array_start", "__init_array_end"): [s for s in sections if s.name.startswith(".init_array")],
    }
    for section in sections:
        if section.name.isidentifier():
            groups.setdefault((f"__start_{section.name}", f"__stop_{section.name}"), []).append(section)
    bounds: dict[str, int] = {}
    for (start, stop), members in groups.items():
        if start not in wanted and stop not in wanted:
            continue
        first, last = min((s.address for s in members), default=end), max((s.end for s in members), default=end)
        # Where other sections lie between them, code that walks from one bound to the other would go wrong.
        if not any(first <= s.address < last and s.size and s not in members for s in sections):
            bounds |= {start: first, stop: last}
    return bounds | {"__global_pointer$": min((s.address for s in data + zeros), default=end) + 0x800}
