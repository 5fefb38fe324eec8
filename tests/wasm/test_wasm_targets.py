"""Every target's calling convention, traps and relocations, held to what clang and lld make of them."""

import random

import pytest

from shadow_drivers.wasm import elf, target
from wasm_support import BUILDS, TARGETS, Cells, build, zig

C_TYPES = {"i32": "unsigned", "i64": "unsigned long long", "f32": "float", "f64": "double"}
TO_I64 = {"i32": "i64.extend_i32_u", "i64": "", "f32": "i32.reinterpret_f32 i64.extend_i32_u"}
TO_I64["f64"] = "i64.reinterpret_f64"
FROM_I64 = {"i32": "i32.wrap_i64", "i64": "", "f32": "i32.wrap_i64 f32.reinterpret_i32", "f64": "f64.reinterpret_i64"}


def mixers():
    """Functions of seeded signatures, in wasm and in C, whose result depends on each argument's place and bits.

    Each `pass` function hands its arguments to an import of the same signature.
    """
    draw = random.Random(1)
    imports, functions, c = [], [], []
    for n in range(24):
        kinds = draw.choices(list(C_TYPES), [[1, 1, 1, 1], [1, 1, 4, 4], [3, 3, 0, 0]][n % 3], k=n)
        result = list(C_TYPES)[n % 4]
        signature = f"(param {' '.join(kinds)}) (result {result})"
        mixing = " ".join(f"i64.const 7 i64.rotl local.get {p} {TO_I64[k]} i64.add" for p, k in enumerate(kinds))
        folding = f"local.tee {n} local.get {n} i64.const 32 i64.shr_u i64.xor {FROM_I64[result]}"
        getting = " ".join(f"local.get {p}" for p in range(n))
        imports.append(f'(import "env" "host{n}" (func $host{n} {signature}))')
        functions.append(f'(func (export "mix{n}") {signature} (local i64) i64.const 1 {mixing} {folding})')
        functions.append(f'(func (export "pass{n}") {signature} {getting} call $host{n} drop {getting} call $host{n})')
        params = ", ".join(f"{C_TYPES[k]} p{p}" for p, k in enumerate(kinds)) or "void"
        passed = ", ".join(f"p{p}" for p in range(n))
        steps = "".join(
            f"h = (h << 7 | h >> 57) + __builtin_bit_cast({C_TYPES['i' + k[1:]]}, p{p});" for p, k in enumerate(kinds)
        )
        folded = f"__builtin_bit_cast({C_TYPES[result]}, ({C_TYPES['i' + result[1:]]})(h ^ h >> 32))"
        c.append(f"{C_TYPES[result]} mix{n}({params}) {{ unsigned long long h = 1; {steps} return {folded}; }}")
        c.append(f"{C_TYPES[result]} host{n}({params});")
        c.append(f"{C_TYPES[result]} pass{n}({params}) {{ host{n}({passed}); return host{n}({passed}); }}")
    return f"(module {' '.join(imports + functions)})", "\n".join(c)


def test_every_convention_places_every_type_as_clang_does(project):
    wat, source = mixers()
    calls = [{"export": f"{name}{n}", "random": 4} for name in ("mix", "pass") for n in range(24)]
    given = {f"env.host{n}": "0xfedcba98" if n % 2 == 0 else "0xfedcba9876543210" for n in range(24)}
    cells = Cells(project)
    for how in BUILDS:
        cells.c(how, source, wat, how, calls=calls, imports=given, cell={"floor": {"emulations": 192}})
    cells.c("wrong convention", source, wat, "cortex-m4-soft", calls=calls, abi={"float": "hard"})
    found = cells.findings()
    assert isinstance(found.pop("wrong convention"), tuple)
    assert found == dict.fromkeys(BUILDS, "PASS")


