"""A processor under unicorn, and one call on it: arguments in, how it ended, results out.

One emulator serves all the calls on a compiled module. Its registers are set up once and saved, and each call starts
by restoring them. The registers that carry no argument and the stack below the SP hold junk, called poison here, so
code that counts on a zero there goes wrong. The link register points at an empty page, and a call has returned when
the PC arrives there.

After a call, the PC, the SP and the callee-saved registers are read in one batch and compared with what they should
hold. Nearly always they match, and that is all. Otherwise slower code works out what happened: a trap, a fault, a
spent budget, or a return that broke the calling convention. Hooks note why they stopped the emulator in `_stopped`.

unicorn is more lenient than an Arm processor in two ways, which are made up for here. It allows an unaligned address
for every instruction (see `alignment`), and it stops at the return address or at a hook without looking whether the
branch that led there chose the right instruction set, Arm or Thumb.

Calls go through unicorn's C interface with arrays built beforehand: its Python methods would take most of the time.
"""

import ctypes
import importlib
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import unicorn
from unicorn.unicorn_py3.unicorn import uclib

from shadow_drivers.wasm import alignment
from shadow_drivers.wasm.abi import Abi, Piece
from shadow_drivers.wasm.image import PAGE, Image
from shadow_drivers.wasm.space import EXECUTE, READ, WRITE, Space
from shadow_drivers.wasm.values import BITS, Signature, Vector, layout

STACK_BYTES = 8 << 20
# A Cortex-M may not execute above 0x40000000.
_RETURN_NEAR, _STACK_NEAR = 0x3000_0000, 0x3800_0000
_CALLER_BYTES = 8192  # above the SP: the stack arguments, then the caller's own frame
_GUARDED_BYTES = 256  # of that frame
_POISONED_BYTES = 4096  # below the SP
_IMPORT_FRAME = b"\x5a" * 256  # what an import leaves below the SP
_POISON = 0xDEAD_BEEF_A5C3_0001
_UPPER_HALF = 0xFFFF_FFFF << 32
_THUMB_STATE = 0x20  # in the CPSR
# unicorn walks its list of hooks at every instruction, so past this many, neighbours share one.
_MOST_ALIGNMENT_HOOKS = 24
_CODE_HOOK = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_uint64, ctypes.c_uint32, ctypes.c_void_p)
_FAULTS = {
    unicorn.UC_MEM_READ_UNMAPPED: "read of", unicorn.UC_MEM_READ_PROT: "read of",
    unicorn.UC_MEM_WRITE_UNMAPPED: "write to", unicorn.UC_MEM_WRITE_PROT: "write to read-only",
    unicorn.UC_MEM_FETCH_UNMAPPED: "jump to", unicorn.UC_MEM_FETCH_PROT: "jump to data at",
}  # fmt: skip

Duty = tuple[str, str, str]  # its name, what was owed, and what was done
# The results, or how the call ended without any; then the duties under the convention that it neglected.
Ending = tuple[Vector | str, Sequence[Duty]]
Caller = Callable[[Vector, int], Ending]


