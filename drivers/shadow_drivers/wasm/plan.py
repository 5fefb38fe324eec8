"""What a cell asks for: its modules, each with the calls to make on it. Nothing is compiled or run here."""

import os
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from shadow_drivers.wasm import reference, vectors, wast
from shadow_drivers.wasm.reference import Module
from shadow_drivers.wasm.values import BadModule, Mistake, Signature
from shadow_drivers.wasm.vectors import Call
from shadow_oracle.driver import Unrunnable, decode_file, suggest

MOST_MODULE_BYTES = 64 << 20


class Unit(NamedTuple):
    label: str  # empty when the cell has one module
    binary: bytes
    module: Module | None  # None when it is only compiled
    calls: list[Call]
    ordered: bool
    uncalled: tuple[str, ...] = ()  # the exports for which no calls could be derived


def read_units(block: Mapping[str, Any], *, derive_calls: bool) -> tuple[list[Unit], Counter[str]]:
    """Also counts the commands of a .wast file that were left out.

    With `derive_calls`, a file that makes no calls of its own has its exports called by their types.
    """
    source = block["wat"] if "wat" in block else _read(block["module"])
    if isinstance(source, bytes) or block.get("module", "").lower().endswith(".wat"):
        modules, skipped = [wast.ScriptModule(source, 1, [])], Counter[str]()
    else:
        modules, skipped = wast.read_script(source)
    if not modules:
        raise BadModule("it holds no module")
    items = {len(modules) - 1: block.get("calls", [])}
    wanted = [(each, items.get(n, [])) for n, each in enumerate(modules) if each.invocations or items.get(n)]
    units = []
    for each, listed in wanted or [(each, []) for each in modules]:
        label = f"module at line {each.line}" if len(modules) > 1 else ""
        try:
            derives = derive_calls and not wanted
            units.append(_derived_unit(label, each, block) if derives else _unit(label, each, listed, block))
        except Mistake as problem:
            raise type(problem)(f"{label}: {problem}" if label else problem) from None
    _check_names(block, [unit.module for unit in units if unit.module])
    return units, skipped


def _read(path: str) -> str | bytes:
    if not os.path.isfile(path):
        raise Unrunnable("absent-fixture", f"{path} is not a file")
    if os.path.getsize(path) > MOST_MODULE_BYTES:
        raise BadModule(f"it is larger than the limit of {MOST_MODULE_BYTES >> 20} MiB")
    with open(path, "rb") as file:
        content = file.read()
    if content.startswith(b"\0asm"):
        return content
    try:
        text = decode_file(content)
    except UnicodeDecodeError:
        raise BadModule("it is neither a wasm binary nor UTF-8 text") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _unit(label: str, written: wast.ScriptModule, items: list[dict[str, Any]], block: Mapping[str, Any]) -> Unit:
    binary = reference.assemble(written.source)
    if not written.invocations and not items:
        return Unit(label, binary, None, [], False)
    module = Module(binary, block.get("imports", {}))
    calls = []
    for export, kinds, args, asserted, line in written.invocations:
        signature = _signature(module, export, BadModule)
        if kinds != signature.params:
            raise BadModule(f'line {line}: "{export}" takes ({", ".join(signature.params)}), not ({", ".join(kinds)})')
        calls.append(Call(export, signature, [args], asserted=asserted, line=line))
    calls += [vectors.read_call(item, _signature(module, item["export"], Mistake)) for item in items]
    return Unit(label, binary, module, calls, block.get("ordered", bool(written.invocations)))


def _derived_unit(label: str, written: wast.ScriptModule, block: Mapping[str, Any]) -> Unit:
    binary = reference.assemble(written.source)
    module = Module(binary, block.get("imports", {}))
    # Compilers do not agree on how to give several results.
    callable_ = {name: of for name, of in module.exports.items() if of.is_numeric and len(of.results) <= 1}
    calls = [vectors.derived_call(name, signature) for name, signature in callable_.items()]
    uncalled = tuple(name for name in module.exports if name not in callable_)
    return Unit(label, binary, module, calls, block.get("ordered", False), uncalled)


def _signature(module: Module, export: str, blame: type[Mistake]) -> Signature:
    if export not in module.exports:
        raise blame(f'it exports no function "{export}"{suggest(export, module.exports)}')
    if not module.exports[export].is_numeric:
        raise blame(f'"{export}" takes or gives a type other than i32, i64, f32 and f64')
    return module.exports[export]


def _check_names(block: Mapping[str, Any], modules: list[Module]) -> None:
    known = {word for module in modules for name, field, _ in module.imports for word in (name, field)}
    for name in block.get("imports", {}) if modules else ():
        if name not in known:
            raise Mistake(f'it has no import "{name}"{suggest(name, known)}')
