"""A compiled module, ready to call: loaded, given its memory, globals and imports, and started."""

import ctypes
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from shadow_drivers.wasm import elf
from shadow_drivers.wasm.abi import Abi
from shadow_drivers.wasm.machine import Caller, Machine
from shadow_drivers.wasm.reference import PAGE_BYTES, ImportCall, Instance, Stub
from shadow_drivers.wasm.space import EXECUTE, READ, WRITE, Space
from shadow_drivers.wasm.target import Target
from shadow_drivers.wasm.values import BITS, Mistake, Signature, Vector
from shadow_oracle.driver import Broken, Unrunnable, suggest

_INIT_INSTRUCTIONS = 200_000_000
_PROVIDED_NEAR = {"memory": 0x6000_0000, "globals": 0x5F00_0000}
_NO_ARGUMENTS = Signature((), ())
_REACHED = "reached the end of start-up"
# What compilers call without being asked: the helpers of libgcc and the Arm EABI, and a little of libc and libm.
_RUNTIME_LIBRARY = re.compile(
    r"__aeabi_\w+|__gnu_\w+|__aarch64_\w+|__riscv_(save|restore)_\d+|__(atomic|sync)_\w+|__tls_get_addr"
    r"|__[a-z]+[sdt][if]\d?|mem(cpy|move|set|cmp)|(sqrt|ceil|floor|trunc|rint|nearbyint|roundeven|fmin|fmax|fma)f?"
)


def _undefined_call(name: str) -> str:
    return f'a call to the undefined symbol "{name}"'


def _number(word: str) -> int | None:
    try:
        return int(word, 0)
    except ValueError:
        return None


