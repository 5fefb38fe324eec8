"""From what the user typed to the binary under test: a name under `binaries`, else a path, else a command."""

import os
import re
import sys
from collections.abc import Callable, Mapping

from shadow_oracle.config.digests import file_sha256, listing_sha256, path_sha256
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.config.schema import Fields
from shadow_oracle.disk import which
from shadow_oracle.model import exactjson, placeholders
from shadow_oracle.model.cell import Binary, Settings
from shadow_oracle.model.errors import ShadowError, suggest

_SCRIPT_SUFFIXES = (".py", ".pyz", ".js", ".mjs", ".cjs", ".ts", ".jar", ".rb", ".pl", ".php", ".lua", ".sh", ".wasm")
_MODULE_PATHS = ("PYTHONPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB", "GEM_PATH", "CLASSPATH")


def host_triple() -> str:
    machine = {"arm64": "aarch64", "amd64": "x86_64"}.get(os.uname().machine, os.uname().machine)
    if sys.platform == "darwin":
        return f"{machine}-apple-darwin"
    return f"{machine}-unknown-linux-{'gnu' if 'CS_GNU_LIBC_VERSION' in os.confstr_names else 'musl'}"


def resolve_binary(settings: Settings, given: str) -> Binary:
    named = settings.config.get("binaries", {})
    if given in named:
        try:
            return _named(settings, given, named[given])
        except ShadowError as problem:
            raise named.error(given, f'binary "{given}": {problem}') from None
    # A directory that happens to share a command's name, such as ./jq/, is not meant.
    if os.sep in given or os.path.isfile(given):
        path = _executable(os.path.abspath(given))
    elif (path := which(given) or "") == "":
        hint = suggest(given, named)
        raise ShadowError(f'"{given}" is not a name under `binaries`, a file here, or a command on PATH{hint}')
    return Binary(shown_path(path) if os.sep in given else given, (path,), file_sha256(path))


def _executable(path: str) -> str:
    if not os.path.isfile(path):
        state = "is a directory" if os.path.isdir(path) else "does not exist"
        raise ShadowError(f"the binary {shown_path(path)} {state}; correct the path, or build it first")
    if not os.access(path, os.X_OK):
        raise ShadowError(f"the binary {shown_path(path)} is not executable; run chmod +x on it")
    return path


def variables(known: Mapping[str, str | None], later: Callable[[str], bool] = lambda _: False) -> placeholders.Lookup:
    """The placeholders of a binary or a plugin. Those that are `later` stay, for each cell to fill."""

    def lookup(variable: str) -> str | None:
        value = os.environ.get(variable[4:]) if variable.startswith("env.") else known.get(variable)
        if value is None and variable.startswith("env."):
            raise ShadowError(f"it uses {{{{{variable}}}}}; set {variable[4:]} in the environment")
        if value is None and variable in known:
            raise ShadowError(f"it uses {{{{{variable}}}}}; give it a `{variable}`")
        if value is None and not later(variable):
            raise ShadowError(f"unknown placeholder {{{{{variable}}}}}{suggest(variable, known)}")
        return value

    return lookup


def _argument(written: str, lookup: placeholders.Lookup, data: str) -> str:
    """An interpreter that is given no such script fails alike for both releases, and that would pass."""
    word: str = placeholders.fill(written, lookup)
    path = os.path.join(data, word)
    if os.path.isfile(path):
        return word if os.path.isabs(word) else os.path.normpath(path)
    names_a_file = written.startswith(("{{root}}/", "{{data}}/")) or word.endswith(_SCRIPT_SUFFIXES)
    if names_a_file and not os.path.exists(path) and not re.search(r"^-|[*:=]|\{\{", word):
        raise ShadowError(
            f"{shown_path(os.path.normpath(path))} does not exist; a path in `command` counts from the data directory, "
            "or from {{root}}"
        )
    return word


def _module_path(name: str, value: str, data: str) -> str:
    """Given a path that leads nowhere, an interpreter takes the installed copy of a product for both releases."""
    if name not in _MODULE_PATHS or not value or re.search(r"\{\{|\*", value):
        return value
    entries = value.split(os.pathsep)
    for index, entry in enumerate(entries):
        if entry not in ("", ".") and os.path.exists(path := os.path.normpath(os.path.join(data, entry))):
            entries[index] = path
    if not any(entry in ("", ".") or (os.path.isabs(entry) and os.path.exists(entry)) for entry in entries):
        raise ShadowError(
            f"nothing in its {name} exists ({value}); a path counts from the data directory, or from {{{{root}}}}"
        )
    return os.pathsep.join(entries)


def _installed_beside(program: str) -> list[str]:
    """In a Python virtual environment the programs are alike for every release, and the packages are the product."""
    prefix = os.path.dirname(os.path.dirname(program))
    if not os.path.isfile(os.path.join(prefix, "pyvenv.cfg")):
        return []
    import glob

    return sorted(map(os.path.basename, glob.glob(f"{glob.escape(prefix)}/lib/*/site-packages/*.dist-info")))


def _named(settings: Settings, name: str, written: Fields | str) -> Binary:
    spec: dict[str, exactjson.Json] = {"command": [written]} if isinstance(written, str) else dict(written)
    known = {"root": settings.root, "data": settings.data, "triple": host_triple(), "version": spec.get("version")}
    lookup = variables(known, placeholders.is_built_in)
    download = None
    if "url" in spec:
        from shadow_oracle.builds import pins

        pin = pins.binary_pin(settings, name)
        program, arguments, download = pins.fetch(pin), [], pin.sha256
    elif "member" in spec:
        raise ShadowError("`member` is a path inside a download, and it has no `url`; remove it")
    else:
        program = placeholders.fill(spec["command"][0], lookup)
        arguments = [_argument(word, lookup, settings.data) for word in spec["command"][1:]]
    if os.sep in program:
        program = _executable(os.path.normpath(os.path.join(settings.data, program)))
    elif (found := which(program)) is None:
        raise ShadowError(f'"{program}" is not on PATH; install it, or give its path')
    else:
        program = found
    pinned = [
        os.path.normpath(os.path.join(settings.data, path)) for path in placeholders.fill(spec.get("pin", []), lookup)
    ]
    for path in pinned:
        if not os.path.exists(path):
            raise ShadowError(f"its pin {shown_path(path)} does not exist; install it, or correct --product-root")
    env = placeholders.fill(dict(spec.get("env", {})), lookup)
    env = {name: _module_path(name, value, settings.data) for name, value in env.items()}
    sha256 = file_sha256(program)
    packages = _installed_beside(program) if os.sep in spec.get("command", [""])[0] else []
    if arguments or pinned or env or packages:
        # An interpreter is the same for both releases; what it is given makes the product.
        given = [word for word in arguments if os.path.isabs(word) and os.path.isfile(word)]
        parts = [(os.path.basename(path), path_sha256(path, any_line_ending=True)) for path in (*given, *pinned)]
        settings_text = exactjson.dumps([spec.get("command", [])[1:], spec.get("env", {})], sort=True)
        sha256 = listing_sha256(
            [("<program>", sha256), *parts, *((name, "") for name in packages), (settings_text, "")]
        )
    return Binary(
        name, (program, *arguments), sha256, spec.get("version"), env, spec.get("argv0"), tuple(pinned), download
    )
