"""The other tests rely on a forked `shadow` doing just what a new process does."""

import subprocess

import pytest

DRIVER = """
    import os, signal, sys

    print(os.getcwd(), os.environ["GIVEN"], sys.argv[1:], sys.path[0], len(sys.stdin.buffer.read()))
    print("é" * 100_000, file=sys.stderr)
    if os.environ["GIVEN"] == "killed":
        sys.stdout.flush()
        os.kill(os.getpid(), signal.SIGKILL)
    if os.environ["GIVEN"] == "stuck":
        signal.pause()


    def run(block, context): ...
"""


@pytest.fixture
def telling(project):
    project.write("oracle/drivers/telling.py", DRIVER)
    project.cells({"id": "a", "telling": {}})
    return project


@pytest.mark.parametrize(("given", "code"), [("a value", 0), ("killed", -9)])
def test_a_fork_sees_and_gives_what_a_new_process_does(telling, given, code):
    options = {"env": {"GIVEN": given}, "stdin": b"x" * 300_000}
    forked, fresh = (telling.shadow("cells", fresh=fresh, **options).exits(code, "300000") for fresh in (False, True))
    assert (forked.out, forked.err) == (fresh.out, fresh.err)


def test_a_command_that_hangs_times_out_and_the_next_one_runs(telling):
    with pytest.raises(subprocess.TimeoutExpired):
        telling.shadow("cells", env={"GIVEN": "stuck"}, timeout=0.2)
    telling.shadow("cells", env={"GIVEN": "next"}).exits(0, "next")


def test_two_commands_in_a_row_have_different_hash_seeds(project, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    project.write("oracle/drivers/hashing.py", "print(hash('a'))\ndef run(block, context): ...\n")
    project.cells({"id": "a", "hashing": {}})
    assert project.shadow("cells").exits(0).out != project.shadow("cells").exits(0).out
