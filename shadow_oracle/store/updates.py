"""What `record --update` adds to a recording's `meta.json`, kept so that two branches never change the same file.

Each update is one file in `updates/`, with a name of its own. Opening the recording folds them into its meta. Any other
rewriting of the recording stores that folded meta, and the files are gone again.
"""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from shadow_oracle.model import exactjson
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import fingerprint

FOLDER = "updates"
_MOVING = ("at", "harness_rev", "tool_digest", "host_triple", "rules", "silent_probes")
_DERIVED = ("provenance", "corpus", "recorded")


class Update(NamedTuple):
    number: int  # counts on from the updates that its branch had
    step: dict[str, Json]  # its line of the history
    meta: dict[str, Json]  # the values of `_MOVING`
    added: list[str]  # the cells that the corpus gained
    recorded: list[str]

    @property
    def file_name(self) -> str:
        return f"{self.number:04}-{fingerprint(exactjson.exact(list(self)))}.json"

    def to_bytes(self) -> bytes:
        return exactjson.to_bytes(exactjson.pretty(exactjson.exact(self._asdict())) + "\n")


def between(
    number: int,
    before: Mapping[str, Json],
    after: Mapping[str, Json],
    added: Collection[str],
    recorded: Collection[str],
) -> Update | None:
    """None if the two metas differ in more than an update's file can say."""
    fixed = (before.keys() | after.keys()) - {*_MOVING, *_DERIVED}
    if not all(exactjson.same(exactjson.exact(before.get(key)), exactjson.exact(after.get(key))) for key in fixed):
        return None
    return Update(number, after["provenance"][-1], {key: after.get(key) for key in _MOVING}, [*added], [*recorded])


def read(recording: str) -> list[Update]:
    """Oldest first. Raises `ValueError`, with the file's name."""
    folder, found = os.path.join(recording, FOLDER), []
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        if not name.endswith(".json"):
            continue
        try:
            with open(os.path.join(folder, name), "rb") as file:
                update = Update(**exactjson.loads(file.read().decode("utf-8-sig")))
            if list(map(type, update)) != [int, dict, dict, list, list]:
                raise ValueError("a member has the wrong shape")
            found.append(update._replace(added=[*map(str, update.added)], recorded=[*map(str, update.recorded)]))
        except (ValueError, TypeError) as problem:
            raise ValueError(f"{FOLDER}/{name} is corrupt ({problem})") from None
    return sorted(found, key=lambda update: (str(update.step.get("at")), update.number))


def folded(meta: Mapping[str, Json], updates: list[Update]) -> dict[str, Json]:
    if not updates:
        return dict(meta)
    newest = {key: updates[-1].meta.get(key) for key in _MOVING}
    whole = {key: value for key, value in {**meta, **newest}.items() if value is not None or key not in _MOVING}
    history = meta.get("provenance")
    whole["provenance"] = [*(history if isinstance(history, list) else ()), *(update.step for update in updates)]
    if type(meta.get("corpus")) is int:
        whole["corpus"] += len({cell_id for update in updates for cell_id in update.added})
    return whole
