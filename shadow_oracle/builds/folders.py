"""The folders that are a binary's own. Two builds never lie in one place, so each side's are masked in what it prints.

An "install" folder is where the program, its scripts, its modules or its virtual environment lie. A "source" folder is
the project that they lie in, or were built from.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from shadow_oracle.model.cell import Binary

_PROJECT_FILES = (".git", "pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod")
# Every program may speak of these, and a folder at the top is as likely to be the start of a URL's path.
_SHARED = r"/[^/]*|/usr(/local)?(/(s?bin|lib\w*|share|include|etc)(/[^/]*-linux-[^/]*)?)?|/var/\w+|/opt/homebrew"


def own_folders(binary: Binary) -> dict[str, str]:
    """Path -> "install" or "source"."""
    installs = list(_installs(binary))
    projects = [project for folder in installs if (project := _project_of(folder))]
    projects += [project for folder in installs for project in _installed_for_editing(folder)]
    if binary.revision is not None:
        installs.append(binary.revision.out)
        projects += [binary.revision.src, os.path.join(binary.revision.build, "src")]
    home = os.path.expanduser("~")
    everyones = {home, os.path.join(home, ".local"), os.path.normpath(os.environ.get("TMPDIR", os.sep))}
    return {
        spelling: kind
        for kind, folders in (("source", projects), ("install", installs))
        for folder in folders
        for path in (folder, os.path.realpath(folder))
        if path not in everyones and not re.fullmatch(_SHARED, path)
        for spelling in _spellings(path)
    }


def _spellings(path: str) -> tuple[str, ...]:
    """As it is, in JSON, and in a file: URL, for which languages escape more or fewer signs."""
    if re.fullmatch(r"[\w/.-]*", path, re.ASCII):
        return (path,)
    import json
    from urllib.parse import quote

    return path, json.dumps(path)[1:-1], *(quote(os.fsencode(path), kept) for kept in ("/", "/@+,;=:!$&'()*[]"))


def _installs(binary: Binary) -> Iterator[str]:
    on_path = os.environ.get("PATH", "").split(os.pathsep)
    program, *arguments = binary.command
    # An interpreter that is taken from PATH serves both sides, and one of them may not know that it does.
    paths = [program] if os.path.dirname(program) not in on_path or not (arguments or binary.env) else []
    paths += [word for word in arguments if os.path.isabs(word)]
    paths += [entry for value in binary.env.values() for entry in value.split(os.pathsep) if entry not in on_path]
    for path in map(os.path.normpath, filter(os.path.isabs, paths)):
        if os.path.isdir(path):
            yield _prefix(path)
        elif os.path.isfile(path):
            yield (prefix := _prefix(os.path.dirname(path)))
            if not os.path.isfile(os.path.join(prefix, "pyvenv.cfg")):  # its interpreter is a link to a shared one
                yield _prefix(os.path.dirname(os.path.realpath(path)))


def _prefix(folder: str) -> str:
    if "/node_modules/" in folder:
        return folder.partition("/node_modules/")[0]
    return os.path.dirname(folder) if os.path.basename(folder) in ("bin", "sbin", "libexec") else folder


def _project_of(folder: str) -> str | None:
    while folder != os.sep and not any(os.path.exists(os.path.join(folder, name)) for name in _PROJECT_FILES):
        folder = os.path.dirname(folder)
    return folder if folder != os.sep else None


def _installed_for_editing(prefix: str) -> Iterator[str]:
    if not os.path.isfile(os.path.join(prefix, "pyvenv.cfg")):
        return
    import glob
    import json
    from urllib.parse import unquote, urlsplit

    for path in glob.glob(f"{glob.escape(prefix)}/lib/*/site-packages/*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError, KeyError), open(path, "rb") as file:
            origin = json.load(file)
            if origin["dir_info"]["editable"]:
                yield unquote(urlsplit(origin["url"]).path)