class Program:
    """`reference` is a new instance, from which the harness copies what it has to set up."""

    def __init__(self, content: bytes, target: Target, block: Mapping[str, Any], reference: Instance) -> None:
        self.target, self.block, self.module = target, block, reference.module
        self.imports_called: list[ImportCall] = []
        self.failed_start: str | None = None
        self.memory_at = self.memory_size = 0  # in our own address space
        self.global_places: dict[int, slice] = {}  # in `space.block`
        self.space = Space()
        self._pinned: dict[str, int] = {}
        self._bases: dict[str, int] = {}
        self._provided: set[str] = set()
        memory = block.get("memory", {})
        self._sizes = {
            "memory": max(reference.memory_size, memory.get("pages", 0) * PAGE_BYTES),
            "globals": self._global_offsets()[-1],
        }
        # A module with no memory has none to place, so one `defaults` serves all modules.
        self._areas = {name: block[name] for name in self._sizes if name in block and self._sizes[name]}

        provided = {area["base"]: _PROVIDED_NEAR[name] for name, area in self._areas.items() if "base" in area}
        symbols = block.get("symbols", {})
        self._stubs = [
            (symbols.get(stub.name, symbols.get(stub.field, stub.field)), stub) for stub in self.module.stubs.values()
        ]
        self._stubbed = {name for name, _ in self._stubs} | set(block.get("trap_symbols", ()))
        self.image = elf.load(content, target, provided, self._stubbed)
        self._claim()
        self.machine = Machine(self.image, Abi(target, block.get("abi", {}), self.image.flags), self.space)
        for section in self.image.sections:
            self.space.write(section.address, section.content, section.name)
        # A hook cannot always take back an illegal instruction.
        for address in (*self.image.placeholders[::4], *self._outside_stubs()):
            self.space.write(address, target.nop.to_bytes(4, "little"), "an undefined symbol")
        self._hook()
        self._set_up(reference)
        if "init" in block:
            self._run_init(block["init"])
        self._locate()

    def address(self, name: str, purpose: str) -> int:
        if name not in self.image.symbols:
            known = [symbol for symbol in self.image.symbols if not symbol.startswith(("$", ".L"))]
            raise Broken(f'the compiler\'s output has no symbol "{name}" for {purpose}{suggest(name, known)}')
        return self.image.symbols[name].address

    def caller(self, export: str) -> Caller:
        symbol = self.block.get("symbols", {}).get(export) or self._symbol_of(export)
        address = self.address(symbol, f'the export "{export}" (`symbols` can name another)')
        return self.machine.caller(address, self.module.exports[export])

    def _symbol_of(self, export: str) -> str:
        """Its own name, or that name as compilers make it an identifier: `and_`, `i32_add`."""
        prefix, plain = self.block.get("symbol_prefix", ""), re.sub(r"\W", "_", export)
        respelled = [name for name in (plain, f"{plain}_") if name not in self.module.exports]
        names: list[str] = [prefix + name for name in (export, *respelled)]
        return next((name for name in names if name in self.image.symbols), names[0])

    def _global_offsets(self) -> list[int]:
        """Of each global, and of their end."""
        slot = self.block.get("globals", {}).get("slot", 4)
        offsets = [0]
        for kind in self.module.global_kinds:
            offsets.append(offsets[-1] + max(slot, BITS.get(kind, 32) // 8))
        return offsets

    def _claim(self) -> None:
        for section in self.image.sections:
            access = READ | (WRITE if section.writable else 0) | (EXECUTE if section.executable else 0)
            self.space.claim(section.address, section.size, access)
        if self.image.placeholders:
            self.space.claim(self.image.placeholders.start, len(self.image.placeholders), EXECUTE)
        for address in self._outside_stubs():
            self.space.claim(address, 8, EXECUTE)
        for region in self.block.get("ram", ()):
            self.space.claim(region["at"], region["size"], READ | WRITE)
        for name, area in self._areas.items():
            base, size = area.get("base"), self._sizes[name]
            if base is None or self.target.as_register(base):
                address = self.space.claim_free(_PROVIDED_NEAR[name], size, READ | WRITE)
            else:
                number = _number(base)
                address = self.address(base, f"{name}.base") if number is None else number
                self.space.claim(address, size, READ | WRITE)
            self._bases[name] = address
            if self.image.section_at(address) is None:
                self._provided.add(name)

    def _outside_stubs(self) -> list[int]:
        """Where the file says that imports lie, without holding them: in a ROM, say."""
        addresses = [self.image.symbols[name].address & ~1 for name in self._stubbed if name in self.image.symbols]
        return [address for address in addresses if self.image.section_at(address) is None]

    def _hook(self) -> None:
        for name, stub in self._stubs:
            if (address := self._code_address(name)) is not None:
                self.machine.stub(address, stub.signature, partial(self._import_called, stub))
        for name in self.block.get("trap_symbols", ()):
            if (address := self._code_address(name)) is not None:
                self.machine.stop_at(address, f"trap: {name}")
        for name, address in self.image.undefined.items():
            if name not in self._stubbed:
                self.machine.stop_at(address, _undefined_call(name))

    def lacks(self, ending: str) -> str | None:
        """If a call ended so for want of something that a linker or a system supplies, what to do about it."""
        for name in self.image.undefined:
            if ending == _undefined_call(name) and _RUNTIME_LIBRARY.fullmatch(name):
                return f'the code calls "{name}" of the C runtime; have the compile command link that in'
        if self.image.has_thread_locals and ending.startswith(("wild read", "wild write")):
            return f"there was a {ending}, in a file with thread-local variables, which shadow does not load"
        return None

    def _code_address(self, name: str) -> int | None:
        return self.image.symbols[name].address if name in self.image.symbols else self.image.undefined.get(name)

    def _import_called(self, stub: Stub, args: Vector) -> Vector:
        self.imports_called.append((stub.name, args))
        return stub.results

    def _set_up(self, reference: Instance) -> None:
        target, pinned = self.target, self._pinned
        for register, symbol in target.pointers.items():
            if symbol in self.image.symbols:
                pinned[register] = self.image.symbols[symbol].address
        for name, area in self._areas.items():
            base = self._bases[name]
            if "pointer" in area:
                variable = self.address(area["pointer"], f"{name}.pointer")
                self.space.write(variable, base.to_bytes(target.word_bytes, "little"), f"{name}.pointer")
            elif holder := target.as_register(area["base"]):
                pinned[holder] = base
            # What the compiler's own code or data should fill is left to it, or a wrong segment would go unseen.
            if area.get("load", name in self._provided and "init" not in self.block):
                self.space.write(base, reference.memory() if name == "memory" else self._globals(reference), name)
        self._size_registers = target.registers(filter(None, [self.block.get("memory", {}).get("size")]))
        pinned.update(dict.fromkeys(self._size_registers, reference.memory_size))
        for word, value in self.block.get("abi", {}).get("registers", {}).items():
            number = _number(value)
            number = self.address(value, f"the register {word}") if number is None else number
            pinned[target.registers([word])[0]] = number % (1 << 8 * target.word_bytes)
        self.machine.pin(pinned, may_change=self._size_registers)

    def _globals(self, reference: Instance) -> bytes:
        offsets = self._global_offsets()
        content = bytearray(offsets[-1])
        for index, kind in enumerate(self.module.global_kinds):
            if kind in BITS:
                content[offsets[index] : offsets[index] + BITS[kind] // 8] = reference.global_bytes(index)
        return bytes(content)

    def _run_init(self, init: Mapping[str, str]) -> None:
        if "until" in init:
            self.machine.stop_at(self.address(init["until"], "init.until"), _REACHED, once=True)
        ending, _ = self.machine.caller(self.address(init["symbol"], "init"), _NO_ARGUMENTS)((), _INIT_INSTRUCTIONS)
        if isinstance(ending, str) and ending != _REACHED:
            if lack := self.lacks(ending):
                raise Unrunnable("unmet-precondition", f"during start-up, {lack}")
            self.failed_start = ending
            return
        # Start-up code may choose other places than ours.
        self._pinned = {name: self.machine.read(name) for name in self._pinned}
        self.machine.pin(self._pinned, may_change=self._size_registers)
        for name, area in self._areas.items():
            if "pointer" in area:
                at = self.space.offset(self.address(area["pointer"], ""), self.target.word_bytes, f"{name}.pointer")
                self._bases[name] = int.from_bytes(self.space.block[at : at + self.target.word_bytes], "little")
            elif register := self.target.as_register(area["base"]):
                self._bases[name] = self._pinned[register]

    def _locate(self) -> None:
        if "memory" in self._areas:
            symbol = self.image.symbols.get(self._areas["memory"].get("base"))
            self.memory_size = (symbol and "pages" not in self._areas["memory"] and symbol.size) or self._sizes[
                "memory"
            ]
            self.memory_at = self.space.host + self.space.offset(self._bases["memory"], self.memory_size, "the memory")
        if "globals" in self._areas:
            offsets = self._global_offsets()
            start = self.space.offset(self._bases["globals"], offsets[-1], "the globals")
            for index, kind in enumerate(self.module.global_kinds):
                if kind in BITS:
                    self.global_places[index] = slice(start + offsets[index], start + offsets[index] + BITS[kind] // 8)

    def memory(self) -> bytes:
        return ctypes.string_at(self.memory_at, self.memory_size)

    def seed(self, offset: int, content: bytes) -> None:
        if offset + len(content) > self.memory_size:
            raise Mistake(f"memory.seed reaches past the {self.memory_size} bytes of the compiled module's memory")
        ctypes.memmove(self.memory_at + offset, content, len(content))

    def keep(self) -> None:
        """From now on, `reset` returns to this state."""
        places = [
            slice(offset, offset + region.end - region.start)
            for region, offset in self.space.writable()
            if region.start != self.machine.stack
        ]
        self._kept = [(place, self.space.block[place]) for place in places]

    def reset(self) -> None:
        for place, content in self._kept:
            self.space.block[place] = content
