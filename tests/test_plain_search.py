import os
import re
import subprocess
import sys

from hypothesis import given
from hypothesis import strategies as st

from onward.cli.plain.search import OPTIONS, read_plain
from onward.cli.search import command
from tests.past import Transcript
from tests.support import ONWARD, run

WORDS = [*(option.flag for option in OPTIONS), "--json", "--help", "--", "-", "--limit=3", "-x y", ""]


@given(st.lists(st.sampled_from(WORDS) | st.sampled_from(["A", "B c", "3"]), max_size=6))
def test_a_plain_command_line_means_what_it_would_to_click(typed):
    if plain := read_plain(typed):
        assert {**plain, "project": "."} == command.make_context("search", typed).params


def test_what_click_would_refuse_is_left_to_it():
    assert read_plain(["retry", "--limit", "3", "--all"])["limit"] == 3
    for typed in ([], ["--all"], ["retry", "--limit", "few"], ["retry", "--host"], ["retry", "--al"]):
        assert read_plain(typed) is None


def test_the_common_search_does_not_load_click(project):
    watched = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    imports = run(ONWARD, "search", "retry", "--limit", "3", cwd=project, env=watched).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "onward.actions.search" in loaded
    assert "click" not in loaded


def test_a_search_loads_no_reader_of_a_host_that_is_not_here(project, home):
    Transcript(project).user("Plan the walrus trip.").agent("Planned.")
    (home / ".hermes").mkdir()
    program = "import sys, onward; assert onward.search('walrus').results; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=project, text=True).split()
    readers = {name.split(".")[2] for name in loaded if re.fullmatch(r"onward\.hosts\.\w+\.transcript", name)}
    assert readers == {"claude_code", "hermes", "vscode"}
