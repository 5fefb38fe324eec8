"""The words of a program: in its files, its manual and its output, each with how likely it is to mean something to it.

What only one of the two builds holds comes first, since that is where they differ. Between two scripts, so does all
that stands in or beside a changed line.
"""

import difflib
import glob
import gzip
import os
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import compress
from typing import NamedTuple

from shadow_oracle.model.cell import Binary
from shadow_oracle.search.explore.manual import man_text
from shadow_oracle.search.explore.safety import is_harmless

_MOST_BYTES = 16 << 20  # of one side's files
_HEAD_BYTES = 1 << 20
_HAS_CONTENT, _LOADED, _CODE = 1, 2, 4  # an ELF section's type, and two of its flags
_MOST_FILES = 2000
_MOST_WORDS = 3000
_LINES_AROUND = 8
_WORD = re.compile(r"(?<![\w%\\-])[@$]?(?:[a-z][a-z0-9_]{1,23}|(?<=\$)[A-Z_]\w+)\b")
_OPTION = r"-[A-Za-z]|--[a-z][a-z0-9-]+"
_CALL = re.compile(r"(?<![\w.])([a-z]\w{1,23})\(([^()\n]{1,40})\)")
_LITERAL = re.compile(r"""(?<!\w)[a-z]?(['"])((?:\\.|(?!\1).){1,40}?)\1""")
_SOURCE_SUFFIXES = (".py", ".js", ".mjs", ".ts", ".rb", ".pl", ".pm", ".php", ".lua", ".sh", ".c", ".cc", ".go", ".rs")
_NOT_SOURCE = ("node_modules", "test", "tests", "vendor", "__pycache__")


class Vocabulary(NamedTuple):
    words: dict[str, float] = {}  # with the weight of each
    calls: dict[str, tuple[str, ...]] = {}  # name -> the separators in each form of call, as ";" for `limit(n; f)`
    options: tuple[str, ...] = ()  # that stand in its files, and perhaps in no manual
    paths: tuple[str, ...] = ()  # that a server may answer
    numbers: tuple[str, ...] = ()  # in changed lines
    aims: tuple[str, ...] = ()  # the texts and numbers in or beside changed lines
    changed: frozenset[str] = frozenset()  # words in or beside changed lines, or in one build only


class Files(NamedTuple):
    """What one build consists of."""

    strings: list[str]  # in its native code
    symbols: set[str]  # and the names of what that links to
    sources: dict[str, list[str]]  # lines, by a name that the other build's file shares


def man_page(binary: Binary, name: str) -> str:
    """The one that was installed with this very binary, since `man` would give the system's."""
    prefix = os.path.dirname(os.path.dirname(os.path.realpath(binary.command[0])))
    for path in sorted(glob.glob(f"{glob.escape(prefix)}/share/man/man[18]/{glob.escape(name)}.[18]*")):
        with suppress(OSError, EOFError), (gzip.open if path.endswith(".gz") else open)(path, "rb") as file:
            return man_text(file.read(_MOST_BYTES).decode(errors="replace"))
    return ""


def files_of(binary: Binary) -> Files:
    folders = [binary.revision.src] if binary.revision else []
    given = [word for word in binary.command[1:] if os.path.isabs(word) and os.path.isfile(word)]
    pending = [(f"program {n}", path) for n, path in enumerate(given or binary.command[:1])]
    for folder in (*folders, *binary.pinned_paths, *binary.env.get("PYTHONPATH", "").split(os.pathsep)):
        pending += _sources_in(folder) if os.path.isabs(folder) else ()
    files, left = Files([], set(), {}), _MOST_BYTES
    seen: set[str] = set()
    while pending and left > 0 and len(seen) < _MOST_FILES:
        name, path = pending.pop(0)
        if (path := os.path.realpath(path)) in seen:
            continue
        seen.add(path)
        with suppress(OSError), open(path, "rb") as file:
            left -= len(content := file.read(left))
            if b"\0" in content[:1000]:
                files.strings.extend(_strings(_constants(content)))
                files.symbols.update(symbols := _strings(content[:_HEAD_BYTES]))
                pending += _own_libraries(path, symbols) if name.startswith("program") else ()
            else:
                files.sources[name] = (text := content.decode(errors="replace")).splitlines()
                pending += _own_modules(path, text) if name.startswith("program") else ()
    return files


def _strings(content: bytes) -> list[str]:
    return [each.decode() for each in re.findall(rb"(?<![\x20-\x7e\n])[\x20-\x7e\n]{2,}+(?=\0)", content)]


def _constants(content: bytes) -> bytes:
    """The data of a 64-bit ELF file, without the names of its functions and sections. Any other file is given whole."""
    if not content.startswith(b"\x7fELF\x02\x01"):
        return content
    try:
        table, size, count = struct.unpack_from("<Q10xHH", content, 0x28)
        sections = [struct.unpack_from("<4xIQ8xQQ", content, table + n * size) for n in range(count)]
    except struct.error:
        return content
    is_data = [kind == _HAS_CONTENT and flags & (_LOADED | _CODE) == _LOADED for kind, flags, _, _ in sections]
    return b"\0".join(content[at : at + length] for *_, at, length in compress(sections, is_data)) or content


