"""What a release offered is still offered, and what was reviewed and learned with it is judged as it was then."""

import json
import shutil
from importlib import import_module

import pytest

import interface
from support import REPOSITORY

GOLDEN = "oracle/golden/old"
# The harness keeps these for itself on objects that drivers are handed. The manual never offered them.
NEVER_OFFERED = {
    "Capture": {"draws"},
    "Context": {"doubt"},
    "Rule": {"draw"},
    "Service": {"after_boot", "asked", "boots", "family", "forget", "hang_up", "is_up", "output", "rest"},
}


@pytest.fixture(params=sorted(REPOSITORY.glob("tests/frozen/release-*")), ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def offered(release):
    return json.loads((release / "interface.json").read_text())


@pytest.fixture
def frozen(release, project):
    shutil.copytree(release / "product", project.path, dirs_exist_ok=True)
    return project


def takes_as_much(then, now):
    wider = {"1": {"?", "+", "*"}, "?": {"*"}, "+": {"*"}}
    return (
        now is not None
        and now["values"] in {then["values"], *wider.get(then["values"], ())}
        and now["repeats"] >= then["repeats"]
        and now["required"] <= then["required"]
        and (now["choices"] is None or (then["choices"] is not None and set(then["choices"]) <= set(now["choices"])))
    )


def test_every_command_takes_the_arguments_that_it_took_and_requires_no_more(offered):
    today = interface.commands()
    assert offered["commands"].keys() - today.keys() == set()
    lost, demanded = [], []
    for command, arguments in offered["commands"].items():
        now = today[command]
        lost += [f"{command} {name}" for name, then in arguments.items() if not takes_as_much(then, now.get(name))]
        demanded += [f"{command} {name}" for name in now.keys() - arguments.keys() if now[name]["required"]]
    assert (lost, demanded) == ([], [])


def test_every_data_key_and_word_is_still_known(offered):
    today = interface.data_keys()
    lost = {kind: set(keys) - set(today.get(kind, ())) for kind, keys in offered["data_keys"].items()}
    assert {kind: keys for kind, keys in lost.items() if keys} == {}


def test_every_pytest_option_is_still_there(offered):
    assert set(offered["pytest_options"]) - set(interface.pytest_options()) == set()


def look_up(dotted):
    """The value of a name. An attribute that only instances have is None."""
    owner_name, _, name = dotted.rpartition(".")
    if owner_name in ("", "shadow_oracle", "shadow_oracle.driver"):
        try:
            return import_module(dotted)
        except ModuleNotFoundError:
            pass
    owner = look_up(owner_name)
    if hasattr(owner, name) or name in interface.members(owner):
        return getattr(owner, name, None)
    raise LookupError(dotted)


def can_be_called_alike(then, now):
    """Each parameter keeps its name, a positional one keeps its place, and none has come to be required."""

    def positional(parameters):
        return [name for name, kind, _ in parameters if kind.startswith("POSITIONAL")]

    def required(parameters):
        return {name for name, _, is_required in parameters if is_required}

    return (
        positional(now)[: len(positional(then))] == positional(then)
        and {name for name, *_ in then} <= {name for name, *_ in now}
        and required(now) <= required(then)
    )


def test_every_python_name_is_still_there_and_is_called_alike(offered):
    lost = []
    for dotted, then in offered["python_names"].items():
        *_, owner, name = ["", *dotted.split(".")]
        if name in NEVER_OFFERED.get(owner, ()):
            continue
        try:
            value = look_up(dotted)
        except (LookupError, AttributeError):
            lost.append(dotted)
            continue
        if then is not None:
            now = interface.parameters(value)
            if now is not None and len(now) >= len(then):  # a parameter that was never offered may be renamed
                pairs = zip(then, now, strict=False)
                then = [new if old[0] in NEVER_OFFERED.get(name, ()) else old for old, new in pairs]
            if now is None or not can_be_called_alike(then, now):
                lost.append(f"{dotted}({', '.join(parameter for parameter, *_ in then)})")
    assert lost == []


def findings(report):
    return {cell["id"]: (cell["verdict"], cell["reason"], cell["classes"], cell["entries"]) for cell in report["cells"]}


@pytest.mark.parametrize(("build", "code"), [("new", 0), ("unreviewed", 2)])
@pytest.mark.parametrize(
    "command",
    [
        f"diff --data oracle --golden {GOLDEN} --candidate recordings/BUILD",
        "replay --candidate BUILD",
        "replay --golden old --candidate BUILD",
    ],
)
def test_entries_and_learned_rules_forgive_what_they_did_and_nothing_more(frozen, command, build, code):
    """`new` has the reviewed changes. `unreviewed` has one more in every cell, beside a reviewed change or noise."""
    frozen.shadow(*command.replace("BUILD", build).split()).exits(code)
    then, now = frozen.report(f"reports/{build}"), frozen.report()
    assert findings(now) == findings(then)
    if build == "new":
        assert now["stale"] == then["stale"] == {}


def test_learned_rules_give_the_stored_bytes(frozen):
    stored = frozen.tree(f"{GOLDEN}/cells")
    frozen.shadow("renormalize", GOLDEN).exits(0, "0 changed")
    assert frozen.tree(f"{GOLDEN}/cells") == stored
