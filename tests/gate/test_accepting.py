import shutil

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from shadow_oracle.model import alternation, patterns

REGISTER = "oracle/accepted-differences.yaml"


@pytest.fixture
def abc(project):
    project.cells(*({"id": f"cli|{name}", "exec": {"args": [name]}} for name in ("a", "ab", "c")))
    return project


def entries(project):
    return yaml.safe_load((project.path / REGISTER).read_text())["accepted"]


def accept(project, *args):
    return project.shadow("accept", "--why", "It is right.", *args)


def test_an_id_takes_that_cell_alone_and_the_next_change_fails_again(abc):
    abc.write(REGISTER, "# Kept by the release team.\naccepted: []  # none yet\n")
    abc.gate("echo old", "echo new").exits(2)
    accept(abc, "--cell", "cli|a", "--by", "release").exits(0, 'improvement entry "cli-a" for 1 cell')
    assert (abc.path / REGISTER).read_text().startswith("# Kept by the release team.\naccepted:  # none yet\n  - id:")
    accept(abc, "--cell", "cli|a").exits(3, "cli|a is already accepted")
    abc.gate("echo old", "echo new").exits(2)
    assert abc.verdicts() == {"cli|a": "ACCEPTED", "cli|ab": "FAIL", "cli|c": "FAIL"}
    abc.gate("echo old", "echo newer", "--cell", "cli|a").exits(2, "changed since its differences were reviewed")
    accept(abc, "--cell", "cli|a").exits(0, '"cli-a-2"')


@pytest.mark.parametrize("later", ["a b b", "b a", "a"])
def test_added_lines_are_held_to_their_number_and_order(project, later):
    project.cells({"id": "c", "exec": {}})
    project.gate("echo x", "printf '%s\\n' x a b")
    accept(project, "--cell", "c").exits(0)
    project.gate("echo x", f"printf '%s\\n' x {later}").exits(2)


def test_a_pattern_that_takes_several_cells_needs_their_count(abc):
    abc.gate("echo old", "echo new")
    accept(abc, "--cell", "^cli").exits(3, "--count 3")
    accept(abc, "--cell", "^cli", "--count", "2").exits(3, "3 failing cells, not 2")
    accept(abc, "--cell", "nope").exits(3, "matches no cell")
    accept(abc).exits(3, "--cell or --group")
    assert not (abc.path / REGISTER).exists()
    accept(abc, "--cell", "^cli", "--count", "3").exits(0)
    assert entries(abc)[0]["cells"] == r"^cli\|(?:a|ab|c)$"
    abc.gate("echo old", "echo new", "--refuse-stale-entries").exits(0, "3 accepted")


def test_a_mistyped_id_does_not_take_the_one_cell_that_fails(abc):
    abc.gate("echo $1", "echo $1 | tr c C")
    accept(abc, "--cell", "cli|aa").exits(3, "read as a regex", "cli|c")
    accept(abc, "--cell", "cli|a").exits(3, "cli|a is PASS")


def test_a_group_takes_its_own_differences_and_leaves_the_others(abc):
    new = "echo $1 v2.0.0; [ $1 != c ] || echo oops >&2"
    abc.gate("echo $1 v1.0.0", new).exits(2, "By cause")
    accept(abc, "--group", "3").exits(3, "groups 1 to 2")
    accept(abc, "--group", "1,2").exits(3, "for several, give --group before each")
    accept(abc, "--group", "1").exits(0, "3 cells")
    abc.gate("echo $1 v1.0.0", new).exits(2)
    assert abc.verdicts() == {"cli|a": "ACCEPTED", "cli|ab": "ACCEPTED", "cli|c": "FAIL"}
    accept(abc, "--group", "1").exits(0)
    abc.gate("echo $1 v1.0.0", new).exits(0)
    accept(abc, "--group", "1").exits(3, "nothing to accept")


