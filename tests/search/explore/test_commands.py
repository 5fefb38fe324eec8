"""`shadow explore` and `shadow try`, run on small shell programs."""

import http.server
import shutil
import subprocess
import threading
from contextlib import contextmanager

import pytest

from shadow_oracle.sandbox import confinement

PROGRAM = """
case $1 in
--help) printf 'Usage: shout [OPTION]\\n  -u, --upper  capitals\\n  -n, --number  numbers\\n  -r, --reverse  back\\n';;
-u|--upper) {upper};;
-n|--number) {number};;
-r|--reverse) {reverse};;
-*) echo "{refusal}" >&2; exit 2;;
*) {plain};;
esac
"""
USUAL = {"upper": "tr a-z A-Z", "number": "cat -n", "reverse": "tac", "refusal": "no such option", "plain": "cat"}


def shout(project, name, **changes):
    return project.program(name, PROGRAM.format(**{**USUAL, **changes}))


def explore(project, golden, candidate, *args, runs=60):
    return project.shadow("explore", "--golden", golden, "--candidate", candidate, "--runs", runs, *args)


def lines_of_findings(project):
    cells = {cell["id"]: cell for cell in project.report()["cells"]}
    return [cells[group["cells"][0]]["input"]["line"].replace("--", "-")[:6] for group in project.report()["groups"]]


def test_try_finds_a_change_with_nothing_written_and_keeps_a_gate(project):
    old, new = shout(project, "old"), shout(project, "new", upper="tr b-z B-Z")
    run = project.shadow("try", old, new, "--runs", 60).exits(2, "1 finding;")
    assert lines_of_findings(project) == ["new -u"] and not project.data.exists()
    copy, gate = run.out.splitlines()[-1].partition(": ")[2].split(" && ")
    subprocess.run(copy, shell=True, check=True, cwd=project.path)
    project.shadow(*gate.split()[1:]).exits(2)
    project.shadow("replay", "--candidate", shout(project, "mended")).exits(0)
    project.shadow("replay", "--candidate", shout(project, "other", number="cat")).exits(2)


def test_try_replays_the_calls_of_a_suite(project):
    old, new = shout(project, "old"), shout(project, "new", plain='[ "$1" = sesame ] || cat')
    suite = ("--", "sh", "-c", "echo a | tool sesame; echo a | tool -u")
    project.shadow("try", old, new, "--as", "tool", "--seconds", 0, "--keep", "gate", *suite).exits(2, "new sesame")
    assert sorted(project.verdicts().values()) == ["FAIL", "PASS"]
    project.shadow("replay", "--data", "gate", "--candidate", old).exits(0)
    project.shadow("try", old, new, "--keep", "gate").exits(3, "is there already")
    project.shadow("try", old, old, "--seconds", 0, *suite).exits(1, "--as")


def test_try_takes_command_lines_and_names_of_a_data_directory_that_it_leaves_alone(project):
    shout(project, "a/tool"), shout(project, "b/tool", reverse="cat")
    project.write("oracle/oracle.yaml", {"binaries": {"stable": {"command": ["sh", "../a/tool"]}}})
    project.cells({"id": "cli|reverse", "exec": {"args": ["-r"], "stdin": "a\nb\n"}})
    before = project.tree("oracle")
    project.shadow("try", "stable", "LANG=C sh b/tool", "--seconds", 0).exits(2, "another order")
    assert project.tree("oracle") == before
    project.shadow("try", "stable", "sh b/tool | cat").exits(3, "is not run by a shell")


def test_crashes_come_first_and_wording_last_whatever_the_jobs(project):
    old = shout(project, "old")
    new = shout(project, "new", reverse="kill -SEGV $$", number="cat", refusal="that is not an option")
    explore(project, old, new, "--jobs", 1, runs=150).exits(2, "3 findings, 1 of them only in wording", "crashes")
    assert lines_of_findings(project)[:2] == ["new -r", "new -n"]
    alone = project.report()["cells"]
    explore(project, old, new, "--jobs", 3, "--write", runs=150).exits(2, "Added 3 cells")
    assert project.report()["cells"] == alone
    project.replay(old, new).exits(2)
    project.replay(old, old).exits(0)


def test_the_search_goes_past_what_the_register_forgives(project):
    old, new = shout(project, "old"), shout(project, "new", upper="cat", number="cat")
    project.cells({"id": "cli|upper", "exec": {"args": ["-u"], "stdin": "pear\n"}})
    project.replay(old, new).exits(2)
    project.shadow("accept", "--group", 1, "--why", "No more shouting.").exits(0)
    explore(project, old, new).exits(2)
    assert lines_of_findings(project)[0] == "new -n"


@pytest.mark.parametrize("noise", ['echo "took $$ ms"; cat', "shuf", "shuf -n1 -e heads tails"])
def test_a_noisy_program_does_not_differ_from_its_copy(project, noise):
    old, new = (shout(project, name, plain=noise, upper=noise) for name in ("old", "new"))
    explore(project, old, new).exits(0, "varied from run to run")


def test_a_change_beside_noise_is_found(project):
    old = shout(project, "old", upper='echo "took $$ ms"; echo done')
    explore(project, old, shout(project, "new", upper='echo "took $$ ms"; echo undone')).exits(2, "undone")


LINTER = """
[ "$1" = --help ] && exec echo 'usage: lint [-h] [FILE_OR_DIR ...]'
[ -f "$1" ] || {{ echo 'usage: lint {usage}' >&2; exit 2; }}
{check} <"$1"
"""


def test_a_program_that_needs_a_file_gets_one_at_once_though_its_usage_makes_that_optional(project):
    old, new = (project.program(check, LINTER.format(usage="FILE", check=check)) for check in ("cat", "tac"))
    explore(project, old, new, runs=8).exits(2, "another order")


