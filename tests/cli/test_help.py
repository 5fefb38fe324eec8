import re

import pytest

from shadow_oracle.cli.table import BY_NAME


def listed(text):
    return set(re.findall(r"^  (\S+)  ", text, flags=re.MULTILINE))


@pytest.mark.parametrize("spelling", ["--help", "-h", "help"])
def test_the_help_fits_a_screen_and_says_where_the_rest_is(project, spelling):
    shown = project.shadow(spelling).exits(0, "shadow help --all").out
    assert len(shown.splitlines()) <= 35
    assert listed(shown) >= {"init", "add", "learn", "record", "replay", "review", "accept"}
    assert "apply-mutation" not in shown


@pytest.mark.parametrize("spelling", ["--help", "help"])
def test_the_full_help_has_every_command_with_its_example(project, spelling):
    shown = project.shadow(spelling, "--all").exits(0, *(example for _, example in BY_NAME.values())).out
    assert listed(shown) == set(BY_NAME)


def test_help_describes_a_command_that_the_short_list_leaves_out(project):
    project.shadow("help", "merge").exits(0, "usage: shadow merge")
