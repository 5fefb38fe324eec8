"""From what the user typed to the binary: a name under `binaries`, a revision, a URL, a path or a command."""

import os
import re

from shadow_oracle.builds import typed_commands
from shadow_oracle.builds.folders import own_folders
from shadow_oracle.builds.variables import host_triple, variables
from shadow_oracle.config.digests import file_sha256, listing_sha256, path_sha256
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.disk import which
from shadow_oracle.model import exactjson, placeholders
from shadow_oracle.model.cell import Binary
from shadow_oracle.model.errors import ShadowError, suggest
from shadow_oracle.model.settings import BinarySpec, Settings

_SCRIPT_SUFFIXES = (".py", ".pyz", ".js", ".mjs", ".cjs", ".ts", ".jar", ".rb", ".pl", ".php", ".lua", ".sh", ".wasm")
_MODULE_PATHS = ("PYTHONPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB", "GEM_PATH", "CLASSPATH")


def resolve_binary(settings: Settings, given: str, program: str | None = None) -> Binary:
    """`program` chooses among those that a revision builds, if it has no `build` and there are several."""
    meant = meaning_of(settings, given)
    is_a_file = meant in settings.binaries or os.path.isfile(meant)
    if re.match(r"(?i)https?://", meant) and not is_a_file:
        from shadow_oracle.builds import urls

        return urls.resolve(meant)
    if meant.startswith("git:") and not is_a_file:
        from shadow_oracle.builds import revisions

        binary = revisions.resolve(settings, meant, program)._replace(name=given)
    else:
        binary = _on_disk(settings, given)
    return binary._replace(folders=own_folders(binary))


def meaning_of(settings: Settings, given: str) -> str:
    """A name under `binaries` may stand for a revision or a URL."""
    written = settings.config.get("binaries", {}).get(given)
    return written if isinstance(written, str) and re.match(r"git:|(?i:https?://)", written) else given


def _on_disk(settings: Settings, given: str) -> Binary:
    named = settings.binaries
    if given in named:
        try:
            return _named(settings, given, named[given])
        except ShadowError as problem:
            raise settings.config["binaries"].error(given, f'binary "{given}": {problem}') from None
    if typed_commands.is_command_line(given):
        return _named(settings, given, typed_commands.spec_of(given))
    # A directory that happens to share a command's name, such as ./jq/, is not meant.
    if os.sep in given or os.path.isfile(given):
        try:
            path = _executable(os.path.abspath(given))
        except ShadowError as problem:
            raise ShadowError(f"{problem}{_other_kind_of_side(settings, given)}") from None
    elif (path := which(given) or "") == "":
        hint = _other_kind_of_side(settings, given) or suggest(given, named)
        raise ShadowError(f'"{given}" is not a name under `binaries`, a file here, or a command on PATH{hint}')
    return Binary(shown_path(path) if os.sep in given else given, (path,), file_sha256(path))


def _other_kind_of_side(settings: Settings, given: str) -> str:
    from shadow_oracle.builds import git

    if re.fullmatch(r"[\w.-]+:\d+", given):
        return f"; for a server that is running, write http://{given}"
    if which("git") and git.commit_of(settings.root, "HEAD" if given == "." else given):
        return f"; for {'the working tree' if given == '.' else 'that revision'}, write git:{given}"
    return ""


def _executable(path: str) -> str:
    if not os.path.isfile(path):
        state = "is a directory" if os.path.isdir(path) else "does not exist"
        raise ShadowError(f"the binary {shown_path(path)} {state}; correct the path, or build it first")
    if not os.access(path, os.X_OK):
        raise ShadowError(f"the binary {shown_path(path)} is not executable; run chmod +x on it")
    return path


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


def _check_search_path(settings: Settings, spec: BinarySpec, value: str) -> None:
    """Past a folder that does not exist, the search goes on to the installed copy of a product, for both releases."""
    own = (settings.root.rstrip(os.sep) + os.sep, settings.data + os.sep)
    for folder in value.split(os.pathsep) if re.search(r"\{\{(root|data)\}\}", spec.env.get("PATH") or "") else ():
        if folder.startswith(own) and "{{" not in folder and not os.path.isdir(folder):
            raise ShadowError(f"{shown_path(folder)} in its PATH does not exist; correct the path, or build it first")


def _on_own_path(program: str, path: str) -> str | None:
    """In a folder that only this binary's PATH has. The installed copy must not stand in for both releases."""
    ours = os.get_exec_path() + os.defpath.split(os.pathsep)
    own = os.pathsep.join(folder for folder in path.split(os.pathsep) if folder not in ours)
    return None if program == "env" else which(program, own)  # `env` does that search itself


def _installed_beside(program: str) -> list[str]:
    """In a Python virtual environment the programs are alike for every release, and the packages are the product."""
    prefix = os.path.dirname(os.path.dirname(program))
    if not os.path.isfile(os.path.join(prefix, "pyvenv.cfg")):
        return []
    import glob

    return sorted(map(os.path.basename, glob.glob(f"{glob.escape(prefix)}/lib/*/site-packages/*.dist-info")))


def _named(settings: Settings, name: str, spec: BinarySpec) -> Binary:
    known = {"root": settings.root, "data": settings.data, "triple": host_triple(), "version": spec.version}
    lookup = variables(known, placeholders.is_built_in)
    download = None
    if spec.url is not None:
        from shadow_oracle.builds import pins

        pin = pins.binary_pin(settings, name)
        program, arguments, download = pins.fetch(pin), [], pin.sha256
    elif spec.member is not None:
        raise ShadowError("`member` is a path inside a download, and it has no `url`; remove it")
    else:
        program = placeholders.fill(spec.command[0], lookup)
        arguments = [_argument(word, lookup, settings.data) for word in spec.command[1:]]
    env = placeholders.fill(dict(spec.env), lookup)
    env = {name: _module_path(name, value, settings.data) for name, value in env.items()}
    _check_search_path(settings, spec, env.get("PATH", ""))
    if os.sep in program:
        program = _executable(os.path.normpath(os.path.join(settings.data, program)))
    elif (found := _on_own_path(program, env.get("PATH", "")) or which(program)) is None:
        raise ShadowError(f'"{program}" is not on PATH; install it, or give its path')
    else:
        program = found
    pinned = [os.path.normpath(os.path.join(settings.data, path)) for path in placeholders.fill(list(spec.pin), lookup)]
    for path in pinned:
        if not os.path.exists(path):
            raise ShadowError(f"its pin {shown_path(path)} does not exist; install it, or correct --product-root")
    sha256 = file_sha256(program)
    packages = _installed_beside(program) if spec.command and os.sep in spec.command[0] else []
    if arguments or pinned or env or packages:
        # An interpreter is the same for both releases; what it is given makes the product.
        given = [word for word in arguments if os.path.isabs(word) and os.path.isfile(word)]
        parts = [(os.path.basename(path), path_sha256(path, any_line_ending=True)) for path in (*given, *pinned)]
        settings_text = exactjson.dumps([spec.command[1:], spec.env], sort=True)
        sha256 = listing_sha256(
            [("<program>", sha256), *parts, *((name, "") for name in packages), (settings_text, "")]
        )
    return Binary(name, (program, *arguments), sha256, spec.version, env, spec.argv0, tuple(pinned), download)
