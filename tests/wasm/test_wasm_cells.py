"""The cell as a user meets it: legs, scripts, counts, recordings, and each way in which nothing gets checked."""

import pytest

from shadow_oracle.config.cells import CellReader
from shadow_oracle.model.cell import Settings
from wasm_support import ADD, Cells, assemble

RIGHT, WRONG = "add r0, r1; bx lr", "orr r0, r1; bx lr"
SPIN = """(module (func (export "f") (param i32) (result i32)
  (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))) (local.get 0)))"""


def test_the_contracts_cell_needs_no_golden_and_counts_its_work(project):
    project.write("oracle/fixtures/shl.wat", ADD.replace("add", "shl"))
    cell = """
        - id: wasm|shl
          wasm:
            module: fixtures/shl.wat
            compile: [compile, "{{module}}", -o, "{{elf}}"]
            target: cortex-m3
            abi: {args: [r1, r2, r3, r4], result: [r0], callee_saved: []}
            calls:
              - {export: f, args: [[1, 2], [1, 32]]}
              - {export: f, edges: true, random: 1000}
          floor: {emulations: 1786, wasmtime_calls: 1786, compiles: 1}
    """
    project.write("oracle/cells.yaml", cell)
    compilers = {}
    for name, code in (("a", "and r2, #31;"), ("b", "nop; and r2, #31;"), ("wrong", "")):
        output = assemble(project.path / f"{name}.o", f"{code} lsl r0, r1, r2; bx lr")
        compilers[name] = project.program(name, f'head -c 4 "$2" | grep -q asm && echo "$0" >&2 && cp "{output}" "$4"')
    project.shadow("replay", "--candidate", compilers["a"]).exits(0)
    project.replay(compilers["a"], compilers["b"]).exits(0)
    project.replay(compilers["wrong"], compilers["wrong"]).exits(2, "f(1, 32)", "of 1786 calls differ")
    assert project.classes() == {"wasm|shl": ["reference"]}
    project.shadow("show", "wasm|shl").exits(0, "Reproduce: shadow replay")
    project.write("oracle/cells.yaml", cell.replace("emulations: 1786", "emulations: 1787"))
    project.shadow("replay", "--candidate", compilers["a"]).exits(2, "below its floor")


def test_a_random_failure_is_shrunk_and_the_recording_stays_small(project):
    cells = Cells(project)
    source = "int f(unsigned a, unsigned b) { return a + b + ((a & 0x80001020) == 0x1020); }"
    cells.c("f", source, calls=[{"export": "f", "random": 20000}])
    assert cells.findings()["f"] == ("f(4128, 0)", "4128", "4129")
    first = project.tree(".shadow/last/recorded/candidate/cells")
    assert cells.body("f")["calls"] == 20000 and cells.body("f")["mismatches"] > 1000
    assert sum(map(len, first.values())) < 2000
    cells.replay()
    assert project.tree(".shadow/last/recorded/candidate/cells") == first


def test_the_default_timeout_grows_with_the_work(project):
    block = {"wat": ADD, "compile": [], "target": "arm", "calls": {"export": "f", "random": 1_000_000}}
    project.cells({"id": "a", "wasm": block}, {"id": "b", "wasm": block, "timeout_secs": 5})
    assert [cell.timeout for cell in CellReader(Settings(str(project.data), ".")).read_all()] == [320, 5]


def test_legs_refusals_and_identity(project):
    for name, code in (("right", RIGHT), ("same", RIGHT), ("longer", f"nop; {RIGHT}"), ("wrong", WRONG)):
        assemble(project.path / name, code)
    project.program(
        "cc", 'case $2 in no) echo "no floats here" >&2; exit 1;; die) kill -SEGV $$;; esac; cp "$D/$2" "$1"'
    )
    cells = Cells(project)

    def add(name, *flags, **block):
        legs = {flag: {"args": [flag]} for flag in flags}
        cells.add(name, None, **{"compile": ["{{elf}}"], "env": {"D": "{{root}}"}, "legs": legs, **block})

    add("both right", "right", "longer", identical=False, cell={"floor": {"compiles": 2, "emulations": 1568}})
    add("identical", "right", "same", identical=True, calls=None)
    add("refused", "no", refuses="no floats", calls=None)
    add("shell", compile=None, run="{{bin}} {{elf}} right")
    add("one wrong", "right", "wrong")
    add("not identical", "right", "longer", identical=True)
    add("no effect", "right", "same", identical=False)
    add("other reason", "no", refuses="no loops")
    add("compiled", "right", refuses="no floats")
    add("crashed", "die", refuses=".*")
    add("failed", "no")
    cells.replay(candidate="./cc").exits(
        2,
        "wrong: f(1, 1)",
        "others, from f+0x0",
        "the same bytes",
        "exit 1: no floats here",
        '"exit 0"',
        "died by SIGSEGV",
        "the compiler exited 1",
    )
    passed = {name for name, verdict in project.verdicts().items() if verdict == "PASS"}
    assert passed == {"both right", "identical", "refused", "shell"}


