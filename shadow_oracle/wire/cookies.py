"""A cookie jar for one server (RFC 6265), free of I/O.

Every request of a cell goes to its own service, whatever host the cookies were meant for, so `Domain` and `Secure` are
not heeded. Nor does time pass: a cookie lasts until a response removes it, so a slow run sends what a quick one does.
"""

import time
from collections.abc import Iterable
from typing import NamedTuple


class Cookie(NamedTuple):
    name: str
    value: str
    attributes: dict[str, str]  # by lower-case name


def read_set_cookie(header: str) -> Cookie | None:
    pair, *rest = header.split(";")
    name, equals, value = pair.partition("=")
    if not equals or not name.strip():
        return None
    attributes = {key.strip().lower(): text.strip() for key, _, text in (part.partition("=") for part in rest)}
    return Cookie(name.strip(), value.strip(), attributes)


def cookie_pairs(header: str) -> list[tuple[str, str]]:
    """The names and values in a `Cookie` header."""
    parts = (part.strip().partition("=") for part in header.split(";"))
    return [(name, value) for name, _, value in parts if name]


class CookieJar:
    def __init__(self) -> None:
        self._values: dict[tuple[str, str], str] = {}  # by name and path, oldest first

    def take(self, target: str, set_cookies: Iterable[str], date: str = "") -> None:
        """Stores what the response to `target` set. `date` is its `Date` header, against which `Expires` is read."""
        for cookie in filter(None, map(read_set_cookie, set_cookies)):
            path = cookie.attributes.get("path", "")
            if not path.startswith("/"):
                path = target.partition("?")[0].rpartition("/")[0] or "/"
            if _has_expired(cookie, date):
                self._values.pop((cookie.name, path), None)
            else:
                self._values[cookie.name, path] = cookie.value

    def pairs(self, target: str) -> list[tuple[str, str]]:
        """What to send to `target`, longest path first."""
        asked = target.partition("?")[0]
        fitting = [key for key in self._values if asked == key[1] or asked.startswith(key[1].rstrip("/") + "/")]
        return [(key[0], self._values[key]) for key in sorted(fitting, key=lambda key: -len(key[1]))]


def _has_expired(cookie: Cookie, date: str) -> bool:
    age = cookie.attributes.get("max-age", "")
    if age.isascii() and age.removeprefix("-").isdigit():
        return age.startswith("-") or not age.strip("0")
    expires = _seconds(cookie.attributes.get("expires", ""))
    return expires is not None and expires <= (_seconds(date) or time.time())


def _seconds(date: str) -> float | None:
    if not date:
        return None
    from email.utils import parsedate_to_datetime

    try:
        return parsedate_to_datetime(date).timestamp()
    except (ValueError, OverflowError):
        return None
