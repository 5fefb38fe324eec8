"""A command's figures and findings, on the page of a GitHub Actions run."""

import os
from collections.abc import Mapping, Sequence

from shadow_oracle.report.markdown import code

_MOST_ITEMS = 200  # of each list; GitHub drops a summary of more than 1 MiB whole
_MOST_CHARACTERS = 500


def append(title: str, figures: Mapping[str, int], lists: Mapping[str, Sequence[str]]) -> None:
    """`figures` and `lists` are keyed by words of ours. All else may be the user's text."""
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if not path:
        return
    lines = ["", f"### {code(title)}", "", f"| {' | '.join(figures)} |", "|---" * len(figures) + "|"]
    lines += [f"| {' | '.join(map(str, figures.values()))} |"]
    for heading, items in lists.items():
        if items:
            lines += ["", f"**{heading}**", "", *(f"- {code(item[:_MOST_CHARACTERS])}" for item in items[:_MOST_ITEMS])]
            lines += [f"- and {len(items) - _MOST_ITEMS} more"] if len(items) > _MOST_ITEMS else []
    with open(path, "a", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")
