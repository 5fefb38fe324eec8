"""A prover or a refuter made of two commands. The sampler's text reaches the checker as an artifact and as nothing
else: the statement always comes from the spec."""

import os
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress

from shadow_oracle.config.schema import Scope
from shadow_oracle.model import limits, placeholders
from shadow_oracle.model.errors import suggest
from shadow_oracle.model.patterns import search
from shadow_oracle.model.secrets import Secrets
from shadow_oracle.model.text import decode, encode, fingerprint
from shadow_oracle.search import commands
from shadow_oracle.search import journal as words
from shadow_oracle.search.commands import NOT_FOUND, Call, Reply
from shadow_oracle.search.engine import Budget, Check, Proposal
from shadow_oracle.search.journal import Candidate
from shadow_oracle.search.spec import ROLE, Spec

SAMPLES, ROUNDS = 1, 5  # the defaults
SECONDS = 300.0
ARTIFACT_BYTES = 4 * limits.MIB
OUTPUT_CHARACTERS = 16_000  # of a checker's output: it must fit in an environment variable
SAMPLERS_AT_ONCE = 64
SIDES = ("golden", "candidate")
_SEARCHED_BYTES = 16 * limits.MIB  # of a file that a command names

_PLACEHOLDERS = {
    "sample": ("statement", "statement_file", "feedback", "feedback_file", "previous_file", "round", "sample", "seed"),
    "check": ("statement", "statement_file", "artifact"),
    "env": (),
}


