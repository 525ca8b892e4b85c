"""What onward for Windows writes, run in real PowerShell and bash.

The shells are Linux's. Their drive C: is a folder of scripts, each of which starts its namesake under Wine.
"""

import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from scripts import wine
from tests.support import run

pytestmark = pytest.mark.windows
USER = "Zoë O'Brien’s $HOME (2)"
NOTE = "Retry belongs in the café."
HOOK_FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini-cli": ".gemini/extensions/onward/hooks/hooks.json",
    "qwen-code": ".qwen/settings.json",
    "copilot-cli": ".copilot/hooks/onward.json",
    "cursor": ".cursor/hooks.json",
}
# Wine sets the profile's variables itself, so a home has to be given from inside.
IN_HOME = """\
import os, subprocess, sys
home = sys.argv[1]
os.environ.update(USERPROFILE=home, LOCALAPPDATA=home + "/Local", APPDATA=home + "/Roaming")
sys.exit(subprocess.call(sys.argv[2:], cwd=home + "/shop"))
"""
# Refuses what came after PowerShell 5.1, and then runs the command.
POWERSHELL = """\
$errors = $tokens = $null
$null = [Management.Automation.Language.Parser]::ParseInput($env:LINE, [ref]$tokens, [ref]$errors)
$newer = $tokens | Where-Object { "$($_.Kind)" -match '^(AndAnd|OrOr|Question.*)$' }
if ($errors -or $newer) { Write-Error "$errors $newer"; exit 9 }
$null = New-PSDrive C FileSystem "$PWD/drive"
Invoke-Expression $env:LINE
"""


class Machine:
    """A Windows user with an awkward name, who has onward in their home."""

    def __init__(self, folder, shells, environment):
        self.home, self.shells = folder / USER, shells
        (shells / "drive").mkdir()
        (shells / "C:").symlink_to("drive")  # for bash
        self.path = f"C:/{folder.name}/{USER}"
        self.environment = {**environment, "ONWARD_NO_BACKGROUND": "1", "POWERSHELL_UPDATECHECK": "Off"}
        self.environment |= {"POWERSHELL_TELEMETRY_OPTOUT": "1"}
        for each in (
            self.home / "bin",
            self.home / "shop",
            shells / self.path / "bin",
            shells / self.path / "shop",
        ):
            each.mkdir(parents=True)
        for name in ("onward.exe", "onward-hook.exe"):
            shutil.copy(wine.DRIVE / "py/Scripts" / name, self.home / "bin")
            start = ["wine", wine.PYTHON, "-S", "-c", IN_HOME, self.path, f"{self.path}/bin/{name}"]
            script = shells / self.path / "bin" / name
            script.write_text(f'#!/bin/sh\ncat | {shlex.join(start)} "$@" 2>&1 | cat\n')
            script.chmod(0o755)

    def onward(self, *arguments, **variables):
        program = self.shells / self.path / "bin/onward.exe"
        return run(program, *arguments, cwd=self.shells, env=self.environment | variables).stdout

    def run(self, shell, line, stdin=""):
        start = ["bash", "-c", line] if shell == "bash" else [wine.POWERSHELL, "-NoProfile", "-c", POWERSHELL]
        return run(*start, cwd=self.shells, stdin=stdin, env={**self.environment, "LINE": line}).stdout

    def settings(self, host="claude-code"):
        return json.loads((self.home / HOOK_FILES[host]).read_bytes())

    def hook_command(self, host):
        groups = [group for event in self.settings(host)["hooks"].values() for group in event]
        (command,) = {entry["command"] for group in groups for entry in group.get("hooks", [group])}
        return command

    def start(self, host, session):
        if host == "cursor":
            payload = {"hook_event_name": "sessionStart", "cursor_version": "3.12.17"}
            return json.dumps(
                {**payload, "conversation_id": session, "workspace_roots": [f"/c{self.path[1:]}/shop"]}
            )
        event = "BeforeAgent" if host == "gemini-cli" else "SessionStart"
        payload = {"hook_event_name": event, "source": "startup", "session_id": session}
        return json.dumps({**payload, "cwd": f"{self.path}/shop"})

    def put_away(self):
        return (self.shells / self.path / "bin").rename(self.shells / "away")


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    with wine.session() as environment, tempfile.TemporaryDirectory(dir=wine.DRIVE) as folder:
        made = Machine(Path(folder), tmp_path_factory.mktemp("shells"), environment)
        made.onward("init", "--no-connect")
        made.onward("save", NOTE)
        made.onward("connect", *HOOK_FILES)
        yield made


