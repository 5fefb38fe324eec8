"""Which lines of the candidate its cells ran."""

from collections.abc import Mapping
from typing import NamedTuple


class Coverage(NamedTuple):
    counts: Mapping[str, Mapping[int, int]]  # path in the source -> each line of code -> how often it ran
    changed: Mapping[str, tuple[int, ...]] | None = None  # the lines of code that changed; None without two revisions
    unmeasured: tuple[str, ...] = ()  # files of code that changed, and of which nothing is known
    uncounted: Mapping[str, list[int]] = {}  # changed lines of compiled code to which the compiler gave no counter
    not_code: tuple[str, ...] = ()  # other files of the product that changed, such as templates and default settings
    shortened: tuple[str, ...] = ()  # files of code that lost lines, or were deleted
    left_out: tuple[str, ...] = ()  # files of code that changed, were not loaded, and have the paths of tests or docs
    counts_by_block: bool = False  # some changed line is in a language whose tool counts whole blocks as run

    @property
    def unreached(self) -> dict[str, list[int]]:
        missed = {path: [n for n in lines if not self.counts[path][n]] for path, lines in (self.changed or {}).items()}
        return {path: lines for path, lines in missed.items() if lines}
