"""`signature.json`: Ed25519 signatures over the name and digest of every file in a recording.

- A digest takes CRLF for LF. No stored file tells them apart, and git's autocrlf turns one into the other.
- `raw/` may be left out as a whole, as it often is from a repository. Where it is present, it is checked.
"""

import base64
import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from shadow_oracle.disk import locked, replace_file
from shadow_oracle.model import exactjson
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.store.keys import key_id
from shadow_oracle.store.recording import PRIVATE, is_recording

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

NAME = "signature.json"
FORMAT = 1
_NOT_CONTENT = frozenset({".DS_Store", ".git", ".gitattributes", ".gitignore", ".gitkeep", PRIVATE})


class Untrusted(ShadowError):
    """The recording is unsigned, altered, or signed by no key that is trusted."""


class Signed(NamedTuple):
    files: Mapping[str, str]  # name -> sha256
    signatures: Mapping[str, str]  # key id -> signature, in base64


def sign(recording: str, key: "Ed25519PrivateKey") -> Signed:
    """Other keys' signatures stay, as long as the files are still those that they signed."""
    with locked(recording):
        signed = Signed(dict(_digests(recording)), {})
        with suppress(Untrusted):
            earlier = _read(recording)
            signed = signed if _changes(earlier.files, signed.files) else earlier
        signature = base64.b64encode(key.sign(_message(signed.files))).decode()
        signatures = dict(sorted({**signed.signatures, key_id(key.public_key()): signature}.items()))
        whole = {"format": FORMAT, "algorithm": "ed25519", "signatures": signatures, "files": signed.files}
        replace_file(os.path.join(recording, NAME), exactjson.to_bytes(exactjson.pretty(whole) + "\n"))
    return Signed(signed.files, signatures)


def verify(recording: str, keys: Sequence["Ed25519PublicKey"]) -> tuple[str, int]:
    """The id of a key that signed the recording as it is now, and how many files were checked. Or `Untrusted`."""
    signed = _read(recording)
    known = [key for key in keys if key_id(key) in signed.signatures]
    if not known:
        raise Untrusted(
            f"{recording} is signed by {listing(signed.signatures) or 'no key'}, and by no trusted key "
            f"({listing(map(key_id, keys))}); have it signed with one of those"
        )
    message = _message(signed.files)
    signer = next((key for key in known if _holds(key, signed.signatures[key_id(key)], message)), None)
    restore = "restore it from version control, or review the change and sign it again"
    if signer is None:
        raise Untrusted(f"{recording}/{NAME} was altered: its signature does not hold; {restore}")
    present = dict(_digests(recording))
    if changes := _changes(signed.files, present):
        raise Untrusted(f"{recording} was altered after it was signed: {listing(changes)}; {restore}")
    return key_id(signer), len(present)


def _holds(key: "Ed25519PublicKey", signature: str, message: bytes) -> bool:
    from cryptography.exceptions import InvalidSignature

    try:
        key.verify(base64.b64decode(signature, validate=True), message)
    except (InvalidSignature, ValueError):
        return False
    return True


def _message(files: Mapping[str, str]) -> bytes:
    return exactjson.to_bytes(f"shadow-oracle recording {FORMAT}\n{exactjson.dumps(dict(files), sort=True)}")


def _changes(signed: Mapping[str, str], present: Mapping[str, str]) -> list[str]:
    has_raw = any(name.startswith("raw/") for name in present)
    return [
        f"{name} {'added' if name not in signed else 'changed' if name in present else 'removed'}"
        for name in sorted(signed.keys() | present.keys())
        if signed.get(name) != present.get(name) and (has_raw or not name.startswith("raw/"))
    ]


def _digests(folder: str, prefix: str = "", above: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Links are followed, as the reader of a recording follows them."""
    above = (*above, os.path.realpath(folder))
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        name = prefix + entry.name
        if entry.name in _NOT_CONTENT or name == NAME:
            continue
        if entry.is_dir() and os.path.realpath(entry.path) not in above:
            yield from _digests(entry.path, f"{name}/", above)
        elif entry.is_file():
            with open(entry.path, "rb") as file:
                yield name, hashlib.sha256(file.read().replace(b"\r\n", b"\n")).hexdigest()
        else:
            yield name, "not a file"


def _read(recording: str) -> Signed:
    path = os.path.join(recording, NAME)
    if not os.path.lexists(path):
        if not is_recording(recording):
            raise ShadowError(f"{recording} is not a recording; make one with `shadow record`")
        raise Untrusted(f"{recording} is not signed; sign it with `shadow sign {recording} --key KEY`")
    try:
        with open(path, "rb") as file:
            whole = exactjson.loads(file.read().decode("utf-8-sig"))
        if type(whole["format"]) is int and whole["format"] > FORMAT:
            raise ShadowError(
                f"{path} is in format {whole['format']}, which is newer than this version reads; upgrade shadow-oracle"
            )
        signed = Signed(whole["files"], whole["signatures"])
        is_text = all(isinstance(value, str) for table in signed for value in table.values())
        if is_text and exactjson.same([whole["format"], whole["algorithm"]], [FORMAT, "ed25519"]):
            return signed
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise Untrusted(f"{path} is corrupt; restore it from version control, or sign the recording again")
