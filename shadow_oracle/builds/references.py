"""The code that a script reaches for: the files that it names, and the modules that it imports.

This reads text and runs nothing, so it can miss some. It says so for any script that shows a sign of reaching further.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_SCRIPTS = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".pm", ".php", ".lua", ".tcl", ".awk")
_CODE = (*_SCRIPTS, ".pyz", ".jar", ".class", ".wasm", ".node", ".so", ".dylib", ".dll")
_SYSTEM = r"/(?:dev|proc|sys|etc|s?bin|lib(?:64)?|usr/s?bin|usr/lib(?:64|/[^/]*-linux-[^/]*)|System)(?:/|$)"
_SHARED_FOLDERS = r"/(?:tmp|var(?:/\w+)?|usr(?:/local)?(?:/\w+)?|opt|home(?:/[^/]+)?|root|run)?"
_WORD = r"[\w@+./-]+"
_QUOTED_PATH = r"""(?<=['"])/[^'"\n$]+(?=['"])"""
_PYTHON_IMPORT = r"(?m)(?:^|[;:])[ \t]*(?:from[ \t]+(\.*\w++)[\w.]*[ \t]+import|import[ \t]+([\w., ]+))|\s-m[ \t]+(\w+)"
_NODE_IMPORT = r"""(?:\brequire\s*\(|\bfrom|\bimport\s*+\(?)\s*['"]((?:@[\w.-]+/)?\w[\w.-]*)"""
_PERL_IMPORT = r"(?m)^[ \t]*(?:use|require)\s+([A-Z]\w*)"
_REACHES_FURTHER = (
    r"\$\{?0|BASH_SOURCE|\b(?:exec[a-z]*|source|eval|require\w*|include\w*|dofile|subprocess|importlib|runpy|system"
    r"|__file__|__import__|__dirname|java|node|python[\d.]*|ruby|perl|php)\b|sys\.path|(?m:^[ \t]*(?:\.\s|use\s+[A-Z]))"
    r"""|\b(?:from|import)\s*\(?['"]"""
)
_PLACED = r"^\.\./|^/|\.py[co]$|\.pth$|\.dist-info/(?:RECORD|INSTALLER|REQUESTED|direct_url\.json|uv_\w+\.json)$"
_MOST_WORDS = 5000


class Reached(NamedTuple):
    paths: list[str]  # files of code, and folders
    stands_alone: bool  # it shows no sign of running code that is not its own


def is_code(path: str) -> bool:
    name = os.path.basename(path)
    return name.endswith(_CODE) or ".so." in name or ("." not in name and os.access(path, os.X_OK))


def is_system_path(path: str) -> bool:
    """What belongs to the machine, or is shared by all that is installed on it."""
    return bool(re.match(_SYSTEM, path) or re.fullmatch(_SHARED_FOLDERS, path))


def of_script(path: str, text: str) -> Reached:
    text = re.sub(r"(?m)^[ \t]*#.*", "", text)
    paths = named_paths(path, text)
    home = os.path.dirname(os.path.realpath(path))
    bases = [home, *filter(os.path.isdir, paths), *_nearby(home)]
    modules = {
        name.strip().lstrip(".").partition(".")[0].partition(" ")[0]
        for groups in re.findall(_PYTHON_IMPORT, text)
        for name in ",".join(groups).split(",")
    } - {"", *sys.stdlib_module_names}
    for module in sorted(modules | set(re.findall(_PERL_IMPORT, text))):
        paths += _existing(f"{base}/{module}{suffix}" for base in bases for suffix in ("", ".py", ".pm"))
    for package in sorted(set(re.findall(_NODE_IMPORT, text))):
        paths += _existing(f"{folder}/node_modules/{package}" for folder in _upwards(home))[:1]
    return Reached(paths, not paths and not modules and not re.search(_REACHES_FURTHER, text))


def named_paths(path: str, text: str) -> list[str]:
    """A path in a script usually follows an expression for the script's own folder, or for the one above it."""
    home = os.path.dirname(os.path.realpath(path))
    finds_itself = re.search(r"\$\{?0|BASH_SOURCE|__file__|__FILE__|__DIR__|__dirname|FindBin|/proc/self/exe", text)
    words = dict.fromkeys(re.findall(_QUOTED_PATH, text) + re.findall(_WORD, text))
    found = []
    for word in [word for word in words if "/" in word or word.endswith(_CODE)][:_MOST_WORDS]:
        # In `$HERE/lib/main.py`, the variable's name is the first part of the word.
        relatives = dict.fromkeys((word.lstrip("/"), word.partition("/")[2]))
        bases = [home, *_nearby(home)] if finds_itself or word.endswith(_CODE) else [home] * word.startswith(".")
        stems = [word] if word.startswith("/") else []
        stems += [os.path.normpath(f"{base}/{relative}") for base in bases for relative in relatives if relative]
        suffixes = ("", ".js", ".rb") if word.startswith((".", "/")) else ("",)
        for candidate in _existing(stem + suffix for stem in stems for suffix in suffixes):
            is_above = (home + os.sep).startswith(candidate.rstrip(os.sep) + os.sep)
            if not is_above and not is_system_path(candidate) and (os.path.isdir(candidate) or is_code(candidate)):
                found.append(candidate)
    return found


def of_virtual_environment(prefix: str) -> Reached:
    """Its packages, and the sources of those that are installed in place (`pip install -e`)."""
    import glob

    own = glob.glob(f"{glob.escape(prefix)}/lib/*/site-packages")
    paths = own[:]
    for folder in own:
        for pointer in sorted(
            glob.glob(f"{glob.escape(folder)}/*.pth") + glob.glob(f"{glob.escape(folder)}/__editable__*.py")
        ):
            with suppress(OSError), open(pointer, errors="replace") as file:
                for source in _existing(re.findall(f"(?m)^/.+|{_QUOTED_PATH}", file.read())):
                    paths += _packages_in(source)
    with open(f"{prefix}/pyvenv.cfg", errors="replace") as file:
        is_isolated = re.search(r"(?im)^include-system-site-packages\s*=\s*false", file.read()) is not None
    return Reached(paths, is_isolated and bool(own) and paths == own)


def installed_files(prefix: str) -> Iterator[str]:
    """What was installed among a virtual environment's packages, data files too, as each package's RECORD lists it.

    Files that hold the environment's own path are left out, and so is whatever a program has written there since.
    """
    import csv
    import glob

    for record in sorted(glob.glob(f"{glob.escape(prefix)}/lib/*/site-packages/*.dist-info/RECORD")):
        packages = os.path.dirname(os.path.dirname(record))
        with suppress(OSError, csv.Error), open(record, errors="replace", newline="") as file:
            names = [row[0] for row in csv.reader(file) if row and not re.search(_PLACED, row[0])]
            yield from filter(os.path.isfile, (f"{packages}/{name}" for name in names))


def _packages_in(source: str) -> list[str]:
    """A project's top folder also holds tests, data directories and other builds, which are not what it runs."""
    if os.path.isfile(source) or os.path.exists(f"{source}/__init__.py") or os.path.basename(source) == "src":
        return [source]
    inside = (os.path.join(source, name) for name in sorted(os.listdir(source)) if not name.startswith("test"))
    return [path for path in inside if path.endswith(".py") or os.path.exists(f"{path}/__init__.py")]


def _nearby(home: str) -> list[str]:
    """Where a script in `bin/` or the like keeps the rest of its program."""
    if os.path.basename(home) not in ("bin", "sbin", "exe", "scripts", "libexec"):
        return []
    prefix = os.path.dirname(home)
    return [prefix, *_existing(f"{prefix}/{name}" for name in ("lib", "src"))]


def _upwards(folder: str) -> Iterator[str]:
    while folder != os.sep:
        yield folder
        folder = os.path.dirname(folder)


def _existing(paths: Iterator[str] | list[str]) -> list[str]:
    return list(filter(os.path.exists, paths))
