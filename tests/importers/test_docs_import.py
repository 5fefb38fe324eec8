"""`shadow add --docs`."""

import gzip

import pytest
import yaml

from shadow_oracle.importers.docs.cells import draft_docs
from shadow_oracle.importers.drafts import Drafter
from shadow_oracle.importers.inputs import Fixtures
from shadow_oracle.importers.redact import Redactor
from shadow_oracle.model.errors import ShadowError


def drafted(project, name, text, binary="tool"):
    drafter = Drafter(Redactor([], {}), Fixtures(str(project.data)))
    path = project.write(name, text if isinstance(text, bytes) else text.encode())
    return [draft.content for draft in draft_docs([str(path)], binary, drafter)], drafter.notes


MAN = ".TH TOOL 1\n.SH SYNOPSIS\n.nf\ntool file\n.fi\n.SH EXAMPLES\ntool reads a file.\n"
PAGES = {
    "console.md": "Use tool like so:\n\n```console\n$ tool -n 'a b'\ntool says this\n```\n```python\ntool (1)\n```\n",
    "script.md": "1. Run:\n\n   ~~~sh\n   # a comment\n   ./bin/tool -n \\\n     'a b'  # another\n   ~~~\n",
    "quoted.md": '> ```\n> me@host:~$ tool -n "a b"\n> ```\n',
    "indented.md": "Run:\n\n    tool -n 'a b'\n",
    "windows.md": "\ufeff```sh\r\ntool -n 'a b'\r\n```\r\n",
    "wide.md": "```sh\ntool -n 'a b'\n```".encode("utf-16"),
    "literal.rst": "Run::\n\n   tool -n 'a b'\n\ntool is good.\n",
    "directive.rst": ".. code-block:: console\n   :name: x\n\n   $ tool -n 'a b'\n\n.. code:: python\n\n   tool (1)\n",
    "display.1": MAN + ".EX\n$ \\fBtool \\-n\\fR \\(aqa b\\(aq\n.EE\n",
    "bold.1.gz": gzip.compress((MAN + ".TP\n.B tool \\-n \\(aqa b\\(aq\n").encode()),
    "font.1": MAN + ".PP\n\\fBtool \\-n 'a b'\\fR\n.PP\n\\fBtool\\fR is \\fBgood\\fR\n",
    "prompt.1": ".TH TOOL 1\nAs in\n.br\n\\fI% tool \\-n 'a b'\\fR\n",
    "indented.1": ".TH TOOL 1\nSince\n tool is good, run\n\n      tool -n 'a b'\n",
    "mdoc.8": ".Dd today\n.Sh EXAMPLES\n.Dl $ tool -n 'a b'\n",
    "cram.t": "tool is tested:\n\n  $ tool -n \\\n  > 'a b'\n  out\n  [1]\n",
}


@pytest.mark.parametrize("name", PAGES)
def test_each_format_gives_the_example_and_no_prose_or_output(project, name):
    assert drafted(project, name, PAGES[name]) == ([{"exec": {"args": ["-n", "a b"]}}], [])


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("tool [options] <file>", "a pattern to fill in"),
        ("curl -s example.test | tool", "it also runs curl"),
        ('tool "$(whoami)"', "it also runs whoami"),
        ("sudo tool x", "it also runs sudo"),
        ("tool x > /etc/tool.conf", "it names /etc/tool.conf"),
        ("tool x && rm -rf ..", "it names .."),
        ("tool / -name core -delete", "it names /,"),
        ("tool -R 777 /", "it names /,"),
        ("tool $SOMETHING", "it uses $SOMETHING"),
        ("tool serve &", "in the background"),
        ("tool < absent.txt", "its input absent.txt"),
        ("tool a ;; tool b", "it does not parse"),
        ("tool 'open", "a quote in it is not closed"),
    ],
)
def test_an_example_that_cannot_be_a_cell_is_named_with_its_line(project, line, reason):
    cells, [note] = drafted(project, "a.md", f"```\n$ tool ok\n```\n```\n$ {line}\n```\n")
    assert cells == [{"exec": {"args": ["ok"]}}]
    assert "a.md:5: left out" in note and reason in note


