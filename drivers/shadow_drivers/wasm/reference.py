"""The reference: a module under wasmtime.

Calls go through wasmtime's C interface, since `Func.__call__` is ten times slower and quiets signalling NaNs.
"""

import ctypes
import struct
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import wasmtime
from wasmtime import _bindings

from shadow_drivers.wasm import binary, instrument
from shadow_drivers.wasm.values import BITS, BadModule, Mistake, Signature, Vector, parse

MOST_MEMORY_BYTES = 256 << 20
PAGE_BYTES = 1 << 16
_START_FUEL = 100_000_000
_GAVE_UP = {"OUT_OF_FUEL": "ran out of fuel", "STACK_OVERFLOW": "ran out of stack"}
_SLOT_BYTES = ctypes.sizeof(_bindings.wasmtime_val_raw_t)
_VALUE_AT = _bindings.wasmtime_val_t.of.offset
_ffi: Any = _bindings

Outcome = Vector | str  # the results, or in words how the call ended without any
ImportCall = tuple[str, Vector]


class Inconclusive(Exception):
    """The reference reached a limit of its own, so it does not say what the call should do."""


class Stub(NamedTuple):
    name: str  # module.field
    field: str
    signature: Signature
    results: Vector


@cache
def engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    config.consume_fuel = True
    # Neither a pool of threads nor signal handlers would survive the fork that makes a worker.
    config.parallel_compilation = False
    config.signals_based_traps = False
    config.macos_use_mach_ports = False
    return wasmtime.Engine(config)


def assemble(source: str | bytes) -> bytes:
    try:
        return source if isinstance(source, bytes) else bytes(wasmtime.wat2wasm(source))
    except wasmtime.WasmtimeError as problem:
        raise BadModule(f"not valid wasm text: {_one_line(problem)}") from None


def _one_line(problem: Exception) -> str:
    return " ".join(str(problem).split())[:400]


def _signature(function: wasmtime.FuncType) -> Signature:
    return Signature(tuple(map(str, function.params)), tuple(map(str, function.results)))


def _slots(kinds: tuple[str, ...]) -> struct.Struct:
    slots = (f"{'Q' if BITS[kind] == 64 else 'I'}{_SLOT_BYTES - BITS[kind] // 8}x" for kind in kinds)
    return struct.Struct("<" + "".join(slots))


class Module:
    """`given` holds what each imported function returns, and each imported global's value."""

    def __init__(self, original: bytes, given: Mapping[str, list[str]]) -> None:
        self.original, self.given = original, given
        try:
            wasmtime.Module.validate(engine(), original)
            self.copy = instrument.instrument(original, _count_imports(original))
            self.compiled = wasmtime.Module(engine(), self.copy.binary)
        except wasmtime.WasmtimeError as problem:
            raise BadModule(f"not a valid module: {_one_line(problem)}") from None
        types = {export.name: export.type for export in self.compiled.exports}
        self.exports = {name: _signature(of) for name, of in types.items() if isinstance(of, wasmtime.FuncType)}
        globals_: list[Any] = [types[f"{instrument.GLOBAL}{index}"] for index in range(self.copy.globals)]
        self.global_kinds = [str(of.content) for of in globals_]
        self.mutable = [index for index, of in enumerate(globals_) if of.mutable]
        self.imports = [(f"{item.module}.{item.name}", item.name or "", item.type) for item in self.compiled.imports]
        self.stubs: dict[str, Stub] = {}
        for name, field, of in self.imports:
            if isinstance(of, wasmtime.FuncType):
                if not (signature := _signature(of)).is_numeric:
                    raise BadModule(f'the import "{name}" has a type other than i32, i64, f32 and f64')
                self.stubs[name] = Stub(name, field, signature, self.values_of(name, field, signature.results))
        memory = types.get(instrument.MEMORY)
        if isinstance(memory, wasmtime.MemoryType) and memory.limits.min * PAGE_BYTES > MOST_MEMORY_BYTES:
            raise BadModule(f"its memory starts larger than the limit of {MOST_MEMORY_BYTES >> 20} MiB")
        several = binary.Sections(original).count(binary.MEMORY) + _count_imports(original).memories > 1
        self.needs_new_instances = (
            self.copy.lasting or several or any(self.global_kinds[index] not in BITS for index in self.mutable)
        )
        self.has_state = self.copy.writes or self.copy.lasting

    def values_of(self, name: str, field: str, kinds: tuple[str, ...]) -> Vector:
        words = self.given.get(name, self.given.get(field, ["0"] * len(kinds)))
        if len(words) != len(kinds):
            raise Mistake(f'the import "{name}" gives ({", ".join(kinds)}), not [{", ".join(words)}]')
        return tuple(map(parse, words, kinds))