def test_output_that_cannot_be_run_breaks_its_cell_alone(project):
    right = assemble(project.path / "right.o", RIGHT)
    cells = Cells(project)
    cells.add("fine", right)
    cells.add("not an ELF file", "{{module}}")
    cells.add("damaged", str(project.write("cut.o", (project.path / "right.o").read_bytes()[:90])))
    cells.add("not for rv32", right, how="rv32")
    cells.add('no symbol "g"', right, symbols={"f": "g"})
    cells.add("wrote nothing", right, compile=[right, "elsewhere"])
    cells.asm("timed out", "b f", max_instructions=10_000_000, cell={"timeout_secs": 0.2})
    cells.replay().exits(2)
    for cell in project.report()["cells"]:
        assert cell["id"] == "fine" if cell["verdict"] == "PASS" else cell["classes"] == ["broken"]
        assert cell["verdict"] == "PASS" or cell["id"] in str({**cell, "id": ""})


def test_a_call_that_wasmtime_cannot_finish_is_never_a_pass(project):
    spin = "1: subs r0, #1; bne 1b; bx lr"
    recurse = '(module (func $f (export "f") (call $f)))'
    late_trap = SPIN.removesuffix("(local.get 0)))") + "(i32.div_u (local.get 0) (local.get 0))))"
    cells = Cells(project)
    cells.asm("listed", spin, SPIN, calls=[{"export": "f", "args": [1, -1]}])
    cells.asm("all", spin, SPIN, calls=[{"export": "f", "random": 3, "range": [-9, -1]}])
    cells.asm("stack", "udf #0", recurse, calls=[{"export": "f"}])
    cells.asm("some", spin, SPIN, fuel=10_000)
    cells.asm("late trap", "1: subs r0, #1; bne 1b; udf #0", late_trap, calls=[{"export": "f", "args": [90_000]}])
    cells.replay().exits(1, "on f(-1), wasmtime ran out of fuel", "ran out of stack")
    assert {name for name, verdict in project.verdicts().items() if verdict == "PASS"} == {"some", "late trap"}
    assert cells.body("some")["exports"]["f"]["inconclusive"] == 13
    assert "In some: 13 of 28 calls gave no outcome to compare." in project.report()["warnings"]


SCRIPT = r"""
    (; a (; nested ;) comment ;)
    (module $first (func (export "\66") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1))))
    (assert_return (invoke "f" (i32.const 1) (i32.const 0x10)) (i32.const 17))  ;; a ) in a comment
    (assert_invalid (module (func (result i32))) "type mismatch")
    (module (func (export "f") (param i32 i32) (result i32) (i32.or (local.get 0) (local.get 1))))
    (assert_return (invoke "f" (i32.const 1) (i32.const 1)) (i32.const 1))
    (assert_return (invoke $first "f" (i32.const -1) (i32.const 1)) (i32.const 0))
"""


def test_a_wast_file_brings_its_modules_and_calls(project):
    project.write("oracle/a.wast", SCRIPT)
    cells = Cells(project)
    cells.asm("a", RIGHT, None, module="a.wast", calls=None, cell={"floor": {"compiles": 2, "emulations": 3}})
    assert cells.findings()["a"] == ("f(1, 1)", "1", "2")
    assert project.report()["cells"][0]["differences"][0]["note"].startswith("line 6")
    assert cells.body("a")["skipped"] == {"assert_invalid": 1}
    project.write("oracle/a.wast", SCRIPT.replace("17", "18"))
    cells.replay().exits(2, "broken", "line 3 asserts 18 of f(1, 16), but wasmtime gives 17")


