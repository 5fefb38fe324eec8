"""What may go wrong with a masked value while it keeps its shape: a time moves, an amount grows, an id is nil."""

import base64
import re
from collections.abc import Iterator

from shadow_oracle.model import exactjson
from shadow_oracle.model.exactjson import Json
from shadow_oracle.normalize import jwt, times
from shadow_oracle.normalize.amounts import amount_of

# What makes a rule catch each.
RETAINED_BY = {
    "time moved": "retain: time",
    "invalid time": "retain: validity",
    "far more": "retain: magnitude",
    "zero": "retain: zero",
    "nil id": "retain: randomness",
    "claim added": "decode",
}
_SOME_DAY = 1.8e9
_ID = re.compile(r"(?=.*[A-Za-z])[\w+/-]{8,}={0,2}")


def regressions(value: str) -> Iterator[tuple[str, str]]:
    """Each with its name, and the text that takes the value's place."""
    if value.startswith("eyJ") and jwt.opened(value):
        yield from _of_token(value)
    elif re.fullmatch(r"[12]\d{9}(?:\d{3})*(?:\.\d+)?", value):
        yield "time moved", f"{int(value[:10]) - 40 * times.DAY}{value[10:]}"
    elif amount_of(value) is not None and ":" not in value and not _ID.fullmatch(value):
        digits = re.search(r"\d+", value)
        at = digits.start() if digits else 0
        yield (
            "far more",
            value[:at] + ("1" if value[at] == "0" else "") + re.sub(r"\d+", r"\g<0>0000", value[at:], count=1),
        )
        yield "zero", re.sub(r"\d+(?:,\d+)*", "0", value)
    elif (
        len(value) < 100
        and not re.search(r"[A-Za-z]\d+[A-Za-z]\d+[A-Za-z]\d", value)
        and times.instants(value, _SOME_DAY)
    ):
        yield from _of_time(value)
    elif _ID.fullmatch(value):
        yield "nil id", re.sub(r"[A-Za-z0-9]", "0", value)


def _of_time(value: str) -> Iterator[tuple[str, str]]:
    if hour := re.search(r"(?<!\d)\d\d(?=:\d\d)", value):
        moved = (int(hour[0]) + 3) % 12 + 1
        yield "time moved", f"{value[: hour.start()]}{moved:02}{value[hour.end() :]}"
        yield "invalid time", f"{value[: hour.start()]}25{value[hour.end() :]}"
    elif year := re.search(r"(?:19|20)\d\d", value):
        yield "time moved", f"{value[: year.start()]}1970{value[year.end() :]}"


def _of_token(token: str) -> Iterator[tuple[str, str]]:
    payload = token.split(".")[1] if "." in token else token
    claims: dict[str, Json] = exactjson.loads(jwt.decoded(payload).decode())
    # One that is added cannot be noise, so it comes first.
    changes: list[tuple[str, str, Json]] = [("claim added", "mutant", True)]
    stamps = {name: value for name, value in claims.items() if type(value) is int and value > 10**9}
    changes += [("time moved", name, value - 40 * times.DAY) for name, value in stamps.items()]
    for kind, name, value in changes:
        changed = base64.urlsafe_b64encode(exactjson.to_bytes(exactjson.dumps({**claims, name: value})))
        yield kind, token.replace(payload, changed.decode().rstrip("="))