def test_a_critical_class_needs_a_line_that_is_in_the_changelog(abc):
    abc.write("oracle/oracle.yaml", "changelog: CHANGES\n")
    abc.write("CHANGES", "Errors now\n  exit 5.\n")
    abc.gate("exit 4", "exit 5")
    accept(abc, "--group", "1").exits(3, "status is critical", "--breaking LINE")
    accept(abc, "--group", "1", "--changelog", "Errors now exit 5.").exits(3, "--breaking LINE")
    accept(abc, "--group", "1", "--breaking", "Something else.").exits(3, "is not in CHANGES")
    assert not (abc.path / REGISTER).exists()
    accept(abc, "--group", "1", "--breaking", "Errors now exit 5.").exits(0, "breaking entry")
    abc.gate("exit 4", "exit 5").exits(0)


@pytest.mark.parametrize(
    ("old", "new", "flag", "kind"),
    [
        ('{"a":1}', '{"a":1,"b":2}', "--changelog", "additive"),
        ('{"a":1}', '{"a":1,"b":2}', "--breaking", "additive"),
        ('{"a":1}', '{"a":1,"b":2}', "--by", "improvement"),
        ('{"a":1}', '{"a":2,"b":2}', "--changelog", "improvement"),
        ('{"a":1}', '{"b":2}', "--breaking", "breaking"),
        ("use `a` or `b`", "use `a`, `b` or `c`", "--changelog", "additive"),
    ],
)
def test_the_kind_is_additive_only_where_that_is_proved(project, old, new, flag, kind):
    project.cells({"id": "c", "exec": {}})
    project.gate(f"echo '{old}'", f"echo '{new}'")
    accept(project, "--cell", "c", flag, "There is more.").exits(0)
    assert entries(project)[0]["kind"] == kind
    project.replay("./old", "./new").exits(0)


def test_a_figure_that_measures_the_body_does_not_make_the_change_critical(project):
    script = """out=$("$SHADOW_BIN")
    echo "{\\"status\\": 0, \\"body\\": \\"$out\\", \\"effects\\": {\\"body_bytes\\": ${#out}}}" > "$SHADOW_CAPTURE"
    """
    project.program("oracle/scripts/s.sh", script)
    project.cells({"id": "c", "script": {"name": "s.sh"}})
    project.gate("echo a", "echo abc").exits(2, "effects.script")
    accept(project, "--cell", "c").exits(0, "improvement")
    project.replay("./old", "./new").exits(0)


def test_a_broken_cell_is_never_accepted(abc):
    abc.gate("exit 127", "exit 127").exits(2)
    accept(abc, "--cell", "cli|a", "--breaking", "x").exits(3, "cannot be accepted (broken")
    assert not (abc.path / REGISTER).exists()


def test_a_removed_cell_is_accepted_as_breaking_and_a_lost_shard_is_not(abc):
    abc.shadow("record", "--bin", abc.program("old", "echo $1")).exits(0)
    abc.shadow("record", "--bin", "./old", "--out", "part", "--cell", "cli|a").exits(0)
    abc.shadow("replay", "--candidate", "./part").exits(2)
    accept(abc, "--cell", "cli|c", "--breaking", "Gone.").exits(3, "record the candidate again")
    abc.cells({"id": "cli|a", "exec": {"args": ["a"]}})
    abc.shadow("replay", "--candidate", "./old").exits(2)
    accept(abc, "--group", "1", "--breaking", "Gone.").exits(0)
    abc.shadow("replay", "--candidate", "./old").exits(0)


def test_a_stale_report_is_refused(abc):
    abc.shadow("record", "--bin", abc.program("old", "echo old"), "--out", "g").exits(0)
    abc.replay("./g", abc.program("new", "echo new")).exits(2)
    abc.write("oracle/rules.yaml", {"rules": [{"id": "r", "cells": "cli|c", "match": "new", "mask": "x"}]})
    accept(abc, "--cell", "cli|c").exits(3, "is stale: the cell cli|c")
    abc.shadow("record", "--bin", abc.program("old", "echo other"), "--out", "g", "--force").exits(0)
    accept(abc, "--cell", "cli|a").exits(3, "is stale", "another binary")
    assert not (abc.path / REGISTER).exists()