def test_assertions_that_were_not_run_are_counted_in_each_report(project):
    script = """(module (func (export "f") (result i32) (i32.const 1))
            (func (export "same") (param externref) (result externref) (local.get 0)))
        (assert_return (invoke "f") (i32.const 1))
        (assert_return (invoke "same" (ref.extern 1)) (ref.extern 1))
        (assert_invalid (module (func (result i32))) "type mismatch")"""
    cells = Cells(project)
    cells.asm("right", "movs r0, #1; bx lr", script, calls=None)
    cells.asm("wrong", "movs r0, #2; bx lr", script, calls=None)
    said = "In right, wrong: 2 of 3 assertions not run (1 assert_invalid, 1 assert_return)"
    cells.replay().exits(2, said)
    for name in ("report.json", "report.md", "report.html", "junit.xml"):
        assert said in (project.path / ".shadow/last" / name).read_text()


def test_with_no_calls_every_export_is_called_by_its_types(project):
    wat = """(module (memory 1)
        (func (export "f") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
        (func (export "g") (result i64) (i32.store (i32.const 0) (i32.const 1)) (i64.const 3))
        (func (export "same") (param externref)))"""
    source = "int f(unsigned a, unsigned b) { return a + b; } long long g(void) { return 3; }"
    cells = Cells(project)
    cells.c("right", source, wat, calls=None)
    cells.c("wrong", source.replace("3", "4"), wat, calls=None)
    assert cells.findings() == {"right": "PASS", "wrong": ("g()", "3", "4")}
    assert {name: part["calls"] for name, part in cells.body("right")["exports"].items()} == {"f": 1784, "g": 1}
    [warning] = project.report()["warnings"]
    assert "not called, because of their types: same" in warning and "memory was not compared" in warning


def test_a_bad_module_breaks_its_own_cell_and_no_other(project):
    right = assemble(project.path / "right.o", RIGHT)
    modules = {
        "cannot instantiate": ADD.replace("(module", '(module (memory 1) (data (i32.const 65536) "x")'),
        "not a valid module": "(module (func (result i32)))",
        "not valid wasm text": "(module (func i32.nonsense))",
        "never closed": "(module (func",
        "holds no module": ";; nothing",
        "nothing can be called": "(module)",
        'exports no function "g"': ADD + '(invoke "g")',
        "takes (i32, i32), not ()": ADD + '(invoke "f")',
    }
    cells = Cells(project)
    cells.add("fine", right)
    for number, wat in enumerate(modules.values()):
        cells.add(str(number), right, wat, calls=None)
    found = cells.findings()
    assert found["fine"] == "PASS"
    for number, words in enumerate(modules):
        assert found[str(number)].startswith("FAIL") and words in found[str(number)]


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"calls": []}, "brings no calls"),
        ({"calls": [{"export": "f"}]}, "give the call `args`"),
        ({"calls": [{"export": "ff", "edges": True}]}, 'did you mean "f"'),
        ({"calls": [{"export": "f", "args": [[1]]}]}, "takes (i32, i32), but is given [1]"),
        ({"calls": [{"export": "f", "args": [1, 2**32]}]}, '"4294967296" is not an i32'),
        ({"calls": [{"export": "f", "args": [1, 2], "seed": 1}]}, "no effect without random"),
        ({"imports": {"env.x": 1}}, 'no import "env.x"'),
        ({"abi": {"args": ["x0"]}}, 'cortex-m3 has no register "x0"'),
        ({"refuses": True}, "a crash is no refusal"),
        ({"identical": True}, "two or more"),
        ({"compile": None}, 'needs "compile"'),
    ],
)
def test_a_mistake_in_the_cell_is_an_error_with_its_place(project, block, message):
    cells = Cells(project)
    cells.add("a", "never-read", **block)
    cells.replay().exits(3, "cells.yaml:", message)


def test_without_the_extra_the_cell_is_incomplete(project):
    project.write("hidden/unicorn.py", "raise ImportError('No module named unicorn')")
    project.cells({"id": "a", "wasm": {"wat": ADD, "compile": [], "target": "arm", "calls": {"export": "f"}}})
    run = project.shadow("replay", "--candidate", "cp", env={"PYTHONPATH": str(project.path / "hidden")})
    run.exits(1, "missing-dependency", "pip install 'shadow-oracle[wasm]'")
