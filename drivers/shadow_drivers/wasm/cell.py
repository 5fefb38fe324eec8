"""Runs one cell: every leg on every module, gathered into one capture."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from shadow_drivers.wasm import elf, findings, target
from shadow_drivers.wasm.compiler import compile_module
from shadow_drivers.wasm.differential import Differential
from shadow_drivers.wasm.findings import Mismatch
from shadow_drivers.wasm.image import Image
from shadow_drivers.wasm.plan import Unit, read_units
from shadow_drivers.wasm.values import BadModule, Mistake
from shadow_oracle.driver import Broken, Capture, Context, Json, Unrunnable

_NAMED_EXPORTS = 5


class CellRun:
    def __init__(self, block: Mapping[str, Any], legs: Mapping[str, Mapping[str, Any]], context: Context) -> None:
        self.block, self.legs, self.context = block, legs, context
        self.target = target.load(block["target"])
        self.status: int | str = 0
        self.listings: list[list[Json]] = []
        self.unsettled: list[str] = []
        self.unlinked: str | None = None
        self.calls = self.mismatches = self.inconclusive = 0
        self.has_unchecked_memory = False

    def capture(self) -> Capture:
        only_compiles = "identical" in self.block or all("refuses" in leg for leg in self.legs.values())
        units, skipped = read_units(self.block, derive_calls=not only_compiles and "calls" not in self.block)
        if not only_compiles and not any(unit.calls for unit in units):
            if "calls" in self.block:
                raise Mistake("it brings no calls, so nothing would be checked; add some, or leave `calls` out")
            raise BadModule("it exports no function that takes numbers and gives at most one, so nothing can be called")
        parts = {unit.label: self._run_unit(unit) for unit in units}
        if self.unsettled and not self.listings:
            more = f" (and {len(self.unsettled) - 1} more calls)" if len(self.unsettled) > 1 else ""
            raise Unrunnable("unmet-precondition", f"{self.unsettled[0]}{more}")
        if self.unlinked:  # or else accepting the mismatches would let these calls pass unseen
            self._note("linking", [Mismatch("linking", "code that can be run", self.unlinked)])
        body = {"calls": self.calls, "mismatches": self.mismatches, **parts.get("", {"modules": parts})}
        if skipped:
            body["skipped"] = dict(sorted(skipped.items()))
        if unchecked := "; ".join(self._unchecked(units, skipped)):
            self.context.caution(unchecked)
        return Capture(self.status, body={"json": body}, reference=findings.capped(self.listings))

    def _unchecked(self, units: list[Unit], skipped: Counter[str]) -> Iterator[str]:
        """What a pass of this cell does not cover, for the reports."""
        left_out = {command: count for command, count in sorted(skipped.items()) if command.startswith("assert_")}
        if left_out:
            count, were_run = sum(left_out.values()), sum(c.asserted is not None for u in units for c in u.calls)
            yield f"{count} of {count + were_run} assertions not run ({_counted(left_out)})"
        if others := {command: count for command, count in sorted(skipped.items()) if command not in left_out}:
            yield f"commands not run ({_counted(others)})"
        if uncalled := [export for unit in units for export in unit.uncalled]:
            more = f" and {len(uncalled) - _NAMED_EXPORTS} more" if len(uncalled) > _NAMED_EXPORTS else ""
            yield f"exports not called, because of their types: {', '.join(uncalled[:_NAMED_EXPORTS])}{more}"
        if self.inconclusive:
            yield f"{self.inconclusive} of {self.calls + self.inconclusive} calls gave no outcome to compare"
        if self.has_unchecked_memory:
            yield "the module's memory was not compared (`memory` says where it is)"

    def _note(self, path: str, mismatches: list[Mismatch]) -> None:
        self.mismatches += len(mismatches)
        self.listings += [[findings.item(path, mismatch)] for mismatch in mismatches]

    def _run_unit(self, unit: Unit) -> dict[str, Json]:
        parts: dict[str, dict[str, Json]] = {}
        outputs: dict[str, bytes] = {}
        for name, leg in self.legs.items():
            prefix = f"{name}: " if name else ""
            compiled = compile_module(self.context, unit.binary, leg)
            self.status = self.status or compiled.status
            if compiled.elf is None:
                self._note(f"{prefix}compile", [compiled.mismatch] if compiled.mismatch else [])
                parts[name] = {"refused": compiled.status != 0}
                continue
            outputs[name] = compiled.elf
            parts[name] = self._run_calls(unit, compiled.elf, prefix)
        if "identical" in self.block:
            self._compare_legs(outputs)
        return parts.get("", {"legs": parts})

    def _run_calls(self, unit: Unit, output: bytes, prefix: str) -> dict[str, Json]:
        if unit.module is None:
            return {}
        differential = Differential(unit.module, output, self.target, self.block, unit.ordered)
        started = differential.program.machine.emulations
        self._note(f"{prefix}start-up", differential.start())
        for call in unit.calls if differential.program.failed_start is None else ():
            differential.run(call, self.context.remaining)
        self.context.count("emulations", differential.program.machine.emulations - started)
        self.context.count("wasmtime_calls", sum(instance.calls for instance in differential.instances))
        self.unsettled += differential.unsettled
        self.unlinked = self.unlinked or differential.unlinked
        for tally in differential.tallies.values():
            self.calls += tally.calls
            self.inconclusive += tally.inconclusive.total()
            self.mismatches += tally.mismatches
            if tally.mismatches:
                self.listings.append(list(tally.listing(prefix)))
        part: dict[str, Json] = {"exports": {name: tally.summary() for name, tally in differential.tallies.items()}}
        if unit.module.copy.has_memory:
            part["memory"] = "compared" if differential.compares_memory else "not compared"
            self.has_unchecked_memory |= unit.module.copy.writes and "memory" not in self.block
        return part

    def _compare_legs(self, outputs: Mapping[str, bytes]) -> None:
        """By what is loaded, so that a recorded command line or a file name makes no difference."""
        loaded = {name: elf.load(output, self.target, {}) for name, output in outputs.items()}
        if not all(any(section.executable for section in image.sections) for image in loaded.values()):
            raise Broken("the compiler's output holds no code, so `identical` would compare nothing")
        (first, image), *others = loaded.items()
        for name, other in others:
            difference = _first_difference(image, other)
            if self.block["identical"] and difference:
                self._note(f"{name}: code", [Mismatch("code", f"the bytes of {first}", difference)])
            elif not self.block["identical"] and not difference:
                self._note(f"{name}: code", [Mismatch("code", f"other bytes than {first}", "the same bytes")])


def _counted(commands: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {command}" for command, count in commands.items())


def _first_difference(image: Image, other: Image) -> str | None:
    for one, two in zip(image.sections, other.sections, strict=False):
        if one.content != two.content:
            pairs = enumerate(zip(one.content, two.content, strict=False))
            at = next((at for at, (a, b) in pairs if a != b), min(len(one.content), len(two.content)))
            return f"others, from {other.describe(two.address + at)}"
    if [section[1:3] for section in image.sections] != [section[1:3] for section in other.sections]:
        return "other sections, or sections at other places"
    return None if image.undefined == other.undefined else "references to other undefined symbols"
