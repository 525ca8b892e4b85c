import os

import click
from hypothesis import given
from hypothesis import strategies as st

from onward.cli.plain.save import OPTIONS, read_plain
from onward.cli.save import command
from tests.support import ONWARD, run

WORDS = [*(option.flag for option in OPTIONS), "--json", "--help", "--", "-", "--active=T", "-x y", ""]


@given(st.lists(st.sampled_from(WORDS) | st.sampled_from(["A", "B c"]), max_size=7))
def test_a_plain_command_line_means_what_it_would_to_click(typed):
    if plain := read_plain(typed):
        assert {**plain, "project": "."} == command.make_context("save", typed).params


def test_what_click_would_refuse_is_left_to_it():
    assert read_plain(["Note", "--blocked", "T", "why", "--keep"])["blocked"] == (("T", "why"),)
    for typed in (["One", "Two"], ["--blocked", "T"], ["--activ", "T"], ["--project", __file__], ["-h"]):
        assert read_plain(typed) is None
    assert "--blocked TASK REASON" in command.get_help(click.Context(command))


def test_the_common_save_does_not_load_click(project):
    watched = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    imports = run(ONWARD, "save", "Next: cap it.", "--active", "T", cwd=project, env=watched).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "onward.actions.save" in loaded
    assert "click" not in loaded
