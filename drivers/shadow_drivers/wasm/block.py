"""The `wasm` block: its shape, and all that can be checked without opening the module."""

import os
from typing import Any

from shadow_drivers.wasm import target
from shadow_drivers.wasm.abi import REGISTER_LISTS
from shadow_oracle.driver import (
    ENV,
    Checked,
    Choice,
    Either,
    Fields,
    Flag,
    Integer,
    ListOf,
    Loading,
    MapOf,
    Name,
    Record,
    Regex,
    Shell,
    Text,
    suggest,
)

MOST_RANDOM = 100_000_000
# For the default timeout, on a slow and busy machine.
_SECONDS_PER_LEG, _SECONDS_WITHOUT_CALLS, _RANDOM_CALLS_PER_SECOND = 120, 300, 5000
_LEG_KEYS = ("compile", "run", "env", "refuses")


def _registers(doc: str) -> ListOf:
    return ListOf(Name(), doc, single=True)


_ROWS = Either(ListOf(Text()), Text())
_CALL = Record(
    {
        "export": Text("The exported function."),
        "args": ListOf(_ROWS, "Lists of arguments, one list a call.", single=True),
        "edges": Flag("Call it with the edge values of its types, in combination."),
        "random": Integer("How many calls to make with random arguments.", least=0, most=MOST_RANDOM),
        "seed": Integer("For `random`. Default: 0."),
        "range": ListOf(_ROWS, "[least, most] for all generated integers, or one for each argument.", least=1),
    },
    required=("export",),
)
_ABI = Record(
    {
        "args": _registers("Registers for integer arguments; the rest go on the stack."),
        "result": _registers("Registers for integer results."),
        "float": Choice(("soft", "hard", "single"), "Which floats go in float registers: none, all, or f32 alone."),
        "float_args": _registers("Registers for float arguments."),
        "float_result": _registers("Registers for float results."),
        "pairs": Choice(("even", "packed"), "Whether a 64-bit value starts at an even place in `args`."),
        "callee_saved": _registers("Registers that a call must preserve, beside the SP."),
        "stack_align": Integer("The SP must be a multiple of this when an import is called.", least=1, most=16),
        "registers": MapOf(Name(), "Register -> the number or symbol that it holds as each call starts."),
        "poison": Flag("Fill the other registers and the stack with junk. Default: true."),
    },
    "Overrides of the target's calling convention.",
)
_PLACE = {
    "base": Name("The register that holds its address, its symbol, or the address itself."),
    "pointer": Name("The symbol of a variable that holds its address."),
    "load": Flag("Whether the harness writes its first content. Default: if it lies in no section and has no `init`."),
}
_MEMORY = Record(
    {
        **_PLACE,
        "size": Name("The register that holds its size in bytes."),
        "pages": Integer("How many 64 KiB pages to map, for a memory that grows.", least=1, most=4096),
        "seed": Either(Choice(("random",)), MapOf(Checked(bytes.fromhex)), doc="`random`, or offset -> bytes in hex."),
        "compare": Either(Flag(), ListOf(Integer(least=0)), doc="False, or the offsets [from, to] to compare."),
    },
    "Where the compiled code keeps its linear memory, which is then compared after each call.",
    one_of=("base", "pointer"),
)
_GLOBALS = Record(
    {**_PLACE, "slot": Integer("The least bytes that each takes. Default: 4.", least=4, most=64)},
    "Where the compiled code keeps its globals, in order, which are then compared after each call.",
    one_of=("base", "pointer"),
)
_COMMAND = {
    "compile": ListOf(Text(), "Arguments to the binary under test, with {{module}} and {{elf}}."),
    "run": Shell("In place of `compile`: a shell line that uses {{bin}}."),
    "env": ENV,
    "refuses": Regex("The compiler must fail, with output that matches this."),
}
_LEG = Record(
    {**_COMMAND, "args": ListOf(Text(), "Arguments after those of `compile`.")}, exclusive=[("compile", "run")]
)
_INIT = Record({"symbol": Name("The routine."), "until": Name("A symbol at which it is done.")}, required=("symbol",))
_RAM = Record(
    {"at": Integer("Its address.", least=0, most=1 << 40), "size": Integer("Its bytes.", least=1, most=256 << 20)},
    required=("at", "size"),
)
SCHEMA = Record(
    {
        "module": Name("A .wat, .wasm or .wast file."),
        "wat": Name("In place of `module`: its text."),
        **_COMMAND,
        "target": Choice(target.NAMES, "The processor."),
        "abi": _ABI,
        "calls": ListOf(_CALL, "What to call, and with what. Default: every export, by its types.", single=True),
        "ordered": Flag("Make the calls on one instance, in order. Default: only for a .wast file."),
        "memory": _MEMORY,
        "globals": _GLOBALS,
        "ram": ListOf(_RAM, "More memory to map.", single=True),
        "init": Either(Name(), _INIT, doc="A routine to run first."),
        "imports": MapOf(ListOf(Text(), single=True), "module.name -> what it returns. Default: 0.", verbatim=True),
        "symbols": MapOf(Name(), "Export or import -> its symbol. Default: its own name.", verbatim=True),
        "symbol_prefix": Text("What stands before an export's name in its symbol."),
        "trap_symbols": ListOf(Name(), "Functions that the compiled code calls in order to trap.", single=True),
        "legs": MapOf(_LEG, "Name -> one way to compile. Each is held to the reference."),
        "identical": Flag("True: all legs give the same bytes. False: each differs from the first."),
        "fuel": Integer("How many wasm instructions a call may take under wasmtime.", least=1, most=1 << 50),
        "max_instructions": Integer("How many a compiled call may take.", least=1, most=1 << 60),
    },
    "Compile a wasm module, run the output in an emulator, and compare it with wasmtime.",
    required=("target",),
    one_of=("module", "wat"),
    exclusive=[("compile", "run")],
)


