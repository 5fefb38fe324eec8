"""A figure that only measures the body is the same fact as the body, and follows the body's verdict.

The tool proves that; no entry can claim it. The caller has already seen the body's change accepted.
"""

import hashlib
from collections.abc import Iterator, Mapping

from shadow_oracle.compare.growth import Refused
from shadow_oracle.model import pointer
from shadow_oracle.model.capture import body_text
from shadow_oracle.model.exactjson import Json, same
from shadow_oracle.model.text import encode

FIGURES = ("body_bytes", "body_len", "body_length", "body_sha256")


def prove(golden: Mapping[str, Json], candidate: Mapping[str, Json]) -> list[str]:
    """One line for each figure that moved with the body, or `Refused`. Empty if no figure is involved."""
    moved = list(_moved("", golden.get("effects.script", {}), candidate.get("effects.script", {})))
    figures = [path for path, _, _ in moved if path.rpartition("/")[2] in FIGURES]
    if not figures:
        return []
    bodies = encode(body_text(golden["body"])), encode(body_text(candidate["body"]))
    for path, old, new in moved:
        if path not in figures:
            raise Refused(f"effects.script{path} also changed, and it is no measurement of the body")
        if path.endswith("sha256"):
            if [old, new] != [hashlib.sha256(body).hexdigest() for body in bodies]:
                raise Refused(f"effects.script{path} is not the sha256 of the recorded body on both sides")
            continue
        if type(old) is not type(new) or not all(_is_count(figure) for figure in (old, new)):
            raise Refused(f"effects.script{path} is not a count on both sides")
        # A driver counts bytes before the rules shorten them, so the figure may stand above the stored length.
        above = int(old) - len(bodies[0]), int(new) - len(bodies[1])
        if above[0] != above[1] or above[0] < 0:
            raise Refused(
                f"effects.script{path} went from {old} to {new}, but the body from {len(bodies[0])} to "
                f"{len(bodies[1])} bytes"
            )
    return [f"effects.script{path} {old} -> {new} measures the body" for path, old, new in moved]


def prove_content_length(golden: Mapping[str, Json], candidate: Mapping[str, Json]) -> str | None:
    """Words for it, if the header moved by as much as the body did. Our own recordings mask a correct length anyway."""
    old, new = (side["headers"].get("content-length") for side in (golden, candidate))
    if not _is_count(old) or not _is_count(new):
        return None
    growth = len(encode(body_text(candidate["body"]))) - len(encode(body_text(golden["body"])))
    return f"content-length {old} -> {new} measures the body" if int(new) - int(old) == growth else None


def _is_count(figure: Json) -> bool:
    return type(figure) is int or (isinstance(figure, str) and figure.strip().isdecimal() and len(figure) < 30)


def _moved(path: str, golden: Json, candidate: Json) -> Iterator[tuple[str, Json, Json]]:
    if isinstance(golden, dict) and isinstance(candidate, dict):
        for key in sorted(golden.keys() | candidate.keys()):
            if key in golden and key in candidate:
                yield from _moved(pointer.child(path, key), golden[key], candidate[key])
            else:
                yield pointer.child(path, key), golden.get(key), candidate.get(key)
    elif isinstance(golden, list) and isinstance(candidate, list) and len(golden) == len(candidate):
        for index, item in enumerate(golden):
            yield from _moved(pointer.child(path, index), item, candidate[index])
    elif not same(golden, candidate):
        yield path, golden, candidate
