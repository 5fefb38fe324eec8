"""Each layer by itself, against files, a process and a listener that the test sets up."""

import os
import socket
import subprocess
import sys
import tempfile

import pytest

from shadow_oracle.sandbox import confinement, pool
from shadow_oracle.sandbox.confinement import Confinement

HERE = confinement.available()
needs_namespaces = pytest.mark.skipif(not HERE.has_namespaces, reason="no user namespaces here")
needs_landlock = pytest.mark.skipif(not HERE.landlock_version, reason="no Landlock here")
NOTHING = Confinement(False, 0)
LAYERS = [
    pytest.param(Confinement(True, 0), id="namespaces", marks=needs_namespaces),
    pytest.param(HERE._replace(has_namespaces=False), id="landlock", marks=needs_landlock),
]


def succeeds(layers, *commands):
    def work(_):
        for command in commands:
            yield subprocess.run(command, shell=True, cwd=tempfile.mkdtemp(), capture_output=True).returncode == 0

    with confinement.confined(layers):
        return list(pool.Pool(1, work, lambda *_: ()).run(1))


@pytest.mark.parametrize("layers", LAYERS)
def test_writes_stay_in_the_work_directory(layers, tmp_path):
    (tmp_path / "kept").write_text("as it was")
    outside = [f"echo x >{tmp_path}/new", f"echo x >{tmp_path}/kept", f"rm {tmp_path}/kept", f"mkdir {tmp_path}/d"]
    inside = "mkdir d && echo x >a && mv a d/ && echo x >/dev/null"
    assert succeeds(layers, inside, *outside) == [True, False, False, False, False]
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept": "as it was"}
    assert succeeds(NOTHING, *outside) == [True] * 4


@needs_namespaces
def test_the_only_network_is_a_private_loopback():
    python = f"{sys.executable} -ISc"
    own = (
        f"{python} 'import socket as s; l = s.create_server((\"127.0.0.1\", 0)); s.create_connection(l.getsockname())'"
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        ours = f"{python} 'import socket; socket.create_connection((\"127.0.0.1\", {listener.getsockname()[1]}))'"
        assert succeeds(HERE, own, ours) == [True, False]
        assert succeeds(HERE._replace(allows_network=True), ours) == [True]


@pytest.mark.skipif(HERE.landlock_version < 6, reason="this Landlock does not cover signals")
def test_no_signal_reaches_a_process_outside():
    probe = f"kill -0 {os.getpid()}"
    assert (succeeds(HERE, probe), succeeds(NOTHING, probe)) == ([False], [True])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not count mappings as data")
def test_memory_and_file_size_are_limited_everywhere():
    take = f"{sys.executable} -ISc 'import mmap; mmap.mmap(-1, 3 << 30, mmap.MAP_PRIVATE)'"
    assert succeeds(NOTHING, take, "truncate -s 300M big", "truncate -s 1M small") == [False, False, True]


def test_what_is_left_open_is_said():
    assert list(Confinement(True, 7).warnings()) == []
    assert ["network" in warning for warning in Confinement(False, 7).warnings()] == [True]
    assert "writing outside" in next(NOTHING.warnings())


@needs_namespaces
def test_a_new_file_in_tmp_is_private_and_what_lies_there_is_only_read():
    with tempfile.NamedTemporaryFile("w+", dir="/tmp") as there:
        there.write("kept")
        there.flush()
        new = f"{there.name}.new"
        commands = f"echo x >{new}", f"grep kept {there.name}", f"echo x >{there.name}", f"rm {there.name}"
        assert succeeds(HERE, *commands) == [True, True, False, False]
        assert not os.path.exists(new)
