"""Opens a JSON Web Token, or other JSON in base64, so that it is compared, and other rules can mask what moves."""

import base64
import re
from urllib.parse import quote

from shadow_oracle.model import exactjson
from shadow_oracle.model.exactjson import Json

TOKEN = r"(?<![A-Za-z0-9_-])eyJ[A-Za-z0-9_-]+\.ey[A-Za-z0-9_-]+\.[A-Za-z0-9_-]*"
# Such as a cursor, or the first part of a signed cookie.
PAYLOAD = r"(?<![A-Za-z0-9_.-])eyJ[A-Za-z0-9_+/-]++(?!\.ey)={0,2}"
FORMS = {"jwt": TOKEN, "base64": PAYLOAD}
_AS_IS = " !#$&()*+,-./:;=?@[]^_`{|}~"


def opened(token: str) -> str | None:
    """None if it holds no JSON. The text has no double quote or backslash, so it can stand inside printed JSON."""
    try:
        if "." not in token:
            members = exactjson.loads(decoded(token).decode())
            return f"BASE64({_members(members)})" if isinstance(members, dict) else None
        header, claims, signature = map(decoded, token.split("."))
        parts = [exactjson.loads(part.decode()) for part in (header, claims)]
    except ValueError:
        return None
    if not all(isinstance(part, dict) for part in parts):
        return None
    # The signature goes, since it moves with the claims, and with it the text would be a live credential.
    signed = f"{len(signature)} bytes" if len(set(signature)) > 1 else "none"
    return f"JWT({_members(parts[0])}; {_members(parts[1])}; signature: {signed})"


def decoded(part: str) -> bytes:
    part = part.rstrip("=")
    return base64.b64decode(part + "=" * (-len(part) % 4), b"-_", validate=True)


def _members(members: dict[str, Json]) -> str:
    names = {key: key if re.fullmatch(r"[\w:/.-]+", key) else _shown(key) for key in members}
    return " ".join(f"{names[key]}={_shown(members[key])}" for key in sorted(members))


def _shown(value: Json) -> str:
    if isinstance(value, dict):
        return f"({_members(value)})"
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    return f"'{quote(value, _AS_IS, errors='surrogatepass')}'" if isinstance(value, str) else exactjson.dumps(value)
