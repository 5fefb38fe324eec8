"""Numbers interned ids in order of appearance, where the order of keys and of sorted lines does not count."""

import re

from shadow_oracle.model.exactjson import Json, dumps
from shadow_oracle.model.patterns import compiled
from shadow_oracle.normalize.actions import Shared


def renumber(values: dict[str, Json], shared: Shared) -> dict[str, Json]:
    if not shared.interned:
        return values
    token = compiled(rf"<({'|'.join(map(re.escape, sorted(shared.interned)))}):\d+>")
    tables: dict[str, dict[str, int]] = {}

    def renumbered(found: re.Match[str]) -> str:
        table = tables.setdefault(found[1], {})
        return f"<{found[1]}:{table.setdefault(found[0], len(table) + 1)}>"

    def visit(value: Json) -> Json:
        if isinstance(value, str):
            return token.sub(renumbered, value) if "<" in value else value
        if isinstance(value, list):
            return [visit(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "<" not in "".join(value):
            return {key: visit(value[key]) for key in sorted(value)}

        def order(key: str) -> tuple[str, str]:
            blank = shared.without_numbers(key)
            return blank, "" if blank == key else shared.without_numbers(dumps(value[key], sort=True))

        return {visit(key): visit(value[key]) for key in sorted(value, key=order)}

    return {name: visit(value) for name, value in values.items()}
