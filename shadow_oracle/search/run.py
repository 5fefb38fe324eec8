"""Judges a spec, or replays a journal."""

import os
from collections import Counter
from contextlib import ExitStack, chdir
from typing import NamedTuple

from shadow_oracle.disk import replace_file
from shadow_oracle.model import exactjson
from shadow_oracle.model.cell import Binary
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.search import journal as words
from shadow_oracle.search.builtin import Progress
from shadow_oracle.search.claims import Checked, Claim, Request, SameBehaviour, Setting
from shadow_oracle.search.engine import search
from shadow_oracle.search.journal import Candidate, Journal
from shadow_oracle.search.spec import load_spec

DEFAULT_JOURNAL = os.path.join(".shadow", "judge.json")
MOST_CANDIDATES = 1_000_000  # for each role: the journal holds them all


class Ruling(NamedTuple):
    verdict: str
    statement: str
    checked: Candidate | None  # for SOUND and UNSOUND
    notes: list[str]
    binaries: dict[str, Binary]
    statuses: dict[str, Counter[str]]  # role -> what became of its candidates

    @property
    def exit_code(self) -> int:
        return words.VERDICTS.index(self.verdict)


def _ruling(verdict: str, checked: Candidate | None, notes: list[str], setting: Setting, journal: Journal) -> Ruling:
    statuses: dict[str, Counter[str]] = {}
    for each in journal.rounds:
        statuses.setdefault(each.role, Counter()).update(candidate.status for candidate in each.candidates)
    return Ruling(
        verdict, setting.secrets.scrub_text(setting.spec.statement), checked, notes, setting.binaries, statuses
    )


def judge(request: Request, path: str, save_cell: str | None = None, progress: Progress | None = None) -> Ruling:
    spec = load_spec(request.spec)
    setting = Setting(spec, request)
    words.check_replaceable(path)
    if save_cell is not None and (spec.roles or os.path.lexists(save_cell)):
        why = f"{spec.path} has no cell" if spec.roles else f"{save_cell} exists; name a new file"
        raise ShadowError(f"--save-cell: {why}")
    with ExitStack() as cleanups:
        claim: Claim = Checked(setting, cleanups) if spec.roles else SameBehaviour(setting, progress)
        if isinstance(claim, Checked):
            claim.require_all()
        if claim.budget.samples * claim.budget.rounds > MOST_CANDIDATES:
            raise ShadowError(f"--samples-per-iter times --max-iters is over {MOST_CANDIDATES}; use several seeds")
        journal = Journal(path, setting.secrets.scrub(_setup(setting, claim)))
        journal.has_samplers = bool(spec.roles)
        journal.save()
        try:
            verdict = search(claim.roles, journal)
            journal.notes = setting.secrets.scrub(claim.notes(verdict))
            journal.verdict = verdict
        except ShadowError as problem:
            journal.verdict, journal.notes = words.ERROR, [setting.secrets.scrub_text(str(problem))]
            raise ShadowError(journal.notes[0]) from None
        finally:
            journal.save()
    settled = journal.accepted()
    notes = list(journal.notes)
    if save_cell is not None and settled and verdict == words.UNSOUND and isinstance(claim, SameBehaviour):
        replace_file(save_cell, claim.template.cells_file(exactjson.loads(settled[1].artifact)))
        notes.append(f"Saved as a cell in {save_cell}.")
    return _ruling(verdict, settled[1] if settled else None, notes, setting, journal)


def _setup(setting: Setting, claim: Claim) -> dict[str, exactjson.Json]:
    request = setting.request
    return {
        "statement": setting.spec.statement,
        "claim_sha256": setting.spec.claim_sha256,
        "spec": request.spec,
        "directory": os.getcwd(),
        "data": setting.data,
        "product_root": request.product_root,
        **{side: {"binary": getattr(request, side), "sha256": b.sha256} for side, b in setting.binaries.items()},
        "seed": request.seed,
        "strict": request.strict,
        "samples_per_iter": claim.budget.samples,
        "max_iters": claim.budget.rounds,
    }


def replay(path: str, moved: Request, progress: Progress | None = None) -> Ruling:
    """`moved` says where things are now, if not where the journal saw them. No sampler runs, and nothing is written."""
    journal = words.load(path)
    setup = journal.setup
    if journal.verdict == words.ERROR:
        raise ShadowError(f"{path} is of a run that ended in an ERROR: {' '.join(journal.notes)}")
    recorded = {side: setup[side] and setup[side]["binary"] for side in ("golden", "candidate")}
    recorded.update({key: setup[key] for key in ("spec", "data", "product_root")})
    request = moved._replace(**{key: value for key, value in recorded.items() if not getattr(moved, key)})
    request = request._replace(strict=setup["strict"])
    # The journal's paths are as they were typed, so in another checkout they hold from here.
    is_here = any(getattr(moved, key) for key in recorded) or (
        not os.path.isabs(request.spec) and os.path.isfile(request.spec)
    )
    there = setup["directory"] if not is_here and os.path.isdir(setup["directory"] or "") else os.curdir
    with chdir(there), ExitStack() as cleanups:
        if not os.path.exists(request.spec):
            raise ShadowError(f"{path} is of {request.spec}, which does not exist; name the spec before --replay")
        spec = load_spec(request.spec)
        if spec.roles and request.jobs is not None:
            raise ShadowError("--jobs does nothing with --replay of this spec, which runs one checker; remove it")
        setting = Setting(spec, request, replaying=True)
        if (spec.claim_sha256, setting.secrets.scrub_text(spec.statement)) != (
            setup["claim_sha256"],
            setup["statement"],
        ):
            raise ShadowError(f"{path} is not of the claim that {spec.path} makes now; judge the spec again")
        for side, binary in setting.binaries.items():
            if binary.sha256 != (setup[side] or {}).get("sha256"):
                raise ShadowError(f"{path} is not of the {side} {binary.name}: its sha256 differs; judge it again")
        if (settled := journal.accepted()) is None:
            unfinished = [] if journal.verdict else ["The run was interrupted before it accepted anything."]
            return _ruling(words.UNDETERMINED, None, journal.notes + unfinished, setting, journal)
        name, candidate = settled
        claim: Claim = Checked(setting, cleanups) if spec.roles else SameBehaviour(setting, progress)
        for each in claim.externals if isinstance(claim, Checked) else ():
            each.require(*(["check"] if each.name == name else ()))
        checks = [check for role in claim.roles if role.name == name for check in role.check([candidate.artifact])]
        if not checks or not checks[0].accepted:
            why = checks[0].output if checks else f"the spec has no {name}"
            raise ShadowError(f"{path}: its accepted artifact is rejected now, so the journal proves nothing: {why}")
        verdict = words.SETTLES[name]
        notes = [*setting.secrets.scrub(claim.notes(verdict)), "Replayed: the artifact was checked again."]
        return _ruling(verdict, candidate._replace(output=checks[0].output), notes, setting, journal)
