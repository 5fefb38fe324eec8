"""The ways in which a cell can run the same thing whichever binary it is given."""

import os
from collections.abc import Mapping

from shadow_oracle.disk import which
from shadow_oracle.model.cell import Binary
from shadow_oracle.model.settings import Settings

UNUSED = "its `run` line does not use {{bin}}; write that where it runs the product"


def line_names_binary(line: str, binary: Binary, path: str) -> bool:
    program = binary.command[0]
    name = os.path.basename(program)
    found = name in line and which(name, path)
    is_named = program in line or bool(found and os.path.samefile(found, program))
    return is_named and all(word in line for word in binary.command[1:])


def by_environment(settings: Settings, binary: Binary, env: Mapping[str, str | None]) -> str | None:
    """Whether `env` replaces every variable that tells this binary from another one."""
    if (own := settings.binaries.get(binary.name)) is None:
        return None
    for name, other in settings.binaries.items():
        if (own.command, own.url, own.argv0) == (other.command, other.url, other.argv0):
            mine, theirs = own.env, other.env
            telling = sorted(key for key in mine.keys() | theirs.keys() if mine.get(key) != theirs.get(key))
            if telling and all(key in env for key in telling):
                pair = " from ".join(sorted((binary.name, name)))
                return f"its `env` replaces {', '.join(telling)}, which is what tells {pair}; leave that to the binary"
    return None
