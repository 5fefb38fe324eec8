"""The copy of a module that the reference runs. The compiler under test always gets the original.

The copy differs in three ways. First, it exports its memory and globals, so that they can be compared and reset.

Second, it settles what the specification leaves open about a NaN that arithmetic produces: its sign, and its payload if
an operand was a NaN that is not canonical. Each float instruction that can produce one is replaced by a call to a small
helper function, written out here as bytes. The helper does the operation, and if the result is a NaN it sets each open
bit to 0, or to 1 once the global `FREE_BITS` is -1. Run the copy both ways, and the bits that differ are those that a
compiler may choose, wherever they end up: in a result, in memory, or in an import's argument. The host's own NaNs never
show.

Third, each loop calls an empty function. That makes wasmtime write down the fuel spent so far, which a trap would lose.

Helpers, their types and the new global are all appended, so no index in the original code has to change.
"""

from typing import NamedTuple

from shadow_drivers.wasm import binary
from shadow_drivers.wasm.binary import Sections, leb, signed_leb, sized
from shadow_drivers.wasm.values import BITS, canonical_nan, infinity, sign_bit, signed

MEMORY, GLOBAL, FREE_BITS = "shadow:memory", "shadow:global:", "shadow:free-bits"

# Opcode -> its operands' type, how many it has, and its result's type.
_ARITHMETIC = {
    **dict.fromkeys(range(0x8D, 0x92), ("f32", 1, "f32")),
    **dict.fromkeys(range(0x92, 0x98), ("f32", 2, "f32")),
    **dict.fromkeys(range(0x9B, 0xA0), ("f64", 1, "f64")),
    **dict.fromkeys(range(0xA0, 0xA6), ("f64", 2, "f64")),
    0xB6: ("f64", 1, "f32"),
    0xBB: ("f32", 1, "f64"),
}
_WRITES = {0x24, *range(0x36, 0x3F), 0xFC008, 0xFC00A, 0xFC00B, 0xFD00B, *range(0xFD058, 0xFD05C)}
_WRITES |= set(range(0xFE000, 0xFE04F))
_LOOP, _GROW = 0x03, 0x40
_LASTING = {_GROW, 0x26, 0xFC009, *range(0xFC00C, 0xFC010), 0xFC011}  # changes that only a new instance undoes
_BULK = {_GROW, 0xFC008, 0xFC00A, 0xFC00B}

_CALL, _LOCAL_GET, _LOCAL_TEE, _GLOBAL_GET, _SELECT, _END = b"\x10", b"\x20", b"\x22", b"\x23", b"\x1b", b"\x0b"
_I32_AND, _I32_OR, _I32_WRAP = b"\x71", b"\x72", b"\xa7"


class _Opcodes(NamedTuple):
    """For one float type, and for the integers of its width."""

    type: bytes
    equal: bytes
    to_bits: bytes
    from_bits: bytes
    const: bytes
    bits_and: bytes
    bits_or: bytes
    differ: bytes
    above: bytes


_OPCODES = {
    "f32": _Opcodes(*(bytes([code]) for code in (0x7D, 0x5B, 0xBC, 0xBE, 0x41, 0x71, 0x72, 0x47, 0x4B))),
    "f64": _Opcodes(*(bytes([code]) for code in (0x7C, 0x61, 0xBD, 0xBF, 0x42, 0x83, 0x84, 0x52, 0x56))),
}


class Imported(NamedTuple):
    functions: int
    globals: int
    memories: int


class Instrumented(NamedTuple):
    binary: bytes
    globals: int
    has_memory: bool
    makes_nans: bool
    writes: bool  # to memory or a global
    lasting: bool
    bulk: bool  # one instruction may touch all of memory


