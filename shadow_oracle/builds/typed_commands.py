"""A side that was typed as a command line, such as `busybox sort` or `PYTHONPATH=old python3 -m tool`."""

import os
import re
import shlex

from shadow_oracle.model import placeholders
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.settings import BinarySpec


def is_command_line(given: str) -> bool:
    """A path may hold spaces too, and is meant if it or its folder is there."""
    folder = os.path.dirname(given)
    return len(given.split()) > 1 and not os.path.lexists(given) and not (" " in folder and os.path.isdir(folder))


def spec_of(line: str) -> BinarySpec:
    """Cells run in folders of their own, so each path in the line is made absolute."""
    try:
        words = shlex.split(line)
    except ValueError:
        raise ShadowError(f"the command line {line} has a quote that is never closed") from None
    if sign := next((word for word in words if word in ("|", "||", "&&", ";", "<", ">", ">>", "2>&1")), None):
        raise ShadowError(f'the command line "{line}" is not run by a shell, so {sign} would not work; use a script')
    env = {}
    while len(words) > 1 and re.match(r"[A-Za-z_]\w*=", words[0]):
        name, _, value = words.pop(0).partition("=")
        is_list = name.endswith(("PATH", "LIB"))
        env[name] = os.pathsep.join(_absolute(each, is_list) for each in value.split(os.pathsep))
    for folder in filter(None, env.get("PATH", "").split(os.pathsep)):
        if not os.path.isabs(folder):  # the search would go on to the installed copy
            raise ShadowError(f'{folder} in the PATH of "{line}" does not exist; correct the path, or build it first')
    program = os.path.expanduser(words[0])
    command = [os.path.abspath(program) if os.sep in program else program]
    command += [_absolute(word, _is_script(word)) for word in words[1:]]
    escaped = {name: placeholders.escape(value) for name, value in env.items()}
    return BinarySpec([placeholders.escape(word) for word in command], env=escaped)


def _absolute(word: str, is_path: bool) -> str:
    path = os.path.expanduser(word)
    return os.path.abspath(path) if (is_path or os.sep in word) and os.path.exists(path) else word


def _is_script(word: str) -> bool:
    """The `sort` of `busybox sort` stays a word, even where a program of that name lies beside it."""
    if not os.path.isfile(word) or not os.access(word, os.R_OK):
        return False
    with open(word, "rb") as file:
        return "." in word or b"\0" not in file.read(1000)
