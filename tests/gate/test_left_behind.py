"""What a program leaves behind, beyond its output and the contents of its files."""

import os

import pytest

from servers import server, service

# A cell's name -> what the golden does, what the candidate does, and the class in which they differ.
CHANGES = {
    "beside": (":", "echo x >../escaped.txt", "directories"),
    "home-removed": (":", 'rmdir "$HOME"', "directories"),
    "work-opened": (":", "chmod 777 .", "directories"),
    "time-kept": ("cp -p in out", "cp in out", "files.metadata"),
    "time-set": ("touch -t 200102030405 out", "touch -t 200102030406 out", "files.metadata"),
    "time-just-ahead": ("touch out", "touch -d '+2 seconds' out", "files.metadata"),
    "access-time": ("touch -a -t 200102030405 in", ":", "files.metadata"),
    "only-touched": (":", "touch in", "files.metadata"),
    "hard-link": ("cp -p in out", "ln in out", "files.metadata"),
    "left-running": (":", "sleep 30 &", "processes"),
    **({"owner": ("touch out", "touch out; chown 1:1 out", "files.metadata")} if os.geteuid() == 0 else {}),
}
ALIKE = {
    "merely-now": ("cp in out", "cat in >out"),
    "read": (":", "cat in >/dev/null"),
    "ends-soon": (":", "sleep 0.1 >/dev/null 2>&1 &"),
    "temporary": (":", 'touch "$TMPDIR/x"; rm "$TMPDIR/x"'),
}


def gate(project, pairs):
    project.cells(*({"id": name, "files": {"in": "x"}, "exec": {"args": [name]}} for name in pairs))
    cases = ("".join(f"{name}) {pair[side]}\n;;\n" for name, pair in pairs.items()) for side in (0, 1))
    return project.gate(*(f"case $1 in\n{each}esac" for each in cases))


def test_each_change_fails_in_its_own_class(project):
    gate(project, CHANGES).exits(2)
    assert project.classes() == {name: [class_] for name, (_, _, class_) in CHANGES.items()}


def test_a_file_that_loses_its_time_is_not_said_to_be_removed(project):
    run = gate(project, {"time-kept": CHANGES["time-kept"]}).exits(2, "not set")
    assert "removed" not in run.out


def test_what_a_slow_boot_wrote_is_as_new_as_what_a_quick_one_did(project):
    service(project)
    project.cells({"id": "a", "http": {"path": "/"}})
    boot = "import time; open('state', 'w').close(); time.sleep({})"
    project.replay(server(project, "old", boot=boot.format(0)), server(project, "new", boot=boot.format(0.4))).exits(0)


def test_what_only_follows_the_clock_or_soon_ends_is_no_change(project):
    gate(project, ALIKE).exits(0)


@pytest.mark.parametrize(
    ("on_stop", "shown"),
    [("os.kill(os.getpid(), signal.SIGKILL)", "SIGKILL"), ("os._exit(3)", "exit 3"), ("None", "it did not stop")],
)
def test_how_a_service_ends_is_compared(project, on_stop, shown):
    service(project, stop_secs=0.5)
    project.cells({"id": "a", "http": {"path": "/"}})
    new = server(project, "new", boot=f"import os, signal; signal.signal(signal.SIGTERM, lambda *_: {on_stop})")
    project.replay(server(project, "old"), new).exits(2, shown)
    assert project.classes() == {"a": ["service.exit"]}


def test_a_file_time_that_follows_the_clock_from_afar_is_learned(project):
    project.cells({"id": "a", "exec": {}})
    old, new = (
        project.program(name, f'touch -d "$(date -d +{hours}hour)" f') for name, hours in (("old", 1), ("new", 99))
    )
    project.shadow("learn", "--bin", old, "--write").exits(0)
    project.replay(old, old).exits(0)
    project.replay(old, new).exits(2)