class Machine:
    def __init__(self, image: Image, abi: Abi, space: Space) -> None:
        """Claims its stack in `space` and maps it all."""
        self.image, self.abi, self.space = image, abi, space
        self.target = target = abi.target
        self.emulations = 0
        self._stopped: str | None = None
        self._exception: int | None = None
        self._misaligned: list[Duty] = []  # if the present call has called an import so
        self._constants = importlib.import_module(f"unicorn.{target.family}_const")
        mode = getattr(unicorn, f"UC_MODE_{target.mode.upper()}")
        self._uc: Any = unicorn.Uc(getattr(unicorn, f"UC_ARCH_{target.family.upper()}"), mode)
        if target.cpu:
            self._uc.ctl_set_cpu_model(getattr(self._constants, f"UC_CPU_{target.cpu.upper()}"))
        self.return_address = space.claim_free(_RETURN_NEAR, PAGE, READ | EXECUTE)
        self.stack = space.claim_free(_STACK_NEAR, STACK_BYTES, READ | WRITE)
        self._sp = self.stack + STACK_BYTES - _CALLER_BYTES
        space.map_into(self._uc)
        self._uc.hook_add(unicorn.UC_HOOK_MEM_INVALID, self._on_fault)
        self._uc.hook_add(unicorn.UC_HOOK_INTR, self._on_exception)
        self._watch_alignment()
        for name, value in target.start.items():
            self.write(name, value)
        self._poisons = {
            name: _POISON + 0x202 * number & (1 << 8 * self._width(name)) - 1 if abi.poison else 0
            for number, name in enumerate((*target.general, *target.floating))
        }
        self._saves_f32_only = target.boxes_f32 and abi.hard_kinds == ("f32",)
        if self._saves_f32_only:
            self._poisons |= {name: self._poisons[name] | _UPPER_HALF for name in target.floating}
        if abi.poison:
            self._ruin_the_rest()
        self._blank = self._uc.context_save()
        self.pin({})

    def _id(self, name: str) -> int:
        return int(getattr(self._constants, f"UC_{self.target.family.upper()}_REG_{name.upper()}"))

    def _width(self, name: str) -> int:
        return self.target.float_bytes if name in self.target.floating else self.target.word_bytes

    def read(self, name: str) -> int:
        value = ctypes.c_uint64()
        uclib.uc_reg_read(self._uc._uch, self._id(name), ctypes.byref(value))
        return value.value

    def write(self, name: str, value: int) -> None:
        uclib.uc_reg_write(self._uc._uch, self._id(name), ctypes.byref(ctypes.c_uint64(value)))

    def _in_thumb_state(self) -> bool:
        return self.target.has_thumb and bool(self.read("cpsr") & _THUMB_STATE)

    def _stop(self, ending: str) -> None:
        """Inside an IT block unicorn runs on to the block's end, so the first reason is the one that is kept."""
        self._stopped = self._stopped or ending
        self._uc.emu_stop()

    def _watch_alignment(self) -> None:
        watched: dict[int, list[alignment.Access]] = {}
        for section in self.image.sections:
            for address, access in alignment.accesses(section, self.target) if section.executable else ():
                watched.setdefault(address, []).append(access)
        if not watched:
            return
        ids = [self._id(name) for name in alignment.REGISTERS[self.target.family]]
        value = ctypes.c_uint64()
        read, handle, place = uclib.uc_reg_read, self._uc._uch, ctypes.pointer(value)

        def register(number: int) -> int:
            read(handle, ids[number], place)
            return value.value

        def reached(_uc: object, address: int, _size: int, _data: object) -> None:
            try:
                for access in watched.get(address, ()):
                    if excess := access.excess(register):
                        self._on_unaligned(address, access, excess)
            except BaseException as problem:  # the cell's time limit, say, which cannot pass through C
                self._uc._hook_exception = problem
                self._stop("interrupted")

        # Not through `hook_add`, whose wrappers cost more than the check does.
        self._alignment_hook = _CODE_HOOK(reached)
        for first, last in alignment.spans(watched, _MOST_ALIGNMENT_HOOKS):
            callback, bounds = ctypes.cast(self._alignment_hook, ctypes.c_void_p), map(ctypes.c_uint64, (first, last))
            if error := uclib.uc_hook_add(handle, ctypes.c_size_t(), unicorn.UC_HOOK_CODE, callback, None, *bounds):
                raise unicorn.UcError(error)

    def _on_unaligned(self, address: int, access: alignment.Access, excess: int) -> None:
        if access.in_thumb == self._in_thumb_state() and access.runs_under(self.read(self.target.conditions)):
            where = self.image.describe(address)
            self._stop(
                f"unaligned {access.name} at {where}: its address is {excess} past a multiple of {access.alignment}"
            )

    def _entered_wrongly(self, address: int) -> bool:
        """Stops the call if it came to the function at `address` in the wrong instruction set."""
        wanted = bool((address | self.target.code_bit) & 1)
        if not self.target.has_thumb or self._in_thumb_state() == wanted:
            return False
        self._stop(f"a jump {'without' if wanted else 'with'} the Thumb bit to {self._name_of(address)}")
        return True

    def _name_of(self, address: int) -> str:
        undefined = (name for name, at in self.image.undefined.items() if at == address & ~1)
        return next(undefined, self.image.describe(address & ~1))

    def _ruin_the_rest(self) -> None:
        """The scratch state that no `abi` can name."""
        target, handle, halves = self.target, self._uc._uch, (ctypes.c_uint64 * 2)()
        for name in target.spare:
            self.write(name, _POISON)
        for number in map(self._id, target.vectors):
            uclib.uc_reg_read(handle, number, halves)
            halves[1] = _POISON
            uclib.uc_reg_write(handle, number, halves)
        if target.conditions:
            self.write(target.conditions, self.read(target.conditions) ^ 0xF000_0000)

    def pin(self, registers: Mapping[str, int], *, may_change: Sequence[str] = ()) -> None:
        """Sets what the registers hold as each call starts: these values, and otherwise poison."""
        link = self.return_address | self.target.code_bit
        self._at_start = {**self._poisons, **registers, "sp": self._sp, self.target.link: link}
        self._preserved = [name for name in self.abi.callee_saved if name not in may_change]
        self._scratch = [name for name in self._poisons if name not in (*self.abi.callee_saved, *registers)]
        self._uc.context_restore(self._blank)
        for name, value in self._at_start.items():
            self.write(name, value)
        self._context = self._uc.context_save()

    def stop_at(self, address: int, ending: str, *, once: bool = False) -> None:
        first_call = self.emulations + 1

        def reached(*_: object) -> None:
            if once:
                if self.emulations == first_call:
                    self._stop(ending)
            elif not self._entered_wrongly(address):
                self._stop(ending)

        self._uc.hook_add(unicorn.UC_HOOK_CODE, reached, begin=address & ~1, end=address & ~1)

    def stub(self, address: int, signature: Signature, called: Callable[[Vector], Vector]) -> None:
        """Stands in for the function at `address`, and ruins all that a real one might."""
        arguments, results = self.abi.arguments(signature.params), self.abi.results(signature.results)
        align = self.abi.stack_align
        stacked = max((place + size for _, size, place in arguments if isinstance(place, int)), default=0)
        halved = [name for name in self.abi.callee_saved if self._saves_f32_only and name in self.target.floating]

        def reached(*_: object) -> None:
            if self._entered_wrongly(address):
                return
            packed, sp = bytearray(8 * len(signature.params)), self.read("sp")
            if off := sp % align:
                self._misaligned[:] = [("alignment", f"sp a multiple of {align} at an import", f"sp off by {off}")]
            for offset, size, place in arguments:
                if isinstance(place, int):
                    packed[offset : offset + size] = self._uc.mem_read(sp + place, size)
                else:
                    packed[offset : offset + size] = self.read(place).to_bytes(8, "little")[:size]
            values = called(layout(signature.params).unpack(packed))
            returned = self._padded(values, signature.results, results)
            if self.abi.poison:
                for name in self._scratch:
                    self.write(name, self._poisons[name])
                for name in halved:
                    self.write(name, self.read(name) | _UPPER_HALF)
                self._ruin_the_rest()
                # Only in our stack: below one of the module's own may lie its data.
                if self.stack + len(_IMPORT_FRAME) <= sp <= self._sp:
                    at = self.space.offset(sp, stacked, "the stack")
                    self.space.block[at - len(_IMPORT_FRAME) : at + stacked] = _IMPORT_FRAME + b"\x5a" * stacked
            for offset, _size, place in results:
                self.write(str(place), int.from_bytes(returned[offset : offset + 8], "little"))
            self.write("pc", self.read(self.target.link))

        self._uc.hook_add(unicorn.UC_HOOK_CODE, reached, begin=address & ~1, end=address & ~1)

    def _padded(self, values: Vector, kinds: Sequence[str], pieces: Sequence[Piece]) -> bytes:
        """Eight bytes a value. Above a 32-bit one is what the convention demands there, or else poison."""
        boxed = {offset // 8 for offset, _, place in pieces if self.target.boxes_f32 and place in self.target.floating}
        poison = _POISON & _UPPER_HALF if self.abi.poison else 0
        upper = [0 if BITS[kind] == 64 else _UPPER_HALF if n in boxed else poison for n, kind in enumerate(kinds)]
        return struct.pack(f"<{len(values)}Q", *map(int.__or__, values, upper))

    def _batch(self, places: Sequence[tuple[str, int]], buffer: ctypes.Array[ctypes.c_char]) -> tuple[Any, ...]:
        """Arguments for unicorn's functions that move several registers to or from offsets in a buffer."""
        ids = (ctypes.c_int * len(places))(*(self._id(name) for name, _ in places))
        pointers = (ctypes.c_void_p * len(places))(*(ctypes.addressof(buffer) + offset for _, offset in places))
        return self._uc._uch, ids, pointers, len(places)

    def caller(self, address: int, signature: Signature) -> Caller:
        """A function that makes one call, within a number of instructions."""
        pieces = self.abi.arguments(signature.params)
        inputs = ctypes.create_string_buffer(self._padded((0,) * len(signature.params), signature.params, pieces))
        # A struct's padding would wipe the upper halves, so they are packed as values.
        uppers = struct.unpack_from(f"<{len(signature.params)}Q", inputs)
        pack = struct.Struct(f"<{len(uppers)}Q").pack_into
        write_batch = self._batch([(p.place, p.offset) for p in pieces if isinstance(p.place, str)], inputs)
        block, sp = self.space.block, self.space.offset(self._sp, _CALLER_BYTES, "the stack")
        on_stack = [(sp + p.place, p.offset, p.size) for p in pieces if isinstance(p.place, int)]
        frame = max((at + max(size, self.target.word_bytes) for at, _, size in on_stack), default=sp)
        fresh_stack = (b"\xa5" if self.abi.poison else b"\0") * (_POISONED_BYTES + frame - sp + _GUARDED_BYTES)
        low, high, guard = sp - _POISONED_BYTES, frame + _GUARDED_BYTES, fresh_stack[:_GUARDED_BYTES]

        checked = ["pc", "sp", *self._preserved]
        wanted = [self.return_address, *(self._at_start[name] for name in checked[1:])]
        intact = struct.pack(f"<{len(wanted)}Q", *wanted)
        results = [(str(p.place), len(intact) + p.offset) for p in self.abi.results(signature.results)]
        control_at = len(intact) + 8 * len(signature.results)
        outputs = ctypes.create_string_buffer(control_at + 16)
        control, modes = ctypes.c_uint32.from_buffer(outputs, control_at), sum(self.abi.float_control.values())
        results += [(name, control_at) for name in self.abi.float_control]
        status = ctypes.c_uint32.from_buffer(outputs, control_at + 8)
        callers_state = _THUMB_STATE if self.target.code_bit else 0
        if self.target.has_thumb:
            results.append(("cpsr", control_at + 8))
        misaligned = self._misaligned
        read_batch = self._batch([*((name, 8 * n) for n, name in enumerate(checked)), *results], outputs)
        unpack, results_at = layout(signature.results).unpack_from, len(intact)
        handle, context = self._uc._uch, self._context.context
        begin, until = address | self.target.code_bit, self.return_address

        def call(args: Vector, budget: int) -> Ending:
            self.emulations += 1
            misaligned.clear()
            # A fault inside an IT block would otherwise leak into this call.
            uclib.uc_context_restore(handle, context)
            pack(inputs, 0, *map(int.__or__, args, uppers))
            uclib.uc_reg_write_batch(*write_batch)
            block[low:high] = fresh_stack
            for at, offset, size in on_stack:
                block[at : at + size] = inputs.raw[offset : offset + size]
            # Always with a count: unicorn ignores one for code that it first translated without.
            error = uclib.uc_emu_start(handle, begin, until, 0, budget)
            uclib.uc_reg_read_batch(*read_batch)
            state = outputs.raw
            if error or self._stopped or not state.startswith(intact[:8]):
                return self._why_stopped(error, budget), ()
            if status.value & _THUMB_STATE != callers_state:
                return "a return without the Thumb bit" if callers_state else "a return to Arm code in Thumb state", ()
            in_order = not (misaligned or control.value & modes)
            if in_order and state.startswith(intact) and block[frame:high] == guard:
                return unpack(state, results_at), ()
            found = zip(checked, wanted, struct.unpack_from(f"<{len(wanted)}Q", state), strict=True)
            neglected = [self._clobbered(*register) for register in found if register[1] != register[2]]
            if block[frame:high] != guard:
                neglected.append(("stack", "the caller's frame untouched", "the caller's frame overwritten"))
            if changed := control.value & modes:  # every call starts with them clear
                neglected.append(
                    ("float modes", "the floating-point modes preserved", f"mode bits {changed:#x} left set")
                )
            return unpack(state, results_at), neglected + misaligned

        return call

    def _clobbered(self, name: str, before: int, after: int) -> Duty:
        change = f"moved by {after - before}" if name == "sp" else f"clobbered with {after:#x}"
        return name, f"{name} preserved", f"{name} {change}"

    def _on_fault(self, uc: object, access: int, address: int, *_: object) -> bool:
        undefined = [name for name, at in self.image.undefined.items() if at <= address < at + 16]
        what = f'the undefined symbol "{undefined[0]}"' if undefined else f"{address:#x}"
        overflow = " (the stack overflowed)" if 0 < self.stack - address <= 1 << 20 else ""
        self._stopped = self._stopped or f"wild {_FAULTS.get(access, 'access to')} {what}{overflow}"
        return False

    def _on_exception(self, uc: object, number: int, _: object) -> None:
        self._exception = number
        self._uc.emu_stop()

    def _why_stopped(self, error: int, budget: int) -> str:
        stopped, exception = self._stopped, self._exception
        self._stopped = self._exception = None
        if (raised := self._uc._hook_exception) is not None:  # in a hook: the cell's time limit, say
            self._uc._hook_exception = None
            if not isinstance(raised, unicorn.UcError):
                raise raised
            return "wild read of the stack by an import"
        pc = self.read("pc")
        if stopped is not None:
            is_wild_access = stopped.startswith("wild") and not stopped.startswith("wild jump")
            return f"{stopped} at {self.image.describe(pc)}" if is_wild_access else stopped
        if exception is None and not error:
            return f"no return within {budget} instructions"
        if self.target.code_bit and not self._in_thumb_state():
            return f"a jump without the Thumb bit to {self._name_of(pc)}"
        if exception is not None:
            pc -= self.target.exception_skips
            # After a system call the PC is at the next instruction, which may well be a trap that never ran.
            if exception not in self.target.trap_exceptions:
                return f"processor exception {exception} near {self.image.describe(pc)}"
        elif error != unicorn.UC_ERR_INSN_INVALID:
            return f"emulator error at {self.image.describe(pc)}: {unicorn.UcError(error)}"
        section = self.image.section_at(pc)
        if section is None or not section.executable:
            return f"wild jump to {pc:#x}"
        code = bytes(section.content[pc - section.address : pc - section.address + 4])
        for trap in self.target.thumb_traps if self._in_thumb_state() else self.target.traps:
            if len(code) >= trap["bytes"] and int.from_bytes(code, "little") & trap["mask"] == trap["bits"]:
                return f"trap: {trap['name']}"
        return f"illegal instruction at {self.image.describe(pc)} (bytes {code.hex(' ')})"
