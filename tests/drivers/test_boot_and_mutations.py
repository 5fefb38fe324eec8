import json

import pytest
import yaml

from servers import ledger, recorded, server, service
from shadow_oracle.config.mutations import MUTATION
from shadow_oracle.config.nodes import parse_yaml
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.sandbox import mutation

CONFIG = """\
base: &base {mode: 010, on: no, version: 1.10}
a:
  <<: *base
  items: [x, y]
b: *base
"""


def mutated(changes, text=CONFIG, name="config.yaml"):
    original = text
    for change in MUTATION.read(parse_yaml(changes, "m.yaml"), None, "mutation"):
        text = mutation.edit(text, name, change)
    mutation.require_effect({name: original}, {name: text}, mutation.Launch({}))
    return text


def as_typed(text):
    return yaml.load(text, yaml.BaseLoader)


def test_what_is_left_alone_keeps_its_spelling_and_an_anchors_other_users_their_values():
    base = {"mode": "010", "on": "no", "version": "1.10"}
    assert as_typed(mutated("[{set: {b.version: 2.50}}, {delete: a.on}, {delete: 'a.items[0]'}]")) == {
        "base": base,
        "a": {"items": ["y"], "mode": "010", "version": "1.10"},
        "b": {**base, "version": "2.50"},
    }


@pytest.mark.parametrize("value", ["2222:22", "1:30.5", "2001-12-14 21:59:43", "0o17", "~", "'17:00'"])
def test_a_value_inside_brackets_gains_no_tag_and_no_quotes(value):
    text = f"a: [{value}]\nb: {{{value}: {value}}}\n"
    assert mutated("{set: {c: 1}}", text) == text + "c: 1\n"


def test_an_empty_value_inside_brackets_stays_null():
    assert mutated("{set: {c: 1}}", "a: {x: , z}\nb:\n") == "a: {x: null, z: null}\nb:\nc: 1\n"


@pytest.mark.parametrize("text", ["08540", "0o17", "1e3", "+.5", "1_0e3", "17:00", "y", "N", "2001-1-2"])
def test_a_new_text_is_quoted_if_any_reader_of_yaml_could_take_it_for_something_else(text):
    assert mutated(f'{{set: {{a: "{text}", b: plain}}}}', "a: 1\n") == f'a: "{text}"\nb: plain\n'


def test_quoting_a_number_is_a_change():
    assert mutated('{set: {zip: "08540"}}', "zip: 08540\n") == 'zip: "08540"\n'


@pytest.mark.parametrize("spelling", ["{set: {x.y: 1}}", "{set: /x/y, value: 1}", "[{set: {path: x.y, value: 1}}]"])
def test_the_spellings_of_set(spelling):
    assert yaml.safe_load(mutated(spelling))["x"] == {"y": 1}


@pytest.mark.parametrize("name", ["c.yaml", "c.json"])
def test_values_keep_their_types(name):
    changes = """{set: {s: "1", t: "true", n: null, l.-: {k: [1.5]}, l.0: 0, /a~1b: x}, delete: [gone]}"""
    expected = {"l": [0, {"k": [1.5]}], "s": "1", "t": "true", "n": None, "a/b": "x"}
    assert yaml.safe_load(mutated(changes, '{"l": [9], "gone": 1}', name)) == expected


@pytest.mark.parametrize("name", ["c.yaml", "c.json"])
def test_an_index_has_no_leading_zero(name):
    text = '{"l": [1, 2], "m": {"01": 1}}'
    assert yaml.safe_load(mutated("{set: {/m/01: 3}}", text, name))["m"] == {"01": 3}
    with pytest.raises(ValueError, match='no room for "01"'):
        mutated("{set: {/l/01: 3}}", text, name)
    with pytest.raises(mutation.NoEffect):
        mutated("{delete: /l/00}", text, name)


def test_changes_to_the_text():
    assert mutated("{raw_yaml: 'c: ['}", "a: 1") == "a: 1\nc: [\n"
    assert mutated("{replace_yaml: ''}") == ""
    assert mutated("{replace_text: {'on;': 'off;'}}", "gzip on;", "nginx.conf") == "gzip off;"


