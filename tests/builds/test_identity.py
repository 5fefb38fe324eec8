"""A side is the code that it runs, and not only the file that starts it."""

import shutil
import sys
import venv

import pytest

from shadow_oracle.builds.identity import code_of
from shadow_oracle.model.cell import Binary
from shadow_oracle.model.code import Extent

LAUNCHER = 'exec sh "$(dirname "$0")/../main.sh"'
# The first file is the one that is started, and the last holds the code that changes.
LAYOUTS = {
    "shell": {"bin/tool": f"#!/bin/sh\n{LAUNCHER}", "main.sh": ""},
    "variable": {"bin/tool": '#!/bin/sh\nTOP=$(dirname $0)/..\njava -jar "$TOP/lib/tool.jar"', "lib/tool.jar": ""},
    "folder": {"tool": '#!/bin/sh\nPYTHONPATH=$(dirname "$0")/lib exec python3 -m pkg', "lib/pkg/deep/a.py": ""},
    "python": {"cli.py": "from pkg.core import main", "pkg/core.py": ""},
    "two steps": {"cli.py": "import os, first", "first.py": "import second as s", "second.py": ""},
    "python in bin": {"bin/tool": "#!/usr/bin/env python3\nimport pkg", "src/pkg/__init__.py": ""},
    "node": {"cli.js": "require('./lib/main')", "lib/main.js": "import x from './x.mjs'", "lib/x.mjs": ""},
    "node package": {"bin/cli.js": "const ws = require('ws')", "node_modules/ws/lib/a.js": ""},
    "perl": {"bin/tool": "#!/usr/bin/perl\nuse App::Tool;", "lib/App/Tool.pm": ""},
}


def binary(*command, **env):
    return Binary("tool", tuple(map(str, command)), "0" * 64, env=env)


@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_the_code_behind_a_launcher_counts_wherever_it_is_unpacked(project, files):
    first, *_, last = files
    for name, text in files.items():
        project.write(f"one/{name}", text).chmod(0o755 if name == first else 0o644)
    for copy in ("same", "changed"):
        shutil.copytree(project.path / "one", project.path / copy)
    project.write(f"changed/{last}", "changed")
    project.write(f"same/{last}.log", "not code")
    one, same, changed = (code_of(binary(project.path / top / first)) for top in ("one", "same", "changed"))
    assert one == same != changed
    assert one.extent is Extent.PART


@pytest.mark.parametrize("where", ["site-packages", "installed in place", "PYTHONPATH"])
def test_the_packages_of_an_interpreter_count(project, where):
    venv.create(project.path / "v", symlinks=True)
    [packages] = project.path.glob("v/lib/*/site-packages")
    top = packages if where == "site-packages" else project.path / "source"
    if where == "installed in place":
        project.write(packages / "pkg.pth", f"{top}\n")
    app = binary(
        project.path / "v/bin/python", "-m", "pkg", **({"PYTHONPATH": str(top)} if where == "PYTHONPATH" else {})
    )
    project.write(top / "pkg/__init__.py", "1")
    before = code_of(app)
    project.write(top / "pkg/__init__.py", "2")
    assert code_of(app) != before


@pytest.mark.parametrize(
    ("text", "extent"),
    [
        ("#!/bin/sh\necho 1 | sort", Extent.WHOLE),
        ("#!/usr/bin/env python3\nimport json, sys", Extent.WHOLE),
        ('#!/bin/sh\nexec "$TOOL_HOME/run"', Extent.LAUNCHER),
        ("#!/usr/bin/env python3\nimport installed_elsewhere", Extent.LAUNCHER),
    ],
)
def test_only_a_script_that_reaches_for_nothing_is_known_whole(project, text, extent):
    assert code_of(binary(project.write("tool", text))).extent is extent


def test_a_native_program_is_known_whole_but_not_a_module_that_is_not_found():
    assert code_of(binary(shutil.which("cat"))).extent is Extent.WHOLE
    assert code_of(binary(sys.executable, "-m", "pkg")).extent is not Extent.WHOLE


@pytest.fixture
def releases(project):
    project.cells({"id": "a", "exec": {}}, {"id": "b", "exec": {}})
    for version in ("v1", "v2"):
        project.program(f"{version}/bin/tool", LAUNCHER)
        project.write(f"{version}/main.sh", f"echo {version}\n")
    return project


