import os
import shutil
import subprocess
import sys

import pytest

from shadow_oracle.cli.completing import candidates


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("shadow repl", ["replay"]),
        ("shadow --data 'a b' repl", ["replay"]),
        ("shadow --data ", []),
        ("shadow help harv", ["harvest"]),
        ("shadow replay --gol", ["--golden"]),
        ("shadow completion ", ["bash", "fish", "zsh"]),
        ("shadow completion --ty", []),
        ("shadow replay --golden ", ["new", "old"]),
        ("shadow replay --golden 'o", ["old"]),
        ("shadow replay --candidate=n", ["new"]),
        ("shadow replay --golden ./", []),
        ("shadow --data=absent replay --golden ", []),
        ("shadow harvest --service ", ["api"]),
        ("shadow harvest -- make --", []),
        ("shadow nonsense --", []),
    ],
)
def test_candidates(project, monkeypatch, line, expected):
    binaries = {name: {"command": ["true"]} for name in ("old", "new")}
    project.write("oracle/oracle.yaml", {"binaries": binaries, "services": {"api": {"args": []}}})
    monkeypatch.chdir(project.path)
    assert candidates(line, "bash") == expected


@pytest.mark.skipif(shutil.which("bash") is None, reason="needs bash")
def test_bash_completes_at_the_cursor_and_runs_nothing_that_was_typed(tmp_path):
    script = 'eval "$(shadow completion bash)"; COMP_LINE=$1; COMP_POINT=$((${#1} - 5)); _shadow; echo "$COMPREPLY"'
    done = subprocess.run(
        ["bash", "-c", script, "bash", "shadow replay --out '$(touch ran)' --cand more"],
        env={**os.environ, "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.stdout == "--candidate\n" and not list(tmp_path.iterdir())
