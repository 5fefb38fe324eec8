"""What `--coverage` measured, in words and as an lcov file."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from shadow_oracle.model.coverage import Coverage
from shadow_oracle.model.errors import listing

_MOST_FILES, _MOST_OTHER_FILES = 40, 10


def sentences(coverage: Coverage) -> Iterator[str]:
    if coverage.changed is None:
        counts = [count for lines in coverage.counts.values() for count in lines.values()]
        yield f"{sum(map(bool, counts))} of {len(counts)} lines ran, in the files that the candidate loaded."
        return
    total, unreached = sum(map(len, coverage.changed.values())), coverage.unreached
    if total:
        ran = total - sum(map(len, unreached.values()))
        yield f"{ran} of {total} changed lines ran."
        if ran:
            block = ", and in Go and JavaScript it may follow a call that threw or exited" * coverage.counts_by_block
            yield f"A line that counts as run may hold a branch or a function that did not run{block}."
    elif not coverage.unmeasured and not coverage.uncounted:
        yield "No line that a cell could run was added or changed."
    for path in list(unreached)[:_MOST_FILES]:
        yield f"No cell ran {path}: {ranges(unreached[path])}."
    if len(unreached) > _MOST_FILES:
        yield f"report.json lists such lines in {len(unreached) - _MOST_FILES} more files."
    if coverage.unmeasured:
        yield f"Code that could not be measured changed in {listing(coverage.unmeasured, _MOST_FILES)}."
    if coverage.uncounted:
        places = (f"{path}: {ranges(lines)}" for path, lines in coverage.uncounted.items())
        yield f"Not counted, as declarations, macros or code that the compiler left out: {listing(places, 3)}."
    if coverage.shortened:
        paths = listing(coverage.shortened, _MOST_OTHER_FILES)
        yield f"Lines were removed from {paths}. Only the candidate is measured, so it may be that no cell ran those."
    if coverage.left_out:
        paths = listing(coverage.left_out, _MOST_OTHER_FILES)
        yield f"Changed code that no cell loaded was taken for tests, docs, examples or packaging: {paths}."
    if coverage.not_code:
        paths = listing(coverage.not_code, _MOST_OTHER_FILES)
        yield f"Coverage cannot tell whether a cell depends on the files that are not code, and changed: {paths}."


def ranges(lines: Sequence[int]) -> str:
    runs = ([line for _, line in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def lcov(coverage: Coverage) -> Iterator[str]:
    for path, lines in sorted(coverage.counts.items()):
        yield "SF:" + path.replace("\n", "\\n") + "\n"
        yield from (f"DA:{line},{int(count)}\n" for line, count in sorted(lines.items()))
        yield f"LF:{len(lines)}\nLH:{sum(map(bool, lines.values()))}\nend_of_record\n"
