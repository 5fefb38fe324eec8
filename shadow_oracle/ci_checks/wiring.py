"""`shadow wiring`: holds the scripts' `ci-status` and `ci-checks` headers to what the workflows really run."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from shadow_oracle.ci_checks.headers import STATUSES, Floor, HeaderError, Status, parse_floor, parse_status, script_text
from shadow_oracle.ci_checks.workflows import Workflow, read_workflows
from shadow_oracle.config import locate
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.disk import replace_file
from shadow_oracle.model.errors import ShadowError, listing

_UNDECLARED = Status("undeclared")
_SUFFIXES = (".py", ".sh")
# The repository's root, as a workflow may spell it before a path: not at all, `./`, or a variable.
_FROM_ROOT = r"""(?:(?<![\w./-])(?:\./)?|\$\w+["']?/|\}["']?/)"""
_NAME_ENDS = r"(?![\w-]|\.\w)"


class Script(NamedTuple):
    path: str
    status: Status
    floor: Floor | None
    workflows: tuple[str, ...]  # those that run it

    def as_json(self) -> dict[str, Any]:
        return {
            "script": self.path,
            "status": self.status.kind,
            "category": self.status.category,
            "reason": self.status.reason,
            "workflows": list(self.workflows),
            "checks": self.floor and {"mode": self.floor.mode, "floor": self.floor.least},
        }


class Wiring(NamedTuple):
    scripts: tuple[Script, ...]
    failures: tuple[str, ...]

    def of_status(self, kind: str) -> list[Script]:
        return [script for script in self.scripts if script.status.kind == kind]

    def summary(self) -> dict[str, Any]:
        wired = self.of_status("wired")
        floors = [script.floor for script in wired if script.floor]
        by_mode: dict[str, dict[str, int]] = {}  # each mode is a unit of its own, so there is no grand total
        for mode in sorted({floor.mode for floor in floors}):
            counts = [floor.least for floor in floors if floor.mode == mode]
            by_mode[mode] = {"scripts": len(counts), "floor": sum(counts)}
        categories = Counter(str(script.status.category) for script in self.of_status("manual"))
        return {
            "total": len(self.scripts),
            **{kind: len(self.of_status(kind)) for kind in (*STATUSES, _UNDECLARED.kind)},
            "manual_by_category": dict(sorted(categories.items())),
            "wired_unreferenced": sum(not script.workflows for script in wired),
            "checks_by_mode": by_mode,
            "checks_undeclared": len(wired) - len(floors),
            "emulation_floor": by_mode.get("emulations", {}).get("floor", 0),
            "failures": len(self.failures),
        }

    def write_json(self, path: str) -> None:
        scripts = [script.as_json() for script in self.scripts]
        data = json.dumps({"format": 1, "summary": self.summary(), "scripts": scripts}, indent=2).encode() + b"\n"
        if _is_stream(path):
            with open(path, "ab") as file:
                file.write(data)
        else:
            replace_file(path, data)


def _is_stream(path: str) -> bool:
    return path.startswith(("/dev/std", "/dev/fd/")) or (os.path.exists(path) and not os.path.isfile(path))


def discard_json(path: str) -> None:
    """An earlier run's summary must not be read as that of a run which ends in an error."""
    if os.path.exists(path) and not _is_stream(path):
        with open(path, "rb") as file:
            is_summary = b'"wired_unreferenced"' in file.read(1 << 16)
        if is_summary:
            os.unlink(os.path.realpath(path))


def check_wiring(
    folder: str,
    workflows_folder: str | None,
    root: str | None,
    data: str | None,
    min_emulation_floor: int = 0,
    exact_emulation_floor: int | None = None,
) -> Wiring:
    folder = locate.require_directory(folder, "the scripts folder", "name it with --scripts")
    names = sorted(name for name in os.listdir(folder) if name.endswith(_SUFFIXES) and not name.startswith("."))
    paths = [path for name in names if not os.path.isdir(path := os.path.join(folder, name))]
    if not paths:
        raise ShadowError(f"VACUOUS: {shown_path(folder)} holds no scripts (*.py, *.sh); correct --scripts")
    workflows_folder = os.path.abspath(workflows_folder or os.path.join(root or ".", ".github", "workflows"))
    repository = os.path.abspath(root or workflows_folder.removesuffix("/.github/workflows"))
    if repository == workflows_folder:  # they are kept somewhere unusual
        is_below = folder.startswith(os.path.join(os.getcwd(), ""))
        repository = os.getcwd() if is_below else os.path.commonpath([folder, workflows_folder])
    workflows = read_workflows(workflows_folder, repository)
    executed = {workflow.name: "\n".join(step.text for step in workflow.executed) for workflow in workflows}
    gated = _gated(workflows, executed, repository, data)

    scripts, failures = [], []
    for path in paths:
        running = {name for name, text in executed.items() if _mentions(text, os.path.basename(path))}
        script, faults = _read_script(path, tuple(sorted(running | gated.get(os.path.realpath(path), set()))))
        scripts.append(script)
        failures += [*faults, *_contradictions(script, workflows)]
    failures += dict.fromkeys(_dangling(workflows, folder, repository))
    summary = Wiring(tuple(scripts), ()).summary()
    if not summary["wired"]:
        failures.append("VACUOUS: no script is `wired`, so CI runs none of them")
    if summary["emulation_floor"] < min_emulation_floor:
        failures.append(
            f"RATCHET BROKEN: the `ci-checks: emulations` floors add up to {summary['emulation_floor']}, and "
            f"--min-emulation-floor is {min_emulation_floor}; restore the floor or the script that was lost"
        )
    if exact_emulation_floor not in (None, summary["emulation_floor"]):
        failures.append(
            f"the `ci-checks: emulations` floors add up to {summary['emulation_floor']}, and --exact-emulation-floor "
            f"is {exact_emulation_floor}; change the two together"
        )
    return Wiring(tuple(scripts), tuple(failures))


def _gated(
    workflows: Sequence[Workflow], executed: Mapping[str, str], repository: str, data: str | None
) -> Mapping[str, set[str]]:
    if not any(re.search(r"\b(replay|record)\b", text) for text in executed.values()):
        return {}
    from shadow_oracle.ci_checks.gated import gated_scripts

    return gated_scripts(workflows, repository, data)


def _mentions(text: str, name: str) -> bool:
    """As a whole file name: `add.py` is not in `padd.py`."""
    return name in text and re.search(rf"(?<![\w.-]){re.escape(name)}{_NAME_ENDS}", text) is not None


def _read_script(path: str, workflows: tuple[str, ...]) -> tuple[Script, list[str]]:
    text, shown = script_text(path), shown_path(path)
    status, floor, faults = _UNDECLARED, None, []
    try:
        status = parse_status(text)
    except HeaderError as problem:
        faults.append(problem.at(shown))
    try:
        floor = parse_floor(text)
    except HeaderError as problem:
        if status.kind == "wired":
            faults.append(problem.at(shown))
    return Script(shown, status, floor, workflows), faults


def _contradictions(script: Script, workflows: Sequence[Workflow]) -> Iterator[str]:
    if script.status.kind == "wired" and not script.workflows:
        talking = [workflow.name for workflow in workflows if _mentions(workflow.source, os.path.basename(script.path))]
        aside = f" ({listing(talking)} has it only in a COMMENT, a name, or a step that never runs)" if talking else ""
        yield f"{script.path}: INERT: its header says `wired`, and CI never starts it{aside}; add a step for it"
    elif script.status.kind in ("manual", "unwired") and script.workflows:
        yield f"{script.path}: it is `{script.status.kind}`, but {listing(script.workflows)} runs it; make it `wired`"


def _dangling(workflows: Sequence[Workflow], folder: str, repository: str) -> Iterator[str]:
    """Steps that name a script in the folder which is no longer there."""
    for step in (step for workflow in workflows for step in workflow.executed):
        relative = os.path.relpath(folder, os.path.join(repository, step.directory))
        spellings = {folder + "/", "" if relative == "." else relative + "/"}
        prefix = "|".join(map(re.escape, sorted(spellings, reverse=True)))
        for found in re.finditer(rf"{_FROM_ROOT}(?:{prefix})(\w[\w.+-]*\.(?:py|sh)){_NAME_ENDS}", step.text):
            is_pattern = step.text[: found.start(1)].endswith(("*", "?", "]", "}", "$"))
            if not is_pattern and not os.path.exists(path := os.path.join(folder, found[1])):
                yield f"{step.where}: it runs {shown_path(path)}, which does not exist; correct or remove the step"
