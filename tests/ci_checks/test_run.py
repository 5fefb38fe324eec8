import json
import re
import sys
import textwrap

import pytest

from shadow_oracle.ci_checks import floors
from shadow_oracle.ci_checks.headers import Floor
from shadow_oracle.cli.main import build_parser

# Loading the real libraries is slow, so most tests count calls to classes of the same names.
STAND_INS = {
    "unicorn.py": "class Uc:\n    def emu_start(self, *args, **keywords):\n        return args\n",
    "wasmtime.py": "class Func:\n    def __call__(self, *args):\n        raise ValueError('trap')\n",
}
NO_FLOOR = "none — there is nothing here to count"


def script(project, floor, body, name="s.py"):
    for module, source in STAND_INS.items():
        project.write(module, source)
    project.write(name, f"# ci-checks: {floor}\n{textwrap.dedent(body)}\n")
    return name


def figures(run):
    (line,) = re.findall(r"(?m)^ORACLE-EVIDENCE (.*)", run.out)
    return dict(pair.split("=") for pair in line.split())


def test_threads_forks_children_and_a_hard_exit_are_all_counted(project):
    project.write("child.py", "import os, unicorn\nunicorn.Uc().emu_start()\nos.kill(os.getpid(), 9)\n")
    body = """
        import multiprocessing, os, subprocess, sys, threading
        from unicorn import Uc

        def work(times):
            for _ in range(times):
                Uc().emu_start(0, 4)

        if __name__ == "__main__":
            sys.setswitchinterval(1e-6)
            work(1)
            threads = [threading.Thread(target=work, args=(5000,)) for _ in range(4)]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]
            if os.fork() == 0:
                work(300)
                os._exit(0)
            work(4000)
            os.wait()
            spawned = multiprocessing.get_context("spawn").Process(target=work, args=(50,))
            spawned.start()
            spawned.join()
            subprocess.run("python3 child.py", shell=True)
            os.closerange(3, 100)
            work(2)
            os._exit(0)
    """
    run = project.shadow("run", script(project, "emulations >= 24354", body)).exits(0)
    line = "script=s.py mode=emulations floor=24354 measured=24354 emulations=24354 wasmtime_calls=0 compiles=0 exit=0"
    assert f"ORACLE-EVIDENCE {line}\n" in run.out


@pytest.mark.parametrize("ending", ["", "import sys; sys.exit(0)", "import os; os._exit(0)"])
def test_a_script_that_passes_without_working_fails(project, ending):
    name = script(project, "emulations >= 1", f"print('PASS', flush=True)\n{ending}")
    project.shadow("run", name).exits(2, "PASS\n", "VACUOUS", "measured=0", "exit=0")


def test_one_short_of_the_floor_fails_and_a_trap_counts(project):
    body = "import wasmtime\nfor _ in range(2):\n  try: wasmtime.Func()()\n  except ValueError: pass"
    project.shadow("run", script(project, "wasmtime >= 2", body)).exits(0, "wasmtime_calls=2")
    project.shadow("run", script(project, "wasmtime >= 3", body)).exits(2, "wasmtime >= 3: measured 2")


@pytest.mark.parametrize(
    ("body", "shown"),
    [("raise SystemExit('no input')", 1), ("exit(3)", 3), ("import os; os.kill(os.getpid(), 9)", 137)],
)
def test_any_failure_of_the_script_is_exit_2(project, body, shown):
    for flags in ([], ["--report-only"]):
        assert figures(project.shadow("run", *flags, script(project, NO_FLOOR, body)).exits(2))["exit"] == str(shown)


def test_the_script_finds_things_as_plain_python_leaves_them(project):
    project.write("site/sitecustomize.py", "import builtins\nbuiltins.customized = 'yes'\nMINE = 1\n")
    body = """
        import json, sys, sitecustomize
        loaded = sorted({"unicorn", "wasmtime", "subprocess", "shadow_oracle"} & set(sys.modules))
        import unicorn
        loader = type(unicorn.__loader__).__name__
        print(json.dumps([sys.argv, customized, sitecustomize.MINE, loaded, loader, input(), sys.executable]), end="")
        assert not [folder for folder in sys.path if folder.endswith("counting")]
    """
    args = ["--data", "x", "--help", "--", "--report-only", "", "a b"]
    name = script(project, NO_FLOOR, body, "sub/s.py")
    run = project.shadow(
        "run", name, *args, env={"PYTHONPATH": f"{project.path}/site:{project.path}"}, stdin=b"typed\n"
    )
    seen = json.loads(run.exits(0).out.split("\n")[0])
    assert seen == [[name, *args], "yes", 1, [], "SourceFileLoader", "typed", sys.executable]


