"""The two kinds of claim. Each sets up its roles, refusing any fault before work starts, and sums up afterwards."""

import os
from contextlib import ExitStack
from typing import NamedTuple, Protocol

from shadow_oracle.builds.binaries import resolve_binary
from shadow_oracle.builds.identity import are_one_binary
from shadow_oracle.config import locate
from shadow_oracle.config.product import load_product
from shadow_oracle.config.rules import harness_rules
from shadow_oracle.config.settings import load_settings
from shadow_oracle.model.cell import Binary, Product, RuleSet
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.register import Register
from shadow_oracle.model.secrets import Secrets
from shadow_oracle.model.settings import Settings
from shadow_oracle.model.words import plural
from shadow_oracle.sandbox.site import Scratch
from shadow_oracle.search import builtin, commands, external
from shadow_oracle.search.builtin import Progress
from shadow_oracle.search.engine import Budget, Role
from shadow_oracle.search.inputs import read_space
from shadow_oracle.search.journal import SOUND, UNDETERMINED
from shadow_oracle.search.spec import ENUMERATE_UP_TO, Spec
from shadow_oracle.search.template import Template
from shadow_oracle.search.trials import MOST_BROKEN, Trials


class Request(NamedTuple):
    """What the user asked for. None leaves it to the default."""

    spec: str
    golden: str | None = None
    candidate: str | None = None
    data: str | None = None
    product_root: str | None = None
    samples: int | None = None
    rounds: int | None = None
    seed: int = 0
    jobs: int | None = None
    strict: bool = False  # the register does not apply


class Setting:
    """Without a data directory, the spec's own folder stands in for one, with no rules."""

    def __init__(self, spec: Spec, request: Request, *, replaying: bool = False) -> None:
        self.spec, self.request = spec, request
        usual = os.environ.get("SHADOW_DATA") or ("oracle" if os.path.isdir("oracle") else None)
        self.data = request.data or (None if replaying else usual)  # a journal says which one its run had
        if self.data is None:
            root = locate.require_directory(request.product_root or os.curdir, "the product root", "correct it")
            settings = Settings(spec.folder, root)
        else:
            settings = load_settings(self.data, request.product_root)
        for name in spec.fields.get("secrets", ()):
            if not os.environ.get(name) and not replaying:
                raise spec.fields.error("secrets", f"{name} is not set; export it, or take it out of `secrets`")
        names = [*settings.secrets, *spec.fields.get("secrets", ())]
        self.settings = settings._replace(secrets=names)
        self.secrets = Secrets({name: os.environ.get(name, "") for name in names})
        sides = {"golden": request.golden, "candidate": request.candidate}
        self.binaries: dict[str, Binary] = {
            side: resolve_binary(settings, binary) for side, binary in sides.items() if binary is not None
        }

    def budget(self, samples: int, rounds: int) -> Budget:
        request = self.request
        return Budget(request.samples or samples, request.rounds or rounds, request.seed, request.jobs)


class Claim(Protocol):
    budget: Budget

    @property
    def roles(self) -> list[Role]: ...

    def notes(self, verdict: str) -> list[str]:
        """What a reader must be told. Raises `ShadowError` if nothing was judged at all."""


