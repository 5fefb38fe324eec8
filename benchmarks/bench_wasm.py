"""The wasm driver against the usual harness, which makes a new emulator and a new instance for each vector."""

import json
import random
import sys

import unicorn
import wasmtime
from elftools.elf.elffile import ELFFile
from harness import SHADOW, Bench, Goal
from unicorn import arm_const

VECTORS, BASELINE_VECTORS = 200_000, 1000
MODULE = """(module (memory (export "memory") 1)
  (func (export "f") (param i32 i32) (result i32)
    (i32.store (i32.const 16) (local.get 0))
    (i32.add (local.get 0) (local.get 1))))"""
ASSEMBLY = ".syntax unified\n.global f\n.thumb_func\nf: str r0, [r11, #16]\n add r0, r1\n bx lr\n"
CODE, MEMORY, STACK, RETURN = 0x1000, 0x2000_0000, 0x3000_0000, 0x1800


def usual_harness(code: bytes) -> None:
    engine = wasmtime.Engine()
    module = wasmtime.Module(engine, MODULE)
    for _ in range(BASELINE_VECTORS):
        a, b = random.getrandbits(31), random.getrandbits(31)
        store = wasmtime.Store(engine)
        exports = wasmtime.Instance(store, module, []).exports(store)
        expected = exports["f"](store, a, b) & 0xFFFF_FFFF
        emulator = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        for address, size in ((CODE, 0x1000), (MEMORY, 0x10000), (STACK, 0x10000)):
            emulator.mem_map(address, size)
        emulator.mem_write(CODE, code)
        for name, value in (("R0", a), ("R1", b), ("R11", MEMORY), ("SP", STACK + 0x8000), ("LR", RETURN | 1)):
            emulator.reg_write(getattr(arm_const, f"UC_ARM_REG_{name}"), value)
        emulator.emu_start(CODE | 1, RETURN, count=100_000)
        assert emulator.reg_read(arm_const.UC_ARM_REG_R0) == expected
        assert emulator.mem_read(MEMORY, 0x10000) == exports["memory"].read(store, 0, 0x10000)


def run(bench: Bench) -> None:
    (bench.folder / "f.s").write_text(ASSEMBLY)
    target = ("-target", "thumb-freestanding-eabi", "-mcpu=cortex_m3")
    bench.command(sys.executable, "-m", "ziglang", "cc", *target, "-c", "f.s", "-o", "f.o")()
    with open(bench.folder / "f.o", "rb") as file:
        code = ELFFile(file).get_section_by_name(".text").data()
    block = {
        "wat": MODULE,
        "compile": ["{{root}}/f.o", "{{elf}}"],
        "target": "cortex-m3",
        "memory": {"base": "r11"},
        "calls": [{"export": "f", "random": VECTORS}],
    }
    cell = {"id": "f", "wasm": block, "floor": {"emulations": VECTORS}, "timeout_secs": 600}
    (bench.folder / "oracle").mkdir()
    (bench.folder / "oracle" / "cells.json").write_text(json.dumps({"cells": [cell]}))
    # The whole command, start-up included, against the harness's loop alone.
    work = {"shadow": bench.command(SHADOW, "replay", "--candidate", "cp"), "usual": lambda: usual_harness(code)}
    seconds = bench.medians(work, rounds=min(bench.rounds, 3))
    ours = seconds["shadow"] * BASELINE_VECTORS / VECTORS
    title = f"wasm: {BASELINE_VECTORS} vectors, new engines for each"
    bench.ratio(title, seconds["usual"], "the driver's time", ours, Goal(25, more_is_better=True))
