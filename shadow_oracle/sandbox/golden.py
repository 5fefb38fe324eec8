"""`{{golden}}`: one path that runs the golden's binary with the golden's `env`, whichever side is under test."""

import os
from collections.abc import Iterator, Mapping

from shadow_oracle.model.placeholders import shell_word


def write_launcher(
    path: str, command: list[str], own: Mapping[str, str], theirs: Mapping[str, str], common: Mapping[str, str]
) -> None:
    """`own` is the golden's `env`, `theirs` that of the side under test, and `common` what both are added to."""
    lines = ["#!/bin/sh", *_variables(own, theirs, common), f'exec {" ".join(map(shell_word, command))} "$@"', ""]
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o755), "wb") as file:
        file.write(os.fsencode("\n".join(lines)))


def _variables(own: Mapping[str, str], theirs: Mapping[str, str], common: Mapping[str, str]) -> Iterator[str]:
    for name in sorted(filter(str.isidentifier, own.keys() | theirs.keys())):  # a shell can name no others
        if name in own:
            yield f"export {name}={shell_word(own[name])}"
        else:  # a value that the cell itself gave is left as it is
            undo = f"{name}={shell_word(common[name])}" if name in common else f"unset {name}"
            yield f'[ "${{{name}-}}" != {shell_word(theirs[name])} ] || {undo}'