def instrument(original: bytes, imported: Imported) -> Instrumented:
    sections = Sections(original)
    globals_ = imported.globals + sections.count(binary.GLOBAL)
    has_memory = imported.memories + sections.count(binary.MEMORY) > 0
    opcodes, helpers = _add_helper_calls(sections, imported.functions + sections.count(binary.FUNCTION))

    first_type = sections.count(binary.TYPE)
    sections.append(binary.TYPE, [_helper_type(opcode) for opcode in helpers])
    sections.append(binary.FUNCTION, [leb(first_type + number) for number in range(len(helpers))])
    sections.append(binary.CODE, [sized(_helper(opcode, globals_)) for opcode in helpers])
    sections.append(binary.GLOBAL, [b"\x7e\x01\x42\x00" + _END])  # (mut i64) (i64.const 0)
    names = [*(f"{GLOBAL}{index}" for index in range(globals_)), FREE_BITS]
    exports = [sized(name.encode()) + b"\x03" + leb(index) for index, name in enumerate(names)]
    if has_memory:
        exports.append(sized(MEMORY.encode()) + b"\x02\x00")
    sections.append(binary.EXPORT, exports)
    uses = (bool(opcodes & group) for group in (set(_ARITHMETIC), _WRITES, _LASTING, _BULK))
    return Instrumented(sections.binary(), globals_, has_memory, *uses)


def _add_helper_calls(sections: Sections, first_helper: int) -> tuple[set[int], list[int]]:
    """Gives all the opcodes in use, and those that have a helper, in the helpers' order."""
    opcodes: set[int] = set()
    helpers: dict[int, int] = {}
    reader = sections.reader(binary.CODE)
    bodies = []
    for _ in range(reader.number()):
        body, pieces, copied = reader.sized(), [], 0
        for opcode, start, end in binary.instructions(body):
            opcodes.add(opcode)
            if opcode in _ARITHMETIC or opcode == _LOOP:
                helper = helpers.setdefault(opcode, first_helper + len(helpers))
                pieces += [body[copied : end if opcode == _LOOP else start], _CALL, leb(helper)]
                copied = end
        bodies.append(sized(b"".join(pieces) + body[copied:]))
    sections.contents[binary.CODE] = leb(len(bodies)) + b"".join(bodies)
    return opcodes, list(helpers)


def _helper_type(opcode: int) -> bytes:
    if opcode == _LOOP:
        return b"\x60\0\0"
    operand, count, result = _ARITHMETIC[opcode]
    return b"\x60" + sized(_OPCODES[operand].type * count) + sized(_OPCODES[result].type)


def _helper(opcode: int, free_bits: int) -> bytes:
    """r = op(operands); r == r ? r : canonical | FREE_BITS & (an operand is an odd NaN ? all bits : the sign)"""
    if opcode == _LOOP:
        return b"\0" + _END
    operand, count, result = _ARITHMETIC[opcode]
    code, local = _OPCODES[result], leb(count)
    operands = [_LOCAL_GET + leb(index) for index in range(count)]
    any_odd = b"".join(_is_odd_nan(value, operand) for value in operands) + _I32_OR * (count - 1)
    free = _constant(-1, result) + _constant(sign_bit(result), result) + any_odd + _SELECT
    chosen = _GLOBAL_GET + leb(free_bits) + (_I32_WRAP if result == "f32" else b"") + free + code.bits_and
    nan = chosen + _constant(canonical_nan(result), result) + code.bits_or + code.from_bits
    computed = b"".join(operands) + bytes([opcode]) + _LOCAL_TEE + local
    is_number = computed + _LOCAL_GET + local + code.equal
    if_, else_ = b"\x04" + code.type, b"\x05"
    return b"\x01\x01" + code.type + is_number + if_ + _LOCAL_GET + local + else_ + nan + _END + _END


def _is_odd_nan(value: bytes, kind: str) -> bytes:
    code = _OPCODES[kind]
    magnitude = value + code.to_bits + _constant(sign_bit(kind) - 1, kind) + code.bits_and
    is_nan = magnitude + _constant(infinity(kind), kind) + code.above
    return is_nan + magnitude + _constant(canonical_nan(kind), kind) + code.differ + _I32_AND


def _constant(bits: int, kind: str) -> bytes:
    return _OPCODES[kind].const + signed_leb(signed(bits, BITS[kind]))
