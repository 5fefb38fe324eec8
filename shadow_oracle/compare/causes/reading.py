"""Where in a cell a difference is, and whether that place holds a message."""

import re

from shadow_oracle.compare import edits
from shadow_oracle.compare.edits import Echoes, outline
from shadow_oracle.model import pointer
from shadow_oracle.model.content import MARK
from shadow_oracle.model.exactjson import texts
from shadow_oracle.model.invocation import Invocation
from shadow_oracle.model.observations import declared
from shadow_oracle.model.verdict import Difference

STDERR = "effects.stderr"
_MESSAGE_MEMBERS = r"(?i)/(?:message|msg|error|errors/\*|detail|description|error_description|reason|:reason|hint)$"
_CRASH = r"Traceback \(most|panic(?:ked at|:)|Assertion .* failed|Sanitizer|Segmentation fault|core dumped"
_ASKS_FOR_HELP = r" (?:--help|--version|--usage|help)(?: |$)"


def place_of(name: str, path: str) -> tuple[str, str]:
    """The class and the path, with each index and id in it left open."""
    if name == "headers" or not re.search(r"\d", path):
        return name, path
    if not path.startswith("/"):  # a reader's place, in words
        return name, re.sub(rf"\d+|{edits.VALUE}", "*", outline(path))
    if declared(name).has_named_items:
        _, slash, rest = path[1:].partition("/")
        return name, pointer.child("", outline(pointer.split(path)[0]).replace(edits.VALUE, "*")) + slash + rest
    return name, re.sub(r"/(?:\d+|(?=[^/]*\d)[0-9a-fA-F-]{8,})(?=/|$)", "/*", path)


class Reading:
    """What one cell was given, which names its places and tells its own input from the program's words."""

    def __init__(self, given: Invocation) -> None:
        self.given, self.echoes = given, Echoes(given)

    def subject(self, name: str, path: str) -> str:
        if not path:
            return self.given.label(name)
        if not path.startswith("/"):
            return path
        if MARK in path:  # inside what a reader made of it
            steps = (step for step in pointer.split(path) if not step.startswith(MARK) and step != "content")
            return " ".join(steps) or self.given.label(name)
        if declared(name).has_named_items:
            first, *rest = pointer.split(path)
            return " ".join((declared(name).item, first, *(part for part in rest if part != "content")))
        return path if name == "body" else f"{self.given.label(name)} {path}"

    def is_message(self, difference: Difference, path: str) -> bool:
        if any(re.search(_CRASH, text) for text in texts(difference.candidate)):
            return False
        if difference.class_ in (STDERR, "effects.logs"):
            return True
        if difference.line is not None:
            return difference.class_ == "body" and bool(re.search(_ASKS_FOR_HELP, self.given.line))
        is_reworded = isinstance(difference.golden, str) and isinstance(difference.candidate, str)
        is_prose = is_reworded and (" " in difference.golden or difference.class_ == "headers")
        return is_prose and bool(re.search(_MESSAGE_MEMBERS, path))
