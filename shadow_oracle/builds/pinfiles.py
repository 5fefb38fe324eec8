"""`golden-digests.tsv`, `plugin-digests.tsv` and `oracle.pin`. One that exists and pins nothing is an error."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from shadow_oracle.config.nodes import read_text, shown_path
from shadow_oracle.model.errors import ShadowError, Where, suggest

GOLDEN = "golden-digests.tsv"
PLUGINS = "plugin-digests.tsv"
TOOL = "oracle.pin"
COLUMNS = {GOLDEN: ("version", "asset", "sha256"), PLUGINS: ("plugin", "tag", "asset", "sha256")}
_RESTORE = "correct it, or restore it from version control"


class ToolPin(NamedTuple):
    tag: str | None
    sha256: str


def read_digests(data: str, name: str) -> dict[tuple[str, ...], str] | None:
    """The other columns -> sha256. None only if there is no such file."""
    path = os.path.join(data, name)
    if not os.path.lexists(path):
        return None
    columns = COLUMNS[name]
    rows: dict[tuple[str, ...], str] = {}
    for where, line in _lines(path):
        fields = tuple(field.strip().strip('"') for field in re.split(r"\t+" if "\t" in line else r"\s+", line))
        if fields == columns:
            continue
        if len(fields) != len(columns):
            raise where.error(f"a row is {', '.join(columns)}, separated by tabs; {_RESTORE}")
        sha256 = _sha256(fields[-1], where)
        if rows.setdefault(fields[:-1], sha256) != sha256:
            raise where.error(f"{' '.join(fields[:-1])} is pinned twice, to different digests; keep one")
    if not rows:
        raise ShadowError(f"{shown_path(path)}: has no row, so it pins nothing; add one, or delete the file")
    return rows


def read_tool_pin(data: str) -> ToolPin | None:
    path = os.path.join(data, TOOL)
    if not os.path.lexists(path):
        return None
    values: dict[str, str] = {}
    for where, line in _lines(path):
        key, equals, value = (part.strip() for part in line.partition("="))
        if not equals:
            raise where.error(f"a line is tag=TAG or sha256=DIGEST; {_RESTORE}")
        if key not in ToolPin._fields:
            raise where.error(f'unknown key "{key}"{suggest(key, ToolPin._fields)}')
        if key in values:
            raise where.error(f'repeated key "{key}"; keep one')
        values[key] = _sha256(value.strip("\"'"), where) if key == "sha256" else value.strip("\"'")
    if "sha256" not in values:
        raise ShadowError(f"{shown_path(path)}: has no sha256= line, so it pins nothing; add one, or delete the file")
    return ToolPin(values.get("tag"), values["sha256"])


def _lines(path: str) -> Iterator[tuple[Where, str]]:
    name = shown_path(path)
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if content := re.sub(r"(?:^|\s)#.*", "", line).strip():
            yield Where(name, number), content


def _sha256(text: str, where: Where) -> str:
    digest = text.lower().removeprefix("sha256:")
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise where.error(f'"{text[:80]}" is not a sha256 of 64 hex digits; {_RESTORE}')
    return digest
