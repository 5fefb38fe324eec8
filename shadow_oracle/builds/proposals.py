"""How to build a project that gives no `build:`, going by the files at its root."""

import glob
import json
import os
import tomllib
from collections.abc import Callable
from typing import Any, NamedTuple

from shadow_oracle.builds.git import git, records

Commands = dict[str, list[str]]  # each program that a build made, by name, with {{src}} and {{out}} in its words


class Proposal(NamedTuple):
    file: str  # the one that it goes by
    run: str
    programs: Callable[[str, str], Commands]  # asked after the build, given the source and output folders
    name: str = ""  # the project's own, which is likely to be that of its main program


def propose(src: str) -> Proposal | None:
    found = (each(src) for each in (_python, _cargo, _go, _node, _make))
    return next(filter(None, found), None)


def _document(src: str, name: str) -> dict[str, Any]:
    """Empty if it is absent or malformed. The project's own tool says best what is wrong with it."""
    try:
        with open(os.path.join(src, name), "rb") as file:
            document = tomllib.load(file) if name.endswith(".toml") else json.load(file)
    except (OSError, ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def _table(document: dict[str, Any], key: str) -> dict[str, Any]:
    return table if isinstance(table := document.get(key), dict) else {}


def _has(src: str, *names: str) -> str | None:
    return next((name for name in names if os.path.isfile(os.path.join(src, name))), None)


def _python(src: str) -> Proposal | None:
    document = _document(src, "pyproject.toml")  # projects in any language keep their linters' settings in one
    file = "pyproject.toml" if "project" in document or "build-system" in document else _has(src, "setup.py")
    run = "python3 -m venv {{out}} && {{out}}/bin/pip install ."
    return Proposal(file, run, _python_programs, str(_table(document, "project").get("name", ""))) if file else None


def _python_programs(src: str, out: str) -> Commands:
    """The project's scripts, and not those of its dependencies. Failing that, its packages that can be run."""
    from importlib.metadata import distributions

    installed = distributions(path=glob.glob(f"{glob.escape(out)}/lib/*/site-packages"))
    own = [each for each in installed if "dir_info" in (each.read_text("direct_url.json") or "")]
    files = [file.parts for each in own for file in each.files or ()]
    scripts = {parts[-1]: ["{{out}}/bin/" + parts[-1]] for parts in files if parts[-3:-1] == ("..", "bin")}
    packages = [parts[0] for parts in files if parts[1:] == ("__main__.py",)]
    return scripts or {name: ["{{out}}/bin/python", "-m", name] for name in packages}


def _cargo(src: str) -> Proposal | None:
    if not _has(src, "Cargo.toml"):
        return None
    run = "cargo build --release --target-dir {{out}}" + (" --locked" if _has(src, "Cargo.lock") else "")
    name = str(_table(_document(src, "Cargo.toml"), "package").get("name", ""))
    return Proposal("Cargo.toml", run, lambda _, out: _programs_in(out, "release"), name)


def _go(src: str) -> Proposal | None:
    run = "go build -o {{out}}/bin/ ./..."
    return Proposal("go.mod", run, lambda _, out: _programs_in(out, "bin")) if _has(src, "go.mod") else None


def _is_program(path: str) -> bool:
    is_library = path.endswith((".so", ".dylib", ".la")) or ".so." in os.path.basename(path)
    return os.path.isfile(path) and os.access(path, os.X_OK) and not is_library


def _programs_in(out: str, folder: str) -> Commands:
    paths = filter(_is_program, glob.glob(f"{glob.escape(out)}/{folder}/*"))
    return {name: ["{{out}}/" + f"{folder}/{name}"] for name in map(os.path.basename, paths)}


def _node(src: str) -> Proposal | None:
    package = _document(src, "package.json")
    name = str(package.get("name", "")).rpartition("/")[2]
    scripts = package.get("bin") or package.get("main")
    if not scripts:
        return None
    steps = []
    if any(package.get(key) for key in ("dependencies", "devDependencies", "optionalDependencies", "workspaces")):
        steps.append("npm ci" if _has(src, "package-lock.json", "npm-shrinkwrap.json") else "npm install")
    if "build" in _table(package, "scripts"):
        steps.append("npm run build")
    named = scripts if isinstance(scripts, dict) else {name: scripts}
    commands = {key: ["node", "{{src}}/" + os.path.normpath(str(path))] for key, path in named.items()}
    return Proposal("package.json", " && ".join(steps), lambda *_: commands, name)


def _make(src: str) -> Proposal | None:
    file = _has(src, "GNUmakefile", "makefile", "Makefile")
    return Proposal(file, "make", _programs_made) if file else None


def _programs_made(src: str, _: str) -> Commands:
    made = [path for path in records(git(src, "ls-files", "-z", "--others")) if _is_program(os.path.join(src, path))]
    return {os.path.basename(path): ["{{src}}/" + path] for path in sorted(made, key=len, reverse=True)}
