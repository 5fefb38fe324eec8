"""Python is measured here. The other languages need their tools, and are in examples/coverage."""

import json

import pytest

from fuzz.files import SEEDS
from repositories import Repository
from shadow_oracle.observe.coverage import gcov, golang, node, python
from shadow_oracle.observe.coverage.source_text import lines_of_code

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


IDLE = "def f():\n    return 'old'\n"
LOADER = "import glob, os, runpy\nfor path in glob.glob(os.path.dirname(__file__) + '/m/*'): runpy.run_path(path)\n"
# A file's name, its text, and the line that is listed once "old" has changed.
ODD_FILES = [
    *((name, IDLE, 2) for name in ("a b", "q\"'", "new\nline", "é", "-d", "s*[r]", ":c")),
    ("crlf", IDLE.replace("\n", "\r\n"), 2),
    ("cr", IDLE.replace("\n", "\r"), 2),
    ("converted twice", "a = 1\r\r\nb = 1\r\r\n" + IDLE, 6),
    ("unfinished", IDLE.rstrip(), 2),
    ("pragma", IDLE.replace(":", ":  # pragma: no cover"), 2),
    ("global", "def f():\n    global old\n    a = 1\n", 3),
]


def test_no_name_line_end_or_move_hides_a_line_that_did_not_run(repo):
    recipe = {"run": "mv app/moved.py {{out}}", "command": ["python3", "{{src}}/main.py"]}
    repo.write("oracle/oracle.yaml", {"build": recipe})
    files = {f"m/{name}.py": text for name, text, _ in ODD_FILES}
    files |= {"app/moved.py": IDLE, "commands/test.py": IDLE, "run.sh": "case $1 in\n/*) ;;\nesac\necho old\n"}
    files |= {"icon.png": "\0old", "m/muted.py": "def f():\n    g()\n    old()\n"}
    for path, text in files.items():
        repo.write(path, text.encode())
    (inner := Repository(repo.path.parent / "inner")).commit("one", lib_py=IDLE)
    repo.git("submodule", "add", inner.path, "sub é")
    (link := repo.path / "link.py").symlink_to("main.py")
    repo.commit("two", main_py=LOADER + "print(1)\n", tests__helper_py="a = 1\n")

    for path, text in {**files, "sub é/lib.py": IDLE}.items():
        repo.write(path, text.replace("old()", "# it()").replace("old", "new").encode())
    repo.git("mv", "tests/helper.py", "helper.py")
    link.unlink(), link.symlink_to("helper.py")
    said = (
        "could not be measured changed in app/moved.py, link.py, run.sh.",
        "Lines were removed from m/muted.py.",
        "taken for tests, docs, examples or packaging: commands/test.py.",
        "not code, and changed: icon.png.",
    )
    repo.replay("git:main", "git:.", "--refuse-unreached").exits(1, *said)
    expected = {f"m/{name}.py": [line] for name, _, line in ODD_FILES} | {"helper.py": [1], "sub é/lib.py": [2]}
    assert {each["path"]: each["lines"] for each in repo.report()["unreached"]} == expected


@pytest.mark.parametrize("opening", ["a = `\n/*.js\n`;", 'a = R"(\n/*.c\n)";', "a;\n/* never closed\nb;"])
def test_what_only_looks_like_a_comment_hides_no_code(opening):
    assert lines_of_code(opening + "\nf();" + " /* c */" * ("closed" not in opening)) >= {4}


@pytest.mark.parametrize(
    ("before", "line"),
    [(b"", 2), (b"a;\r", 3), (b"// " + b"\xe9\xa0 " * 40 + b"\n", 3)],
    ids=["plain", "a lone CR", "not UTF-8"],
)
@pytest.mark.parametrize("body", [b"return 1; } // done", b"'-'}"])
def test_a_line_of_javascript_ran_only_if_its_code_did(tmp_path, before, line, body):
    (script := tmp_path / "a.js").write_bytes(before + b"function f() {\n" + body + b"\n" + b"g();" * 30)
    text = script.read_bytes().decode(errors="replace")
    stretches = ((0, len(text), 1), (text.index("function"), text.index("}") + 1, 0))
    ranges = [{"startOffset": start, "endOffset": end, "count": count} for start, end, count in stretches]
    tool = node.Node(str(tmp_path), [str(tmp_path)])
    report = {"result": [{"url": script.as_uri(), "functions": [{"ranges": ranges}]}]}
    (tmp_path / "data/a.json").write_text(json.dumps(report))
    counts = tool.counts()[str(script)]
    assert (counts[line], counts[line + 1]) == (0, 1)


def test_a_condition_in_go_did_not_run_because_the_branch_before_it_did(tmp_path):
    (source := tmp_path / "a.go").write_text("if a {\n\tf()\n} else if b {\n\tg()\n}\n")
    profile = "".join(f"{source}:{block}\n" for block in ("1.6,3.2 1 1", "3.8,3.13 1 0", "3.13,5.2 1 0"))
    assert golang.Go(str(tmp_path), []).read_profile(profile) == {str(source): {1: 1, 2: 1, 3: 0, 4: 0}}


def test_the_later_lines_of_a_c_statement_that_did_not_run_did_not_either(tmp_path):
    (source := tmp_path / "a.c").write_text('f(1,\n  // why\n  "a");\n#define A 1\nint b;\ng(1,\n  "b");\n')
    assert gcov.Gcov(str(tmp_path), []).counted_at(str(source), {1: 0, 6: 1}) == {3: 1}


def test_gcov_may_print_a_control_character_in_a_name():
    assert gcov.read_report(b'{"files": [{"file": "a\1.c", "lines": []}]}') == [("a\1.c", [])]


@pytest.mark.parametrize("source", [b"# \xe9\na = 1\n", b"# coding: hex\n", b"a = 1" + b" + 1" * 5000], ids=range(3))
def test_python_that_cannot_be_read_is_unmeasured(tmp_path, source):
    (path := tmp_path / "a.py").write_bytes(source)
    assert python.Python(str(tmp_path), []).lines_of_unloaded(str(path)) is None


def test_a_damaged_file_of_python_counts_is_passed_over(tmp_path):
    tool, data = python.Python(str(tmp_path), []), (SEEDS / "coverage/python.sqlite").read_bytes()
    (tmp_path / "data/lines.1").write_bytes(data.replace(b"tablecontext", b"tablecon\xcbext"))
    (tmp_path / "data/lines.2").write_bytes(data.replace(b"/a.py", b"/\xff.py"))
    assert tool.counts() == {}