@pytest.fixture
def uninstall(machine):
    scripts = machine.shells / machine.path / "bin"
    yield machine.put_away
    (machine.shells / "away").rename(scripts)


@pytest.mark.parametrize(
    ("host", "shell"), [*((host, "pwsh") for host in HOOK_FILES), ("claude-code", "bash")]
)
def test_a_hook_briefs_and_outlives_onward(machine, uninstall, host, shell):
    command, payload = machine.hook_command(host), machine.start(host, f"{host}-{shell}")
    if host == "cursor":  # which pipes the payload in
        command = f"[Console]::In.ReadToEnd() | & {{ $input | {command} }}"
    printed = machine.run(shell, command, payload)
    uninstall()
    assert json.dumps(NOTE)[1:-1] in printed
    assert machine.run(shell, command, payload) == ""


@pytest.mark.parametrize("shell", ["pwsh", "bash"])
def test_the_footer_saves_as_the_rules_allow(machine, shell):
    (footer,) = [line for line in machine.onward("resume").splitlines() if ' save "why' in line]
    start = footer.partition(' "why')[0]
    assert {f"Bash({start} *)", f"PowerShell({start} *)"} <= set(machine.settings()["permissions"]["allow"])
    machine.run(shell, footer.replace("why the next step is next", NOTE) + f" --active from-{shell}")
    assert f"from-{shell}" in machine.onward("resume")


@pytest.mark.parametrize(("shell", "variables"), [("pwsh", {}), ("bash", {"MSYSTEM": "MINGW64"})])
def test_the_status_line_listens_and_passes_on(machine, uninstall, shell, variables):
    own = {"type": "command", "command": "cat # mine"}
    path = machine.home / HOOK_FILES["claude-code"]
    path.write_text(json.dumps({**machine.settings(), "statusLine": own}))
    machine.onward("connect", "claude-code", "--status-line", **variables)
    used = 37 + len(variables)
    limits = {"five_hour": {"used_percentage": used, "resets_at": 4e9}}
    payload = json.dumps({"model": "café", "rate_limits": limits}, ensure_ascii=False)
    command = machine.settings()["statusLine"]["command"]
    printed, usage = machine.run(shell, command, payload), machine.onward("usage")
    machine.onward("disconnect", "claude-code")
    restored = machine.settings()["statusLine"]
    machine.onward("connect", "claude-code")
    uninstall()
    assert (printed.strip(), restored) == (payload, own)
    assert f"{100 - used}% left" in usage
    assert machine.run(shell, command, payload).strip() == payload


def test_a_line_to_paste_enters_the_folder_and_passes_its_words(machine, monkeypatch):
    from onward.hosts import launcher
    from onward.hosts.command_line import command_line

    monkeypatch.setattr(launcher, "ON_WINDOWS", True)
    words = ["a b", "it's ’", "$x", "@a,b", "(1)"]
    show = [sys.executable, "-c", "import os, sys; print(os.getcwd(), *sys.argv[1:], sep=os.linesep)"]
    printed = machine.run("pwsh", command_line(f"{machine.path}/shop", [*show, *words]))
    assert printed.splitlines() == [str((machine.shells / machine.path / "shop").resolve()), *words]
    assert machine.run("pwsh", command_line("C:/gone", show) + "; exit 0") == ""
