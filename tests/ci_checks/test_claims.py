import jsonschema
import pytest

from shadow_oracle.ci_checks.claims.check import check_claims
from shadow_oracle.ci_checks.claims.file import CLAIMS_FILE
from shadow_oracle.model.errors import ShadowError

# `jsonschema.validate` would check the schema itself each time, which tests/test_schemas.py does once.
SCHEMA = jsonschema.Draft7Validator(CLAIMS_FILE.json_schema())
PROOFS = {"pattern": "^Qed$", "glob": "src/**/*.v"}
FIELD = {"kind": "yaml-field", "path": "plan.yaml", "list": "items", "id": "A-1"}
RATCHET = {"kind": "ratchet", **PROOFS, "direction": "down", "value": 3}


def failures(project, *claims):
    project.write("docs/README.md", b"There are 3 proofs,\r\nall checked.\r\n")
    project.write("docs/src/a.v", b"Qed\r\nQed\r\n\xff")
    project.write("docs/src/deep/b.v", "Qed\nRule Rule Rule\n")
    project.write("docs/plan.yaml", "items:\n- {id: A-1, status: done, n: 1}\n- {id: B}\n- {id: B}\n")
    claims = [{"id": "c", "doc": "README.md", **claim} for claim in claims]
    results = check_claims(str(project.write("docs/claims.yaml", {"claims": claims})))
    SCHEMA.validate({"claims": claims})
    return "\n".join(failure for result in results.claims for failure in result.failures)


def leg(pattern):
    return {**PROOFS, "pattern": pattern}


@pytest.mark.parametrize(
    ("evidence", "change", "message"),
    [
        ({"kind": "verbatim", "text": "proofs,\nall"}, {"text": "4 proofs"}, 'does not say "4 proofs"'),
        ({"kind": "file-exists", "path": "src/deep"}, {"path": "src/c.v"}, "src/c.v does not exist"),
        ({"kind": "count-eq", **PROOFS, "expect": 3}, {"expect": 2}, "counts 3, not the claimed 2"),
        ({"kind": "count-eq", **PROOFS, "glob": ["src/a.v", "./src/*.v"], "expect": 2}, {"expect": 4}, "counts 2"),
        ({"kind": "count-min", **PROOFS, "min": 3}, {"min": 4}, "below the floor of 4"),
        ({"kind": "count-max", **PROOFS, "max": 3}, {"max": 2}, "above the ceiling of 2"),
        ({"kind": "count-max", **PROOFS, "max": 3}, {"glob": ["src/*.v", "lib/*.v"]}, "lib/*.v matches no file"),
        ({"kind": "no-new", **PROOFS, "recorded": 3}, {"recorded": 2}, "counts 3, above the recorded 2"),
        ({"kind": "no-new", **leg("Admitted")}, PROOFS, "above the recorded 0"),
        ({"kind": "no-new", **leg("Admitted")}, {"glob": "lib/*.v"}, "lib/*.v matches no file"),
        ({"kind": "count-same", "legs": [PROOFS, leg("Rule")]}, {"legs": [PROOFS, leg("^Rule")]}, "disagree"),
        ({"kind": "count-same", "legs": [PROOFS, leg("Rule")]}, {"legs": [leg("x"), leg("y")]}, "agree on nothing"),
        ({**FIELD, "field": "status", "equals": "done"}, {"equals": "open"}, 'is "done", not the claimed "open"'),
        ({**FIELD, "field": "n", "equals": 1}, {"equals": True}, "is 1, not the claimed true"),
        ({**FIELD, "field": "n", "equals": 1}, {"field": "m", "equals": None}, 'no field "m"'),
        ({**FIELD, "field": "n", "equals": 1}, {"id": "B"}, "has 2 items"),
        ({**FIELD, "field": "n", "equals": 1}, {"list": "others"}, 'no list "others"'),
        ({**RATCHET, "baseline": 3}, {"value": 2, "baseline": 2}, "counts 3, and the ratchet's value is 2"),
        ({**RATCHET, "baseline": 3}, {"baseline": 4}, "set the baseline to 3"),
        ({**RATCHET, "baseline": 3}, {"baseline": 4, "direction": "up"}, "may only go up from 4"),
        (
            {**RATCHET, "baseline": 1, "waivers": [{"to": 3, "reason": "A new target."}]},
            {"waivers": [{"to": 4, "reason": "A new target."}]},
            "add a waiver with `to: 3`",
        ),
    ],
)
def test_each_kind_holds_and_can_fail(project, evidence, change, message):
    assert failures(project, {"text": "3 proofs", "evidence": [evidence]}) == ""
    assert message in failures(project, {"text": "3 proofs", "evidence": [evidence | change]})


def test_the_document_must_make_the_claim(project):
    assert "does not say" in failures(project, {"text": "4 proofs"})
    assert "no file GONE.md" in failures(
        project, {"doc": "GONE.md", "evidence": {"kind": "file-exists", "path": "src"}}
    )


@pytest.mark.parametrize(
    ("claims", "message"),
    [
        ([], "at least 1 item"),
        ([{}], "checks nothing"),
        ([{"text": "3"}, {"text": "3"}], 'repeated id "c"'),
        ([{"evidence": [{"kind": "count-equal"}]}], 'did you mean "count-eq"'),
        ([{"evidence": [{"path": "src"}]}], 'needs "kind"'),
        ([{"evidence": [{"kind": "verbatim"}]}], 'needs "text"'),
        ([{"evidence": [{"kind": "count-min", **PROOFS, "max": 1}]}], 'unknown key "max"'),
        ([{"evidence": [{"kind": "count-same", "legs": [PROOFS]}]}], "at least 2 items"),
        ([{"evidence": [{"kind": "ratchet", "glob": "*", "direction": "up", "value": 1, "baseline": 1}]}], "together"),
        ([{"evidence": [RATCHET]}], 'needs "baseline"'),
        ([{"evidence": [{**RATCHET, "direction": "track", "baseline": 3}]}], 'remove "baseline"'),
        ([{"evidence": [{"kind": "ratchet", "direction": "track", "value": 3}]}], 'needs "name"'),
        ([{"evidence": [{"kind": "fields-equal", "names": ["a", "a"]}]}], "two different ones"),
    ],
)
def test_a_file_that_checks_nothing_is_refused(project, claims, message):
    with pytest.raises(ShadowError, match=rf"claims.yaml:\d+: .*{message}"):
        failures(project, *claims)


def test_the_command(project):
    project.shadow("claims").exits(3, "there is no claims.yaml")
    failures(project, {"text": "3 proofs"}, {"id": "::error::x", "text": "4 proofs"})
    run = project.shadow("claims", "docs/claims.yaml").exits(2, "2 claims: 1 pass, 1 fail", "docs/claims.yaml:")
    assert "\n::" not in f"\n{run.out}"
    failures(project, {"text": "3 proofs"})
    project.shadow("--product-root", "docs", "claims").exits(0, "1 claim: 1 pass")


@pytest.mark.parametrize(("text", "holds"), [("12 scripts", False), ("v1.2", False), ("112 scripts in v1.25", True)])
def test_a_claimed_number_is_no_piece_of_a_longer_one(project, text, holds):
    project.write("numbers.md", "There are 112 scripts in v1.25.\n")
    assert (failures(project, {"doc": "../numbers.md", "text": text}) == "") is holds


def test_an_accent_may_be_saved_in_either_form(project):
    project.write("menu.md", "One cafe\u0301.\n")
    assert failures(project, {"doc": "../menu.md", "text": "One caf\u00e9"}) == ""