class SameBehaviour:
    def __init__(self, setting: Setting, progress: Progress | None) -> None:
        spec, settings = setting.spec, setting.settings
        self.space = read_space(spec.fields["inputs"], settings.data)
        self.template = Template(spec, self.space, settings)
        cell = self.template.first_cell()
        golden, candidate = setting.binaries.get("golden"), setting.binaries.get("candidate")
        if candidate is None or (golden is None and not cell.info.reference):
            needed = "--candidate BIN" if cell.info.reference else "--golden BIN and --candidate BIN"
            raise ShadowError(f"{spec.path} has a cell, so it needs {needed}")
        product = Product(settings, (), RuleSet(harness_rules()), Register())
        if setting.data is not None:
            loaded = load_product(setting.data, settings.root)
            register = Register() if setting.request.strict else loaded.register
            product = product._replace(cells=loaded.cells, rules=loaded.rules, register=register)
        self.budget = setting.budget(builtin.SAMPLES, builtin.ROUNDS)
        self.limit = spec.fields.get("enumerate_up_to", ENUMERATE_UP_TO)
        self.trials = Trials(self.template, product, golden, candidate, self.budget.jobs)
        self.enumerator = builtin.Enumerator(self.space, self.trials, self.limit, progress)
        self.searcher = builtin.Searcher(self.enumerator, self.budget)

    @property
    def roles(self) -> list[Role]:
        return [self.enumerator, self.searcher]

    def notes(self, verdict: str) -> list[str]:
        trials, size = self.trials, self.space.size
        examples = [f"{given[:200]}: {why}" for given, why in list(trials.uncovered.items())[:3]]
        if not trials.compared:
            raise ShadowError(f"no input could be compared, so nothing was judged; {examples[0]}")
        notes = [*self.enumerator.notes, *self.searcher.notes]
        for entry_id, inputs in trials.forgiven.items():
            notes.append(
                f'The entry "{entry_id}" of the register forgave a difference on {plural(len(inputs), "input")}.'
            )
        if verdict == UNDETERMINED:
            notes.append(f"No steady difference in {plural(len(trials.compared), 'input')} compared.")
        if verdict == UNDETERMINED and not self.enumerator.feasible:
            counted = "is too large to count" if size is None or size > 10**30 else f"has {size} inputs"
            notes.append(f"The space {counted}, and the prover runs at most {self.limit} (enumerate_up_to).")
        if verdict != SOUND and trials.uncovered:
            notes += [f"{plural(len(trials.uncovered), 'input')} not covered:", *(f"  {line}" for line in examples)]
        if verdict == UNDETERMINED and trials.gave_up:
            notes.append(f"The search stopped early, since {MOST_BROKEN} inputs or more did not run to their end.")
        if trials.golden is not None and are_one_binary(trials.golden, trials.candidate):
            notes.append("The golden and the candidate are the same binary.")
        return notes


class Checked:
    def __init__(self, setting: Setting, cleanups: ExitStack) -> None:
        places = {"data": setting.settings.data, "root": setting.settings.root}
        for side, binary in setting.binaries.items():
            scratch = Scratch(binary, setting.settings)
            cleanups.callback(scratch.remove)
            places[side] = commands.launcher(binary, scratch)
        self.budget = setting.budget(external.SAMPLES, external.ROUNDS)
        spec = setting.spec
        self.externals = [external.External(name, spec, places, setting.secrets, self.budget) for name in spec.roles]
        self.sides = list(setting.binaries)

    def require_all(self) -> None:
        """Refuses a command that could not run, and a binary that the report would name though nothing ran it."""
        for role in self.externals:
            role.require("sample", "check")
        for side in self.sides:
            if not any(role.uses(side) for role in self.externals):
                raise ShadowError(
                    f"--{side} would be ignored: neither a command of the spec nor a file that one names has "
                    f"{{{{{side}}}}} or SHADOW_{side.upper()}; remove the flag, or pass {{{{{side}}}}} in `env`"
                )

    @property
    def roles(self) -> list[Role]:
        return list(self.externals)

    def notes(self, verdict: str) -> list[str]:
        faults = list(filter(None, (role.never_started() for role in self.externals)))
        silent = [
            f"every run of the {role.name}'s sampler failed ({role.last_failure['sample']})"
            for role in self.externals
            if role.statuses["sample"] and not role.delivered
        ]
        if verdict == UNDETERMINED and (faults or len(silent) == len(self.externals)):
            raise ShadowError(f"nothing was judged: {(faults or silent)[0]}")
        return [f"{note[0].upper()}{note[1:]}." for note in faults or silent]
