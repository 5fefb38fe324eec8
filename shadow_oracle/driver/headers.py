"""For a driver that runs self-checking scripts: reads their `# ci-status:` and `# ci-checks:` lines."""

from shadow_oracle.ci_checks.headers import (
    CATEGORIES,
    MODES,
    STATUSES,
    Floor,
    HeaderError,
    Status,
    parse_floor,
    parse_status,
    script_text,
)

__all__ = [
    "CATEGORIES",
    "MODES",
    "STATUSES",
    "Floor",
    "HeaderError",
    "Status",
    "parse_floor",
    "parse_status",
    "script_text",
]
