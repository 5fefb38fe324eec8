"""What the names around a value say of it: whether it is an id, and of what."""

import re

CURSOR = "(cursor)"
_ID_WORDS = frozenset({"id", "ids", "pk", "uuid", "uid", "guid", "slug", "key", "number", "code", "token", "ref"})
_CURSOR_WORDS = frozenset({"cursor", "next", "after", "before", "marker", "version", "rev", "revision", "etag"})
_LABEL_WORDS = frozenset({"status", "state", "type", "kind", "role", "message", "result", "event", "method", "action"})
_WRAPPERS = frozenset({"", "data", "result", "item", "value", "created", "payload", "attribute"})
_PREFIX = re.compile(r"api|rest|v\d+(?:\.\d+)?")
_ACTIONS = frozenset({"new", "create", "add"})


def words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def noun(name: str) -> str:
    """The same word for `orders`, `Order` and `order_id`. It is empty for a bare `id`."""
    named = [word for word in words(name) if word not in _ID_WORDS]
    return re.sub(r"(?:(?<=ss)es|(?<=[xh])es|(?<!s)s)$", "", re.sub("ies$", "y", named[-1])) if named else ""


def is_id(name: str) -> bool:
    return bool(_ID_WORDS.intersection(words(name)[-1:]))


def is_cursor(name: str) -> bool:
    return bool(_CURSOR_WORDS.intersection(words(name)))


def is_label(name: str) -> bool:
    """Whether its value is one of a few fixed words."""
    return bool(_LABEL_WORDS.intersection(words(name)[-1:]))


def is_wrapper(name: str) -> bool:
    """Whether a JSON member only holds the thing that was asked for, as `data` does."""
    return noun(name) in _WRAPPERS


def looks_generated(value: str) -> bool:
    """Whether a text is odd enough that it is no coincidence to meet it twice."""
    if len(value) < 8 or re.search(r"\s", value):
        return False
    return bool(re.search(r"\d", value) or re.search("[a-z][A-Z].*[a-z][A-Z]|^[a-f]+$|[A-Za-z]{20}", value))


def _named_segments(path: str) -> list[str]:
    segments = path.partition("?")[0].split("/")
    return [one for one in segments if one and not (one.isdigit() or looks_generated(one) or _PREFIX.fullmatch(one))]


def collection(path: str) -> str:
    """The first noun of a path: `order` for /api/v1/orders/7/lines."""
    return noun("".join(_named_segments(path)[:1]))


def subject(path: str) -> str:
    """The last noun of a path: `line` for /api/v1/orders/7/lines."""
    return noun("".join([one for one in _named_segments(path) if one not in _ACTIONS][-1:]))
