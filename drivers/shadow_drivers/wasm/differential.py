"""Makes each call on the reference and on the compiled module, and compares all that either leaves behind.

A call runs under wasmtime first. The fuel that it burns there sets the emulator's budget of instructions, so that an
endless loop in compiled code ends soon. Then results, import calls, memory and globals are compared. Nearly always they
are equal byte for byte, and the call is done.

When they are not, the cause may be a NaN, some of whose bits the specification leaves open. The call is then repeated
on a twin of the reference that makes the opposite choice for each such bit (see `instrument`). Any bit on which the two
references differ is the compiler's to choose, and only a difference in another bit is a mismatch.

Unless the calls are ordered, both sides go back to their state after start-up before each one. If they are, a mismatch
is followed by copying the reference's state into the emulator, so that one fault is reported once.

A call is inconclusive when wasmtime runs out of fuel or stack, or the compiled code needs something that was never
linked in. Where the cell depends on such a call, `unsettled` says so, and the cell cannot pass.
"""

import ctypes
import itertools
import marshal
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from shadow_drivers.wasm import values, vectors, wast
from shadow_drivers.wasm.findings import SHOWN_OUTCOMES, Mismatch, Tally, show_outcome
from shadow_drivers.wasm.machine import Caller
from shadow_drivers.wasm.program import Program
from shadow_drivers.wasm.reference import ImportCall, Inconclusive, Instance, Module, Outcome
from shadow_drivers.wasm.space import memcmp
from shadow_drivers.wasm.target import Target
from shadow_drivers.wasm.values import BadModule, Mistake, Vector
from shadow_drivers.wasm.vectors import Call

FUEL = 1_000_000
# Enough for a division in software for each wasm instruction, while an endless loop still ends in milliseconds.
_LEAST_INSTRUCTIONS, _INSTRUCTIONS_PER_FUEL, _INSTRUCTIONS_PER_BULK_BYTE = 100_000, 1000, 32
_SHRINKING_CALLS = 300
_CHUNK = 256
_MORE_FUEL = "raise `fuel`, or use other arguments"


def _agree(expected: Sequence[int], other: Sequence[int], actual: Sequence[int]) -> bool:
    """Equal, except in the bits where two correct outcomes differ."""
    return not any((e ^ a) & ~(e ^ o) for e, o, a in zip(expected, other, actual, strict=True))


class _Unlinked(Inconclusive):
    """The compiled code may be right, but cannot run as it was given."""