def _count_imports(original: bytes) -> instrument.Imported:
    reader = binary.Sections(original).reader(binary.IMPORT)
    kinds = []
    for _ in range(reader.number()):
        reader.sized(), reader.sized()
        kinds.append(kind := reader.byte())
        reader.skip(("n", "t", "", "tb", "bn")[kind])
        if kind in (1, 2):  # a table's or a memory's limits
            reader.skip("nn" if reader.byte() & 1 else "n")
    return instrument.Imported(kinds.count(0), kinds.count(3), kinds.count(2))


class Instance:
    """With `free_bits`, each bit of a NaN that the specification leaves open is 1 instead of 0."""

    def __init__(self, module: Module, fuel: int, *, free_bits: bool = False) -> None:
        self.module, self.fuel, self._free_bits = module, fuel, free_bits
        self.calls = 0
        self.imports_called: list[ImportCall] = []
        self._left = ctypes.c_uint64()
        self._trap = ctypes.POINTER(_ffi.wasm_trap_t)()
        self._value = _ffi.wasmtime_val_t()
        self._exports: Mapping[str, Any]
        self._kept_memory = b""
        self._kept_globals: list[tuple[int, bytes]] = []
        self._instantiate()

    def _instantiate(self) -> None:
        self._store = store = wasmtime.Store(engine())
        self._context = store._context()
        self._callbacks: list[object] = []
        self._callers: dict[str, Callable[[Vector], Outcome]] = {}
        store.set_limits(memory_size=MOST_MEMORY_BYTES)
        store.set_fuel(max(self.fuel, _START_FUEL))
        try:
            imports = [self._import(*item) for item in self.module.imports]
            exports: Any = wasmtime.Instance(store, self.module.compiled, imports).exports(store)
        except (wasmtime.WasmtimeError, wasmtime.Trap) as problem:
            raise BadModule(f"wasmtime cannot instantiate it: {_one_line(problem)}") from None
        self._exports = exports
        if self._free_bits:
            self._exports[instrument.FREE_BITS].set_value(store, -1)
        self._globals = [self._exports[f"{instrument.GLOBAL}{n}"]._global for n in range(self.module.copy.globals)]
        self._memory = self._exports.get(instrument.MEMORY)
        self._find_memory()

    def _find_memory(self) -> None:
        self.memory_at = self.memory_size = 0
        if self._memory is not None:
            self.memory_at = ctypes.cast(self._memory.data_ptr(self._store), ctypes.c_void_p).value or 0
            self.memory_size = self._memory.data_len(self._store)

    def _import(self, name: str, field: str, of: Any) -> Any:
        if isinstance(of, wasmtime.MemoryType):
            return wasmtime.Memory(self._store, of)
        if isinstance(of, wasmtime.TableType):
            return wasmtime.Table(self._store, of, None)
        if isinstance(of, wasmtime.FuncType):
            return self._stub(self.module.stubs[name], of)
        if not isinstance(of, wasmtime.GlobalType) or (kind := str(of.content)) not in BITS:
            raise BadModule(f'the import "{name}" is of a kind that has no stub')
        (bits,) = self.module.values_of(name, field, (kind,))
        code = {"i32": "<i", "i64": "<q", "f32": "<f", "f64": "<d"}[kind]
        return wasmtime.Global(self._store, of, struct.unpack_from(code, bits.to_bytes(8, "little"))[0])

    def _stub(self, stub: Stub, of: wasmtime.FuncType) -> wasmtime.Func:
        params, results = _slots(stub.signature.params), _slots(stub.signature.results).pack(*stub.results)
        log = self.imports_called

        def called(environment: object, caller: object, slots: Any, count: int) -> int:
            log.append((stub.name, params.unpack(ctypes.string_at(slots, params.size))))
            ctypes.memmove(slots, results, len(results))
            return 0

        self._callbacks.append(callback := _ffi.wasmtime_func_unchecked_callback_t(called))
        function, no_finalizer = _ffi.wasmtime_func_t(), ctypes.CFUNCTYPE(None, ctypes.c_void_p)()
        _ffi.wasmtime_func_new_unchecked(self._context, of.ptr(), callback, None, no_finalizer, function)
        return wasmtime.Func._from_raw(function)

    def call(self, export: str, args: Vector) -> Outcome:
        self.calls += 1
        self.imports_called.clear()
        _ffi._wasmtime_context_set_fuel(self._context, self.fuel)
        outcome = (self._callers.get(export) or self._caller(export))(args)
        if self.module.copy.lasting:
            self._find_memory()
        return outcome

    def _caller(self, export: str) -> Callable[[Vector], Outcome]:
        signature = self.module.exports[export]
        count = max(len(signature.params), len(signature.results))
        slots = (_ffi.wasmtime_val_raw_t * max(count, 1))()
        pack, unpack = _slots(signature.params).pack_into, _slots(signature.results).unpack_from
        trap, invoke = self._trap, _ffi._wasmtime_func_call_unchecked
        arguments = (self._context, ctypes.pointer(self._exports[export]._func), slots, count, ctypes.pointer(trap))

        def call(args: Vector) -> Outcome:
            pack(slots, 0, *args)
            if error := invoke(*arguments):
                raise Inconclusive(f"failed: {_one_line(wasmtime.WasmtimeError._from_ptr(error))}")
            return self._trapped() if trap else unpack(slots)

        self._callers[export] = call
        return call

    def _trapped(self) -> str:
        code = _ffi.wasmtime_trap_code_t()
        known = _ffi.wasmtime_trap_code(self._trap, code)
        _ffi.wasm_trap_delete(self._trap)
        ctypes.memset(ctypes.addressof(self._trap), 0, ctypes.sizeof(self._trap))
        name = wasmtime.TrapCode(code.value).name if known else "UNKNOWN"
        if name in _GAVE_UP:
            raise Inconclusive(_GAVE_UP[name])
        return f"trap: {name.lower().replace('_', ' ')}"

    def fuel_used(self) -> int:
        _ffi._wasmtime_context_get_fuel(self._context, self._left)
        return self.fuel - self._left.value

    def memory(self) -> bytes:
        return ctypes.string_at(self.memory_at, self.memory_size) if self.memory_size else b""

    def global_bytes(self, index: int) -> bytes:
        _ffi.wasmtime_global_get(self._context, self._globals[index], self._value)
        return bytes(self._value)[_VALUE_AT : _VALUE_AT + BITS[self.module.global_kinds[index]] // 8]

    def keep(self) -> None:
        """From now on, `reset` returns to this state."""
        self._kept_memory = self.memory()
        self._kept_globals = []
        for index in self.module.mutable:
            if self.module.global_kinds[index] in BITS:
                self.global_bytes(index)
                self._kept_globals.append((index, bytes(self._value)))

    def reset(self) -> None:
        if self.module.needs_new_instances:
            self._instantiate()
        ctypes.memmove(self.memory_at, self._kept_memory, len(self._kept_memory))
        for index, value in self._kept_globals:
            _ffi.wasmtime_global_set(self._context, self._globals[index], _ffi.wasmtime_val_t.from_buffer_copy(value))
