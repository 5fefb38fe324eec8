"""The scripts that workflows run by way of a gate: those of the `check` cells that a `shadow replay` selects."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from shadow_oracle.ci_checks.shell_commands import simple_commands
from shadow_oracle.ci_checks.workflows import Executed, Workflow
from shadow_oracle.config.product import load_product
from shadow_oracle.model.cell import Cell
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.selection import Selection

_TOOL = re.compile(r"(.*/)?shadow|shadow[-_]oracle|\$\{?SHADOW\}?")
_FLAGS = ("--data", "--product-root", "--cell", "--family", "--plane")
_VARIABLE = re.compile(r"\$\{\{\s*(?:env\.)?([\w.]+)\s*\}\}|\$\{(\w+)\}|\$(\w+)")


def gated_scripts(workflows: Sequence[Workflow], repository: str, data: str | None) -> dict[str, set[str]]:
    """A script's real path -> the workflows whose gates run it. `data` stands in for a path known only in CI."""
    calls = [
        (workflow.name, step, call)
        for workflow in workflows
        for step in workflow.executed
        for call in _calls(step, repository)
    ]
    commands = {call["command"][0] for _, _, call in calls}
    # `record` runs the cells, but only a later command makes a failing script fail the job.
    running = {"replay", "record"} if commands & {"replay", "diff"} else set()
    products: dict[tuple[str, str], Sequence[Cell]] = {}
    scripts: dict[str, set[str]] = {}
    for name, step, call in calls:
        place = os.path.join(repository, step.directory)
        folder, root = call.get("--data", ["oracle"])[-1], call.get("--product-root", ["."])[-1]
        folder = os.path.abspath(data) if "$" in folder and data else os.path.join(place, folder)
        root = os.path.join(place, root)
        if call["command"][0] not in running or not os.path.isdir(folder):
            continue
        key = (os.path.normpath(folder), root if os.path.isdir(root) else repository)
        if key not in products:
            products[key] = load_product(*key).cells
        for cell in _selected(products[key], call):
            if cell.driver.checks_itself and cell.options.needs_fixture is not True:
                scripts.setdefault(os.path.realpath(cell.block["script"]), set()).add(name)
    return scripts


def _selected(cells: Sequence[Cell], call: Mapping[str, list[str]]) -> list[Cell]:
    """A filter that cannot be worked out here selects nothing. Shards are taken to add up to the whole."""
    selection = Selection(
        tuple(call.get("--cell", ())), tuple(call.get("--family", ())), tuple(call.get("--plane", ()))
    )
    try:
        ids = {info.id for info in selection.pick([cell.info for cell in cells])}
    except ShadowError:
        return []
    return [cell for cell in cells if cell.id in ids]


def _calls(step: Executed, repository: str) -> Iterator[dict[str, list[str]]]:
    """Each use of the tool: its flags' values, and under `command` the words that are no flag's."""
    if "shadow" not in step.text.lower():
        return
    known = {**step.env, "GITHUB_WORKSPACE": repository, "github.workspace": repository}

    def filled(text: str) -> str:
        return _VARIABLE.sub(lambda found: known.get(found[1] or found[2] or found[3], found[0]), text)

    for words in simple_commands(step.text):
        for word in words:
            if word.startswith("SHADOW_DATA="):
                known["SHADOW_DATA"] = word.partition("=")[2]
        starts = [at for at, word in enumerate(words) if _TOOL.fullmatch(word)]
        if not starts or words[0] in ("echo", "printf") or "--help" in words or "-h" in words:
            continue
        call = {"--data": [filled(known["SHADOW_DATA"])]} if known.get("SHADOW_DATA") else {}
        rest = iter(words[starts[0] + 1 :])
        for word in rest:
            flag, has_value, value = word.partition("=")
            if flag in _FLAGS:
                call.setdefault(flag, []).append(filled(value if has_value else next(rest, "")))
            elif "command" in call or not _TOOL.fullmatch(word):
                call.setdefault("command", []).append(word)
        if "command" in call:
            yield call
