"""`read: screen`: what a person would have seen."""

import random

import pytest

from shadow_oracle.model.terminal import Pause, pauses_as_json, stored_pauses
from shadow_oracle.readers.screen import screens
from support import Project

HIDE = "\x1b[?25l"


def last(output, size=(10, 4)):
    return screens(HIDE + output, {"size": size, "pauses": []})["last screen"]["content"]


@pytest.mark.parametrize(
    ("output", "seen"),
    [
        ("10%\r55%\rdone\x1b[K", "done"),
        ("\x1b[31;01ma b\x1b[m c", "⟦bold red⟧a b⟦⟧ c"),
        ("\x1b[1;31ma\x1b[m \x1b[38;5;1;1mb\x1b[0m c", "⟦bold red⟧a b⟦⟧ c"),
        ("\x1b[38:2::1:2:3;48;5;196mx", "⟦#010203 on #ff0000⟧x⟦⟧"),
        ("\x1b[2ma\x1b[22;8mb", "⟦dim⟧a⟦⟧⟦hidden⟧b⟦⟧"),
        ("\x1b[44m\x1b[2J\x1b[m\x1b[2;1H\x1b[J", "⟦on blue⟧          ⟦⟧"),
        ("a\x1b[?4m\x1b[>4;2m\x1bP+q544e\x1b\\b", "ab"),
        ("-\x1b[4b", "-----"),
        ("\x1b(0lqk\x1b(Bq", "┌─┐q"),
        ("⚠\ufe0f keep", "⚠\ufe0f keep"),
        ("123456789語x", "123456789\n語x"),
        ("1\r\n2\r\n3\r\n4\r\n5\r\n6", "1\n2\n3\n4\n5\n6"),
        ("1\r\n2\r\n3\x1b[2;3r\x1b[S", "1\n3"),
        ("1\x1b[3;1H3\x1b[H\x1b[M", "\n3"),
        ("a\x1b[?1049hb\x1b[?1049lc", "ac"),
        ("\x1b]8;;http://a\x07x\x1b]8;;\x07", "⟦link http://a⟧x⟦⟧"),
        ("⟦red⟧a", "⟦bracket⟧red⟧a"),
        ("ab\b\x1b[?25h", "a⟦cursor⟧b"),
    ],
)
def test_a_screen_shows_what_a_terminal_would(output, seen):
    assert last(output) == seen + "\n"


def test_a_full_screen_that_is_gone_at_the_end_is_still_seen():
    assert screens("\x1b[?1049hmenu\x1b[?1049l")["full screen 1"] == {"content": "menu⟦cursor⟧\n"}


def test_a_sequence_that_is_not_understood_is_still_compared():
    assert screens("\x1b]52;c;aGk=\x07")["other sequences"] == ["\x1b]52;c;aGk=\x07"]


def test_there_is_a_screen_for_each_pause_unless_the_next_only_adds_to_it():
    output = "> 1\r\n> 2\x1b[2J\x1b[Hbye"
    measured = pauses_as_json(output, (10, 4), [Pause("first", 2), Pause("second", 7), Pause("third", 8)])
    assert screens(output, measured) == {
        "screen third": {"content": "> 1\n> 2⟦cursor⟧\n"},
        "last screen": {"content": "bye⟦cursor⟧\n"},
    }


def test_a_line_that_is_edited_is_all_that_its_screen_keeps():
    output = "hello\r\n> 1\b2"
    assert screens(output, pauses_as_json(output, (10, 4), [Pause("first", 10)])) == {
        "screen first": {"content": "> 1⟦cursor⟧\n"},
        "last screen": {"content": "hello\n> 2⟦cursor⟧\n"},
    }


def test_a_pause_keeps_its_place_when_a_secret_is_masked():
    measured = pauses_as_json("secret\n> x", (80, 24), [Pause("a", 9)])
    masked = "<SECRET:TOKEN>\n> x"
    assert [masked[: pause.offset] for pause in stored_pauses(masked, measured)] == ["<SECRET:TOKEN>\n> "]


def test_a_path_of_the_harness_stays_whole_where_the_line_wraps():
    shown = screens(HIDE + "in /tmp/abcdefgh", {"size": (10, 4), "pauses": []}, ["/tmp/abcdefgh"])
    assert shown["last screen"]["content"] == "in /tmp/abcdefgh\n"


def test_no_output_makes_it_raise():
    pieces = ["\x1b[", "\x1b", "\x1b]", ";", ":", "?", "1049", "6", "7", "0", "38", "99999", "語", "\u200d", "\udcff"]
    pieces += [*"@ABCDEFGHJKLMPSTXZ`abcdefghlmrsu(8\r\n\b\t\x07"]
    chance = random.Random(1)
    for _ in range(300):
        output = "".join(chance.choice(["\x1b[", "", ""]) + chance.choice(pieces) for _ in range(60))
        pauses = [Pause("a", len(output) // 2, (chance.randint(1, 9), chance.randint(1, 9)))]
        assert "last screen" in screens(output, pauses_as_json(output, (chance.randint(1, 9), 3), pauses))


def test_another_way_of_drawing_passes_only_under_the_rule_and_another_colour_never(tmp_path):
    project = Project(tmp_path)
    project.cells({"id": "menu", "tty": {"script": [{"await": "Quit"}, {"key": "enter"}]}})
    around = "stty -echo; printf '\\033[?1049h%b'  '{}'; read key; printf '\\033[?1049l'; stty echo"
    old = around.format(r"\033[31mQuit\033[m")
    redrawn = around.format(r"wait\r\033[0;31mQuit\033[39m")
    project.write("oracle/rules.yaml", "packs: [contents]")
    project.gate(old, redrawn).exits(2)
    project.write("oracle/rules.yaml", "rules: [{id: screen, read: screen}]")
    project.gate(old, redrawn).exits(0)
    project.gate(old, around.format(r"\033[32mQuit\033[m")).exits(2, "before step 2", "⟦red⟧Quit", "⟦green⟧Quit")