@pytest.mark.parametrize("words", [["-h"], ["--"], ["--python"], ["--data=x", "--data=y"], ["-", "--", "--", "-x y"]])
def test_nothing_after_the_script_is_ours(words):
    args = build_parser("run").parse_args(["--data", "d", "--report-only", "s.py", *words])
    assert (args.words, args.data, args.python) == (["s.py", *words], "d", None)


def test_compiles_are_counted_once_at_each_kind_of_launch(project):
    project.program("cc", "exit 0")
    body = """
        import os, subprocess
        subprocess.run(["./cc", "compile", "a"])
        subprocess.run(["./cc", "-v", "compile"], close_fds=False)
        subprocess.check_output("./cc compile", shell=True)
        os.system("./cc compile")
        os.waitpid(os.posix_spawn("./cc", ["cc", "compile"], os.environ), 0)
        os.spawnvpe(os.P_WAIT, "cc", ["cc", "compile"], {"PATH": "/nowhere:."})
        subprocess.run(["./cc", "disassemble", "compile.o"])
        os.system("./missing compile")
        try:
            subprocess.run(["./missing", "compile"])
        except OSError:
            pass
    """
    name = script(project, "compiles >= 6", body)
    assert figures(project.shadow("run", name).exits(0))["compiles"] == "6"
    assert figures(project.shadow("run", "--compile-pattern", "cc dis", name).exits(2))["compiles"] == "1"


@pytest.mark.parametrize(
    ("printed", "code", "message"),
    [
        (r"N=9\nN=75\r\nN=3", 0, "measured=75"),
        (r"N=74\n", 2, "measured 74"),
        (r"PASS\n", 2, "nothing that it printed matches"),
        (r"N=all\n", 2, "no whole number"),
    ],
)
def test_a_shell_script_is_held_to_the_largest_count_that_it_prints(project, printed, code, message):
    name = script(project, r"stdout /^N=(\w+)$/ >= 75", f"echo N=99 >&2; printf '{printed}'", "s.sh")
    project.shadow("run", name).exits(code, message, "\nORACLE-EVIDENCE")


@pytest.mark.parametrize("size", [1, 7, 64])
def test_a_count_is_found_however_the_output_is_cut(tmp_path, monkeypatch, size):
    monkeypatch.setattr(floors, "_WINDOW_BYTES", 50)
    monkeypatch.setattr(floors, "_OVERLAP_BYTES", 20)
    for padding in range(30):
        output = b"xN=999\n" * padding + b"N=123\n" + b"filler\n" * 30
        meter = floors.Meter(Floor("stdout", 1, r"^N=(\d+)$"), str(tmp_path))
        for at in range(0, len(output), size):
            meter.feed(output[at : at + size])
        assert meter.finish().measured == 123


def test_a_child_that_holds_the_pipe_is_not_waited_for(project):
    name = script(project, NO_FLOOR, "mkfifo wait; cat wait 2>/dev/null & echo done", "s.sh")
    try:
        project.shadow("run", name, timeout=60).exits(0, "done")
    finally:
        (project.path / "wait").write_text("")


@pytest.mark.parametrize(
    ("body", "code", "message"),
    [
        (
            "echo ORACLE-UNRUNNABLE check=rv reason=absent-fixture no ELF",
            1,
            "INCOMPLETE s.sh: rv: absent-fixture: no ELF",
        ),
        ("""echo '{"unrunnable": {"reason": "no-rig", "detail": "x"}}' >"$SHADOW_CAPTURE" """, 1, "no-rig: x"),
        ("echo ORACLE-UNRUNNABLE absent-fixture; exit 1", 2, "it exited 1"),
        ("echo ORACLE-UNRUNNABLE reason=lazy", 2, '"lazy" is not a reason'),
        ('echo nonsense >"$SHADOW_CAPTURE"', 2, "not valid JSON"),
    ],
)
def test_an_unrunnable_check_is_no_pass_and_a_failure_outranks_it(project, body, code, message):
    name = script(project, "emulations >= 1", body, "s.sh")
    project.shadow("run", name, env={"ORACLE_EVIDENCE_JSONL": "e.jsonl"}).exits(code, message)
    project.shadow("evidence", "e.jsonl", "--min-oracles", 1).exits(code)