def test_an_executable_states_its_float_abi(project):
    wat = '(module (func (export "f") (param f32 f32) (result f32) (f32.mul (local.get 0) (local.get 1))))'
    cells = Cells(project)
    builds = ("cortex-m4", "cortex-m4-soft", "cortex-m7", "arm-hard", "rv32-single", "rv32-hard", "aarch64")
    for how in builds:
        cells.c(how, "float f(float a, float b) { return a * b; }", wat, how, link=True)
    assert cells.findings() == dict.fromkeys(builds, "PASS")


TRAPS = {
    "cortex-m3": ("udf #1", "udf.w #300", "bkpt #1"),
    "arm": ("udf #1", "bkpt #1"),
    "rv32": ("c.ebreak", ".option norvc; ebreak", "c.unimp; nop", ".option norvc; unimp"),
    "aarch64": ("brk #1", "udf #1"),
}
NOT_TRAPS = {
    "cortex-m3": {"wild read of 0x0": "movs r0, #0; ldr r0, [r0]", "no return": "b f", "exception": "svc #0; udf #0"},
    "cortex-m7": {"read-only": "mov r0, pc; str r0, [r0]", "overflowed": "push {r0-r12}; b f"},
    "arm": {"wild jump to 0x40": "mov pc, #64", "illegal": ".word 0xffffffff", "no return": "b f"},
    "rv32": {
        "wild write": "sw a0, 0(zero)",
        "exception": "ecall; ebreak",
        'symbol "gone"': "tail gone",
        "wild jump": "nop",
        "no return": "j f",
    },
    "aarch64": {
        "wild read": "ldr x0, [x9]",
        'undefined symbol "gone"': "b gone",
        "wild jump": "nop",
        "no return": "b f",
    },
}


def test_only_a_trap_instruction_is_a_trap(project):
    trapping = {"wat": '(module (func (export "f") unreachable))', "calls": [{"export": "f"}] * 2}
    cells = Cells(project)
    for how, codes in TRAPS.items():
        for code in codes:
            cells.asm(f"{how} {code}", code, how=how, **trapping)
    for how, codes in NOT_TRAPS.items():
        for words, code in codes.items():
            cells.asm(f"{how}|{words}", code, how=how, max_instructions=400_000, **trapping)
    for name, found in cells.findings().items():
        if "|" in name:
            assert found[1] == "trap: unreachable" and name.partition("|")[2] in found[2], (name, found)
        else:
            assert found == "PASS", name


def test_a_fault_in_an_it_block_does_not_reach_the_next_call(project):
    cells = Cells(project)
    calls = [{"export": "f", "args": [[0, 0], [1, 2], [3, 4]]}]
    cells.asm("f", "add r0, r1; cmp r1, #0; itee eq; ldreq r2, [r1]; movne r2, r1; movne r2, r1; bx lr", calls=calls)
    assert cells.findings()["f"][0] == "f(0, 0)"
    assert cells.body("f")["mismatches"] == 1


CLOBBERS = {
    "cortex-m3": ("r4", "add r0, r1; movs r4, #1; bx lr"),
    "cortex-m4": ("s16", "add r0, r1; vmov s16, r0; bx lr"),
    "cortex-m7": ("sp", "add r0, r1; sub sp, #8; bx lr"),
    "arm": ("r11", "add r0, r1; mov r11, #0; bx lr"),
    "rv32": ("s1", "add a0, a0, a1; li s1, 0; ret"),
    "aarch64": ("x19", "add w0, w0, w1; mov w19, w19; ret"),
}


def test_a_right_result_with_a_clobbered_register_fails_on_every_target(project):
    cells = Cells(project)
    for how in TARGETS:
        cells.asm(how, CLOBBERS[how][1], how=how)
    cells.asm("overridden", CLOBBERS["cortex-m3"][1], abi={"callee_saved": ["r5-r8", "sp"]})
    cells.asm("frame", "add r0, r1; str r0, [sp]; bx lr")
    found = cells.findings()
    assert found.pop("overridden") == "PASS"
    assert found.pop("frame")[2] == "the caller's frame overwritten"
    assert {how: each[1] for how, each in found.items()} == {how: f"{CLOBBERS[how][0]} preserved" for how in TARGETS}


