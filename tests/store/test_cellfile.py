import json
import random

from hypothesis import given

from shadow_oracle.model import tsv
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.exactjson import same
from shadow_oracle.store import cellfile
from strategies import any_text, json_values


@given(any_text, json_values)
def test_a_capture_comes_back_exactly_and_is_plain_json(text, value):
    capture = Capture(0, {}, text, {"x": value})
    for raw in (False, True):
        data = cellfile.to_bytes("c", capture, raw=raw)
        _, back = cellfile.from_bytes(data)
        assert same(back.classes(), capture.classes())
        assert json.loads(data, parse_int=str).keys() >= {"status", "headers", "body", "effects", "applied"}


def test_each_line_of_a_text_is_a_line_of_the_file():
    assert b'\n    "one\\n",\n    "two\\n"\n' in cellfile.to_bytes("c", Capture(body="one\ntwo\n"))


def test_file_names_are_safe_and_distinct_on_a_disk_that_ignores_case():
    ids = [
        "sort-Name",
        "sort-name",
        "a/b",
        "a_b",
        "a|b",
        "a__b",
        "../x",
        ".",
        "-x",
        "x" * 400,
        "x" * 401,
        "é",
        "e\u0301",
    ]
    names = [cellfile.file_name(cell_id) for cell_id in ids]
    assert len({name.lower() for name in names}) == len(ids)
    assert all("/" not in name and name[0] not in ".-" and len(name) < 140 and name.isascii() for name in names)


AWKWARD = ["a", "/tmp/x", "", " ", "é", '"', "\\", "\t"]


def test_a_map_of_texts_is_laid_out_as_indented_json():
    chance = random.Random(1)
    for _ in range(300):
        members = {f"k{n}": "plain" for n in range(chance.randrange(10))}
        members["".join(chance.choices(AWKWARD, k=2))] = chance.choice([*AWKWARD, 1, True])
        for raw in (True, False):
            text = cellfile.to_bytes("a", Capture(0, effects=members), raw=raw).decode()
            stored = json.loads(text)
            assert text == json.dumps(stored, indent=2, ensure_ascii=False) + "\n"
            assert list(stored["effects"].items()) == (list if raw else sorted)(members.items())


def test_any_text_is_one_field_of_one_line():
    chance = random.Random(1)
    for _ in range(1000):
        fields = ["".join(chance.choices([*AWKWARD, "n", "\n", "\r", "\x1b"], k=3)) for _ in range(3)]
        line = tsv.row(fields)
        assert tsv.fields(line) == fields and len(line.splitlines()) == 1
