import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from repositories import Repository
from shadow_oracle.builds import proposals, sources

SCRIPT = {"command": ["sh", "{{src}}/tool.sh"]}


@pytest.fixture
def repo(project):
    repository = Repository(project.path, SCRIPT)
    repository.cells({"id": "a", "exec": {}})
    return repository


def counted(repo):
    """A recipe and a program that each leave a line in a log when they run."""
    builds, runs = repo.path.parent / "builds.log", repo.path.parent / "runs.log"
    run = f"echo x >>'{builds}'; sleep 0.1; cp tool.sh {{{{out}}}}/tool; chmod +x {{{{out}}}}/tool"
    repo.write("oracle/oracle.yaml", {"build": {"run": run, "command": ["{{out}}/tool"]}})
    repo.commit("one", tool_sh=f'#!/bin/sh\necho "old $1" >>\'{runs}\'; echo $1 "$(dirname "$0")/lib"')
    repo.write("tool.sh", (repo.path / "tool.sh").read_text().replace('"old ', '"new '))
    return builds, runs


def test_the_working_tree_is_judged_as_it_stands_and_is_not_touched(repo):
    repo.commit("one", tool_sh='cd "$(dirname "$0")"; pwd; cat *.txt', a_txt="a\n", b_txt="b\n", _gitignore="i.txt\n")
    repo.write("i.txt", "ignored\n")
    repo.replay("git:main", "git:.").exits(0, "the same binary")
    repo.write("a.txt", "staged\n")
    repo.git("add", "a.txt")
    repo.write("a.txt", "edited\n")
    repo.write("c.txt", "untracked\n")
    (repo.path / "b.txt").unlink()
    before = {name: content for name, content in repo.tree(".").items() if not name.startswith(".shadow")}
    hook_variables = {"GIT_DIR": repo.path / ".git", "GIT_INDEX_FILE": repo.path / ".git/index"}
    printed = json.loads(repo.shadow("capture", "--bin", "git:.", "a", env=hook_variables).exits(0).out)
    assert printed["body"]["$lines"][1:] == ["edited\n", "untracked\n"]
    repo.replay("git:main", "git:.").exits(2, "edited")
    assert {name: content for name, content in repo.tree(".").items() if not name.startswith(".shadow")} == before


def test_a_checkout_of_the_working_tree_has_the_same_files(repo, tmp_path):
    repo.commit("one", was__folder="1", wasfile="2", linked__f="3", hidden="4", plain="5")
    shutil.rmtree(repo.path / "was")
    shutil.rmtree(repo.path / "linked")
    (repo.path / "wasfile").unlink()
    repo.git("update-index", "--assume-unchanged", "hidden")
    for name in ("was", "wasfile/inner", "hidden", "real/f", 'odd "name"\n*'):
        repo.write(name, name)
    (repo.path / "linked").symlink_to("real")
    (repo.path / "plain").chmod(0o755)
    sources.check_out(sources.working_tree(str(repo.path), lambda _: False), str(tmp_path / "copy"))
    copied, original = (
        {k: v for k, v in repo.tree(top).items() if not k.startswith(".git/")} for top in ("../copy", ".")
    )
    assert copied == original
    assert os.access(tmp_path / "copy/plain", os.X_OK) and os.readlink(tmp_path / "copy/linked") == "real"


def test_builds_and_the_goldens_cells_are_reused(repo):
    builds, runs = counted(repo)
    cells = [{"id": "a", "exec": {"args": ["a"]}}, {"id": "b", "exec": {"args": ["{{root}}/oracle/input"]}}]
    repo.write("oracle/input", "1")
    repo.cells(*cells)

    def golden_ran():
        runs.write_text("")
        repo.replay("git:main", "git:.").exits(0)
        return sorted(os.path.basename(line[4:]) for line in runs.read_text().splitlines() if line.startswith("old"))

    assert golden_ran() == ["a", "input"]
    repo.cells(*cells, {"id": "c", "exec": {"args": ["c"]}})
    assert golden_ran() == ["c"]
    repo.write("oracle/input", "2")
    assert golden_ran() == ["input"]
    assert builds.read_text() == "x\n" * 2
    repo.shadow("builds").exits(0, "with uncommitted changes", "2 builds")
    repo.shadow("builds", "--clean").exits(0, "2 builds removed")
    assert golden_ran() == ["a", "c", "input"]


def test_runs_at_once_share_one_build(repo):
    builds, _ = counted(repo)
    with ThreadPoolExecutor() as threads:
        runs = threads.map(lambda _: repo.shadow("capture", "--bin", "git:main", "a", fresh=True), range(2))
        assert [run.code for run in runs] == [0, 0]
    assert builds.read_text() == "x\n"


def test_a_script_that_the_recipe_names_is_part_of_it(repo):
    repo.write("oracle/oracle.yaml", {"build": {"run": "sh {{data}}/build.sh", **SCRIPT}})
    repo.commit("one")
    for word in ("first", "second"):
        repo.write("oracle/build.sh", f"echo 'echo {word}' >tool.sh")
        repo.shadow("capture", "--bin", "git:main", "a").exits(0, word)


def test_submodules_are_at_each_revisions_own_commit(repo, tmp_path):
    library = Repository(tmp_path / "library")
    library.commit("one", word="one\n")
    repo.git("submodule", "add", library.path, "lib")
    repo.commit("one", tool_sh='cat "$(dirname "$0")/lib/word"')
    library.commit("two", word="two\n")
    repo.git("-C", "lib", "pull")
    repo.commit("two")
    repo.write("lib/word", "three\n")
    repo.replay("git:HEAD~", "git:.").exits(2, "one⏎  ->  three⏎")
    repo.git("clone", ".", tmp_path / "clone")
    repo.shadow("capture", "--product-root", tmp_path / "clone", "--bin", "git:HEAD", "a").exits(0, "two")


