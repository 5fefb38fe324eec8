import jsonschema
import pytest

from shadow_oracle.ci_checks.claims.check import check_claims
from shadow_oracle.ci_checks.claims.file import CLAIMS_FILE
from shadow_oracle.model.errors import ShadowError

# `jsonschema.validate` would check the schema itself each time, which tests/test_schemas.py does once.
SCHEMA = jsonschema.Draft7Validator(CLAIMS_FILE.json_schema())
LINES = {"kind": "count", "pattern": r"\n", "glob": "src/*.rs"}
CODE = {**LINES, "before": "mod tests"}
VERSION = {"kind": "capture", "file": "Cargo.toml", "pattern": '^version = "(.+)"$'}
TOKENS = {"kind": "distinct-tokens", "file": "src/a.rs", "pattern": r"Op::\w+"}
OPS = {"kind": "json-list", "file": "ops.json", "list": "ops", "field": "op"}
RATCHET = {"kind": "ratchet", "name": "lines", "direction": "down", "value": 6, "baseline": 6}


def write(project, measurements, *evidence, **sections):
    project.write("README.md", "It is small.")
    project.write("src/a.rs", "Op::Add Op::Add\nOp::Sub\nmod tests\nOp::Mul\n")
    project.write("src/b.rs", "one\ntwo\n")
    project.write("Cargo.toml", '[package]\nversion = "1.2"\nversion = "9"\n')
    ops = [{"op": "sub", "ok": False}, {"op": "add", "ok": False}, {"op": "add", "ok": False}, {"op": "or", "ok": 0}]
    project.write("ops.json", {"ops": ops})
    claim = {"id": "small", "doc": "README.md", "text": "small", "evidence": list(evidence)}
    content = {"status_fields": measurements, "claims": [claim], **sections}
    SCHEMA.validate(content)
    return str(project.write("claims.yaml", content))


def failures(project, measurements, *evidence):
    checked = check_claims(write(project, measurements, *evidence))
    return "\n".join(failure for result in checked.measurements + checked.claims for failure in result.failures)


@pytest.mark.parametrize(
    ("measurement", "value"),
    [
        (LINES, 6),
        ({**LINES, "glob": ["src/*.rs", "src/more/**/*.rs"]}, 6),
        ({**LINES, "pattern": "Op", "unit": "files"}, 1),
        ({**LINES, "pattern": "unsafe"}, 0),
        ({**CODE, "before_missing": "whole-file"}, 4),
        (VERSION, "1.2"),
        (TOKENS, 3),
        ({**TOKENS, "before": "mod tests"}, 2),
        (OPS, "add, or, sub"),
        ({**OPS, "where": {"ok": False}, "wrap": "`", "join": "/"}, "`add`/`sub`"),
        ({"kind": "const", "value": ["a"], "require": ["src"]}, ["a"]),
    ],
)
def test_each_kind_of_measurement_gives_its_value(project, measurement, value):
    equal = {"kind": "fields-equal", "names": ["found", "stated"]}
    assert failures(project, {"found": measurement, "stated": {"kind": "const", "value": value}}, equal) == ""
    assert "disagree" in failures(project, {"found": measurement, "stated": {"kind": "const", "value": 99}}, equal)


@pytest.mark.parametrize(
    ("measurement", "message"),
    [
        ({**LINES, "glob": ["lib/*.rs", "old/*.rs"]}, "matches no file"),
        (CODE, 'src/b.rs has the marker "mod tests" 0 times'),
        ({**CODE, "before": "Op::Add", "before_missing": "whole-file"}, "2 times"),
        ({**VERSION, "pattern": "name = (.+)"}, "captures nothing"),
        ({**VERSION, "file": "gone.toml"}, "no file gone.toml"),
        ({**TOKENS, "pattern": "Instr"}, "matches nothing"),
        ({**OPS, "where": {"ok": True}}, "measures nothing"),
        ({**OPS, "field": "name"}, 'no text or number at "name"'),
        ({**OPS, "list": "others"}, 'no list "others"'),
        ({"kind": "const", "value": 1, "require": ["src", "lib"]}, "requires lib"),
    ],
)
def test_a_measurement_of_nothing_fails_even_when_no_claim_uses_it(project, measurement, message):
    assert message in failures(project, {"unused": measurement})


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        (RATCHET, None),
        ({**RATCHET, "value": 5, "baseline": 5}, "lines counts 6, and the ratchet's value is 5"),
        ({**RATCHET, "baseline": 5}, "add a waiver with `to: 6`"),
        ({**RATCHET, "baseline": 5, "waivers": [{"to": 8, "reason": "Then."}, {"to": 6, "reason": "Now."}]}, None),
        ({**RATCHET, "waivers": [{"to": 6, "reason": "Then."}]}, "no worse than the baseline"),
        ({**RATCHET, "name": "line"}, 'no measurement "line"; did you mean "lines"'),
        ({**RATCHET, "name": "version"}, "needs a whole number"),
        ({"kind": "ratchet", "name": "lines", "direction": "track", "value": 6}, None),
        ({"kind": "ratchet", "name": "lines", "direction": "track", "value": 7}, "counts 6"),
        ({"kind": "status-field", "name": "version"}, None),
        ({"kind": "status-field", "name": "size"}, 'no measurement "size"'),
    ],
)
def test_evidence_is_held_to_the_measurement_that_it_names(project, evidence, message):
    found = failures(project, {"lines": LINES, "version": VERSION}, evidence)
    assert message in found if message else found == ""


def test_the_output_names_all_that_was_not_measured(project):
    write(project, {}, RATCHET, repo_metadata={"topics": ["wasm"]})
    project.shadow("claims").exits(
        0, 'NOT CHECKED the section "repo_metadata"', 'value 6 of the ratchet "lines" is taken as stated', "1 claim"
    )
    write(project, {"lines": {**LINES, "glob": ["src/*.rs", "lib/*.rs"]}, "gone": {**LINES, "glob": "x"}}, RATCHET)
    project.shadow("claims").exits(2, "the glob lib/*.rs matches no file", "FAIL gone", "2 measurements: 1 pass")


def test_a_misspelt_section_is_not_taken_for_another_tools(project):
    with pytest.raises(ShadowError, match='did you mean "status_fields"'):
        check_claims(write(project, {}, RATCHET, status_field={"lines": LINES}))
