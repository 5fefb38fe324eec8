"""What was stored before is always whole, and a partial recording never passes for a complete one."""

import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest

from support import SHADOW, environment, is_running, wait_until

# Stops the tool at the Nth call that changes the disk: by SIGKILL, or as a full disk would.
FAULTY = """
import errno, os, sys

how, left, parent = {how!r}, {step}, os.getpid()

def hook(event, args):
    global left
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR) and "__pycache__" not in str(args[0])
    changes = writes or event in ("os.rename", "os.mkdir", "ctypes.dlsym")
    if os.getpid() == parent and (changes or (how == "kill" and event in ("os.rmdir", "os.remove"))):
        left -= 1
        if left == 0:
            os.write(2, b"FAULT")
            if how == "kill":
                os.kill(parent, 9)
            raise OSError(errno.ENOSPC, "No space left on device")

sys.addaudithook(hook)
"""
COMMANDS = {
    "record": ("g", ["record", "--bin", "./new", "--out", "g", "--force"]),
    "update": ("g", ["record", "--bin", "./old", "--out", "g", "--update"]),
    "merge": ("g", ["merge", "part", "--out", "g", "--force"]),
    "renormalize": ("g", ["renormalize", "g"]),
    "accept": ("oracle", ["accept", "--cell", "c", "--why", "Louder."]),
}


@pytest.fixture
def stored(project):
    project.cells({"id": "c", "exec": {"args": ["x"]}})
    project.write("oracle/accepted-differences.yaml", "# ours\naccepted: []\n")
    project.shadow("record", "--bin", project.program("old", "echo $1"), "--out", "g").exits(0)
    project.shadow("record", "--bin", project.program("new", "echo $1!"), "--out", "part").exits(0)
    return project


def content(project, folder):
    """Without what changes from run to run, and without hidden partial files, which nothing reads."""
    tree = project.tree(folder)
    steady = {name: data for name, data in tree.items() if not name.startswith((".", "updates"))}
    updates = sum(name.startswith("updates") for name in tree)
    return {name: None if name.startswith(("raw", "meta")) else data for name, data in steady.items()}, updates


@pytest.mark.parametrize("how", ["kill", "full"])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_fault_at_any_step_leaves_the_old_or_the_new(stored, tmp_path, command, how):
    folder, args = COMMANDS[command]
    if command == "accept":
        stored.replay("g", "part").exits(2)
    elif command in ("update", "renormalize"):
        stored.write("oracle/rules.yaml", {"rules": [{"id": "r", "match": "x", "mask": "<X>"}]})
    original, before = stored.tree(folder), content(stored, folder)
    seen = []
    for step in range(1, 60):
        done = stored.shadow(*args, env={"TMPDIR": tmp_path}, prelude=FAULTY.format(how=how, step=step))
        seen.append(content(stored, folder))
        if "FAULT" not in done.err:
            break
        assert done.code == -9 if how == "kill" else done.code in (0, 3), done.err
        assert "Traceback" not in done.err and (done.code != 3 or seen[-1] == before)
        shutil.rmtree(stored.path / folder / "updates", ignore_errors=True)
        for name, data in original.items():
            stored.write(f"{folder}/{name}", data)
    assert (done.code, step > 1, seen[-1] != before) == (0, True, True), done.err
    assert all(state in (before, seen[-1]) for state in seen)
    assert not list(stored.path.glob(".*.partial"))


def test_a_write_that_fails_in_a_worker_keeps_the_earlier_recording(stored):
    before = stored.tree("g")
    stored.program("new", "head -c 200000 /dev/zero")
    done = subprocess.run(
        [*SHADOW, *COMMANDS["record"][1]],
        cwd=stored.path,
        env=environment(),
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert (done.returncode, b"File too large" in done.stderr, stored.tree("g")) == (3, True, before)


@pytest.fixture
def slow_run(stored, tmp_path):
    """A `record --force` whose cell has begun and will not end, and that cell's pid."""
    pid_file = stored.path / "pid"
    stored.program("new", f"sleep 600 & echo $! >'{pid_file}.new'; mv '{pid_file}.new' '{pid_file}'; wait")
    (tmp_path / "tmp").mkdir()
    env = environment(TMPDIR=str(tmp_path / "tmp"))
    command = [*SHADOW, *COMMANDS["record"][1]]
    with subprocess.Popen(command, cwd=stored.path, env=env, stderr=subprocess.PIPE, start_new_session=True) as running:
        try:
            wait_until(pid_file.exists)
            yield running, int(pid_file.read_text())
        finally:
            running.terminate()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_an_interrupted_run_leaves_no_process_and_no_damage(stored, slow_run, tmp_path, number):
    if number == signal.SIGKILL and sys.platform != "linux":
        pytest.skip("only Linux tells a worker at once that its parent was killed")
    running, pid = slow_run
    before = stored.tree("g")
    os.killpg(running.pid, number)
    assert running.wait(30) == (-9 if number == signal.SIGKILL else 3)
    assert b"Traceback" not in running.stderr.read()
    wait_until(lambda: not is_running(pid) and not os.listdir(tmp_path / "tmp"))
    assert stored.tree("g") == before
    stored.shadow("record", "--bin", "./old", "--out", "g", "--force").exits(0)


def test_a_second_writer_of_one_folder_is_refused(stored, slow_run):
    for name in ("record", "update", "merge", "renormalize"):
        stored.shadow(*COMMANDS[name][1]).exits(3, "another run is writing")
    stored.replay("g", "./old").exits(0)


def test_a_rule_that_would_run_for_ever_is_refused(stored):
    stored.program("new", "echo aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!")
    stored.write("oracle/rules.yaml", {"rules": [{"id": "slow", "match": "(a+)+$", "mask": "x"}]})
    shortened = "from shadow_oracle.model import limits; limits.RULE_SECONDS = 0.2"
    done = stored.shadow(*COMMANDS["record"][1], prelude=shortened, fresh=True, timeout=60)
    assert (done.code, 'cell "c": the rule "slow" ran past its time limit' in done.err) == (3, True)


@pytest.mark.parametrize(("name", "message"), [("SIGALRM", "timed out after 30 s"), ("SIGTERM", "worker running it")])
def test_a_signal_that_lands_in_a_finalizer_is_not_lost(project, name, message):
    project.write(
        "oracle/drivers/lossy.py",
        f"""
        import signal, time
        from shadow_oracle.driver import Capture

        class Handle:
            def __del__(self):
                signal.raise_signal(signal.{name})

        def run(block, context):
            Handle()
            time.sleep(5)
            return Capture(status=0)
        """,
    )
    project.cells({"id": "c", "lossy": {}})
    project.shadow("record", "--bin", "true").exits(2, message)
