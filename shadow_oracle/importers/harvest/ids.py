"""Keeps a cell's id from one harvest to the next, where the suite made up other names for its files or users.

An id is a digest of what the cell does. `layout` takes out the names that it knows to be made up, but a suite can make
them up in any way. So a new cell that is an earlier one in all but such names gets the earlier one's id.
"""

import re
from collections.abc import Iterable, Mapping

from shadow_oracle.importers.harvest import flow_ids
from shadow_oracle.model import exactjson
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import fingerprint

_WORD = re.compile(r"\w+")
_PATH_IN_THE_CELL = re.compile(r"\{\{work}}[\w./-]*")
_MAY_BE_MADE_UP = re.compile(r"\d+|\w{3,}")


def inherited_ids(gone: Mapping[str, Json], new: Mapping[str, Json]) -> dict[str, str]:
    """Both hold cells as they are written, by id. Gives the earlier id for each new one that has such."""
    ids: dict[str, str] = {}
    for shape in (_shape, _looser_shape):
        waiting: dict[str, list[str]] = {}
        for cell_id in sorted(gone.keys() - ids.values(), reverse=True):
            waiting.setdefault(shape(gone[cell_id]), []).append(cell_id)
        for cell_id in sorted(new.keys() - ids.keys()):
            if alike := waiting.get(shape(new[cell_id])):
                ids[cell_id] = alike.pop()
    return ids


def _looser_shape(cell: Json) -> str:
    if "http" in cell or "ws" in cell:
        return flow_ids.routes(cell)
    # A file that an earlier call of the suite wrote, such as a database, may hold a time or a random id.
    return _shape({**cell, "files": dict.fromkeys(cell.get("files", ()), "")})


def _shape(cell: Json) -> str:
    content = {key: value for key, value in cell.items() if key not in ("id", "expect", "timeout_secs")}
    in_texts = (path for text in exactjson.texts(content) for path in _PATH_IN_THE_CELL.findall(text))
    made_up = _made_up_words([*cell.get("files", ()), *in_texts])

    def blanked(value: Json) -> Json:
        if isinstance(value, dict):
            return sorted(exactjson.dumps(blanked([key, member])) for key, member in value.items() if key != "mtime")
        if isinstance(value, list):
            return list(map(blanked, value))
        return (
            _WORD.sub(lambda word: "*" if word[0] in made_up else word[0], value) if isinstance(value, str) else value
        )

    return fingerprint(blanked(content), 32)


def _made_up_words(paths: Iterable[str]) -> set[str]:
    """Any word of a path may be, since what `mktemp` draws can by chance look like a word."""
    return {word for path in paths for word in _WORD.findall(path) if _MAY_BE_MADE_UP.fullmatch(word)}