def test_report_only_measures_a_script_without_a_header_and_files_nothing(project):
    script(project, NO_FLOOR, "")
    project.write("s.py", "import unicorn\nunicorn.Uc().emu_start()\n")
    project.shadow("run", "s.py").exits(3, "s.py: UNDECLARED", "--report-only")
    project.shadow("run", "--report-only", "s.py", env={"ORACLE_EVIDENCE_JSONL": "e.jsonl"}).exits(0, "emulations=1")
    assert not (project.path / "e.jsonl").exists()


def test_another_interpreter(project):
    python = project.program("other-python", f'echo other; exec "{sys.executable}" "$@"')
    name = script(project, "emulations >= 1", "import unicorn; unicorn.Uc().emu_start()")
    project.shadow("run", "--python", python, name).exits(0, "other\n")
    project.shadow("run", "--python", python, script(project, NO_FLOOR, "true", "s.sh")).exits(3, "would be ignored")


def test_bad_usage(project):
    script(project, NO_FLOOR, "", "differential.py")
    project.shadow("run").exits(3, "name a script")
    project.shadow("run", "diferential.py").exits(3, 'did you mean "differential.py"')
    project.shadow("run", "--compile-pattern", "(", "differential.py").exits(3, "not a valid regex")
    project.shadow("run", "--python", "./none", "differential.py").exits(3, "no such program")


def test_the_ledger_counts_distinct_scripts_and_keeps_units_apart(project):
    env = {"ORACLE_EVIDENCE_JSONL": "out/e.jsonl", "GITHUB_JOB": "arm", "GITHUB_STEP_SUMMARY": "summary.md"}
    script(project, "emulations >= 1", "import os, unicorn; unicorn.Uc().emu_start(); os.chdir('/')")
    script(project, NO_FLOOR, "", "other/s.py")
    for spelling in ("s.py", "./other/../s.py", "other/s.py"):
        project.shadow("run", spelling, env=env).exits(0)
    record = json.loads((project.path / "out/e.jsonl").read_text().split("\n")[0])
    assert record.pop("path").endswith("/s.py")
    assert record == {
        "script": "s.py",
        "mode": "emulations",
        "floor": 1,
        "measured": 1,
        "emulations": 1,
        "wasmtime_calls": 0,
        "compiles": 0,
        "exit": 0,
        "ok": True,
    }
    run = project.shadow("evidence", "out/e.jsonl", "--min-oracles", 2, env=env).exits(0)
    assert run.out == "ORACLE-LEDGER job=arm oracles=2 runs=3 emulations=2 wasmtime_calls=0 compiles=0 below_floor=0\n"
    assert "| 2 | 3 | 2 | 0 | 0 | 0 |" in (project.path / "summary.md").read_text()
    project.shadow("evidence", "out/e.jsonl", "--min-oracles", 3).exits(2, "ledger SHORT")


GOOD = {"script": "a.py", "mode": "emulations", "floor": 2, "measured": 2, "exit": 0, "ok": True}
GOOD |= {"emulations": 2, "wasmtime_calls": 0, "compiles": 0}


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        (json.dumps(GOOD | {"mode": "none", "floor": 0, "measured": None}), 0, "runs=2"),
        (json.dumps(GOOD | {"measured": 1}), 2, "below_floor=1"),
        (json.dumps(GOOD | {"exit": 1}), 2, "it exited 1"),
        (json.dumps(GOOD | {"ok": False}), 2, "its run failed"),
        (json.dumps(GOOD | {"ok": "false"}), 3, 'e.jsonl:2: "ok" must be true or false'),
        (json.dumps(GOOD)[:30], 3, "e.jsonl:2: not a JSON object"),
    ],
)
def test_each_record_is_judged_again(project, line, code, message):
    project.write("e.jsonl", f"{json.dumps(GOOD)}\n{line}\n")
    project.shadow("evidence", "e.jsonl", "--min-oracles", 1).exits(code, message)


def test_no_evidence_is_an_error(project):
    project.shadow("evidence", "e.jsonl", "--min-oracles", 1).exits(3, "does not exist")
    project.write("e.jsonl", b"\n")
    project.shadow("evidence", "e.jsonl", "--min-oracles", 1).exits(3, "is empty")
    project.shadow("evidence", "e.jsonl", "--min-oracles", 0).exits(3, "at least 1")
