"""Which invented inputs are never run, whatever the system can confine.

An input may hold a path that leaves the work directory, a host, a URL or a placeholder only if the cell that it grew
from holds that very one. So the search can keep what a person wrote, and can make up nothing of the kind.
"""

import re
from functools import lru_cache

from shadow_oracle.model.placeholders import PLACEHOLDER
from shadow_oracle.search.explore.cases import ARGUMENTS, Case, Part, Role

_RISK = re.compile(
    r"""(?ix)
    \.\. | %2e%2e | :// | (?:^|[=:@(\[{>|;&`])[/~] | ^-\w+[/~] | ^</(?![\w:-]+>) | \{\{(?!lbrace\}\})[a-z_][\w.-]*\}\}
    | \blocalhost\b | \b\d{1,3}(?:\.\d{1,3}){3}\b | \[[\da-f]*:[\da-f]*:[\da-f:]*\] | \w@[\w-]+[.:]
    | \w\.(?:com|org|net|io|dev|gov|edu|info|app|cloud|local|internal|lan|test|example|invalid|co|uk|de|cn)\b
    """
)
_ADDRESSING_HEADERS = re.compile(r"(?i)host|origin|referer|forward|destination|location|url")


@lru_cache(maxsize=16384)
def _risks(part: Part) -> frozenset[str]:
    texts = [part.name + part.glue.strip() + value for value in part.values if part.glue != " "]
    texts += [part.name, *part.values]
    found = {word for text in texts for word in re.findall(r"""[^\s"',]+""", text) if _RISK.search(word)}
    if part.role is Role.HEADER and _ADDRESSING_HEADERS.search(part.name):
        found.add(f"{part.name}: {part.values}")
    return frozenset(found)


def is_safe(case: Case, origin: Case) -> bool:
    if not (found := frozenset().union(*map(_risks, case.parts))):
        return True
    return found <= frozenset().union(*map(_risks, origin.parts))


def is_harmless(text: str) -> bool:
    return not _risks(Part(Role.WORD, values=(text,)))


def reaches_outside(case: Case) -> bool:
    """Whether an invented option could be aimed at a path or a host that the cell names."""
    risks = (risk for part in case.parts if part.role in ARGUMENTS for risk in _risks(part))
    return any(_RISK.search(PLACEHOLDER.sub("x", risk)) or re.search(r"\{\{(data|root|bin)", risk) for risk in risks)
