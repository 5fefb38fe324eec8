"""Measures which lines of a product its cells run, with each language's own tool.

Measuring changes a program: it is slower, has more in its environment, and in C or Go is another build. So it is never
done in the run that is judged. The cells run a second time, and of that run only the lines are kept. Every tool is
switched on through variables, and one whose language the product is not written in simply finds nothing.

Each tool writes its data when a process exits, and a server that dies of its stop signal does not exit. The files in
`hooks/` are loaded into the product to make it do so.
"""

import os
from collections.abc import Mapping, Sequence

from shadow_oracle.observe.coverage.gcov import Gcov
from shadow_oracle.observe.coverage.golang import Go
from shadow_oracle.observe.coverage.node import Node
from shadow_oracle.observe.coverage.python import Python
from shadow_oracle.observe.coverage.tool import Counts, Tool, add_counts

TOOLS: tuple[type[Tool], ...] = (Python, Node, Gcov, Go)


def needs_own_build(files: Sequence[str]) -> bool:
    return any(path.endswith(tool.suffixes) for tool in TOOLS if tool.is_compiled for path in files)


def prepare_build(src: str, spare: str) -> dict[str, str]:
    """Makes a fresh checkout ready to be built for measuring, and gives the variables for its build."""
    return {name: value for tool in TOOLS for name, value in tool.prepare_build(src, spare).items()}


class Meter:
    def __init__(self, scratch: str, folders: Sequence[str]) -> None:
        """Data is written below `scratch`. Only the code below `folders` is of interest."""
        self.tools = [tool(os.path.join(scratch, tool.__name__.lower()), folders) for tool in TOOLS]

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        """What to add to the product's own variables."""
        return {name: value for tool in self.tools for name, value in tool.variables(given).items()}

    def tidy(self) -> None:
        for tool in self.tools:
            tool.tidy()

    def counts(self) -> Counts:
        total: Counts = {}
        for tool in self.tools:
            for path, lines in tool.counts().items():
                add_counts(total, os.path.realpath(path), lines.items())
        return total

    def tool_for(self, path: str) -> Tool | None:
        return next((tool for tool in self.tools if tool.is_its_language(path)), None)
