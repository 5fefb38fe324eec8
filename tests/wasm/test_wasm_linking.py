"""Right code passes in whatever form a linker would take it, and what we cannot load is never held against it."""

import pytest

from fuzz.files import SEEDS
from shadow_drivers.wasm import elf, target
from shadow_oracle.driver import Broken
from wasm_support import Cells, assemble

ONCE = [{"export": "f", "args": [[7, 5], [0, 1]]}]
THUMB = ".thumb; .thumb_func"
CALLS = {"bl": "push {r4, lr}; bl g; pop {r4, pc}", "blx": "push {r4, lr}; blx g; pop {r4, pc}", "b": "b g"}
CALLS["conditional call"] = "push {r4, lr}; cmp r0, r0; it eq; bleq g; pop {r4, pc}"
CALLS["conditional branch"] = "cmp r0, r0; beq g"


def test_arm_and_thumb_code_call_each_other(project):
    cells = Cells(project)
    for name, call in CALLS.items():
        for caller in (".arm", THUMB):
            # The Thumb function starts in the middle of a word, which takes the extra bit of an A32 BLX.
            for callee in (".arm", ".thumb; udf #0; .thumb_func"):
                code = f"b h; .global h, g; .type h, %function; .type g, %function; {caller}; h: {call}; "
                code += f'.section .text.g, "ax"; .p2align 2; {callee}; g: add r0, r1; bx lr'
                cells.asm(f"{name} from {caller} to {callee}", code, how="arm", calls=ONCE)
    assert set(cells.findings().values()) == {"PASS"}


IMPORTING = """(module (import "env" "host" (func $host))
    (func (export "f") (param i32 i32) (result i32) (call $host) (i32.add (local.get 0) (local.get 1))))"""
INDIRECT = """
    void host(void) __attribute__((weak));
    void absent(void) __attribute__((weak));
    int zero, one = 1, *pointer = &one;
    static int sum(int a, int b) { return a + b; }
    __attribute__((noinline)) int same(int a) { return a; }
    int (*table[])(int, int) = {0, sum};
    int f(int a, int b) { if (absent) absent(); host(); return table[*pointer](same(a), b) + zero; }
"""
FORMS = {
    "object": ("", False),
    "object with a GOT": ("-fPIC", False),
    "pie": ("-fPIE", "-pie --export-dynamic -z dynamic-undefined-weak"),
    "stripped library": ("-fPIC", "-shared -s --pack-dyn-relocs=relr"),
}


def test_position_independent_code_runs_in_every_form(project):
    cells = Cells(project)
    for how in ("cortex-m3", "arm", "rv32", "aarch64"):
        for name, (flags, link) in FORMS.items():
            cells.c(f"{how} {name}", INDIRECT, IMPORTING, how, link, flags, calls=ONCE)
    cells.c("thumb on arm", INDIRECT, IMPORTING, "arm", flags="-mthumb", calls=ONCE)
    cells.c("null", "int f(int a, int b) { return *(volatile char *)(long)(a + 600); }", how="aarch64", link="-pie")
    found = cells.findings()
    assert found.pop("null")[2].startswith("wild read of 0x258")
    assert {name: each for name, each in found.items() if each != "PASS"} == {}


def test_far_calls_absent_functions_and_the_symbols_of_a_linker(project):
    bounds = """
        __attribute__((section("items"), used)) int three[3] = {1, 2, 3};
        extern int __start_items[], __stop_items[];
        int f(int a, int b) { return a + b + (__stop_items - __start_items) - 3; }
    """
    far = "void host(void); char big[{} << 20]; int f(int a, int b) {{ host(); return a + b; }}"
    cells = Cells(project)
    cells.c("bounds", bounds, calls=ONCE)
    cells.c("import in a ROM", far.format(0), IMPORTING, link="--defsym=host=0x101", calls=ONCE)
    for how, megabytes in (("cortex-m3", 17), ("arm", 33)):
        cells.c(f"far {how}", far.format(megabytes), IMPORTING, how, calls=ONCE)
        cells.asm(f"absent {how}", ".weak g; push {r4, lr}; bl g; add r0, r1; pop {r4, pc}", how=how, calls=ONCE)
    cells.asm("absent aarch64", ".weak g; bl g; add w0, w0, w1; ret", how="aarch64", calls=ONCE)
    literal = 'ldr.w r2, k; add r0, r1; add r0, r2; subs r0, #9; bx lr; .section .rodata.k, "a"; .global k; k: .word 9'
    for how in ("cortex-m3", "arm"):
        cells.asm(f"literal {how}", literal if how != "arm" else literal.replace(".w ", " "), how=how, calls=ONCE)
    assert {name: each for name, each in cells.findings().items() if each != "PASS"} == {}


def test_what_the_loader_lacks_is_incomplete_and_says_what_to_do(project):
    local = "__thread int zero; int f(int a, int b) { return a + b + zero; }"
    dividing = "long long one = 1; int f(int a, int b) { return (a + b) / one; }"
    cells = Cells(project)
    cells.c("link a static executable", local, how="aarch64", calls=ONCE)
    cells.c("thread-local variables", local, how="rv32", link=True, calls=ONCE)
    cells.c("-no-pie", local, how="aarch64", link="-shared", flags="-fPIC", calls=ONCE)
    cells.c("__aeabi_ldivmod", dividing)
    cells.c("__divdi3", dividing, how="rv32")
    cells.c("also wrong", dividing.replace("return", "return a == 7 ? 0 :"), calls=ONCE)
    results = cells.findings()
    assert results.pop("also wrong") == ("f(7, 5)", "12", "0")
    assert "code that can be run" in str(project.report())
    for name, found in results.items():
        assert found.startswith("INCOMPLETE") and found.count(name) >= 2, found


def test_an_address_that_its_instruction_cannot_hold_is_not_rounded(tmp_path):

    assemble(tmp_path / "a.o", "adrp x2, k; ldr x0, [x2, :lo12:k]; ret; .data; .byte 0; k: .quad 0", "aarch64")
    with pytest.raises(Broken, match="not aligned"):
        elf.load((tmp_path / "a.o").read_bytes(), target.load("aarch64"), {})


def with_word(name, at, value):
    data = (SEEDS / "compiled" / name).read_bytes()
    at = at(data) if callable(at) else at
    return data[:at] + value.to_bytes(4, "little") + data[at + 4 :]


@pytest.mark.parametrize(
    ("name", "at", "message"),
    [("aarch64.object", 448, "more than the limit"), ("arm.library", 1232, "does not fit in the addresses")],
    ids=["the size of a common symbol", "the address of a section"],
)
def test_a_file_that_could_not_be_mapped_is_refused(name, at, message):
    with pytest.raises(Broken, match=message):
        elf.load(with_word(name, at, 0xFFFF_FFF0), target.load(name.partition(".")[0]), {})


def test_build_attributes_of_no_length_do_not_hang_the_loader():
    data = with_word("arm.object", lambda data: data.index(b"aeabi\0") - 4, 0).replace(b"aeabi\0", b"other\0")
    assert "f" in elf.load(data, target.load("arm"), {}).symbols
