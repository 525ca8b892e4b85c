"""Windows's commands, as far as any system can check them."""

import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.hosts import launcher
from onward.hosts.install.plan import apply
from onward.hosts.registry import HOSTS
from tests.support import Folder


@pytest.fixture(autouse=True)
def on_windows(monkeypatch):
    monkeypatch.setattr(launcher, "ON_WINDOWS", True)


@given(st.text("aé '$`“”’&;(%~", min_size=1))
def test_a_path_is_one_word_that_opens_with_no_quote(name):
    word = launcher.quote(f"C:\\{name}\\onward-hook.exe")
    assert word.startswith("C:/")
    assert shlex.split(word) == [launcher.hook_program_in(f"{word} codex ; exit 0")]
    assert shlex.split(word) == [f"C:/{name}/onward-hook.exe"]


@pytest.mark.parametrize("step", ["connect", "disconnect"])
def test_the_first_releases_commands_are_renewed_and_removed(home, step):
    old = '"C:/Users/Your Name/bin/onward{}.exe"'
    entry = {"type": "command", "command": f"{old.format('-hook')} claude-code || exit 0"}
    listener = f"{{ {old.format('-hook')} claude-code --status-line 2>/dev/null || cat; }}"
    settings = {
        "hooks": {"SessionStart": [{"hooks": [entry]}]},
        "permissions": {"allow": [f"Bash({old.format('')} save *)"]},
        "statusLine": {"type": "command", "command": f"{listener} | {{ :; node mine.js\n}}"},
    }
    path = Folder(home).write(".claude/settings.json", json.dumps(settings))
    connector = HOSTS["claude-code"].connector()
    assert any("out of date" in problem for problem, _ in connector.health().problems)
    for change in (connector.connect("") if step == "connect" else connector.disconnect()).changes:
        apply(change)
    text = path.read_text("utf-8")
    assert "Your Name" not in text
    assert "node mine.js" in text
    assert ("PowerShell(onward save *)" in text) == ("; exit 0" in text) == (step == "connect")


def test_a_status_line_that_powershell_cannot_pipe_to_is_left_alone(home):
    own = {"type": "command", "command": "($input | ConvertFrom-Json).model"}
    path = Folder(home).write(".claude/settings.json", json.dumps({"statusLine": own}))
    setup = HOSTS["claude-code"].connector().connect("", status_line=True)
    for change in setup.changes:
        apply(change)
    assert json.loads(path.read_bytes())["statusLine"] == own
    assert "left alone" in " ".join(setup.advice)


def test_the_footer_names_no_path_that_needs_quotes_if_it_can_do_without(monkeypatch, tmp_path):
    folder = tmp_path / "Your Name"
    monkeypatch.setattr(launcher, "program", lambda name: str(folder / name))
    assert shlex.split(spelled := launcher.shell_command()) == [(folder / "onward").as_posix()]
    monkeypatch.setenv("PATH", str(folder))
    assert launcher.shell_command() == "onward"
    assert {"onward save", f"{spelled} save"} <= set(launcher.allowed_commands())
