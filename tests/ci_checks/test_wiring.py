import json

import pytest

from shadow_oracle.ci_checks.wiring import check_wiring

WIRED = "# ci-status: wired\n# ci-checks: emulations >= 5\n"
REASON = "nobody has written the step yet"


def workflow(project, *steps, **job):
    project.write(".github/workflows/ci.yml", {"jobs": {"j": {"steps": steps, **job}}})


def failures(project, folder="scripts"):
    return "\n".join(check_wiring(str(project.path / folder), None, str(project.path), None).failures)


def test_the_summary_the_json_and_the_step_summary(project):
    project.write("scripts/a.py", WIRED)
    project.write("scripts/b.py", WIRED)
    project.write("scripts/c.sh", "# ci-status: wired\n# ci-checks: stdout /(\\d+)/ >= 100\n")
    project.write(
        "scripts/d.py", "# ci-status: manual (slow) — takes an hour on a runner\n# ci-checks: emulations >= 9\n"
    )
    project.write("scripts/e.py", f"# ci-status: unwired — <img src=x> {REASON}\n")
    project.write("scripts/lib/helper.py", "")
    project.write("scripts/notes.md", "")
    workflow(project, {"run": "python scripts/a.py; python scripts/b.py; sh scripts/c.sh"})
    command = ["wiring", "--scripts", "scripts", "--json", "out/w.json", "--min-emulation-floor"]
    run = project.shadow(*command, 10, env={"GITHUB_STEP_SUMMARY": "summary.md"})
    run.exits(0, "5 scripts: 3 wired, 1 manual, 1 unwired, 0 undeclared", "emulations 2 scripts, floor total 10")
    written = json.loads((project.path / "out/w.json").read_text())
    assert written["summary"] == {
        "total": 5,
        "wired": 3,
        "manual": 1,
        "unwired": 1,
        "undeclared": 0,
        "manual_by_category": {"slow": 1},
        "checks_by_mode": {"emulations": {"scripts": 2, "floor": 10}, "stdout": {"scripts": 1, "floor": 100}},
        "wired_unreferenced": 0,
        "checks_undeclared": 0,
        "emulation_floor": 10,
        "failures": 0,
    }
    assert (written["scripts"][0]["script"], written["scripts"][0]["workflows"]) == ("scripts/a.py", ["ci.yml"])
    summary = (project.path / "summary.md").read_text()
    assert "| 5 | 3 | 1 | 1 | 0 | 0 |" in summary and REASON in summary and "<img" not in summary
    project.shadow(*command, 11).exits(2, "RATCHET BROKEN")


@pytest.mark.parametrize(
    ("step", "job"),
    [
        ({"run": "cd scripts && ./a.py"}, {}),
        ({"run": 'echo "#1" $# ${#x} a#b && python "scripts/a.py" # why'}, {}),
        ({"run": "cat <<EOF\nit's\nEOF\npython \\\n scripts/a.py"}, {}),
        ({"uses": "x/y@v1", "with": {"script": "scripts/a.py"}}, {}),
        ({"run": "$S", "env": {"S": "scripts/a.py"}}, {}),
        ({"run": "$S"}, {"env": {"S": "scripts/a.py"}}),
        ({"run": "scripts/a.py", "if": "github.ref == 'false'"}, {}),
        ({"run": "scripts/${{ matrix.s }}.py"}, {"strategy": {"matrix": {"s": ["a"]}}}),
        ({"run": "scripts/${{matrix.s.file}}"}, {"strategy": {"matrix": {"include": [{"s": {"file": "a.py"}}]}}}),
        ({"uses": "./.github/actions/own"}, {}),
    ],
)
def test_what_runs_a_script(project, step, job):
    project.write("scripts/a.py", WIRED)
    own = [{"uses": "./.github/actions/own"}, {"run": "scripts/a.py"}]
    project.write(".github/actions/own/action.yml", {"runs": {"steps": own}})
    workflow(project, step, **job)
    assert failures(project) == ""


@pytest.mark.parametrize(
    ("step", "job"),
    [
        ({"name": "scripts/a.py", "run": "true"}, {}),
        ({"run": "true # scripts/a.py"}, {}),
        ({"run": "echo it's\n  #scripts/a.py\necho 'x';# scripts/a.py"}, {}),
        ({"run": "python data.py my-a.py a.pyc a.py.bak"}, {}),
        ({"uses": "x/y@v1", "with": {"script": "true\n# scripts/a.py"}}, {}),
        ({"run": "scripts/a.py", "if": False}, {}),
        ({"run": "scripts/a.py"}, {"if": "${{ false && github.ref }}"}),
        ({"run": "true"}, {"strategy": {"matrix": {"s": ["scripts/a.py"]}}}),
        ({"run": "${{ matrix.s }}"}, {"strategy": {"matrix": {"s": ["a.py", "b"], "exclude": [{"s": "a.py"}]}}}),
    ],
)
def test_what_does_not(project, step, job):
    project.write("scripts/a.py", WIRED)
    workflow(project, step, **job)
    assert "a.py: INERT" in failures(project)


@pytest.mark.parametrize(
    ("line", "dangles"),
    [
        *((f"python {root}scripts/gone.py", True) for root in ("", "./", '"$ROOT"/', "${{ github.workspace }}/")),
        *((line, False) for line in ("# scripts/gone.py", "other/scripts/gone.py", "scripts/*.py", "scripts/$x.py")),
    ],
)
def test_a_step_for_a_script_that_is_gone(project, line, dangles):
    project.write("scripts/a.py", WIRED)
    workflow(project, {"run": f"scripts/a.py\n{line}"})
    assert ("gone.py, which does not exist" in failures(project)) == bool(failures(project)) == dangles