def test_two_releases_behind_equal_launchers_are_not_merged_updated_or_called_the_same(releases):
    for version, shard in (("v1", "1/2"), ("v1", "2/2"), ("v2", "2/2")):
        releases.shadow("record", "--bin", f"{version}/bin/tool", "--shard", shard, "--out", version + shard[0]).exits(
            0
        )
    releases.shadow("merge", "v11", "v22", "--out", "mixed").exits(3, "only recordings of one binary")
    releases.shadow("merge", "v11", "v12", "--out", "whole").exits(0, "could be identified", "`pin`")
    releases.shadow("record", "--bin", "v2/bin/tool", "--update", "--out", "whole").exits(3, "needs the same binary")
    assert "same binary" not in releases.replay("whole", "v2/bin/tool").exits(2).text
    assert releases.report()["same_binary"] is False


def test_launchers_that_cannot_be_followed_need_a_pin(releases):
    for version in ("v1", "v2"):
        releases.program(f"{version}/bin/tool", 'exec cat "$(dirname "$0")"/../m*')
    releases.shadow("record", "--bin", "v1/bin/tool", "--out", "golden").exits(0)
    releases.shadow("record", "--bin", "v2/bin/tool", "--update", "--out", "golden").exits(3, "cannot be told", "`pin`")
    releases.shadow("record", "--bin", "v1/bin/tool", "--update", "--out", "golden").exits(0, "`pin`")


def test_sameness_is_claimed_only_where_it_is_sure(releases):
    releases.replay("v1/bin/tool", "v1/bin/tool").exits(0, "the same binary")
    for command, is_sure in (("v1/bin/tool", False), (releases.program("plain", "echo 1"), True)):
        releases.shadow("record", "--bin", command, "--out", "golden", "--force").exits(0)
        releases.replay("golden", command).exits(0)
        assert releases.report()["same_binary"] is is_sure


@pytest.fixture
def installed(project):
    """A program as pip leaves it in a virtual environment, and the folder of its packages."""
    venv.create(project.path / "v", symlinks=True)
    [packages] = project.path.glob("v/lib/*/site-packages")
    project.write(packages / "pkg/__init__.py", "def main(): print(1)")
    project.write(packages / "pkg/rules.conf", "1")
    listed = ("../../../bin/pkg", "pkg/__init__.py", "pkg/rules.conf", "pkg-1.dist-info/RECORD")
    project.write(packages / "pkg-1.dist-info/RECORD", "".join(f"{name},,\r\n" for name in listed))
    start = f"#!/bin/sh\n'''exec' \"{project.path}/v/bin/python\" \"$0\" \"$@\"\n' '''"  # for a path with a space
    script = project.write("v/bin/pkg", f"{start}\nimport sys\nfrom pkg import main\nmain()\n")
    script.chmod(0o755)
    return script, packages


def test_a_program_installed_in_a_virtual_environment_is_known_whole_with_its_data_files(project, installed):
    script, packages = installed
    before = code_of(binary(script))
    assert before.extent is code_of(binary(script.parent / "python", "-m", "pkg")).extent is Extent.WHOLE
    project.write(packages / "pkg/cache.tmp", "what the program wrote itself")
    assert code_of(binary(script)) == before
    project.write(packages / "pkg/rules.conf", "2")
    assert code_of(binary(script)) != before


@pytest.mark.parametrize("reach", ["installed in place", "system packages", "PYTHONPATH", "a script from elsewhere"])
def test_a_virtual_environment_that_reaches_outside_is_not_known_whole(project, installed, reach):
    script, packages = installed
    source = project.write("source/other.py", "")
    if reach == "installed in place":
        project.write(packages / "other.pth", f"{source.parent}\n")
    elif reach == "system packages":
        venv.create(project.path / "v", symlinks=True, system_site_packages=True)
    elif reach == "a script from elsewhere":
        script = project.write("elsewhere", script.read_text())
    env = {"PYTHONPATH": str(source.parent)} if reach == "PYTHONPATH" else {}
    assert code_of(binary(script, **env)).extent is Extent.PART


def test_an_update_from_a_virtual_environment_gives_no_warning(project, installed):
    project.cells({"id": "a", "exec": {}})
    project.shadow("record", "--bin", installed[0]).exits(0)
    project.cells({"id": "a", "exec": {}}, {"id": "b", "exec": {}})
    assert "identified" not in project.shadow("record", "--bin", installed[0], "--update").exits(0).out