def test_a_misplaced_i64_and_a_register_that_was_never_set(project):
    wat = '(module (func (export "f") (param i32 i64) (result i64) (local.get 1)))'
    packed = "mov r0, r1; mov r1, r2; bx lr"
    widen = '(module (func (export "f") (param i32) (result i64) (i64.extend_i32_u (local.get 0))))'
    cells = Cells(project)
    cells.asm("even", "mov r0, r2; mov r1, r3; bx lr", wat)
    cells.asm("misplaced", packed, wat)
    cells.asm("declared", packed, wat, abi={"pairs": "packed"})
    cells.asm("upper half", "ret", widen, "aarch64")
    cells.asm("no poison", "ret", widen, "aarch64", abi={"poison": False})
    cells.asm("scratch", "add r0, r1; add r0, r12; bx lr")
    cells.asm("pinned", "add r0, r1; add r0, r12; bx lr", abi={"registers": {"ip": 0}})
    cells.asm("stack slot", "add r0, r1; ldr r1, [sp, #-8]; add r0, r1; bx lr")
    cells.asm("own registers", "add a0, a2, a3; ret", how="rv32", abi={"args": ["x12", "X13"], "result": "x10"})
    passed = {name for name, found in cells.findings().items() if found == "PASS"}
    assert passed == {"even", "declared", "no poison", "pinned", "own registers"}


CALLS_OUT = """(module (import "env" "g" (func $g))
    (func (export "f") (param i32) (result i32) call $g local.get 0))"""
A64 = "str x30, [sp, #-16]!; {}; bl g; {}; ldr x30, [sp], #16; ret"
RV32 = "addi sp, sp, -{0}; sw ra, 0(sp); sw a0, 4(sp); call g; lw ra, 0(sp); lw a0, 4(sp); addi sp, sp, {0}; ret"


def test_an_import_is_called_on_an_aligned_stack(project):
    cells = Cells(project)
    a64 = "sub sp, sp, #{0}; stp x0, x30, [sp]; bl g; ldp x0, x30, [sp]; add sp, sp, #{0}; ret"
    for how, good, bad in [
        ("cortex-m3", "push {r0, lr}; bl g; pop {r0, pc}", "push {r0, r1, lr}; bl g; pop {r0, r1, pc}"),
        ("rv32", RV32.format(16), RV32.format(8)),
        ("aarch64", a64.format(16), a64.format(24)),
    ]:
        cells.asm(f"{how} good", good, CALLS_OUT, how)
        cells.asm(how, bad, CALLS_OUT, how)
    cells.asm("declared", RV32.format(8), CALLS_OUT, "rv32", abi={"stack_align": 4})
    assert {name: found[1:] for name, found in cells.findings().items() if found != "PASS"} == {
        "cortex-m3": ("sp a multiple of 8 at an import", "sp off by 4"),
        "rv32": ("sp a multiple of 16 at an import", "sp off by 8"),
        "aarch64": ("sp a multiple of 16 at an import", "sp off by 8"),
    }


