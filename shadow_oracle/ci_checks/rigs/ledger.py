"""Every registered suite in one ledger, reconciled, and held to the baseline."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from shadow_oracle.ci_checks.rigs.baseline import FILE_NAME, Baseline, read_baseline, write_baseline
from shadow_oracle.ci_checks.rigs.config import Rigs, load_rigs
from shadow_oracle.ci_checks.rigs.formats import FAIL, GAP, INCOMPLETE, PASS, SKIP, VERDICTS
from shadow_oracle.ci_checks.rigs.gaps import waive
from shadow_oracle.ci_checks.rigs.suite import Suite, fold_suite
from shadow_oracle.config import locate
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.config.registers import load_gaps
from shadow_oracle.config.schema import Fields
from shadow_oracle.disk import replace_file
from shadow_oracle.model import tsv
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_INCOMPLETE, EXIT_PASS, ShadowError, listing, suggest
from shadow_oracle.model.words import plural
from shadow_oracle.report.wording import command_line

DEFAULT_DIRECTORY = ".shadow/rigs"
_ROWS_FILE, _SUMMARY_FILE = "rigs-ledger.tsv", "rigs-ledger.json"
_TOTALS = dict(zip(("passed", "failed", "skipped", "incomplete"), VERDICTS, strict=True))


class LedgerOptions(NamedTuple):
    check: bool = False
    rebaseline: bool = False
    accepted_losses: tuple[str, ...] = ()
    out: str = DEFAULT_DIRECTORY
    seen_red: frozenset[str] = frozenset()  # the rows that the mutation ledger has
    most_never_red: int | None = None  # the budget's ceiling


class Ledger(NamedTuple):
    suites: tuple[Suite, ...]
    totals: Mapping[str, Mapping[str, int]]  # of `suites` and of `rows`
    failures: tuple[str, ...]  # beyond the suites' own verdicts
    notices: tuple[str, ...] = ()
    never_red: tuple[str, ...] = ()  # passing rows that no mutation has been seen to fail

    def rows(self, verdict: str) -> set[str]:
        return {f"{suite.id}|{row.name}" for suite in self.suites for row in suite.rows if row.verdict == verdict}

    @property
    def verdict(self) -> str:
        if self.failures or self.totals["suites"]["failed"]:
            return FAIL
        return INCOMPLETE if self.totals["suites"]["incomplete"] or not self.totals["rows"]["passed"] else PASS

    @property
    def exit_code(self) -> int:
        return {PASS: EXIT_PASS, INCOMPLETE: EXIT_INCOMPLETE}.get(self.verdict, EXIT_FAIL)


def keep_ledger(data: str | None, root: str | None, options: LedgerOptions) -> Ledger:
    for name in (_ROWS_FILE, _SUMMARY_FILE):  # an earlier run's ledger must not outlive an error in this one
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(options.out, name))
    rigs = load_rigs(data, root)
    baseline = _demanded_baseline(rigs, options)
    failures = list(_unaccounted(rigs, baseline))
    gaps = load_gaps(locate.find(rigs.data, "accepted-gaps"))
    rigs = rigs._replace(known_rows=baseline.passed) if baseline else rigs
    suites, notices = waive([fold_suite(rig, rigs) for rig in rigs.content["rigs"]], gaps)
    verdicts = {f"{suite.id}|{row.name}": row.verdict for suite in suites for row in suite.rows}
    totals = {
        "suites": _reconciled(len(rigs.content["rigs"]), [suite.verdict for suite in suites]),
        "rows": _reconciled(sum(len(suite.rows) for suite in suites), list(verdicts.values())),
    }
    owed = baseline.passed - set(options.accepted_losses) if baseline else frozenset()
    for row_id in options.accepted_losses:
        if verdicts.get(row_id) == PASS:
            raise ShadowError(f'--accept-baseline-loss "{row_id}": that row still passes; remove the flag')
    failures += _losses(owed, verdicts, suites)
    passed = frozenset(row_id for row_id, verdict in verdicts.items() if verdict == PASS)
    never_red = tuple(sorted(passed - options.seen_red))
    if options.most_never_red is not None and len(never_red) > options.most_never_red:
        newest = sorted(never_red, key=lambda row_id: baseline is not None and row_id in baseline.passed)
        failures.append(
            f"{plural(len(never_red), 'passing row')} never seen red, and ceilings.never_red_rows of the budget is "
            f"{options.most_never_red}: {listing(newest)}; break the product, and run with --mutant NAME"
        )
    ledger = Ledger(suites, totals, tuple(failures), never_red=never_red)

    notices += [f"Accepted as lost: {row_id}" for row_id in options.accepted_losses]
    if not passed:
        notices.append("No row passed, so this is not a pass.")
    if options.rebaseline and (ledger.verdict == FAIL or not passed):
        notices.append("The baseline is unchanged: only a ledger with passes and no failures can be signed off.")
    elif options.rebaseline:
        # A row that could not run here is still owed.
        path = write_baseline(rigs.data, Baseline(passed | owed, frozenset(rigs.content.get("exempt", ()))))
        notices.append(f"The baseline now holds {plural(len(passed | owed), 'row')}: {path}")
    elif baseline is None:
        notices.append("There is no baseline, so a lost row would go unseen; write one with --rebaseline.")
    elif new := passed - baseline.passed:
        notices.append(f"Not in the baseline yet: {plural(len(new), 'passing row')}; add them with --rebaseline.")
    ledger = ledger._replace(notices=tuple(notices))
    _write(ledger, options.out)
    return ledger


def _demanded_baseline(rigs: Rigs, options: LedgerOptions) -> Baseline | None:
    baseline = read_baseline(rigs.data)
    if baseline is None and (options.check or options.accepted_losses):
        flag, path = "--check" if options.check else "--accept-baseline-loss", os.path.join(rigs.data, FILE_NAME)
        raise ShadowError(f"{flag} needs a baseline, and there is no {shown_path(path)}; write it with --rebaseline")
    for row_id in options.accepted_losses:
        if baseline is not None and row_id not in baseline.passed:
            raise ShadowError(
                f'--accept-baseline-loss "{row_id}" is not in the baseline{suggest(row_id, baseline.passed)}'
            )
    return baseline


def _reconciled(registered: int, verdicts: Sequence[str]) -> dict[str, int]:
    counts = Counter(SKIP if verdict == GAP else verdict for verdict in verdicts)
    totals = {word: counts[verdict] for word, verdict in _TOTALS.items()}
    if sum(totals.values()) != registered:
        raise ShadowError(f"the ledger does not add up: {registered} registered, and {totals}; report this as a bug")
    return {"registered": registered, **totals}


def _losses(owed: frozenset[str], verdicts: Mapping[str, str], suites: Sequence[Suite]) -> Iterator[str]:
    """A row that failed or could not run has its verdict already, and so have those of a suite that listed none."""
    unheard = {suite.id for suite in suites if not suite.rows and suite.verdict in (FAIL, INCOMPLETE, GAP)}
    for row_id in sorted(owed):
        verdict = verdicts.get(row_id)
        if verdict not in (PASS, FAIL, INCOMPLETE, GAP) and row_id.partition("|")[0] not in unheard:
            fix = command_line("rigs-ledger", "--rebaseline", "--accept-baseline-loss", row_id)
            now = "skipped" if verdict else "gone"
            yield f"{row_id} passed at the baseline, and is now {now}; if that is meant: {fix}"


def _unaccounted(rigs: Rigs, baseline: Baseline | None) -> Iterator[str]:
    def files(fields: Fields, key: str) -> set[str]:
        paths: set[str] = set()
        for pattern in fields.get(key, ()):
            if not (found := rigs.files(pattern)):
                raise fields.error(key, f"{pattern} matches no file (paths are relative to the data directory)")
            paths.update(found)
        return paths

    covered = {path for rig in rigs.content["rigs"] for path in files(rig, "covers")}
    exempt = {rigs.path(name): name for name in rigs.content.get("exempt", ())}
    for path in sorted(files(rigs.content, "suites") - covered - exempt.keys()):
        yield f"{shown_path(path)} is outside the accounting; add it to the `covers` of a rig that reports its results"
    for path, name in exempt.items():
        if path in covered or not os.path.exists(path):
            yield f"{name} is exempt, but {'a rig covers it' if path in covered else 'is gone'}; take it off the list"
        elif baseline is not None and path not in map(rigs.path, baseline.exempt):
            yield f"{name} was not exempt at the baseline, and the list cannot grow; have a rig report its results"


def _write(ledger: Ledger, out: str) -> None:
    """A suite's own line has no row name."""
    rows = [("suite", "name", "verdict", "reason")]
    for suite in ledger.suites:
        rows += [(suite.id, "", suite.verdict, suite.reason), *((suite.id, *row) for row in suite.rows)]
    replace_file(os.path.join(out, _ROWS_FILE), "".join(tsv.row(map(_as_text, row)) for row in rows).encode())
    suites = [
        {"id": s.id, "verdict": s.verdict, "reason": s.reason or None, "rows": len(s.rows)} for s in ledger.suites
    ]
    summary = {"format": 1, "verdict": ledger.verdict, "totals": ledger.totals, "suites": suites}
    text = json.dumps({**summary, "failures": ledger.failures, "never_red": ledger.never_red}, indent=2) + "\n"
    replace_file(os.path.join(out, _SUMMARY_FILE), text.encode())


def _as_text(field: str) -> str:
    """A spreadsheet would take it for a formula."""
    return f"'{field}" if field.startswith(("=", "+", "-", "@", '"')) else field