def test_an_example_with_an_array_is_run_by_bash_and_a_man_pages_named_characters_are_spelled_out(project):
    page = '.TH T 1\n.nf\n$ A=(x=1 y=2)\n$ tool "${A[\\[at]]}" \\[u00E9]\\(sh\n.fi\n.nf\n$ tool b\n.fi\n'
    [cell, later], _ = drafted(project, "t.1", page)
    assert cell["needs"] == ["bash"] and '"${A[@]}" é#' in cell["exec"]["run"]
    assert later == {"exec": {"args": ["b"]}}, "it has no use for the array"


@pytest.mark.parametrize("line", ["tool --separator=/ a", "tool a | cut -d / -f 1", "tool a | tr / _", "tool '..'"])
def test_a_slash_or_two_dots_need_not_be_a_path(project, line):
    cells, notes = drafted(project, "a.md", f"```\n$ {line}\n```\n")
    assert (len(cells), notes) == (1, [])


def test_a_manual_with_no_example_is_an_error(project):
    with pytest.raises(ShadowError, match="check the name that is given with --as"):
        drafted(project, "a.md", "```\n$ other --help\n```\n")


def test_examples_get_the_files_and_the_state_that_the_manual_gave_them(project):
    project.write("docs/beside.txt", "beside\n")
    project.write(
        "docs/guide.md",
        """
        ```console
        $ pip install tool
        $ cat shown.txt
        shown
        $ cat >made.txt <<EOF
        > made {{x}}
        > EOF
        $ tool init
        ```
        ```console
        $ tool show shown.txt made.txt beside.txt | tr a-z A-Z
        $ tool show - <<< 'from bash'
        ```
        """,
    )
    tool = project.program("tool", 'case $1 in init) echo ready >state;; *) shift; cat state "$@";; esac')
    project.shadow("init")
    project.shadow("add", "--docs", "docs/guide.md", "--as", "tool").exits(0, "Added 3 cells")
    _, piped, in_bash = (cell["id"] for cell in yaml.safe_load((project.data / "cells.yaml").read_text())["cells"])
    project.shadow("capture", "--bin", tool, piped).exits(0, "READY", "SHOWN", "MADE {{X}}", "BESIDE")
    project.shadow("capture", "--bin", tool, in_bash).exits(0, r"ready\n", r"from bash\n")
    project.shadow("add", "--docs", "docs/guide.md").exits(3, "--as NAME")


def test_add_says_what_it_leaves_out_of_a_folder_and_how_to_keep_it(project):
    project.write("work/.git/HEAD", "the head\n")
    project.write("work/file", "x")
    project.shadow("init")
    project.shadow("add", "--", "work").exits(0, "add --file work/.git")
    assert "not copied" not in project.shadow("add", "--id", "whole", "--file", "work/.git", "--", "work").text
    project.shadow("capture", "--bin", project.program("tool", 'cat "$1/.git/HEAD"'), "whole").exits(0, "the head")


def test_the_binary_may_be_a_wrapper_and_what_it_runs_is_checked(project):
    lines = ("ls | xargs \\-I {} echo {}", "find /tmp | xargs rm", "ls | xargs \\-n 1 curl")
    cells, notes = drafted(project, "xargs.1", MAN + "".join(f".P\n.B {line}\n" for line in lines), "xargs")
    assert cells == [{"exec": {"run": "ls | {{bin}} -I {} echo {}"}}]
    assert "it names /tmp" in notes[0] and "it also runs curl" in notes[1]
    cells, [note] = drafted(project, "env.md", "```\nenv -u A printf a\nenv -S'curl a'\n```", "env")
    assert cells == [{"exec": {"args": ["-u", "A", "printf", "a"]}}] and "it also runs -S" in note
