"""The placeholders that a binary, a plugin or a mutant may use in `oracle.yaml`."""

import os
import sys
from collections.abc import Callable, Mapping

from shadow_oracle.model import placeholders
from shadow_oracle.model.errors import ShadowError, suggest


def host_triple() -> str:
    machine = {"arm64": "aarch64", "amd64": "x86_64"}.get(os.uname().machine, os.uname().machine)
    if sys.platform == "darwin":
        return f"{machine}-apple-darwin"
    return f"{machine}-unknown-linux-{'gnu' if _has_glibc() else 'musl'}"


def _has_glibc() -> bool:
    """musl's headers define the name too, so only asking for its value tells them apart."""
    try:
        return bool(os.confstr("CS_GNU_LIBC_VERSION"))
    except (OSError, ValueError):
        return False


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
