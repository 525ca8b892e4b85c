import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.hosts.tool_paths import paths_in_call, paths_in_command


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("cat a.py 'b c.py' d\\ e.py", ["a.py", "b c.py", "d e.py"]),
        ("nl -ba a.py | sed -n '1,80p'; head -n 5 b.py", ["a.py", "b.py"]),
        ("cd src && grep -n main.py a.py", [os.path.join("src", "a.py")]),
        ('bash -lc "tail a.py"', ["a.py"]),
        ("cat >> a.py <<'EOF'\ncat b.py\nEOF", ["a.py"]),
        (
            "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a.py\n+cat b.py\n*** End Patch\nEOF",
            ["a.py"],
        ),
        ("cat a.py 2>&1 |tail -3 >b.log", ["a.py", "b.log"]),
        ("cat a#1.py\n(cat b.py); cat c.py 'left open", ["a#1.py", "b.py", "c.py"]),
        ("Get-Content src\\a.py", ["src\\a.py"]),
        ("python a.py && ls b.py && git commit -m 'x; cat c.py'", []),
    ],
)
def test_a_commands_files_are_those_that_it_shows_or_changes(command, paths):
    assert paths_in_command(command) == paths


@given(
    st.dictionaries(st.sampled_from(["command", "path", "workdir"]), st.none() | st.text("cat d'\"<>|;\\\n"))
)
def test_any_arguments_give_a_list_of_paths(arguments):
    assert all(path and isinstance(path, str) for path in paths_in_call(arguments))