def prepare(block: Fields, loading: Loading) -> dict[str, Any]:
    loading.declare("module", "elf")
    _check_registers(block)
    _check_memory(block.get("memory"))
    legs = {name: _leg(block, leg) for name, leg in (block.get("legs") or {"": block}).items()}
    compiling = sum("refuses" not in leg for leg in legs.values())
    if "identical" in block and compiling < 2:
        raise block.error("identical", "`identical` compares legs, so it needs two or more that compile")
    if block.get("calls") == [] and compiling and "identical" not in block and _is_plain_module(block):
        raise block.error("calls", "this cell would check nothing; leave `calls` out to have every export called")
    for call in block.get("calls", ()):
        for key, needs in (("seed", ("random",)), ("range", ("edges", "random"))):
            if key in call and not any(map(call.get, needs)):
                raise call.error(key, f"`{key}` has no effect without {' or '.join(needs)}")
    loading.timeout = len(legs) * _seconds_per_leg(block)
    prepared = {key: value for key, value in block.items() if key not in _LEG_KEYS} | {"legs": legs}
    if isinstance(block.get("init"), str):
        prepared["init"] = {"symbol": block["init"]}
    if "module" in block:
        prepared["module"] = _module_path(block, loading)
    return prepared


def _seconds_per_leg(block: Fields) -> int:
    if "calls" not in block:  # how much work the module brings is not known yet
        return _SECONDS_WITHOUT_CALLS
    random_calls: int = sum(call.get("random", 0) for call in block["calls"])
    return _SECONDS_PER_LEG + random_calls // _RANDOM_CALLS_PER_SECOND


def _is_plain_module(block: Fields) -> bool:
    return bool(block.get("module", "").lower().endswith((".wat", ".wasm")))


def _module_path(block: Fields, loading: Loading) -> str:
    name: str = block["module"]
    if name in loading.definition.get("files", {}):
        return os.path.join("{{work}}", name)
    return name if "{{" in name.removeprefix("{{data}}/") else loading.file(name, block.where("module"))


def _leg(block: Fields, own: Fields) -> dict[str, Any]:
    inherited = ("refuses",) if "compile" in own or "run" in own else _LEG_KEYS
    leg = {key: source[key] for source, keys in ((block, inherited), (own, _LEG_KEYS)) for key in keys if key in source}
    leg["env"] = {**block.get("env", {}), **own.get("env", {})}
    if "compile" not in leg and "run" not in leg:
        raise own.error(None, 'wasm needs "compile": the arguments to the compiler, with {{module}} and {{elf}}')
    if "args" in own:
        if "run" in leg:
            raise own.error("args", "`args` add to `compile`; with `run`, give the leg an `env` or a `run` of its own")
        leg["compile"] = [*leg["compile"], *own["args"]]
    if leg.get("refuses", "-").lower() in ("", "true", "false", "yes", "no"):
        raise own.error("refuses", "`refuses` is a regex for the compiler's message, so that a crash is no refusal")
    return leg


def _check_registers(block: Fields) -> None:
    processor = target.load(block["target"])
    abi, memory = block.get("abi", {}), block.get("memory", {})
    written = [(abi, key, list(abi[key])) for key in (*REGISTER_LISTS, "registers") if key in abi]
    if "size" in memory:
        written.append((memory, "size", [memory["size"]]))
    for fields, key, words in written:
        try:
            # The SP is always checked, and users list it.
            names = processor.registers(word for word in words if key != "callee_saved" or word.lower() != "sp")
        except KeyError as problem:
            hint = suggest(problem.args[0], [*processor.general, *processor.floating])
            raise fields.error(key, f'{processor.name} has no register "{problem.args[0]}" for {key}{hint}') from None
        if len(set(names)) < len(names):
            raise fields.error(key, f"{key} names a register twice")
        if key in REGISTER_LISTS:
            fields[key] = names
    if abi.get("float", "soft") != "soft" and not processor.floating:
        raise abi.error("float", f"{processor.name} has no float registers")


def _check_memory(memory: Fields | None) -> None:
    if memory is None:
        return
    if isinstance(compared := memory.get("compare"), list) and (len(compared) != 2 or compared[0] >= compared[1]):
        raise memory.error("compare", "compare must be true, false, or two rising offsets: [from, to]")
    for offset in seed if isinstance(seed := memory.get("seed"), dict) else ():
        try:
            if int(offset, 0) < 0:
                raise ValueError
        except ValueError:
            raise memory.error("seed", f'"{offset}" is not an offset; write 16 or 0x10') from None
