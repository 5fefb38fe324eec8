"""The fuzz targets under a fixed seed. `make fuzz` searches further, with atheris."""

from contextlib import nullcontext
from random import Random

import pytest

from fuzz.mutations import mutated
from fuzz.targets import TARGETS
from shadow_oracle.ci_checks.headers import HeaderError
from shadow_oracle.model.errors import ShadowError

ROUNDS = 150
PUMP_BYTES = 3000


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")  # from damaged regexes
@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_is_read_or_refused(name, tmp_path):
    target, random = TARGETS[name], Random(name)
    assert target.seeds
    for number in range(ROUNDS):
        data = mutated(target.seeds[number % len(target.seeds)], random, target.is_tree, PUMP_BYTES)
        try:
            target.check(tmp_path, data)
        except Exception as problem:
            problem.add_note(f"input: {data[:2000]!r}")
            raise


DEEP = b"[" * 400 + b"]" * 400


def edited(name, old, new):
    data = TARGETS[name].seeds[0]
    assert old in data
    return name, data.replace(old, new, 1)


FOUND = [
    ("cells-yaml", b'cells: [{id: b, vars: {v: ["{{v}}"]}, http: {json: "{{v}}"}}]', "inside its own value"),
    ("cells-yaml", b"cells: !%c0%80 []", "not valid YAML"),
    ("cells-yaml", b"cells: [{id: b, exec: {}, floor: {a: 0x%b}}]" % (b"f" * 5000), "must be a whole number"),
    (*edited("settings", b"changes.txt", b'"a\\0b"'), "NUL|cannot be the name of a file"),
    ("cell-file", b'{"status": 0, "body": {"json": %b}}' % DEEP, "levels deep"),
    ("cell-file", b'{"status": 0, "effects": {"a": {"$object": [1, 2]}}}', "the wrong shape"),
    ("busbar-ledger", b"\tPASS\n", "not a ledger row"),
    (*edited("report", b'"path":""', b'"path":1'), "the wrong type"),
    (*edited("report", b'"family":["a"]', b'"family":' + DEEP), "nested too deeply"),
    (*edited("report", b'"fail":2,"gap":0', b'"fail":1,"gap":1'), "disagree"),
    ("side", b"http://a\xff", "not the address of a server"),
    ("source-map", b'{"mappings": "9"}', "source map of /product/a.js is malformed"),
    ("v8-report", b'{"result": [{}]}', "not as Node.js writes them"),
    (*edited("v8-report", b'"lineLengths"', b'"a"'), "a.js is malformed"),
    ("gcov-report", b'{"files": [{}]}', "cannot read what gcov printed"),
    ("script-headers", b"# ci-status: wired\n# ci-checks: stdout /(?u)(?a)(1)/ >= 1\n", "not a valid regex"),
]


@pytest.mark.parametrize(("name", "data", "message"), FOUND, ids=[message for *_, message in FOUND])
def test_what_fuzzing_found_is_refused_in_words(name, data, message, tmp_path, monkeypatch):
    for module in ("files", "revisions", "sources", "texts"):
        monkeypatch.setattr(f"fuzz.{module}.suppress", lambda *_: nullcontext())
    with pytest.raises((ShadowError, HeaderError), match=message):
        TARGETS[name].check(tmp_path, data)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("package-json", b'{"main": "a.js", "scripts": null}'),
        ("package-json", b"[" * 100_000),
        ("pyproject", b"project = 1"),
        ("cargo", b"[[package]]"),
        ("key-name", b"alt-" * 2000),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_what_fuzzing_found_no_longer_crashes(name, data, tmp_path):
    TARGETS[name].check(tmp_path, data)
