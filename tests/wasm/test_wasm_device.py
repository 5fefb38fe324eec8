"""What faults on an Arm processor fails here too, though unicorn alone would let it through."""

from shadow_drivers.wasm import alignment
from wasm_device_cases import THUMB, cases
from wasm_support import Cells

NOTHING = {"wat": '(module (memory 1) (func (export "f")))', "calls": [{"export": "f"}] * 2}


def test_code_fails_exactly_where_the_processor_faults(project):
    cells, expected = Cells(project), {}
    for number, (how, code, words) in enumerate(cases()):
        base = "x11" if how == "aarch64" else "r11"
        cells.asm(str(number), code, how=how, memory={"base": base, "compare": False}, **NOTHING)
        expected[str(number)] = (how, code, words)
    wrong = []
    for name, found in cells.findings().items():
        words = expected[name][2]
        if not (found == "PASS" if words is None else words in found[2]):
            wrong.append((expected[name], found))
    assert wrong == []


def test_only_the_unaligned_calls_fail_however_many_such_instructions_there_are(project):
    wat = '(module (memory 1) (func (export "f") (param i32) (result i64) (i64.load (local.get 0))))'
    code = ".rept 150; ldrd r2, r3, [r11]; nop; .endr; add r2, r11, r0; ldrd r0, r1, [r2]; bx lr"
    cells = Cells(project)
    cells.asm("f", code, wat, memory={"base": "r11"}, calls=[{"export": "f", "args": [0, 1, 2, 3, 4, 8]}])
    assert cells.findings()["f"] == ("f(1)", "0", "unaligned ldrd at f+0x388: its address is 1 past a multiple of 4")
    assert cells.body("f")["mismatches"] == 3


def test_an_import_or_a_trap_is_reached_in_its_own_instruction_set(project):
    calling = '(module (import "env" "g" (func $g)) (func (export "f") call $g))'
    trapping = '(module (func (export "f") unreachable))'
    cells, calls = Cells(project), [{"export": "f"}]
    cells.asm("import", "ldr r0, =g; bx r0", calling, calls=calls)
    cells.asm("even import", "ldr r0, =g; bic r0, #1; bx r0", calling, calls=calls)
    cells.asm("even trap", "ldr r0, =g; bic r0, #1; bx r0", trapping, calls=calls, trap_symbols="g")
    cells.asm("thumb trap", THUMB + "udf #0", trapping, "arm", calls=calls)
    failed = {name: found[2] for name, found in cells.findings().items() if found != "PASS"}
    assert failed == dict.fromkeys(("even import", "even trap"), "a jump without the Thumb bit to g")


def test_spans_are_split_at_the_widest_gaps():
    assert alignment.spans([90, 2, 4, 50, 52], 3) == [(2, 4), (50, 52), (90, 90)]
    assert alignment.spans([2, 4], 3) == [(2, 2), (4, 4)]
    assert alignment.spans([], 3) == []