def test_one_new_wording_is_one_finding_though_an_input_holds_its_words(project):
    old = project.program("old", "echo 'usage: lint [--strict] FILE' >&2; exit 2")
    new = project.program("new", "echo 'usage: lint [--strict] [--list-files] FILE' >&2; exit 2")
    project.cells({"id": "a", "exec": {"stdin": "pear"}}, {"id": "b", "exec": {"stdin": "list"}})
    explore(project, old, new, runs=60).exits(2, "FAIL  1 finding")


def test_a_golden_that_takes_nothing_is_no_pass(project):
    old, new = (project.program(name, "echo 'no licence' >&2; exit 1") for name in ("old", "new"))
    explore(project, old, new, runs=30).exits(1, "the golden took only 0", "shadow add")
    old, new = (project.program(name, "echo 'Read-only file system' >&2; exit 1") for name in ("old", "new"))
    explore(project, old, new, runs=30).exits(1, "the golden took only 0", "to write elsewhere, so give")


@pytest.mark.skipif(not confinement.available().holds_writes, reason="this system cannot confine writes")
def test_the_program_cannot_write_outside_its_work_directory(project):
    old = shout(project, "old", number=f"touch '{project.path}/escaped'; cat")
    project.shadow("try", old, shout(project, "new"), "--runs", 40).exits(2)
    assert not (project.path / "escaped").exists()


def test_servers_at_urls_are_explored_only_when_that_is_allowed(project):
    asked = []

    @contextmanager
    def serving(health):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response_only(health if self.path == "/health" else 200)
                self.end_headers()

            def log_message(self, *args):
                pass

            def setup(self):
                asked.append(True)
                super().setup()

        with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.05,)).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}"
            finally:
                server.shutdown()

    with serving(200) as old, serving(503) as new:
        explore(project, old, new).exits(3, "--allow-network")
        assert not asked
        project.shadow("try", old, new, "--allow-network", "--runs", 30).exits(2, "GET /health")


SERVER = """
import http.server, sys, urllib.parse
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        limit = urllib.parse.parse_qs(self.path.partition("?")[2]).get("limit", ["3"])[0]
        self.send_response(200 if limit.isdecimal() and int(limit) >= LEAST else 400)
        self.end_headers()
    def log_message(self, *args): pass
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


def test_a_server_is_asked_with_other_parameters(project):
    old, new = (project.python_program(name, SERVER.replace("LEAST", n)) for name, n in (("old", "0"), ("new", "2")))
    project.write("oracle/oracle.yaml", {"services": {"default": {"args": ["{{port}}"]}}})
    project.cells({"id": "http|items", "http": {"path": "/items?limit=2"}})
    explore(project, old, new, runs=120).exits(2, "200 -> 400", "?limit=")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_between_revisions_it_aims_at_changed_lines_and_names_those_that_never_ran(project):
    source = 'import sys\nif "sesame" in sys.argv:\n    print(1)\nif len(sys.argv) > 999:\n    print(3)\n'
    project.write("tool.py", source)
    project.write("oracle/oracle.yaml", {"build": {"command": ["python3", "{{src}}/tool.py"]}})
    commit = "git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm first"
    subprocess.run(commit, shell=True, check=True, cwd=project.path)
    project.write("tool.py", source.replace("(1)", "(2)").replace("(3)", "(4)"))
    sides = ("--golden", "git:HEAD", "--candidate", "git:.")
    run = project.shadow("explore", *sides, "--runs", 50, env={"XDG_CACHE_HOME": project.path.parent / "cache"})
    run.exits(2, "python3 tool.py sesame", "tool.py: 5.")


def test_a_traceback_is_a_crash_and_is_named_by_its_error(project):
    trace = "printf 'Traceback (most recent call last):\\n  File \"a.py\", line 3\\nKeyError: 7\\n' >&2; exit 1"
    run = explore(project, shout(project, "old"), shout(project, "new", upper=trace), runs=40)
    run.exits(2, "the candidate crashes: KeyError: 7", "exit code:  0 -> 1")


def test_a_candidate_that_has_begun_to_vary_is_a_finding(project):
    letters = "printf '%s\\n' a b c d e f g h i j k l"
    old, new = shout(project, "old", reverse=letters), shout(project, "new", reverse=f"{letters} | shuf")
    explore(project, old, new).exits(2, "1 finding;", "now varies from run")


def test_what_follows_the_work_directorys_inode_is_no_difference(project):
    old, new = (project.program(name, "ls -di .") for name in ("old", "new"))
    explore(project, old, new, runs=30).exits(0)


def test_a_golden_that_cannot_start_ends_the_search_at_once(project):
    old, new = (project.program(name, "no_such_helper") for name in ("old", "new"))
    explore(project, old, new, runs=5000).exits(1, "and answered each with", "no_such_helper")
    assert project.report()["evidence"]["inputs"] < 60


def test_one_new_wording_is_one_finding_whichever_option_it_refuses(project):
    old, new = shout(project, "old", refusal="no option '$1'"), shout(project, "new", refusal="'$1' is unexpected")
    project.cells(*({"id": name, "exec": {"args": [f"-{name}"]}, "expect": {"status": 2}} for name in "abc"))
    explore(project, old, new, runs=40).exits(2, "FAIL  1 finding")


def test_a_finding_shows_its_command_without_the_variables_of_the_side(project):
    old, _ = shout(project, "old"), shout(project, "new", plain=":")
    explore(project, old, "LIB=/a/b:/c sh new", runs=20).exits(2, "$ sh new")
