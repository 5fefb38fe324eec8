"""Wasm cells whose compiler is `cp`: each test builds the output itself, from C or assembly, with zig's clang."""

import json
import subprocess
import textwrap
from pathlib import Path

import ziglang

ZIG = str(Path(ziglang.__file__).parent / "zig")
# A way to build -> the cell's target, and clang's flags.
BUILDS = {
    "cortex-m3": ("cortex-m3", "--target=thumbv7m-none-eabi -mcpu=cortex-m3"),
    "cortex-m4": ("cortex-m4", "--target=thumbv7em-none-eabihf -mcpu=cortex-m4"),
    "cortex-m4-soft": ("cortex-m4", "--target=thumbv7em-none-eabi -mcpu=cortex-m4 -mfloat-abi=softfp"),
    "cortex-m7": ("cortex-m7", "--target=thumbv7em-none-eabihf -mcpu=cortex-m7"),
    "arm": ("arm", "--target=armv7a-none-eabi -mfloat-abi=soft"),
    "arm-hard": ("arm", "--target=armv7a-none-eabihf -mcpu=cortex-a15"),
    "rv32": ("rv32", "--target=riscv32-none-elf -march=rv32imac -mabi=ilp32"),
    "rv32-single": ("rv32", "--target=riscv32-none-elf -march=rv32imafc -mabi=ilp32f -mcmodel=medany"),
    "rv32-hard": ("rv32", "--target=riscv32-none-elf -march=rv32gc -mabi=ilp32d"),
    "aarch64": ("aarch64", "--target=aarch64-none-elf"),
}
TARGETS = [name for name, (target, _) in BUILDS.items() if name == target]
ADD = '(module (func (export "f") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1))))'
EDGES = [{"export": "f", "edges": True}]


def zig(*args, source=None):
    done = subprocess.run([ZIG, *map(str, args)], input=source, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


def build(path, source, how="cortex-m3", language="c", link=False, flags=""):
    """`link` is True, or the linker's flags."""
    flags = [*BUILDS[how][1].split(), *flags.split(), "-O1", "-w", "-ffreestanding", "-nostdinc", "-ffp-contract=off"]
    zig("clang", *flags, "-x", language, "-c", "-", "-o", path, source=textwrap.dedent(source))
    if link:
        zig("ld.lld", "-e", "0", *([] if link is True else link.split()), path, "-o", f"{path}.elf")
    return f"{path}.elf" if link else str(path)


def assemble(path, code, how="cortex-m3"):
    """`code` is the function f, with ";" between instructions."""
    syntax = ".syntax unified\n" if how.startswith(("cortex", "arm")) else ""
    source = f"{syntax}.global f\n.type f, %function\nf:\n" + code.replace(";", "\n") + "\n"
    return build(path, source, how, "assembler")


class Cells:
    """Gathers cells, so that one run of the command judges them all."""

    def __init__(self, project):
        self.project, self.cells = project, []

    def add(self, name, output, wat=ADD, how="cortex-m3", cell=(), **block):
        block = {"compile": [output, "{{elf}}"], "target": BUILDS[how][0], "calls": EDGES, "wat": wat, **block}
        block = {key: value for key, value in block.items() if value is not None}
        self.cells.append({"id": name, "wasm": block, "timeout_secs": 120, **dict(cell)})

    def c(self, name, source, wat=ADD, how="cortex-m3", link=False, flags="", **block):
        self.add(name, build(self._path(), source, how, link=link, flags=flags), wat, how, **block)

    def asm(self, name, code, wat=ADD, how="cortex-m3", **block):
        self.add(name, assemble(self._path(), code, how), wat, how, **block)

    def _path(self):
        return self.project.path / f"{len(self.cells)}.o"

    def replay(self, *args, candidate="cp"):
        self.project.cells(*self.cells)
        return self.project.shadow("replay", "--candidate", candidate, *args)

    def findings(self):
        """Cell -> "PASS", its first mismatch as (call, expected, actual), or why it was not judged."""
        run = self.replay()
        assert run.code != 3, run.text
        found = {}
        for cell in self.project.report()["cells"]:
            mismatches = [each for each in cell["differences"] if each["class"] == "reference"]
            if mismatches:
                found[cell["id"]] = tuple(mismatches[0][key] for key in ("path", "golden", "candidate"))
            else:
                found[cell["id"]] = "PASS" if cell["verdict"] == "PASS" else f"{cell['verdict']}: {cell}"
        return found

    def body(self, name):
        stored = (
            json.loads(content) for content in self.project.tree(".shadow/last/recorded/candidate/cells").values()
        )
        return next(cell["body"]["json"] for cell in stored if cell["id"] == name)
