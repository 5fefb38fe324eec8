"""Finds the few cells that do not change as the many do. Among intended changes, that is where a bug is likeliest."""

from collections import Counter
from collections.abc import Iterable, Iterator

from shadow_oracle.compare.causes.cause import Key, summary_of
from shadow_oracle.compare.findings import EXCEPTION, FEW, Finding, Seen, by, differences_of, with_same_cells
from shadow_oracle.compare.residue import odd_ones

_Together = tuple[str, dict[str, list[Seen]]]  # a summary, and by cell the causes that are to be read as one

_RARE = 9  # times as many cells follow the commonest change in a class as have a rare one


def with_outliers_apart(findings: list[Finding]) -> list[Finding]:
    for together in (_having_the_same_cells, _meeting_in_cells):
        findings = _with_odd_content_apart(findings, together(findings))
    return findings


def with_exceptions_marked(findings: list[Finding]) -> list[Finding]:
    usual: Counter[Key] = Counter()  # by site: the size of the largest finding there
    for finding in findings:
        for site, count in Counter(each.cause.site for each in finding.seen if not each.cause.is_vague).items():
            usual[site] = max(usual[site], count)

    def is_exception(finding: Finding) -> bool:
        nearby = set.intersection(*(set(each.cause.nearby) for each in finding.seen))
        sites = {each.cause.site for each in finding.seen}
        return is_rare_at(sites, finding) or any(is_rare_at({site}, finding) for site in nearby & at_site.keys())

    def is_rare_at(sites: set[Key], finding: Finding) -> bool:
        # Most statuses and errors have many causes, so a rare one is an exception only if the rest agree.
        others = sum(len(other.seen) for other in at_site[next(iter(sites))] if other is not finding)
        return all(site and usual[site] >= max(EXCEPTION * len(finding.seen), 0.9 * others) for site in sites)

    at_site: dict[Key, list[Finding]] = {}
    for finding in findings:
        for site in {each.cause.site for each in finding.seen}:
            if len(here := at_site.setdefault(site, [])) < 100:
                here.append(finding)
    marked = {id(finding) for finding in _rare_in_their_class(findings)}
    return [f._replace(is_exception=f.is_exception or id(f) in marked or is_exception(f)) for f in findings]


def _rare_in_their_class(findings: list[Finding]) -> Iterator[Finding]:
    for name, alike in by(findings, lambda finding: finding.seen[0].cause.differences[0].class_).items():
        sizes = [len(finding.cells) for finding in alike]
        most = max(sizes)
        rare = [finding for finding, size in zip(alike, sizes, strict=True) if size * EXCEPTION <= most]
        if name != "status" and len({cell_id for finding in rare for cell_id in finding.cells}) * _RARE <= most:
            yield from (finding for finding in rare if not finding.seen[0].cause.is_wording)


def _with_odd_content_apart(findings: list[Finding], together: Iterable[_Together]) -> list[Finding]:
    apart = []
    for summary, cells in together:
        for how, odd in (
            odd_ones({key: differences_of(seen) for key, seen in cells.items()}) if len(cells) > FEW else ()
        ):
            own = summary_of([each.cause.details[0].summary or each.cause.summary for each in cells[odd[0]]])
            seen = [each for cell_id in odd for each in cells[cell_id]]
            apart.append(Finding(seen, f"{own if len(odd) == 1 else summary}, but here {how}", is_exception=True))
    if not apart:
        return findings
    taken = {id(each) for finding in apart for each in finding.seen}
    left = (finding._replace(seen=[each for each in finding.seen if id(each) not in taken]) for finding in findings)
    return [*apart, *(finding for finding in left if finding.seen)]


def _having_the_same_cells(findings: list[Finding]) -> Iterator[_Together]:
    for parts in with_same_cells(findings):
        yield parts[0].summary, by((each for part in parts for each in part.seen), lambda each: each.cell.id)


def _meeting_in_cells(findings: list[Finding]) -> Iterator[_Together]:
    """One rearrangement of several lines can be several findings, each of which has other cells too."""
    numbers = {id(each): number for number, finding in enumerate(findings) for each in finding.seen}
    cells = by((each for finding in findings for each in finding.seen), lambda each: each.cell.id)
    for met, ids in by(cells, lambda cell_id: frozenset(numbers[id(each)] for each in cells[cell_id])).items():
        if len(met) > 1:
            yield findings[min(met)].summary, {cell_id: cells[cell_id] for cell_id in ids}
