"""Python is measured here. The other languages need their tools, and are in examples/coverage."""

import pytest

from repositories import Repository
from shadow_oracle.observe.coverage import node
from shadow_oracle.observe.coverage.tool import lines_of_code

TOOL = """\
import os, sys
print(sys.gettrace(), sorted(os.environ))
if sys.argv[1] == "add":
    print(1 + 1)
else:
    print(
        2 * 2
    )
"""
SERVER = """\
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200)
        self.end_headers()
    def do_PUT(self):
        self.send_response_only(201)
HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


@pytest.fixture
def repo(project):
    repository = Repository(project.path, {"run": "cp app/tool.py {{out}}", "command": ["python3", "{{out}}/tool.py"]})
    repository.cells({"id": "add", "exec": {"args": ["add"]}})
    repository.commit("one", app__tool_py=TOOL, run_sh="echo 1")
    return repository


def test_changed_lines_that_no_cell_ran_are_listed_everywhere(repo):
    repo.write("app/tool.py", TOOL.replace("1 + 1", "2").replace("2 * 2", "5") + "# a comment\n")
    repo.write("app/unused.py", "def f():\n    return 1\n")
    repo.write("tests/test_tool.py", "assert True\n")
    repo.write("run.sh", "echo 2")
    said = ("1 of 4 changed lines ran", "No cell ran app/unused.py: 1-2", "could not be measured changed in run.sh")
    repo.replay("git:main", "git:.", "--coverage").exits(0, *said)
    assert repo.report()["unreached"] == [
        {"path": "app/tool.py", "lines": [6]},
        {"path": "app/unused.py", "lines": [1, 2]},
    ]
    written = repo.tree(".shadow/last")
    assert all(said[0].encode() in written[name] for name in ("report.md", "report.html"))
    assert b"SF:app/tool.py\nDA:1,1\nDA:2,1\nDA:3,1\nDA:4,1\nDA:6,0\n" in written["lcov.info"]
    repo.replay("git:main", "git:.").exits(0)
    assert "unreached" not in repo.report() and "lcov.info" not in repo.tree(".shadow/last")


def test_a_server_is_measured_and_unreached_lines_can_be_refused(repo):
    recipe = {"build": {"command": ["python3", "{{src}}/server.py"]}, "services": {"default": {"args": ["{{port}}"]}}}
    repo.write("oracle/oracle.yaml", {**recipe, "ignore_unreached": ["tools"]})
    repo.cells({"id": "get", "http": {"path": "/"}})
    repo.commit("two", server_py=SERVER)
    repo.commit("three", server_py=SERVER.replace("200", "100 + 100"), tools__release_py="print(1)")
    repo.replay("git:HEAD~", "git:HEAD", "--refuse-unreached").exits(0, "1 of 1 changed lines ran")
    repo.write("server.py", SERVER.replace("201", "500"))
    repo.replay("git:HEAD~", "git:.", "--refuse-unreached").exits(1, "No cell ran server.py: 8")


def test_a_changed_file_that_is_not_code_is_named(repo):
    for path in ("app/defaults.yaml", "README.md", "LICENSE", ".editorconfig", "tests/in.json", "oracle/in.json"):
        repo.write(path, "1")
    repo.replay("git:main", "git:.", "--refuse-unreached").exits(0, "not code, and changed: app/defaults.yaml.")
    assert repo.report()["not_code"] == ["app/defaults.yaml"]


def test_code_that_was_only_removed_is_named(repo):
    repo.commit("two", app__tool_py=TOOL + "    sys.exit(3)\n", app__gone_py="x = 1\n")
    repo.write("app/tool.py", TOOL)
    (repo.path / "app/gone.py").unlink()
    repo.replay("git:main", "git:.", "--coverage").exits(0, "Lines were removed from app/gone.py, app/tool.py.")


def test_measuring_nothing_is_an_error(repo):
    repo.write("oracle/oracle.yaml", {"build": {"command": ["sh", "{{src}}/run.sh"]}})
    repo.replay("git:main", "git:.", "--coverage").exits(3, "measured no line")
    repo.replay("true", "true", "--refuse-unreached").exits(3, "which lines changed")


def test_a_program_that_is_no_revision_gets_an_lcov_file(project):
    project.cells({"id": "add", "exec": {"args": ["add"]}})
    tool = project.python_program("new/tool", TOOL)
    project.replay(tool, tool, "--coverage").exits(0, "4 of 5 lines ran")
    assert "unreached" not in project.report() and b"SF:tool\n" in project.tree(".shadow/last")["lcov.info"]


def test_comments_and_brackets_are_not_code():
    assert lines_of_code("#!/bin/x\nf();\n/* a\n b */\n} else {\n// c\n/* d */ g();\n\n});\nelsewhere") == {2, 7, 10}


def test_source_maps_numbers():
    assert node._numbers("AAgBCD") == [0, 0, 16, 1, -1]