def test_a_script_that_is_run_must_say_so_and_something_must_be_wired(project):
    project.write("scripts/a.py", f"# ci-status: unwired — {REASON}\n")
    workflow(project, {"run": "scripts/a.py"})
    assert "it is `unwired`, but ci.yml runs it" in failures(project)
    workflow(project, {"run": "true"})
    assert failures(project).startswith("VACUOUS: no script is `wired`")


@pytest.mark.parametrize(
    ("step", "wired"),
    [
        ({"run": "shadow --data gate replay --candidate x --shard ${{ matrix.n }}/4"}, True),
        ({"run": "make && uv run python -m shadow_oracle replay \\\n --data=gate --cell 'check|a'"}, True),
        ({"run": "shadow replay --family check", "env": {"SHADOW_DATA": "${{ github.workspace }}/gate"}}, True),
        ({"run": "shadow replay --data .", "working-directory": "gate"}, True),
        ({"run": "shadow record --data gate --bin x\nshadow diff --golden a --candidate b"}, True),
        ({"run": "shadow record --data gate --bin x"}, False),
        ({"run": "shadow replay --data gate --family cli"}, False),
        ({"run": "shadow replay --data gate --cell $CELLS"}, False),
        ({"run": "shadow replay"}, False),
        ({"run": "shadow cells --data gate # shadow replay --data gate"}, False),
        ({"run": "echo shadow replay --data gate"}, False),
    ],
)
def test_a_check_cell_is_wired_by_a_gate_that_selects_it(project, step, wired):
    project.write("gate/scripts/a.py", WIRED)
    project.write("gate/cells.yaml", [{"id": "check|a", "check": {"script": "a.py"}}, {"id": "cli|b", "exec": {}}])
    workflow(project, step)
    assert ("INERT" not in failures(project, "gate/scripts")) == wired


def test_a_gate_that_sees_nothing_is_an_error(project):
    command = ["wiring", "--scripts", "scripts"]
    project.shadow(*command).exits(3, "scripts does not exist")
    project.write("scripts/a.py", WIRED)
    project.shadow(*command).exits(3, ".github/workflows does not exist")
    project.write(".github/workflows/README.md", "scripts/a.py")
    project.shadow(*command).exits(3, "holds no workflows")
    workflow(project, {"run": "scripts/a.py"})
    project.write(".github/workflows/other.yaml", "jobs: [\n")
    project.shadow(*command).exits(3, "other.yaml:2: not valid YAML")


def test_the_list_the_exact_floor_and_the_default_folder(project):
    project.write("scripts/repro/a.py", WIRED)
    project.write("scripts/repro/b.py", "# ci-status: manual (slow) — takes an hour on a runner\n")
    workflow(project, {"run": "python scripts/repro/a.py"})
    lines = project.shadow("wiring", "--list", "--exact-emulation-floor", 5).exits(0).out.splitlines()
    assert [line.split() for line in lines[:2]] == [
        ["manual", "(slow)", "scripts/repro/b.py"],
        ["wired", "scripts/repro/a.py", "ci.yml"],
    ]
    project.shadow("wiring", "--exact-emulation-floor", 4).exits(2, "add up to 5")


MAKEFILE = """
SCRIPT ?= a
RUN = python $(FOLDER)/$(SCRIPT).py
FOLDER := scripts
include more.mk
.PHONY: all
all: build \\
     check
build:
\t@# python scripts/a.py
\techo built # scripts/a.py
check: | build
\t@$(RUN)
again: ; +$(MAKE) -s check
loop: loop
\t$(MAKE) loop
needs: scripts/a.py
\techo it exists
first: scripts/a.py
\tpython $<
run-%:
\tpython scripts/$*.py
gate:
\t$(SHADOW) replay --candidate ./new --data $${GITHUB_WORKSPACE}/oracle
"""


@pytest.mark.parametrize(
    ("line", "runs_it"),
    [
        *((f"make {goal}", True) for goal in ("", "check", "again", "first", "run-a", "included", "-j 2 build check")),
        *((f"make {goal}", False) for goal in ("build", "loop", "needs", "run-b", "-n check", "check SCRIPT=b")),
        ("CI=1 make -j$(nproc) 2>&1 | tee log", True),
        ("make gate SHADOW=.venv/bin/shadow", True),
        ("make -C tools", True),
        ("cd tools && make", True),
        ("make -f more.mk", True),
        ("apt-get install make", False),
        ("echo make check", False),
        ("# make check", False),
    ],
)
def test_a_script_behind_make_counts_only_if_that_goal_runs_it(project, line, runs_it):
    project.write("scripts/a.py", WIRED)
    project.write("Makefile", MAKEFILE.encode())
    project.write("more.mk", b"define body\npython scripts/a.py\nendef\nincluded:\n\t$(body)\n")
    project.write("tools/Makefile", b"# caf\xe9\r\nall:\r\n\tpython ../scripts/a.py\r\n")
    project.cells({"id": "check|a", "check": {"script": "{{root}}/scripts/a.py"}})
    workflow(project, {"run": line})
    assert ("INERT" not in failures(project)) is runs_it