def test_an_import_ruins_all_that_a_callee_may(project):
    """Each of these is right only if the import spares something that it need not."""
    flags = "push {r0, lr}; cmp r0, r0; bl g; pop {r0, lr}; it ne; mvnne r0, r0; bx lr"
    five = CALLS_OUT.replace("$g))", "$g (param i32 i32 i32 i32 i32)))").replace("call", "local.get 0 " * 5 + "call")
    double = """addi sp, sp, -16; sw ra, 12(sp); fsw fs0, 8(sp); fcvt.d.w fs0, a0; call g; fcvt.w.d a0, fs0
        flw fs0, 8(sp); lw ra, 12(sp); addi sp, sp, 16; ret"""
    cases = {
        "thumb flags": ("cortex-m3", flags, CALLS_OUT),
        "arm flags": ("arm", flags, CALLS_OUT),
        "a64 flags": (
            "aarch64",
            A64.format("str w0, [sp, #8]; cmp w0, w0", "ldr w0, [sp, #8]; cinv w0, w0, ne"),
            CALLS_OUT,
        ),
        "below the sp": (
            "cortex-m3",
            "push {r1, lr}; str r0, [sp, #-8]; bl g; ldr r0, [sp, #-8]; pop {r1, pc}",
            CALLS_OUT,
        ),
        "stack argument": ("cortex-m3", "push {r0, lr}; mov r1, r0; mov r2, r0; mov r3, r0; bl g; pop {r0, pc}", five),
        "d16": ("arm-hard", "push {r1, lr}; vmov d16, r0, r0; bl g; vmov r0, r1, d16; pop {r1, pc}", CALLS_OUT),
        "top of v8": ("aarch64", A64.format("mov v8.s[2], w0", "mov w0, v8.s[2]"), CALLS_OUT),
        "top of fs0": ("rv32-single", ".option arch, +d; " + double, CALLS_OUT),
    }
    cells = Cells(project)
    for name, (how, code, wat) in cases.items():
        cells.asm(name, code, wat, how)
        cells.cells.append({"id": f"{name} spared", "wasm": {**cells.cells[-1]["wasm"], "abi": {"poison": False}}})
    found = cells.findings()
    assert {name for name, each in found.items() if isinstance(each, tuple)} == set(cases)
    assert all(each == "PASS" for name, each in found.items() if name not in cases)


def test_a_call_leaves_the_floating_point_modes_as_they_were(project):
    arm = "add r0, r1; vmrs r2, fpscr; orr r2, #{}; vmsr fpscr, r2; bx lr"
    codes = {  # one that raises a flag, and one that changes the rounding
        "cortex-m4": (arm.format(0x10), arm.format(0x400000)),
        "arm-hard": (arm.format(0x10), arm.format(0x400000)),
        "rv32-hard": ("add a0, a0, a1; fsflagsi 1; ret", "add a0, a0, a1; fsrmi 2; ret"),
        "aarch64": tuple(
            f"add w0, w0, w1; mov x2, #{to}; ret" for to in ("16; msr fpsr, x2", "0x400000; msr fpcr, x2")
        ),
    }
    cells = Cells(project)
    for how, (flag, mode) in codes.items():
        cells.asm(f"{how} flag", flag, how=how)
        cells.asm(how, mode, how=how)
    failed = {name: found[1] for name, found in cells.findings().items() if found != "PASS"}
    assert failed == dict.fromkeys(codes, "the floating-point modes preserved")


LINKED = """
    char bytes[5000] = {1}; short halves[3] = {1}; int words[3] = {1}; long long longs[3] = {1};
    int *pointer = &words[1];
    int f(int);
    __attribute__((noinline)) int before(int n) { return n > 3 ? f(n - 1) : bytes[4999]; }
    int after(int);
    int f(int n) { bytes[2049] = n; halves[1] = n; longs[2] += n; return before(n) + after(*pointer) + words[2]++; }
    __attribute__((noinline)) int after(int n) { return before(n + halves[2]); }
"""


@pytest.mark.parametrize("how", ["cortex-m3", "arm", "rv32", "rv32-single", "aarch64"])
def test_an_object_is_linked_to_the_bytes_that_lld_gives(tmp_path, how):
    processor = target.load(BUILDS[how][0])
    source = '__asm__(".option norelax");' + LINKED if how.startswith("rv") else LINKED
    with open(build(tmp_path / "a.o", source, how), "rb") as file:
        ours = [s for s in elf.load(file.read(), processor, {}).sections if not s.name.startswith(".ARM")]
    places = "".join(f"{s.name} {s.address:#x} : {{ *({s.name}) }}\n" for s in ours)
    (tmp_path / "places").write_text(f"SECTIONS {{ {places} /DISCARD/ : {{ *(.ARM.* .eh_frame) }} }}")
    zig("ld.lld", "--no-relax", "-e", "f", "-T", tmp_path / "places", tmp_path / "a.o", "-o", tmp_path / "a.elf")
    theirs = elf.load((tmp_path / "a.elf").read_bytes(), processor, {}).sections
    assert len(ours) >= 2
    assert ours == theirs
