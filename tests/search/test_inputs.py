from pathlib import Path
from random import Random

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from shadow_oracle.config import nodes
from shadow_oracle.model import exactjson, placeholders
from shadow_oracle.model.settings import Settings
from shadow_oracle.search.documents import Documents
from shadow_oracle.search.domains import Integers, Texts
from shadow_oracle.search.inputs import INPUTS, read_space
from shadow_oracle.search.spec import SPEC, load_spec
from shadow_oracle.search.template import Template
from support import REPOSITORY


def space(text):
    return read_space(INPUTS.read(nodes.parse_yaml(text, "spec.yaml")), ".")


@pytest.mark.parametrize(
    ("written", "size", "described"),
    [
        ("{int: [-2, 3]}", 6, "from -2 to 3"),
        ("{int: {min: 7, max: 7}}", 1, "from 7 to 7"),
        ("{int: [0, 1e9]}", 10**9 + 1, "to 1000000000"),
        ("{int: [-2^31, 2**31-1]}", 2**32, "from -2147483648 to 2147483647"),
        ("[1, '1', 1.0, True, true, 1, [a, b]]", 6, '[1,"1",1.0,"True",true,["a","b"]]'),
        ("{text: {alphabet: aba, max_length: 3}}", 15, 'from "ab"'),
        ("{text: 0}", 1, "0 to 0"),
        ("{text: 1}", None, "0 to 1 "),
        ("{text: [2, 4]}", None, "2 to 4"),
        ("{text: }", None, "0 to 32"),
        ("{text: true}", None, "0 to 32"),
        ("text", None, "0 to 32"),
        ("{json: {}}", None, "3 deep"),
        ("{json: true}", None, "3 deep"),
        ("{json: {depth: 2}}", None, "2 deep"),
        ("{text: {min_len: 1, max_len: 8}}", None, "1 to 8"),
        ("{json: 1}", None, "1 deep"),
    ],
)
def test_spellings_and_a_size_that_is_what_gets_enumerated(written, size, described):
    read = space(f"x: {written}")
    assert read.size == size and described in read.domains["x"].describe()
    if size and size < 100:
        every = list(read.every())
        assert len(set(map(exactjson.dumps, every))) == len(every) == size and all(map(read.holds, every))


DOMAINS = [
    Integers(-(10**12), -5),
    Integers(-3, 2**64),
    Texts(2, 9),
    Texts(0, 12, "xy{", ["x{y", "{{{"]),
    Documents(0),
    Documents(3),
    Documents(2, [{"a": [1, "b"], "c": {}}]),
]


@settings(max_examples=60)
@given(st.sampled_from(DOMAINS), st.integers(0, 10**6))
def test_draws_and_shrinks_stay_in_the_domain_and_shrinking_ends(domain, seed):
    random = Random(seed)
    assert all(map(domain.holds, domain.edges()))
    value, seen = domain.draw(random), set()
    while True:
        text = exactjson.dumps(value)
        assert domain.holds(value) and text not in seen and exactjson.same(exactjson.loads(text), value)
        seen.add(text)
        if not (steps := list(domain.simpler(value))):
            return
        value = random.choice(steps)


@pytest.mark.parametrize("document", ["{{work}}", ["a", "b"], {"{{data}}": exactjson.Number("1.0")}, None])
def test_a_document_is_a_value_under_json_and_text_elsewhere(project, document):
    project.write("drivers/probe.py", "def run(block, context): pass")
    cell = {"probe": {"json": "{{doc}}", "body": "{{doc}}"}}
    spec = load_spec(str(project.write("spec.yaml", {"statement": "S", "cell": cell, "inputs": {"doc": "json"}})))
    template = Template(spec, read_space(spec.fields["inputs"], "."), Settings(spec.folder, spec.folder))
    (saved,) = template.reader.read_file(nodes.parse_yaml(template.cells_file({"doc": document}).decode(), "saved"))
    for made in (template.cell({"doc": document}), saved):
        block = placeholders.fill(made.block, {"lbrace": "{{"}.__getitem__)
        assert block == {"json": document, "body": exactjson.dumps(document)}


@pytest.mark.parametrize("path", sorted(REPOSITORY.glob("examples/judge-*/*.yaml")), ids=lambda path: path.name)
def test_the_examples_fit_the_schema(path: Path):
    jsonschema.validate(yaml.safe_load(path.read_text()), SPEC.json_schema())
    assert load_spec(str(path)).statement
