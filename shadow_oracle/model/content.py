"""What a reader makes of a file or body, and how a reader is declared.

Content takes the place of the bytes in a capture, under one key that names the reader: `{"$read:zip": {...}}`. Below
that key the usual conventions hold: `content` is the text of a member, and `json` starts a document.
"""

from collections.abc import Callable
from typing import NamedTuple

from shadow_oracle.model.exactjson import Json

MARK = "$read:"
DIGEST = "digest"  # holds that of one column's values, in a table that is too large to keep
AUTO = "auto"  # as the argument of `read`: whichever reader recognizes the bytes


class OwnReader(NamedTuple):
    """A reader that a product adds."""

    name: str
    revision: str  # counts among the inputs of the cells that it may read
    read: Callable[[bytes], object]
    recognizes: Callable[[str, bytes], bool] | None  # given a file's name and its first bytes


def marked(reader: str, content: Json) -> dict[str, Json]:
    return {MARK + reader: content}


def reader_of(value: Json) -> str | None:
    """The name of the reader that made this value, or None if it is not content."""
    if isinstance(value, dict) and len(value) == 1 and (key := next(iter(value))).startswith(MARK):
        return str(key.removeprefix(MARK))
    return None


def is_pixels(value: Json) -> bool:
    """Pixels are sealed by their digest, under which the capture's `pictures` has them."""
    return isinstance(value, dict) and "$sha256" in value and "pixels" in value
