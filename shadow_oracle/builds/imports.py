"""Checks that a revision's Python imports its own packages.

A developer's interpreter usually has the product installed, often as a link to the working tree. If the checkout is
not on its path, it takes that copy for every revision, and any two revisions pass.
"""

import glob
import json
import os
import sys
from collections.abc import Mapping, Sequence

from shadow_oracle.disk import is_below, which
from shadow_oracle.sandbox import process
from shadow_oracle.sandbox.interpreters import first_line_command, is_python

_SECONDS = 60
# Carelessly packaged dependencies install these too.
_NOT_THE_PRODUCT = frozenset({"test", "tests", "doc", "docs", "example", "examples", "benchmarks", "scripts"})
# It finds each package without running it.
_QUESTION = """\
import sys
sys.path.insert(0, sys.argv[1])
import importlib.util, json
print(json.dumps({name: getattr(importlib.util.find_spec(name), "origin", None) for name in sys.argv[2:]}))
"""


def taken_from_elsewhere(
    command: Sequence[str], env: Mapping[str, str], src: str, build: str
) -> tuple[str, str] | None:
    """The folder of a package in `src` that Python would find outside of `build`, and the folder that it finds."""
    interpreter = next(filter(is_python, (command[0], *first_line_command(command[0]))), None)
    if interpreter is None or not (found := which(interpreter)):
        return None
    patterns = (f"{glob.escape(src)}/{layout}*/__init__.py" for layout in ("", "lib/", "src/"))
    folders = [os.path.dirname(path) for pattern in patterns for path in glob.glob(pattern)]
    packages = {os.path.basename(folder): folder for folder in folders}
    names = sorted(filter(str.isidentifier, packages.keys() - _NOT_THE_PRODUCT - sys.stdlib_module_names))
    if not names:
        return None
    script = next((word for word in command if is_below(word, build) and word != found and os.path.isfile(word)), None)
    first_on_path = os.path.dirname(os.path.realpath(script)) if script else os.devnull
    # A cell has a home of its own, so what the user installed in theirs is not seen.
    variables = {"PATH": os.environ.get("PATH", os.defpath), "HOME": build, **env}
    answer = process.run_command([found, "-B", "-c", _QUESTION, first_on_path, *names], build, _SECONDS, variables)
    origins = json.loads(answer.stdout.text().splitlines()[-1]) if answer.status == 0 else {}
    for name, origin in origins.items():
        if origin and not is_below(origin, build):
            return packages[name], os.path.dirname(origin)
    return None
