"""The secrets on a command line."""

import re
from collections.abc import Callable, Sequence

from shadow_oracle.importers.redact import Redactor, names_a_secret


def without_secrets(args: Sequence[str], redactor: Redactor, is_path: Callable[[str], bool]) -> list[str]:
    """`--token FILE` names a file, and the name is no secret."""
    hidden = []
    for before, word in zip(["", *args], args, strict=False):
        is_value = before.startswith("--") and "=" not in before and not word.startswith("-")
        if is_value and names_a_secret(before[2:]) and not is_path(word):
            hidden.append(redactor.hide(before, word, f"the value of {before}"))
        elif header := re.fullmatch(r"([\w-]+): (.+)", word):
            hidden.append(f"{header[1]}: {redactor.header(header[1], header[2])}")
        else:
            hidden.append(redactor.text(word, "the arguments"))
    return hidden
