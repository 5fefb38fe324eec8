"""A processor and its calling convention, read from `targets/NAME.yaml`."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from shadow_oracle.driver import AnyJson, read_file

_FOLDER = os.path.join(os.path.dirname(__file__), "targets")
NAMES = sorted(name.removesuffix(".yaml") for name in os.listdir(_FOLDER) if name.endswith(".yaml"))
_RANGE = re.compile(r"([a-z]+)(\d{1,2})-\1?(\d{1,2})")
_NUMBERED = re.compile(r"([a-z]+)(\d{1,2})")


class Target(NamedTuple):
    name: str
    family: str
    mode: str
    elf_machine: str
    word_bytes: int
    link: str
    general: list[str]
    floating: list[str]
    traps: list[dict[str, Any]]
    trap_exceptions: list[int]
    nop: int
    abi: dict[str, Any]
    cpu: str | None = None
    code_bit: int = 0
    float_bytes: int = 4
    boxes_f32: bool = False
    exception_skips: int = 0
    doubles: str = ""
    aliases: Mapping[str, str] = {}
    views: Mapping[str, str] = {}
    start: Mapping[str, int] = {}
    pointers: Mapping[str, str] = {}
    float_flags: Mapping[str, int] = {}
    float_control: Mapping[str, int] = {}
    conditions: str = ""
    spare: Sequence[str] = ()
    vectors: Sequence[str] = ()
    thumb_traps: Sequence[dict[str, Any]] = ()

    @property
    def has_thumb(self) -> bool:
        return self.family == "arm"

    def registers(self, written: Iterable[str]) -> list[str]:
        """Registers under the names that the target's file uses. Raises `KeyError` with a word that names none."""
        found: list[str] = []
        for word in _expanded(written):
            name = self.aliases.get(word, word)
            numbered = _NUMBERED.fullmatch(name)
            if numbered and numbered[1] == self.doubles:
                names = [f"s{2 * int(numbered[2]) + half}" for half in (0, 1)]
            else:
                names = [self.views[numbered[1]] + numbered[2] if numbered and numbered[1] in self.views else name]
            if not all(name in self.general or name in self.floating for name in names):
                raise KeyError(word)
            found += names
        return found

    def as_register(self, word: str) -> str | None:
        try:
            (name,) = self.registers([word])
        except (KeyError, ValueError):
            return None
        return name


def _expanded(written: Iterable[str]) -> list[str]:
    names = []
    for word in map(str.lower, written):
        found = _RANGE.fullmatch(word)
        numbers = range(int(found[2]), int(found[3]) + 1) if found else ()
        names += [f"{found[1]}{number}" for number in numbers] if found and numbers else [word]
    return names


def _with_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_numbers, value))
    return int(value, 16) if isinstance(value, str) and value.startswith("0x") else value


def _description(name: str) -> dict[str, Any]:
    own: dict[str, Any] = _with_numbers(AnyJson().read(read_file(os.path.join(_FOLDER, f"{name}.yaml"))))
    inherited = _description(own.pop("like")) if "like" in own else {}
    return {**inherited, **own, "abi": {**inherited.get("abi", {}), **own.get("abi", {})}}


@cache
def load(name: str) -> Target:
    described = _description(name)
    aliases = {
        alias: register
        for written, registers in described.get("aliases", {}).items()
        for alias, register in zip(_expanded([written]), _expanded([registers]), strict=True)
    }
    lists = {key: _expanded(described.get(key, ())) for key in ("general", "floating", "spare", "vectors")}
    return Target(name, **{**described, **lists, "aliases": aliases})
