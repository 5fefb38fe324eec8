"""Whether the golden and the tool are the ones that the product pinned or signed."""

import os
import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from shadow_oracle.builds import pinfiles
from shadow_oracle.builds.binaries import resolve_binary
from shadow_oracle.config import revision
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.gate.judging import JudgeOptions, refuse_skew
from shadow_oracle.model.cell import Binary
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.settings import Settings
from shadow_oracle.store.recording import Recording

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


def check_tool(settings: Settings) -> bool:
    """Whether the product pins the tool."""
    return pinfiles.read_tool_pin(settings.data) is not None


def tool_skew(settings: Settings, options: JudgeOptions) -> tuple[str, ...]:
    """Refuses a running tool that is not the pinned one, or gives the warning that allowing it earns."""
    pin = pinfiles.read_tool_pin(settings.data)
    if pin is None or revision.tool_digest().lower().endswith(pin.sha256):
        return ()
    if not re.search(r"[0-9a-fA-F]{64}$", revision.tool_digest()):
        return ("$SHADOW_TOOL_DIGEST ends in no sha256, so it was held to the recordings but not to oracle.pin.",)
    pinned = " ".join(filter(None, (pin.tag, f"sha256 {pin.sha256}")))
    message = f"harness skew: oracle.pin holds the tool to {pinned}, but this one is {revision.tool_digest()}"
    return (refuse_skew(f"{message}\nInstall the pinned tool, or move the pin", options),)


def check_golden(settings: Settings, golden: Recording | Binary) -> None:
    pins = pinfiles.read_digests(settings.data, pinfiles.GOLDEN)
    if settings.trusted_keys is not None:
        from shadow_oracle.store import signature

        keys = trusted_keys(settings)
        if isinstance(golden, Recording):
            signature.verify(golden.path, keys)
        elif pins is None:
            raise ShadowError(
                f"oracle.yaml lists trusted_keys, and the binary {golden.name} is neither signed nor pinned; "
                f"give a signed recording as the golden, or pin the binary in {pinfiles.GOLDEN}"
            )
    if pins is not None:
        _check_pinned(settings, golden, set(pins.values()))


def trusted_keys(settings: Settings) -> list["Ed25519PublicKey"]:
    """Each is a file in the data directory, or the PEM text itself."""
    from shadow_oracle.store import keys

    if settings.trusted_keys is None:
        raise ShadowError("oracle.yaml lists no trusted_keys; list one there, or name one with --key")
    found = []
    try:
        for written in settings.trusted_keys:
            if "-----BEGIN" in written:
                found += keys.public_keys(written.encode(), "a key written in place")
                continue
            path = shown_path(os.path.join(settings.data, settings.placed(written)))
            found += keys.public_keys(keys.read_pem(path), path)
        if not found:
            raise ShadowError("it lists no key, so no golden could be trusted; add one, or remove it")
    except ShadowError as problem:
        raise settings.config.error("trusted_keys", f"trusted_keys: {problem}") from None  # type: ignore[attr-defined]
    return found


def _check_pinned(settings: Settings, golden: Recording | Binary, digests: Collection[str]) -> None:
    """A pin may be of an archive, while a recording names the program inside. Its `pin` ties the two with no network;
    failing that, the pinned downloads are opened."""
    if isinstance(golden, Recording):
        sha256, tie = str(golden.meta.get("binary_sha256")), golden.meta.get("pin")
        is_tied = isinstance(tie, dict) and tie.get("binary_sha256") == sha256
        download = str(tie.get("download_sha256")) if is_tied and tie else None
        subject = f"the golden {golden.path} was made by {golden.meta.get('binary')}"
    else:
        sha256, download, subject = golden.sha256, golden.download_sha256, f"the golden is {golden.name}"
    if sha256 in digests or download in digests:
        return
    from shadow_oracle.builds.pins import downloadable

    names, unchecked = downloadable(settings), ""
    for name in names:
        try:
            if resolve_binary(settings, name).sha256 == sha256:
                return
        except ShadowError as problem:
            unchecked += f"\n  not compared: {problem}"
    fix = f"record it with `shadow record --force --bin {names[0] if names else 'BIN'}`, or pin that digest"
    raise ShadowError(f"{subject} (sha256 {sha256}), which is not pinned in {pinfiles.GOLDEN}; {fix}{unchecked}")
