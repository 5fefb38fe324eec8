"""Each way to hollow out a repository's checks turns the right CI step red.

The steps are taken from the parsed workflow and run as a runner would, so what is proved is what CI runs.
"""

import json
import subprocess

import pytest
import yaml

from support import Run, environment

DIFFERENTIAL = """
    #!/usr/bin/env python3
    # ci-status: wired
    # ci-checks: emulations >= 2
    import subprocess, sys
    import unicorn, wasmtime
    from unicorn.arm_const import UC_ARM_REG_R0, UC_ARM_REG_R1

    ADD = '(module (func (export "add") (param i32 i32) (result i32) local.get 0 local.get 1 i32.add))'

    def main():
        code = bytes.fromhex(subprocess.check_output(["./compiler", "compile"], text=True))
        store = wasmtime.Store()
        add = wasmtime.Instance(store, wasmtime.Module(store.engine, ADD), []).exports(store)["add"]
        for a, b in [(1, 2), (40, 2)]:
            cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
            cpu.mem_map(0, 4096)
            cpu.mem_write(0, code)
            cpu.reg_write(UC_ARM_REG_R0, a)
            cpu.reg_write(UC_ARM_REG_R1, b)
            cpu.emu_start(1, len(code), count=10)
            if cpu.reg_read(UC_ARM_REG_R0) != add(store, a, b):
                sys.exit("MISMATCH")

    main()
    print("ORACLE: PASS")
"""
WORKFLOW = """
    on: push
    jobs:
      gate:
        steps:
          - id: wiring
            run: shadow wiring --scripts scripts/repro --json wiring.json --min-emulation-floor 2
          - id: claims
            run: shadow claims
          - id: add
            run: shadow run scripts/repro/add.py
          - id: shapes
            run: |
              shadow run scripts/repro/shapes.sh
          - id: evidence
            run: shadow evidence evidence.jsonl --min-oracles 2
"""
CLAIMS = """
    claims:
      - id: wiring
        doc: README.md
        text: 2 scripts are wired
        evidence:
          - {kind: count-min, pattern: '^# ci-status: wired', glob: scripts/repro/*, min: 2}
          - {kind: count-max, pattern: '^# ci-status: manual', glob: scripts/repro/*, max: 1}
          - {kind: count-min, pattern: 'shadow run scripts/repro/', glob: .github/workflows/*.yml, min: 2}
"""
CI, ADD, SHAPES, BOARD = (
    ".github/workflows/ci.yml",
    *(f"scripts/repro/{n}" for n in ("add.py", "shapes.sh", "board.py")),
)
MANUAL = "manual (hardware) — needs a real board on the bench"


@pytest.fixture
def repository(project):
    project.write(ADD, DIFFERENTIAL)
    project.write(SHAPES, "# ci-status: wired\n# ci-checks: stdout /CHECKS=(\\d+)/ >= 3\necho CHECKS=3\n")
    project.write(BOARD, f"# ci-status: {MANUAL}\n")
    project.write(CI, WORKFLOW)
    project.write("claims.yaml", CLAIMS)
    project.write("README.md", "2 scripts are wired.\n")
    project.program("compiler", "echo 4018")  # adds r0, r0, r1
    return project


def step(project, name):
    steps = yaml.safe_load((project.path / CI).read_text())["jobs"]["gate"]["steps"]
    (body,) = (step["run"] for step in steps if step["id"] == name)
    env = environment(ORACLE_EVIDENCE_JSONL="evidence.jsonl")
    return Run(subprocess.run(["sh", "-ec", body], cwd=project.path, env=env, capture_output=True))


def edit(project, name, old, new):
    text = (project.path / name).read_text()
    assert text.count(old) == 1
    (project.path / name).write_text(text.replace(old, new))


SHAPES_STEP = "      - id: shapes\n        run: |\n          shadow run scripts/repro/shapes.sh\n"
MUTATIONS = {
    "a script is undeclared": ("wiring", (ADD, "# ci-status: wired\n", ""), 2, "add.py: UNDECLARED"),
    "wired, with no step": ("wiring", (BOARD, MANUAL, "wired\n# ci-checks: compiles >= 1"), 2, "board.py: INERT"),
    "a step is deleted": ("wiring", (CI, SHAPES_STEP, ""), 2, "shapes.sh: INERT"),
    "the gate sees no script": ("wiring", (CI, "--scripts scripts/repro", "--scripts scripts"), 3, "VACUOUS"),
    "a reference becomes a YAML comment": ("wiring", (CI, f"shadow run {ADD}", f"echo # {ADD}"), 2, "COMMENT"),
    "a reason becomes a placeholder": ("wiring", (BOARD, MANUAL, "manual (hardware) — TODO"), 2, "real reason"),
    "a script returns before its loop": ("add", (ADD, "def main():", "def main():\n    return"), 2, "VACUOUS"),
    "a floor is lowered to 0": ("wiring", (ADD, "emulations >= 2", "emulations >= 0"), 2, "RATCHET BROKEN"),
    "a floor is deleted": ("wiring", (SHAPES, "# ci-checks:", "#"), 2, "ci-checks UNDECLARED: 1"),
    "a count becomes a fixed text": ("shapes", (SHAPES, "(\\d+)", "3"), 3, "exactly one capture group"),
    "a step becomes a shell comment": ("wiring", (CI, f"shadow run {SHAPES}", f"# shadow run {SHAPES}"), 2, "COMMENT"),
    "a step leaves the runner": ("claims", (CI, f"shadow run {ADD}", f"python {ADD}"), 2, "1, below the floor of 2"),
    "wired becomes manual, for the floor": ("claims", (SHAPES, "wired", MANUAL), 2, "1, below the floor of 2"),
    "wired becomes manual, for the ceiling": ("claims", (SHAPES, "wired", MANUAL), 2, "2, above the ceiling of 1"),
    "the compiler subtracts": ("add", ("compiler", "4018", "401a"), 2, "MISMATCH"),
}


@pytest.mark.parametrize(("name", "change", "code", "message"), MUTATIONS.values(), ids=MUTATIONS)
def test_a_mutation_turns_a_green_step_red(repository, name, change, code, message):
    step(repository, name).exits(0)
    edit(repository, *change)
    step(repository, name).exits(code, message)
    if name == "wiring":  # the summary alone gives the verdict, or is not there
        summary = repository.path / "wiring.json"
        assert json.loads(summary.read_text())["summary"]["failures"] if code == 2 else not summary.exists()


def test_a_job_that_skips_a_step_files_a_short_ledger(repository):
    line = "script=add.py mode=emulations floor=2 measured=2 emulations=2 wasmtime_calls=2 compiles=1 exit=0"
    step(repository, "add").exits(0, f"ORACLE: PASS\nORACLE-EVIDENCE {line}\n")
    step(repository, "evidence").exits(2, "oracles=1", "ledger SHORT")
    step(repository, "shapes").exits(0)
    step(repository, "evidence").exits(0, "oracles=2 runs=2 emulations=2 wasmtime_calls=2 compiles=1 below_floor=0")
