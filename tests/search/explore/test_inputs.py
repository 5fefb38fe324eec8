"""Reading a program's help, and making and shrinking inputs, with no process."""

from random import Random

import pytest

from shadow_oracle.model.capture import Capture
from shadow_oracle.search.explore import signs, texts, values
from shadow_oracle.search.explore.cases import Case, Origin, Part, Role, arguments, words_of
from shadow_oracle.search.explore.command_lines import CommandLines
from shadow_oracle.search.explore.corpus import Corpus
from shadow_oracle.search.explore.manual import Manual, man_text
from shadow_oracle.search.explore.safety import is_safe
from shadow_oracle.search.explore.vocabulary import Files, Vocabulary, vocabulary

GETOPT = """Usage: tool [OPTION]... [FILE]...
  -k, --key=KEYDEF     what to sort by
  -r, --reverse        the other way round
  -u                   once each
      --host=HOST      where to send it
      --color[=WHEN]   WHEN is 'always' or 'never'
"""
ARGPARSE = """usage: tool [-h] [-t {text,html}] [year] {add,remove} ...

positional arguments:
  year                  a number

options:
  -t {text,html}, --type {text,html}
                        the form
"""
COBRA = """Usage:
  tool [command]

Available Commands:
  get         Show one
  put         Store one

Flags:
  -n, --limit int   at most this many
"""


def read(text):
    manual = Manual()
    manual.read(text, ("tool",))
    return manual


@pytest.mark.parametrize(
    ("text", "name", "takes", "choices"),
    [
        (GETOPT, "-k", 1, ()),
        (GETOPT, "--reverse", 0, ()),
        (GETOPT, "--color", 1, ("always", "never")),
        (ARGPARSE, "--type", 1, ("text", "html")),
        (COBRA, "-n", 1, ()),
        (man_text(".TP\n\\fB\\-w\\fR, \\fB\\-\\-width\\fR=\\fI\\,COLS\\/\\fR\nhow wide\n"), "--width", 1, ()),
    ],
)
def test_options_are_read_from_each_style_of_help(text, name, takes, choices):
    option = read(text).by_name[name]
    assert (len(option.takes), option.choices) == (takes, choices)


def test_subcommands_and_operands_are_read():
    assert list(read(COBRA).subcommands) == ["get", "put"]
    assert list(read(ARGPARSE).subcommands) == ["add", "remove"]
    assert [(each.name, each.about) for each in read(ARGPARSE).operands] == [("year", "a number")]


@pytest.mark.parametrize("line", ["-ru -k 2 a", "-k2 --key=3 --key 4", "-x --what=1 -- -r", "-5 - -k"])
def test_a_cell_keeps_its_very_words(line):
    assert words_of(Case(0, tuple(arguments(line.split(), read(GETOPT))))) == line.split()


@pytest.mark.parametrize(
    "word", ["/etc/x", "../x", "a/../b", "~/x", "x=/tmp", "-o/tmp", "http://a", "a.example", "10.0.0.1", "{{data}}"]
)
def test_a_way_out_is_run_only_if_the_cell_had_it(word):
    case = Case(0, (Part(Role.WORD, values=(word,)),))
    assert not is_safe(case, Case(0, ())) and is_safe(case, case)


def test_an_option_that_takes_a_host_is_never_given():
    inventor = CommandLines([Origin(Case(0, ()))], Corpus(), Vocabulary(), Random(0), read(GETOPT))
    invented = [*(new for sweep in inventor.sweeps() for new in sweep), *(inventor.moved() for _ in range(300))]
    given = {part.known_as for new in invented for part in new.case.parts}
    assert "--key" in given and "--host" not in given


def test_most_changes_to_json_keep_it_json():
    editor, sample = texts.Editor(Random(0), lambda: "word"), values.SAMPLES["in.json"]
    changed = {editor.changed(sample) for _ in range(200)}
    assert len(changed) > 100 and sum(map(texts.is_json, changed)) > 0.8 * len(changed)


@pytest.mark.parametrize(
    ("text", "is_data", "needed", "smallest"),
    [
        ('{"a":[1,{"b":1.50}],"c":2}', True, "1.50", "1.50"),
        ("a,b\nc,é\ne,f\n", True, "é", "é\n"),
        (".a | [limit(0; 1)] | length", False, "limit", "limit(1)"),
    ],
)
def test_a_text_shrinks_along_its_structure(text, is_data, needed, smallest):
    while less := next((each for _, each in texts.with_less(text, is_data) if needed in each), None):
        text = less
    assert text == smallest


def test_values_beside_a_changed_line_are_aimed_at():
    far = ['x = "far"', *["pass"] * 20]
    old, new = (Files([], set(), {"a": [*far, 'if m == "near" or m == "/etc":', f"  n = {n}"]}) for n in (71, 72))
    assert set(vocabulary([old, new], ["", ""]).aims) == {"near", "71", "72"}


def test_letters_that_share_a_value_in_a_bsd_usage_are_each_an_option():
    manual = Manual()
    manual.read("usage: rs [-Cc[x]] [-GgKk N] [-name text] [-Tt] [rows [cols]]\n", ("rs",))
    takes = {name: (option.takes, option.is_value_optional) for name, option in manual.by_name.items()}
    assert (takes["-c"], takes["-K"], takes["-t"]) == ((("x",), True), (("N",), False), ((), False))
    assert "-name" in takes and "-n" not in takes


@pytest.mark.parametrize("size", [400, 5000, 66000])
def test_an_error_keeps_its_words_however_long_the_one_that_it_quotes(size):
    message = signs.message_of(Capture(status=1, effects={"stderr": f"extra operand '{'a' * size}' given\n"}))
    assert message.startswith("extra operand 'a") and message.endswith("a' given")
