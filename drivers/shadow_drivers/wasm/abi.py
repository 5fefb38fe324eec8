"""Where each argument and result of a signature goes, under a target's convention and a cell's overrides."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from shadow_drivers.wasm.target import Target
from shadow_drivers.wasm.values import BITS, BadModule

REGISTER_LISTS = ("args", "result", "float_args", "float_result", "callee_saved")


class Piece(NamedTuple):
    """Some bytes of the values, as `values.layout` packs them, in a register or at an offset from the SP."""

    offset: int
    size: int
    place: str | int


class Abi:
    def __init__(self, target: Target, overrides: Mapping[str, Any], elf_flags: int) -> None:
        self.target = target
        flags = dict(target.float_flags)
        stated = elf_flags & flags.pop("mask", 0)
        implied = {"float": next((name for name, bits in flags.items() if bits == stated), target.abi["float"])}
        if "float_args" in overrides or "float_result" in overrides:
            implied = {"float": "hard"}
        settings = {**target.abi, **implied, **overrides}
        self.lists = {key: target.registers(settings[key]) for key in REGISTER_LISTS}
        self.even_pairs = settings["pairs"] == "even"
        self.hard_kinds = {"soft": (), "single": ("f32",), "hard": ("f32", "f64")}[settings["float"]]
        self.floats_overflow_to_registers = settings.get("float_overflow") == "registers"
        self.poison: bool = settings.get("poison", True)
        self.callee_saved = self.lists.pop("callee_saved")
        self.stack_align: int = settings["stack_align"]
        self.float_control = {} if "callee_saved" in overrides else target.float_control
        if "callee_saved" not in overrides:
            if self.hard_kinds:
                self.callee_saved += target.registers(settings.get("float_callee_saved", ()))
            passing = {name for names in self.lists.values() for name in names}
            self.callee_saved = [name for name in self.callee_saved if name not in passing]

    def arguments(self, kinds: Sequence[str]) -> list[Piece]:
        return self._placed(kinds, self.lists["args"], self.lists["float_args"])

    def results(self, kinds: Sequence[str]) -> list[Piece]:
        pieces = self._placed(kinds, self.lists["result"], self.lists["float_result"])
        if any(isinstance(piece.place, int) for piece in pieces):
            raise BadModule(
                f"the results ({', '.join(kinds)}) need more registers than abi.result and float_result name"
            )
        return pieces

    def _placed(self, kinds: Sequence[str], general: list[str], floating: list[str]) -> list[Piece]:
        word = self.target.word_bytes
        pieces: list[Piece] = []
        free_floats = dict(enumerate(floating))
        used = stack = 0
        for index, kind in enumerate(kinds):
            offset, size = 8 * index, BITS[kind] // 8
            if kind in self.hard_kinds:
                if taken := self._take_floats(free_floats, size):
                    share = size // len(taken)
                    pieces += [Piece(offset + share * part, share, name) for part, name in enumerate(taken)]
                    continue
                free_floats.clear()
            if kind not in self.hard_kinds or self.floats_overflow_to_registers:
                is_pair = size > word
                if is_pair and self.even_pairs:
                    used = used + used % 2 if used + used % 2 + 2 <= len(general) else len(general)
                for name in general[used : used + (2 if is_pair else 1)]:
                    pieces.append(Piece(offset, share := min(size, word), name))
                    offset, size, used = offset + share, size - share, used + 1
            if size:
                slot = max(size, word)
                stack += -stack % slot
                pieces.append(Piece(offset, size, stack))
                stack += slot
        return pieces

    def _take_floats(self, free: dict[int, str], size: int) -> list[str]:
        """The first free register, or aligned pair: an f32 fills the gap that an earlier f64 left."""
        count = max(1, size // self.target.float_bytes)
        for first in free:
            if first % count == 0 and first + count - 1 in free:
                return [free.pop(first + part) for part in range(count)]
        return []