class External:
    def __init__(self, name: str, spec: Spec, places: Mapping[str, str], secrets: Secrets, budget: Budget) -> None:
        """`places` are the paths that both commands are told: data, root, and the binaries that were given."""
        self.name, self.spec, self.secrets, self.budget = name, spec, secrets, budget
        self.fields = ROLE.read(spec.roles[name], Scope(), name)
        if not re.fullmatch(r"[\w.-]{0,40}", self.fields.get("suffix", "")):
            raise self.fields.error("suffix", "suffix is the ending of a file name, such as .lean")
        self.variables = {**places, "lbrace": "{{", **{f"env.{key}": value for key, value in os.environ.items()}}
        self.env = {
            **{key: value for key, value in os.environ.items() if key not in ("SHADOW_GOLDEN", "SHADOW_CANDIDATE")},
            **placeholders.fill(dict(self.fields.get("env", {})), self.variables.get),
            **{f"SHADOW_{key.upper()}": path for key, path in places.items()},
            "SHADOW_ROLE": name,
        }
        self.statuses: dict[str, list[int | str]] = {"sample": [], "check": []}
        self.last_failure: dict[str, str] = {}

    def require(self, *keys: str) -> None:
        """Refuses, before any work, a command that could not run."""
        for key in ("env", *keys) if "env" in self.fields else keys:
            scope = Scope()
            ROLE.fields[key].read(self.fields.node.value[key], scope, key)
            known = [*_PLACEHOLDERS[key], *(name for name in self.variables if "." not in name)]
            for name, where in scope.pending.items():
                if name not in known and name not in self.variables:
                    raise where.error(f"{{{{{name}}}}} has no value in {key}{_hint(name, known)}")
            if key != "env":
                try:
                    command = placeholders.fill(self.fields[key], self.variables.get)
                    commands.check_installed(command, self.spec.folder, self.env)
                except ValueError as problem:
                    raise self.fields.error(key, f"the {self.name}'s {key} command: {problem}") from None
                self._require_binaries(key)

    def _require_binaries(self, key: str) -> None:
        """A shell runs an unset variable as an empty command, and two of those agree on everything."""
        text = self._source(key)
        for side in SIDES:
            name = f"SHADOW_{side.upper()}"
            has_default = re.search(rf"{name}=|\{{{name}:?[-+]", text)
            if name not in self.env and not has_default and re.search(rf"\$\{{?{name}\b", text):
                raise self.fields.error(key, f"the {self.name}'s {key} command reads ${name}; give --{side} BIN")

    def uses(self, side: str) -> bool:
        text = "\n".join([self._source("sample"), self._source("check"), *self.fields.get("env", {}).values()])
        return f"{{{{{side}}}}}" in text or f"SHADOW_{side.upper()}" in text

    def _source(self, key: str) -> str:
        """A command as it is written, and the files that it names."""
        command = self.fields[key]
        paths = {name: value for name, value in self.variables.items() if name not in SIDES}
        filled = placeholders.fill(command, paths.get)
        texts = [command] if isinstance(command, str) else list(command)
        parts = placeholders.shell_words(filled) if isinstance(filled, str) else filled
        for word in filled.split() if parts is None else parts:
            if os.path.isfile(path := os.path.join(self.spec.folder, word)):
                with suppress(OSError), open(path, "rb") as file:
                    texts.append(decode(file.read(_SEARCHED_BYTES)))
        return "\n".join(texts)

    def _call(self, key: str, stdin: str, values: Mapping[str, str], files: Mapping[str, tuple[str, str]]) -> Call:
        values = {"statement": self.spec.statement, **values}
        env = {**self.env, **{f"SHADOW_{name.upper()}": value for name, value in values.items()}}
        files = {"statement_file": ("statement", self.spec.statement), **files}
        return Call(self.fields[key], {**self.variables, **values}, env, stdin, files)

    def _run(self, key: str, calls: Sequence[Call]) -> list[Reply]:
        seconds = self.fields.get("timeout_secs", SECONDS)
        replies = commands.run_all(calls, self.spec.folder, seconds, self.budget.jobs or SAMPLERS_AT_ONCE)
        self.statuses[key] += [reply.status for reply in replies]
        for reply in replies:
            if reply.status != 0:
                self.last_failure[key] = f"{reply.ending}: {self._shown(reply.stderr).strip()[-300:]}".rstrip(": ")
        return replies

    def _shown(self, output: str) -> str:
        output = self.secrets.scrub_text(output)
        half = OUTPUT_CHARACTERS // 2
        return output if len(output) <= 2 * half else f"{output[:half]}\n…\n{output[-half:]}"

    def propose(self) -> Generator[Proposal, Candidate | None, None]:
        failure = Candidate(words.NOT_TRIED)
        for number in range(1, self.budget.rounds + 1):
            feedback = failure.output.replace("\0", "")
            prompt = self.spec.statement.rstrip("\n") + "\n"
            if feedback:
                prompt += f"\nThis attempt was rejected:\n{failure.artifact}\nThe reason:\n{feedback}\n"
            files = {"feedback_file": ("feedback", feedback), "previous_file": ("previous", failure.artifact)}
            calls = []
            for index in range(self.budget.samples):
                seed = int(fingerprint([self.budget.seed, self.name, number, index], 7), 16)
                values = {"feedback": feedback, "round": str(number), "sample": str(index), "seed": str(seed)}
                calls.append(self._call("sample", prompt, values, files))
            result = yield Proposal("sample", list(map(self._screened, self._run("sample", calls))))
            if result is not None and result.status == words.ACCEPTED:
                return
            failure = result or failure

    def _screened(self, reply: Reply) -> Candidate:
        if reply.status != 0:
            return Candidate(words.REQUEST_FAILED, "", f"{reply.ending}\n{self._shown(reply.stderr)}".strip())
        if reply.overflowed or len(encode(reply.stdout)) > ARTIFACT_BYTES:
            return Candidate(words.PATCH_REJECTED, "", f"it is larger than {ARTIFACT_BYTES >> 20} MiB")
        artifact = self.secrets.scrub_text(reply.stdout)
        why = "it holds a secret" if artifact != reply.stdout else self._forbidden(artifact)
        return Candidate(words.PATCH_REJECTED, artifact, why) if why else Candidate(words.NOT_TRIED, artifact)

    def _forbidden(self, artifact: str) -> str | None:
        if not artifact.strip():
            return "it is empty"
        matching = (regex for regex in self.fields.get("forbid", ()) if search(regex, artifact))
        return next((f"it matches the forbidden pattern {regex}" for regex in matching), None)

    def check(self, artifacts: Sequence[str]) -> Iterator[Check]:
        name = "artifact" + re.sub(r"^(?=\w)", ".", self.fields.get("suffix", ""))
        for artifact in artifacts:
            if why := self._forbidden(artifact):  # one from a journal has not been screened
                yield Check(False, why)
                continue
            (reply,) = self._run("check", [self._call("check", artifact, {}, {"artifact": (name, artifact)})])
            output = self._shown(reply.stdout + reply.stderr).rstrip()
            if reply.status != 0 and not (output and isinstance(reply.status, int)):
                output = f"{output}\n{reply.ending}".lstrip()
            yield Check(reply.status == 0, output)

    @property
    def delivered(self) -> bool:
        return 0 in self.statuses["sample"]

    def never_started(self) -> str | None:
        for key, statuses in self.statuses.items():
            if statuses and all(status in NOT_FOUND for status in statuses):
                return f"the {self.name}'s {key} command could not run ({self.last_failure[key]})"
        return None


def _hint(name: str, known: list[str]) -> str:
    if name.startswith("env."):
        return f"; set {name[4:]} in the environment"
    if name in SIDES:
        return f"; it is the binary that --{name} names (a sampler's text is {{{{artifact}}}})"
    return suggest(name, known)