class Differential:
    def __init__(self, module: Module, elf: bytes, target: Target, block: Mapping[str, Any], ordered: bool) -> None:
        self.module, self.block, self.ordered = module, block, ordered
        self.reference = Instance(module, block.get("fuel", FUEL))
        # The twin makes the other choice for each open bit of a NaN. It runs on demand, unless state carries over.
        self.twin = Instance(module, self.reference.fuel, free_bits=True) if module.copy.makes_nans else self.reference
        self.instances = list(dict.fromkeys((self.reference, self.twin)))
        self.program = Program(elf, target, block, self.reference)
        self.tallies: dict[str, Tally] = {}
        self.unsettled: list[str] = []  # why a call that the cell asks for was never compared
        self.unlinked: str | None = None  # the first of those reasons that lies in the compiled code
        self._callers: dict[str, Caller] = {}
        self._carries_state = ordered and module.has_state
        self._state_is_lost = False
        self._most_instructions = block.get("max_instructions")
        compared = block.get("memory", {}).get("compare", True)
        self._window = (0, self.program.memory_size) if isinstance(compared, bool) else compared
        self.compares_memory = self.program.memory_size > 0 and compared is not False
        if self.compares_memory and self._window[0] >= min(self.program.memory_size, self._window[1]):
            raise Mistake("memory.compare holds no byte of the memory")

    def start(self) -> list[Mismatch]:
        """Compares the state after start-up, then seeds the memory."""
        if self.program.failed_start is not None:
            return [Mismatch("init", "a return", self.program.failed_start)]
        found = self._compare_state()
        if "init" in self.block:
            found += self._compare_imports()
        self._follow_reference()
        for offset, content in self._seeds():
            if offset + len(content) > self.reference.memory_size:
                raise Mistake(f"memory.seed reaches past the {self.reference.memory_size} bytes of the module's memory")
            self.program.seed(offset, content)
            for instance in self.instances:
                ctypes.memmove(instance.memory_at + offset, content, len(content))
        self.program.keep()
        for instance in self.instances:
            instance.keep()
        return found

    def _seeds(self) -> list[tuple[int, bytes]]:
        seed = self.block.get("memory", {}).get("seed", {})
        if seed == "random":
            size = min(self.reference.memory_size, self.program.memory_size)
            return [(0, random.Random(0).randbytes(size))] if size else []
        return [(int(offset, 0), bytes.fromhex(digits)) for offset, digits in seed.items()]

    def run(self, call: Call, check_time: Callable[[], object]) -> None:
        if call.export not in self.tallies:
            self.tallies[call.export] = Tally(call.export, call.signature)
            self._callers[call.export] = self.program.caller(call.export)
        tally = self.tallies[call.export]
        calls_before, why = tally.calls, ""
        for number, args in enumerate(itertools.chain(call.listed, call.generated())):
            check_time()
            listed = number < len(call.listed)
            try:
                expected, actual, mismatches = self.compare(call.export, args)
            except Inconclusive as problem:
                tally.inconclusive[why := str(problem)] += 1
                if isinstance(problem, _Unlinked):
                    self.unlinked = self.unlinked or why
                    self.unsettled.append(f"on {tally.name_of(args)}, {why}")
                elif listed or self._state_is_lost:
                    self.unsettled.append(f"on {tally.name_of(args)}, wasmtime {why}; {_MORE_FUEL}")
                continue
            tally.calls += 1
            tally.traps += isinstance(expected, str)
            # Where they agree the reference speaks, so that two correct compilers leave the same digest.
            tally.digest.update(marshal.dumps((args, list(map(tuple, mismatches)), expected), 2))
            if mismatches:
                tally.mismatches += 1
                tally.keep(args, mismatches, listed, call.line)
            if listed:
                self._check_assertion(call, tally, args, expected)
                if len(tally.outcomes) < SHOWN_OUTCOMES:
                    shown = show_outcome(actual if mismatches else expected, call.signature.results)
                    tally.outcomes.setdefault(tally.name_of(args), shown)
        if tally.calls == calls_before and not self.unsettled:
            self.unsettled.append(f'on every call of "{call.export}", wasmtime {why}; {_MORE_FUEL}')
        if call.random and not call.bounds and not self._carries_state:
            self._shrink(tally)

    def _check_assertion(self, call: Call, tally: Tally, args: Vector, expected: Outcome) -> None:
        if call.asserted is not None and not wast.holds(call.asserted, expected, call.signature.results):
            gives = show_outcome(expected, call.signature.results)
            asserted = ", ".join(call.asserted) or "no result"
            raise BadModule(f"line {call.line} asserts {asserted} of {tally.name_of(args)}, but wasmtime gives {gives}")

    def compare(self, export: str, args: Vector) -> tuple[Outcome, Outcome, list[Mismatch]]:
        reference, program = self.reference, self.program
        if self._state_is_lost:
            raise Inconclusive("had given up on an earlier call")
        if not self.ordered:
            program.reset()
            if self.module.has_state:
                reference.reset()
        try:
            other = expected = reference.call(export, args)
            if self._carries_state and self.twin is not reference:
                other = self.twin.call(export, args)
        except Inconclusive:
            self._state_is_lost = self._carries_state
            raise
        program.imports_called.clear()
        actual, neglected = self._callers[export](args, self._most_instructions or self._budget())
        both_trap = isinstance(expected, str) and isinstance(actual, str) and actual.startswith("trap")
        if (
            (expected == actual or both_trap)
            and not neglected
            and reference.imports_called == program.imports_called
            and self._state_is_equal()
        ):
            return expected, actual, []

        if isinstance(actual, str) and (lack := program.lacks(actual)):
            self._state_is_lost = self._carries_state
            raise _Unlinked(lack)
        if self.twin is not reference and not self._carries_state:
            if self.module.has_state:
                self.twin.reset()
            other = self.twin.call(export, args)
        found = self._compare_outcomes(export, expected, other, actual)
        if not found or found[0].kind == "result":  # a call that went astray leaves a state that says nothing more
            found += [*map(Mismatch._make, neglected), *self._compare_imports(), *self._compare_state()]
        if found and self.ordered:
            self._follow_reference()
        return expected, actual, found

    def _budget(self) -> int:
        bulk = _INSTRUCTIONS_PER_BULK_BYTE * self.reference.memory_size if self.module.copy.bulk else 0
        return _LEAST_INSTRUCTIONS + _INSTRUCTIONS_PER_FUEL * self.reference.fuel_used() + bulk

    def _compare_outcomes(self, export: str, expected: Outcome, other: Outcome, actual: Outcome) -> list[Mismatch]:
        if isinstance(actual, str):
            if actual.startswith("trap") and (isinstance(expected, str) or isinstance(other, str)):
                return []
            kind = " ".join(actual.split()[:2])
        elif isinstance(expected, str):
            if actual == other:
                return []
            kind = "no trap"
        elif _agree(expected, expected if isinstance(other, str) else other, actual):
            return []
        else:
            kind = "result"
        kinds = self.module.exports[export].results
        return [Mismatch(kind, show_outcome(expected, kinds), show_outcome(actual, kinds))]

    def _compare_imports(self) -> list[Mismatch]:
        logs = (self.reference.imports_called, self.twin.imports_called, self.program.imports_called)
        if logs[1] == logs[2]:
            return []
        for number, (expected, other, actual) in enumerate(itertools.zip_longest(*logs), 1):
            other = other if other and expected and other[0] == expected[0] else expected
            alike = expected and actual and expected[0] == actual[0] and _agree(expected[1], other[1], actual[1])
            if expected != actual and not alike:
                return [Mismatch("import", *(f"import call {number}: {self._shown(c)}" for c in (expected, actual)))]
        return []

    def _shown(self, call: ImportCall | None) -> str:
        if call is None:
            return "none"
        return f"{call[0]}({values.show_all(call[1], self.module.stubs[call[0]].signature.params)})"

    def _compared_bytes(self) -> tuple[int, int]:
        return self._window[0], min(self._window[1], self.program.memory_size, self.reference.memory_size)

    def _state_is_equal(self) -> bool:
        reference, program = self.reference, self.program
        if self.compares_memory:
            start, end = self._compared_bytes()
            if end > start and memcmp(reference.memory_at + start, program.memory_at + start, end - start):
                return False
        for index, place in program.global_places.items():
            if reference.global_bytes(index) != program.space.block[place]:
                return False
        return True

    def _compare_state(self) -> list[Mismatch]:
        found = self._compare_memory() if self.compares_memory else []
        for index, place in self.program.global_places.items():
            sides = (self.reference.global_bytes(index), self.twin.global_bytes(index), self.program.space.block[place])
            if not _agree(*sides):
                kind = self.module.global_kinds[index]
                shown = [f"global {index} = {values.show(int.from_bytes(side, 'little'), kind)}" for side in sides]
                return [*found, Mismatch("global", shown[0], shown[2])]
        return found

    def _compare_memory(self) -> list[Mismatch]:
        start, end = self._compared_bytes()
        expected, actual = self.reference.memory()[:end], self.program.memory()[:end]
        other = self.twin.memory()[:end] if self.twin.memory_size >= end else expected
        for chunk in range(start, end, _CHUNK):
            if expected[chunk : chunk + _CHUNK] != actual[chunk : chunk + _CHUNK]:
                for at in range(chunk, min(chunk + _CHUNK, end)):
                    if (expected[at] ^ actual[at]) & ~(expected[at] ^ other[at]):
                        shown = (f"memory[{at:#x}…] = {side[at : at + 8].hex(' ')}" for side in (expected, actual))
                        return [Mismatch("memory", *shown)]
        return []

    def _follow_reference(self) -> None:
        """After a mismatch in state that carries over, so that one fault is reported once."""
        if self.compares_memory:
            start, end = self._compared_bytes()
            ctypes.memmove(self.program.memory_at + start, self.reference.memory_at + start, max(end - start, 0))
        for index, place in self.program.global_places.items():
            self.program.space.block[place] = self.reference.global_bytes(index)

    def _shrink(self, tally: Tally) -> None:
        """Looks for simpler arguments that fail in the same way."""
        kinds = tally.signature.params
        for (kind, listed), kept in list(tally.failures.items()):
            tries, untried = 0 if listed else _SHRINKING_CALLS, vectors.simpler(kept[0].args, kinds)
            while tries and (args := next(untried, None)) is not None:
                if (values.complexity(args, kinds), args) >= kept[0][:2]:
                    continue
                tries -= 1
                try:
                    alike = [found for found in self.compare(tally.export, args)[2] if found.kind == kind]
                except Inconclusive:
                    continue
                if alike:
                    tally.keep(args, alike, False)
                    untried = vectors.simpler(args, kinds)