def test_a_report_that_relies_on_a_deleted_entry_is_stale(abc):
    abc.write(REGISTER, [{"id": "e", "cells": "^cli", "expected_cells": 3, "rationale": "r"}])
    abc.gate("echo old", "echo new; exit 1").exits(2)
    abc.write(REGISTER, [])
    accept(abc, "--group", "1", "--breaking", "x").exits(3, 'the entry "e" has left')


def test_nothing_is_written_to_a_register_that_would_not_load(abc):
    abc.gate("echo old", "echo new")
    accept(abc, "--cell", "cli|a", "--id", "mine").exits(0)
    before = (abc.path / REGISTER).read_text()
    accept(abc, "--cell", "cli|c", "--id", "mine").exits(3, "already has an entry")
    abc.shadow("accept", "--cell", "cli|c", "--why", " ").exits(3, "--why is empty")
    abc.write(REGISTER, before + "  - {id: half}\n")
    accept(abc, "--cell", "cli|c").exits(3, 'needs "cells"')
    assert (abc.path / REGISTER).read_text() == before + "  - {id: half}\n"


def test_a_downloaded_report_is_enough_and_names_its_own_data_directory(abc):
    abc.data.rename(abc.path / "data")
    abc.write("data/accepted-differences.json", {"accepted": []})
    abc.gate("echo old", "echo new", "--data", "data")
    shutil.copy(abc.path / ".shadow/last/report.json", abc.path)
    shutil.rmtree(abc.path / ".shadow")
    accept(abc, "--group", "1", "--report", ".").exits(0, "data/accepted-differences.json")
    abc.replay("./old", "./new", "--data", "data").exits(0)


def test_after_diff_with_no_data_directory_the_register_is_named(abc):
    for name in ("old", "new"):
        abc.shadow("record", "--bin", abc.program(name, f"echo {name}"), "--out", f"rec-{name}")
    shutil.rmtree(abc.data)
    diff = ("diff", "--golden", "rec-old", "--candidate", "rec-new")
    abc.shadow(*diff).exits(2)
    accept(abc, "--group", "1").exits(3, "--accepted")
    accept(abc, "--group", "1", "--accepted", "ok.yaml").exits(0, "--accepted ok.yaml")
    abc.shadow(*diff, "--accepted", "ok.yaml").exits(0)


@pytest.mark.parametrize("content", [None, "", "[]", '{"format": 1}', '{"format": 9}'])
def test_a_missing_or_damaged_report_is_an_error(abc, content):
    if content is not None:
        abc.write(".shadow/last/report.json", content)
    accept(abc, "--group", "1").exits(3, ".shadow/last")


IDS = st.sets(st.text("ab|.(\\$ \n", min_size=1, max_size=4), max_size=60)


@given(IDS.filter(bool), IDS)
def test_an_entrys_pattern_matches_its_cells_and_no_others(wanted, others):
    assert set(patterns.matching(alternation.strictly(wanted), wanted | others)) == wanted


def test_several_groups_make_one_entry_and_the_rest_still_fails(abc):
    new = "echo $1 v2.0.0; [ $1 != c ] || echo oops >&2; [ $1 != a ] || touch made"
    abc.gate("echo $1 v1.0.0", new).exits(2)
    numbers = {group["class"]: str(number) for number, group in enumerate(abc.report()["groups"], 1)}
    accept(abc, "--group", numbers["body"], "--group", "9").exits(3, "no group 9")
    accept(abc, "--group", numbers["body"], "--group", numbers["effects.stderr"]).exits(0, "3 cells")
    assert len(entries(abc)) == 1
    abc.gate("echo $1 v1.0.0", new).exits(2)
    assert abc.verdicts() == {"cli|a": "FAIL", "cli|ab": "ACCEPTED", "cli|c": "ACCEPTED"}


def test_an_entry_shows_a_change_as_the_report_told_it(project):
    project.cells({"id": "a", "exec": {}})
    project.gate(*(f"""printf '{{\\n  "price": {value}\\n}}\\n'""" for value in ("2.5", '"2.5"'))).exits(2)
    accept(project, "--group", "1").exits(0)
    assert '/price: 2.5  ->  "2.5"' in entries(project)[0]["shows"][-1]
