"""Which code a side runs, beyond the file that starts it. `builds.identity` finds that out."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json

_PIN_ADVICE = "name the binary under `binaries` in oracle.yaml, and list the folders of its code in `pin`"


class Extent(StrEnum):
    WHOLE = "whole"  # the digests cover all of its code
    PART = "part"  # they cover what could be followed from its first file, and there may be more
    LAUNCHER = "launcher"  # its first file starts other code, and none of that was found


class Code(NamedTuple):
    sha256: str  # of the code that the binary's own sha256 leaves out; empty if none was found
    extent: Extent


class Identity(NamedTuple):
    """One side, as a recording's `meta.json` names it."""

    name: str
    sha256: str | None
    code: Code | None  # None if it was recorded before code was identified

    @classmethod
    def of(cls, meta: Mapping[str, Json]) -> "Identity":
        stored = meta.get("code")
        is_known = isinstance(stored, dict) and stored.get("extent") in tuple(Extent)
        code = Code(str(stored.get("sha256")), Extent(stored["extent"])) if is_known and stored else None
        return cls(str(meta.get("binary")), meta.get("binary_sha256"), code)

    def differs_from(self, other: "Identity") -> bool:
        if not self.sha256 or self.sha256 != other.sha256:
            return True
        return self.code is not None and other.code is not None and self.code.sha256 != other.code.sha256

    def is_surely(self, other: "Identity") -> bool:
        """Two sides may be neither surely the same nor seen to differ."""
        known = [code for code in (self.code, other.code) if code is not None]
        is_whole = bool(known) and all(code.extent is Extent.WHOLE for code in known)
        return is_whole and not self.differs_from(other) and (len(known) == 2 or not known[0].sha256)

    def __str__(self) -> str:
        code = f", running code {self.code.sha256[:12]}" if self.code and self.code.sha256 else ""
        return f"{self.name} ({str(self.sha256)[:12]}{code})"


def doubt_of_sameness(first: Identity, second: Identity, action: str) -> str | None:
    """For two sides that were not seen to differ, and that `action` is about to treat as one: a warning, if any.

    Equal launchers under two names are refused, since that is just how two releases look.
    """
    if first.is_surely(second) or (first.code is None and second.code is None and first.name == second.name):
        return None
    was_followed = all(side.code and side.code.extent is not Extent.LAUNCHER for side in (first, second))
    if first.name != second.name and not was_followed and (first.code or second.code):
        raise ShadowError(
            f"{first.name} and {second.name} begin with the same file, but whether they run the same code cannot be "
            f"told, and {action} needs that; {_PIN_ADVICE}"
        )
    return (
        f"Not all the code that {second.name} runs could be identified, so {action} trusts that it has not changed. "
        f"To have that checked, {_PIN_ADVICE}."
    )