@pytest.mark.parametrize(
    "changes",
    [
        "{set: {a.items: [x, y]}}",
        "{set: {a.on: false}}",
        "{delete: a.absent}",
        "{delete: a.items.2}",
        "{raw_yaml: '# only a comment'}",
        "{replace_text: {absent: x}}",
        "[{set: {c: 1}}, {delete: c}]",
        "[{set: {c: 1}}, {delete: typo}]",
    ],
)
def test_a_change_that_changes_nothing_is_refused(changes):
    with pytest.raises(mutation.NoEffect):
        mutated(changes)


@pytest.mark.parametrize("changes", ["[]", "{sett: {a: 1}}", "{set: a}", "{value: 1}", "{delete: a..b}", "{file: x}"])
def test_a_mistyped_mutation_is_refused(changes):
    with pytest.raises(ShadowError, match=r"m\.yaml:1: "):
        mutated(changes)


def test_a_place_inside_a_plain_value_is_refused():
    with pytest.raises(ValueError, match='no room for "deeper"'):
        mutated("{set: {a.mode.deeper: 1}}")


def test_apply_mutation(project):
    project.write("c.json", '{"a": 1.10}')
    project.write("m.yaml", "- set: {b: 2}")
    assert project.shadow("apply-mutation", "c.json", "m.yaml").exits(0).out == '{\n  "a": 1.10,\n  "b": 2\n}\n'
    project.write("m.yaml", "- {delete: a, env: {A: 010}, args: [-v]}")
    project.shadow("apply-mutation", "c.json", "m.yaml").exits(3, "--launch")
    project.shadow("apply-mutation", "c.json", "m.yaml", "--launch", "l.json", "--out", "c.json").exits(0)
    assert json.loads((project.path / "l.json").read_text()) == {"env": {"A": "010"}, "args": ["-v"]}
    project.shadow("apply-mutation", "c.json", "m.yaml", "--launch", "l.json").exits(2, "there is no a to delete")


BOOT = """
    config = json.load(open("app.json"))
    print("config", config["mode"], config.get("copy") == int(sys.argv[1]), os.environ.get("LEVEL"), sys.argv[2:])
    if config["mode"] == "bad": sys.exit(%r)
    if config["mode"] == "missing": sys.exit(127)
"""


def test_a_refusal_is_a_behaviour_and_a_failed_set_up_is_not(project):
    service(project, files={"app.json": '{"mode": "good"}', "notes.txt": ""}, env={"LEVEL": "1"}, shared=True)
    project.cells(
        {"id": "plain", "boot": None, "expect": {"status": "ready"}},
        {"id": "refused", "boot": {}, "mutation": [{"set": {"mode": "bad"}}]},
        {
            "id": "launch",
            "boot": {},
            "mutation": [{"env": {"LEVEL": None}, "args": ["-v"], "set": {"copy": "{{port}}"}}],
        },
        {"id": "served", "http": {}, "mutation": {"set": {"mode": "other"}}},
        {"id": "same-value", "boot": {}, "mutation": [{"set": {"mode": "good"}}]},
        {"id": "same-env", "boot": {}, "mutation": [{"env": {"LEVEL": "1"}}]},
        {"id": "missing", "boot": {}, "mutation": [{"set": {"mode": "missing"}}]},
    )
    old, new = (server(project, name, 'reply(config["mode"])', BOOT % name) for name in ("old", "new"))
    project.replay(old, new).exits(2, "the set-up had no effect", "exited 127")
    broken = {cell: ["broken"] for cell in ("same-value", "same-env", "missing")}
    assert project.classes() == {"refused": ["effects.stderr"], **broken}
    golden = recorded(project, ".shadow/last/recorded/golden")
    assert (golden["refused"]["status"], golden["refused"]["effects"]) == (1, {"stderr": "old\n", "files": {}})
    assert golden["launch"]["body"] == {"$lines": ["config good True None ['-v']\n", "listening\n"]}
    assert golden["served"]["body"] == "other"


def test_a_service_that_never_boots_is_not_stored_as_a_refusal(project):
    service(project)
    project.cells({"id": "a", "boot": True})
    project.shadow("record", "--bin", project.program("app", "exit 1"), "--out", "out").exits(2)
    assert "though the cell changes nothing" in ledger(project)["a"]