def test_a_shallow_clone_says_what_to_fetch_and_that_works(repo, tmp_path):
    repo.commit("one", tool_sh="echo 1")
    repo.git("checkout", "-b", "work")
    repo.commit("two", tool_sh="echo 2")
    repo.git("clone", "--depth=1", repo.path.as_uri(), tmp_path / "clone")
    root = ("--product-root", tmp_path / "clone")
    repo.replay("git:HEAD~", "git:.", *root).exits(3, "git fetch --unshallow")
    said = repo.replay("git:origin/main", "git:.", *root).exits(3, "shallow").err
    repo.git("-C", tmp_path / "clone", *said.split("`")[1].split()[1:])
    repo.replay("git:origin/main", "git:.", *root).exits(2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        ({"run": "echo no such header >&2; exit 7", **SCRIPT}, "exited 7. Its last output:\n  | no such header"),
        ({"run": "false\ntrue", **SCRIPT}, "exited 1"),
        ({"command": "sh {{src}}/tool.sh"}, "is a list of words"),
        ({"command": ["{{out}}/tool"]}, "has no {{out}}/tool after its build"),
        ({"command": ["sh", "{{root}}/tool.sh"]}, "would run the same code for every revision"),
        ({"run": "make -C {{root}}", **SCRIPT}, "use {{src}}"),
        ({"command": ["{{source}}/tool"]}, "unknown placeholder {{source}}"),
        (None, "say so in oracle.yaml"),
    ],
)
def test_a_recipe_that_gives_no_program_of_the_revision_is_an_error(repo, build, message):
    repo.write("oracle/oracle.yaml", {"build": build} if build else {"env": {}})
    repo.commit("one", tool_sh="echo 1")
    repo.replay("git:main", "git:.").exits(3, message)


def test_a_makefile_needs_no_recipe(repo):
    (repo.data / "oracle.yaml").unlink()
    repo.commit("one", Makefile="all:\n\tinstall tool.sh tool\n", tool_sh="#!/bin/sh\necho 1")
    repo.write("tool.sh", "#!/bin/sh\necho 2")
    repo.replay("git:main", "git:.").exits(2, 'Makefile was built by {run: "make", command: ["{{src}}/tool"]}')


@pytest.mark.parametrize(
    ("files", "chosen"),
    [
        ({"pyproject.toml": "[project]\nname='x'", "Makefile": ""}, "pyproject.toml"),
        ({"pyproject.toml": "[tool.ruff]", "go.mod": "module x"}, "go.mod"),
        ({"package.json": '{"devDependencies": {}}', "Makefile": ""}, "Makefile"),
        ({"package.json": '{"bin": "cli.js"}', "Makefile": ""}, "package.json"),
        ({"Cargo.toml": "[workspace]", "package.json": "{"}, "Cargo.toml"),
    ],
)
def test_the_proposal_goes_by_the_file_that_describes_the_program(project, files, chosen):
    for name, content in files.items():
        project.write(name, content)
    assert proposals.propose(str(project.path)).file == chosen


def test_an_old_outcome_of_the_golden_is_run_again_before_it_fails_a_cell(repo):
    today = repo.path.parent / "today"
    repo.commit("one", tool_sh=f"cat '{today}'")
    repo.write("tool.sh", f"cat '{today}' # edited")
    today.write_text("Monday")
    repo.replay("git:main", "git:.").exits(0)
    [outcome] = repo.cache.glob("builds/*/outcomes/*")
    os.utime(outcome, (0, 0))
    repo.replay("git:main", "git:.").exits(0, "Reusing 1")
    assert outcome.stat().st_mtime == 0
    today.write_text("Tuesday")
    repo.replay("git:main", "git:.").exits(0)


def test_an_installed_copy_of_a_python_package_does_not_stand_in_for_a_revision(repo):
    repo.commit("one", cli_py="import calc")
    repo.write("src/calc/__init__.py", "print(1)")
    repo.commit("two")
    repo.write("src/calc/__init__.py", "print(2)")
    command = [sys.executable, "{{src}}/cli.py"]
    repo.write("oracle/oracle.yaml", {"build": {"command": command, "env": {"PYTHONPATH": "{{root}}/src"}}})
    repo.replay("git:main", "git:.").exits(3, "would import calc from", 'PYTHONPATH: "{{src}}/src"')
    repo.write("oracle/oracle.yaml", {"build": {"command": command, "env": {"PYTHONPATH": "{{src}}/src"}}})
    repo.replay("git:main", "git:.").exits(2)


def test_a_command_is_looked_for_on_the_recipes_own_path(repo):
    build = {"run": "chmod +x bin/true", "command": ["true"], "env": {"PATH": "{{src}}/bin:/usr/bin:/bin"}}
    repo.write("oracle/oracle.yaml", {"build": build})
    repo.commit("one", bin__true="#!/bin/sh\necho 1")
    repo.write("bin/true", "#!/bin/sh\necho 2")
    repo.replay("git:main", "git:.").exits(2)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [(".", "git:."), ("fix/one", "git:fix/one"), ("git:main..", "git:main..."), ("host:80", "http://host:80")],
)
def test_a_side_that_is_nearly_a_revision_or_a_url_gets_its_spelling(repo, typed, meant):
    repo.git("branch", "fix/one", repo.commit("one", tool_sh="echo 1"))
    repo.replay("true", typed).exits(3, meant)
