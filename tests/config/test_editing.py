import json
import threading

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from shadow_oracle.config import nodes
from shadow_oracle.config.editing import append_items, yaml_text
from shadow_oracle.config.schema import AnyJson
from shadow_oracle.config.yamltext import flow_text
from shadow_oracle.model import exactjson
from shadow_oracle.model.errors import ShadowError

NEW = [{"id": "b"}]
YAML_CASES = [
    ("", "k:\n  - id: b\n"),
    ("# only a comment", "# only a comment\nk:\n  - id: b\n"),
    ("---\n", "---\nk:\n  - id: b\n"),
    ("k: []  # none yet\n", "k:  # none yet\n  - id: b\n"),
    ("k: [  # none yet\n]\n", "k:  # none yet\n  - id: b\n"),
    ("k: ~\nz: 1\n", "k:\n  - id: b\nz: 1\n"),
    ("k:\n  # - id: x\n# z\nz: 1\n", "k:\n  # - id: x\n  - id: b\n# z\nz: 1\n"),
    ("k:\n- id: a # é𝄞\n\n# z\nz: 1\n", "k:\n- id: a # é𝄞\n- id: b\n\n# z\nz: 1\n"),
    ("k: &x\n      - id: é𝄞\n        # mine\n", "k: &x\n      - id: é𝄞\n        # mine\n      - id: b\n"),
    ("  z: 1\n  k:\n    - a", "  z: 1\n  k:\n    - a\n    - id: b\n"),
    ("z: 1\n...\n", "z: 1\nk:\n  - id: b\n...\n"),
    ("- id: a\n---\n", "- id: a\n- id: b\n---\n"),
    ("- id:\n", "- id:\n- id: b\n"),
    ("[]\n", "\n- id: b\n"),
    ("k: [{id: a},]\n", "k: [{id: a}, {id: b},]\n"),
    ("{z: 1}", "{z: 1, k: [{id: b}]}"),
    ("{k: []}", "{k: [{id: b}]}"),
    ("{k: null}", "{k:  [{id: b}]}"),
    ("k:\n  - why: |\n      a\n      # text\nz: 1\n", "k:\n  - why: |\n      a\n      # text\n  - id: b\nz: 1\n"),
    ("k:\n  - why: |+\n      a\n\n", "k:\n  - why: |+\n      a\n\n  - id: b\n"),
    ("k:\n  - why: |\n      a", "k:\n  - why: |-\n      a\n  - id: b\n"),
]
JSON_CASES = [
    ("", '{\n  "k": [\n    {\n      "id": "b"\n    }\n  ]\n}\n'),
    ('{"k": [1.10]}', '{"k": [1.10, {"id":"b"}]}'),
    ('{"z": 1}', '{"z": 1, "k": [{"id":"b"}]}'),
    ('{\n\t"k": []\n}', '{\n\t"k": [\n\t\t{\n\t\t\t"id": "b"\n\t\t}\n\t]\n}'),
    ("[\n    1\n]\n", '[\n    1,\n    {\n        "id": "b"\n    }\n]\n'),
]
CASES = [("f.yaml", *case) for case in YAML_CASES] + [("f.json", *case) for case in JSON_CASES]


@pytest.mark.parametrize(("name", "before", "after"), CASES)
def test_only_the_new_lines_are_added_however_the_file_was_saved(tmp_path, name, before, after):
    path = tmp_path / name
    savings = [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]
    for newline in ("\n", "\r\n") if "\n" in before else ("\n",):
        for mark, encoding in savings:
            path.write_bytes((mark + before.replace("\n", newline)).encode(encoding))
            append_items(str(path), "k", NEW)
            assert path.read_bytes().decode(encoding) == mark + after.replace("\n", newline)


def test_a_missing_file_and_folder_are_created(tmp_path):
    append_items(str(tmp_path / "new/f.json"), "k", NEW)
    assert json.loads((tmp_path / "new/f.json").read_text()) == {"k": NEW}


@pytest.mark.parametrize(
    ("before", "message"),
    [
        ("k: 3\n", "f.yaml:1: k must be a list"),
        ("words\n", "must be a list, or a map"),
        ("k: [\n", "not valid YAML"),
        ("k: &x [a]\nz: *x\n", "left as it was"),
        ("z: &x [a]\nk: *x\n", "left as it was"),
    ],
)
def test_a_file_that_cannot_take_the_items_is_untouched(tmp_path, before, message):
    (path := tmp_path / "f.yaml").write_text(before)
    with pytest.raises(ShadowError, match=message):
        append_items(str(path), "k", NEW)
    assert path.read_text() == before


def test_the_check_sees_the_new_content_and_can_refuse_it(tmp_path):
    def refuse(root):
        raise root.value["k"].value[1].error("no")

    (path := tmp_path / "f.yaml").write_text("k:\n- a\n")
    with pytest.raises(ShadowError, match=r"f\.yaml:3: no"):
        append_items(str(path), "k", NEW, refuse)
    assert path.read_text() == "k:\n- a\n"


def test_writers_at_the_same_time_lose_nothing(tmp_path):
    path = str(tmp_path / "f.yaml")
    writers = [threading.Thread(target=append_items, args=(path, "k", [n])) for n in range(8)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert sorted(AnyJson().read(nodes.read_file(path))["k"]) == list(range(8))


TEXTS = st.text() | st.text("ab \n\t#:-,'\"[{|.1\u2028") | st.sampled_from(["no", "1.10", "~", "<<", "k" * 2000, "--"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(exactjson.Number("1.10")) | TEXTS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXTS, inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(VALUES)
def test_any_value_reads_back_exactly(value):
    for text in (yaml_text(value), flow_text(value)):
        assert exactjson.same(AnyJson().read(nodes.parse_yaml(text, "f")), value), text


def test_text_that_looks_like_another_type_stays_text():
    texts = ["null", "True", "~", "1e3", "010", "2020-01-01", ""]
    assert AnyJson().read(nodes.parse_yaml(yaml_text(texts), "f")) == texts == yaml.safe_load(yaml_text(texts))


def test_yaml_is_laid_out_for_people():
    cell = {"id": "cli|a", "exec": {"args": ["-c", "no", "1.10"], "stdin": "a\nb\n"}}
    assert yaml_text([cell]) == "- id: cli|a\n  exec:\n    args: [-c, 'no', '1.10']\n    stdin: |\n      a\n      b\n"


def test_bytes_that_are_not_text_are_refused():
    with pytest.raises(ShadowError, match="base64"):
        yaml_text("\udcff")
