"""Cell patterns. Ids hold `|`, so a pattern that equals an id means that cell alone; any other is a regex."""

import re
from collections.abc import Collection
from functools import cache
from typing import Any

from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.regex_limit import regex_limit


@cache
def compiled(regex: str) -> re.Pattern[str]:
    """Every regex in the data is multiline: `^` and `$` hold at each line."""
    try:
        return re.compile(regex, re.MULTILINE)
    except (ValueError, RecursionError, OverflowError) as problem:
        raise re.error(str(problem)) from None


def as_regex(pattern: str, ids: Collection[str]) -> str:
    if pattern in ids:
        return f"^{re.escape(pattern)}$"
    try:
        compiled(pattern)
    except re.error as problem:
        raise ShadowError(f'"{pattern}" is neither a cell id nor a valid regex: {problem}') from None
    return pattern


def rule_scope(pattern: str, ids: Collection[str]) -> str:
    """A rule's `cells`, as a regex. Read as one, the id `cli|gone` would widen the rule to the whole family."""
    family, *rest = pattern.split("|")
    if rest and pattern not in ids and not re.search(r"[\\^$*+?()\[\]{}]", pattern):
        families = {cell_id.partition("|")[0] for cell_id in ids if "|" in cell_id}
        if not families.issuperset(rest) and (family in families or not any(family in cell_id for cell_id in ids)):
            return f"^{re.escape(pattern.rstrip('|'))}(?:$|\\|)"
    if re.search(r"\)[*+{]", pattern):  # only a repeated group can run away on a text as short as an id
        matching(pattern, ids)
    return as_regex(pattern, ids)


def matching(pattern: str, ids: Collection[str]) -> list[str]:
    if pattern in ids:
        return [pattern]
    with regex_limit(pattern):
        return list(filter(compiled(as_regex(pattern, ids)).search, ids))


def search(regex: str, text: str) -> re.Match[str] | None:
    """For a regex from the data, outside the rules and the driver, which have time limits of their own."""
    with regex_limit(regex):
        return compiled(regex).search(text)


def find_all(regex: str, text: str) -> list[Any]:
    """As `search`."""
    with regex_limit(regex):
        return compiled(regex).findall(text)


def target(found: re.Match[str]) -> tuple[int, int]:
    """The span that a rule acts on: its group named `value`, else the whole match."""
    return found.span("value") if "value" in found.re.groupindex else found.span()
