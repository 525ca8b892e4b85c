"""A command loads only what it needs."""

import re
import subprocess
import sys

import pytest

from onward.cli.main import cli
from tests.past import Transcript

SLOW_LIBRARIES = {"rich", "mcp", "pydantic", "jinja2", "markdown_it", "pygments", "tomlkit", "ruamel"}


def loaded_by(program, folder):
    watched = f"{program}\nimport sys; print('LOADED', *sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", watched], cwd=folder, encoding="utf-8")
    return set(output.rpartition("LOADED")[2].split())


@pytest.mark.parametrize(
    ("words", "verbs"),
    [
        (["--help"], set()),
        (["mirror", "--help"], set()),
        (["save", "Next: cap it.", "--active", "T"], {"save"}),
        (["search", "retry", "--limit", "3"], {"search"}),
    ],
)
def test_a_command_loads_only_its_own_action(words, verbs, project):
    loaded = loaded_by(f"from onward.cli.main import cli; cli({words!r}, standalone_mode=False)", project)
    assert {verb for verb in cli.commands if f"onward.actions.{verb}" in loaded} == verbs
    assert not loaded & SLOW_LIBRARIES


def test_the_package_loads_only_its_error(project):
    loaded = loaded_by("import onward", project)
    assert {name for name in loaded if name.startswith("onward.")} == {"onward.model", "onward.model.errors"}


def test_a_search_loads_no_reader_of_a_host_that_is_not_here(project, home):
    Transcript(project).user("Plan the walrus trip.").agent("Planned.")
    (home / ".hermes").mkdir()
    program = "import sys, onward; assert onward.search('walrus').results; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=project, text=True).split()
    readers = {name.split(".")[2] for name in loaded if re.fullmatch(r"onward\.hosts\.\w+\.transcript", name)}
    assert readers == {"claude_code", "hermes"}