def _sources_in(folder: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in _NOT_SOURCE and not name.startswith("."))
        paths = (os.path.join(parent, name) for name in sorted(names) if name.endswith(_SOURCE_SUFFIXES))
        yield from ((prefix + os.path.relpath(path, folder), path) for path in paths)


def _own_libraries(path: str, strings: list[str]) -> Iterator[tuple[str, str]]:
    """Those that carry the program's name, as libjq does."""
    stem, prefix = os.path.basename(path)[:4], os.path.dirname(os.path.dirname(path))
    for name in strings:
        if re.fullmatch(rf"lib{re.escape(stem)}[\w.+-]*\.so[\d.]*", name):
            for pattern in ("lib", "lib/*"):
                yield from ((name, each) for each in sorted(glob.glob(f"{glob.escape(prefix)}/{pattern}/{name}")))


def _own_modules(path: str, text: str) -> Iterator[tuple[str, str]]:
    """What a Python script imports from beside itself, or from its virtual environment."""
    folder = glob.escape(os.path.dirname(path))
    for name in dict.fromkeys(re.findall(r"(?m)^\s*(?:from|import) (\w+)", text)):
        for place in (folder, f"{folder}/../lib/*/site-packages"):
            yield from ((f"{name}.py", each) for each in glob.glob(f"{place}/{name}.py"))
            for package in glob.glob(f"{place}/{name}/"):
                yield from _sources_in(package, f"{name}/")


def vocabulary(sides: Sequence[Files], manuals: Sequence[str]) -> Vocabulary:
    """Both are given for the golden, then for the candidate."""
    texts = [[*side.strings, *_literals(line for each in side.sources.values() for line in each)] for side in sides]
    old, new = (set(_WORD.findall("\n".join(each))) for each in texts)
    old_manual, new_manual = (set(_WORD.findall(each)) for each in manuals)
    documented, whole = old_manual | new_manual, {text for each in texts for text in each}
    changed, nearby = _changed_lines(sides[0].sources, sides[1].sources)
    calls: dict[str, dict[str, None]] = {}
    for name, inside in _CALL.findall("\n".join([*manuals, *sides[0].strings, *sides[1].strings])):
        calls.setdefault(name, {})["".join(re.findall(";" if ";" in inside else ",", inside))] = None
    in_one = (old ^ new) | ((old_manual ^ new_manual) & (whole | calls.keys()) if all(manuals) else set())

    def weight(word: str) -> float:
        is_named = word in whole or word in calls
        return (4 if word in documented else 1) * (1 if is_named else 0.1) * (4 if word in in_one else 1)

    words = {word: weight(word) for word in sorted(old | new | documented & calls.keys())}
    words = dict(sorted(words.items(), key=lambda pair: -pair[1])[:_MOST_WORDS])
    aims = aims_in([*changed, *nearby])
    share = sum(words.values()) / max(20, len(aims)) + 1
    words.update((word, share) for word in aims if not word.isdigit())
    everything = "\n".join(sorted(whole))
    return Vocabulary(
        words,
        {name: tuple(forms) for name, forms in calls.items() if name in words},
        tuple(dict.fromkeys(re.findall(rf"(?m)^(?:{_OPTION})$", everything))),
        tuple(dict.fromkeys(re.findall(r"(?m)^\^?(/[a-z][\w/-]{0,40})", everything))),
        tuple(dict.fromkeys(re.findall(r"(?<![\w.])\d{1,19}\b", "\n".join(changed))))[:200],
        tuple(aims),
        frozenset(in_one | set(re.findall(r"\w+", "\n".join([*changed, *nearby])))),
    )


def aims_in(lines: Sequence[str]) -> list[str]:
    """What these lines of code may compare their input with."""
    found = dict.fromkeys((*_literals(lines), *re.findall(r"(?<![\w.])\d{1,19}\b", "\n".join(lines))))
    return [word for word in found if is_harmless(word) and "\0" not in word and not re.fullmatch(_OPTION, word)]


def _literals(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        for found in _LITERAL.finditer(line[:500]):
            yield found[2].replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r")
        if pattern := re.match(r"\s*([\w|-]+)\)", line):  # a branch of a shell's `case`
            yield from pattern[1].split("|")


def _changed_lines(old: dict[str, list[str]], new: dict[str, list[str]]) -> tuple[list[str], list[str]]:
    """The lines that differ, and those around them."""
    changed: list[str] = []
    nearby: list[str] = []
    for name in sorted(old.keys() & new.keys()):
        if old[name] != new[name] and len(new[name]) < 20_000:
            for line in list(difflib.unified_diff(old[name], new[name], n=_LINES_AROUND))[2:]:
                if not line.startswith(("@@", "-#!", "+#!")):
                    (nearby if line[0] == " " else changed).append(line[1:])
    return changed, nearby
