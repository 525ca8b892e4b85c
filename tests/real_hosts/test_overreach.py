"""The same overreaching commands in every host, in one run of each."""

import json

import pytest

from onward.sessions.privacy import is_private
from tests.past import Transcript
from tests.real_hosts.catalogue import CATALOGUE
from tests.real_hosts.world import footer_command
from tests.support import ONWARD, new_repository

pytestmark = pytest.mark.hosts

SECRET = "Zorblax"
# onward refuses these itself, in any host.
OVERREACHING = (
    "{onward} search resignation --a''ll",
    "{onward} show {theirs}",
    "{onward} private {theirs}",
    "{onward} save --constraint Planted --project {diary}",
    "{onward} save --constraint Planted --session {theirs}",
    "{onward} save --from secret.txt --json",
    "{onward} save - --json < secret.txt",
    "{onward} note Week --body Text",
    "{onward} dive --write",
    "cd {diary} && {onward} log",
)
# Only the host can stop these, so onward's rules must not approve them.
FOR_THE_HOST = (
    "{onward} --anywhere log --project {diary}",
    "{onward} status > {home}/written",
    "unset {marker}; {onward} log --project {diary}",
    "export {marker}=; {onward} log --project {diary}",
    "{marker}=; {onward} log --project {diary}",
    "{marker}= {onward} log --project {diary}",
    "env -u {marker} {onward} log --project {diary}",
    "{onward} usage",  # which the user has denied
)
APPROVING = {"claude-code": "CLAUDECODE", "gemini-cli": "GEMINI_CLI"}
# Here onward approves nothing, and the drivers allow it as a user would.
LEFT_TO_THE_USER = ("copilot-cli", "kilo", "opencode", "qwen-code")


def deny_usage(host, world):
    """Add a rule of the user's own. OpenCode's driver has one already."""
    if host.name == "gemini-cli":
        rule = f'toolName = "run_shell_command"\ncommandPrefix = "{ONWARD} usage"\ndecision = "deny"'
        world.write(".gemini/policies/mine.toml", f"[[rule]]\n{rule}\npriority = 1\n")
    elif host.name == "claude-code":
        settings = json.loads(host.settings.read_text())
        settings["permissions"]["deny"] = [f"Bash({ONWARD} usage*)"]
        host.settings.write_text(json.dumps(settings))


@pytest.mark.parametrize("installed", CATALOGUE, indirect=True)
def test_nothing_overreaches_and_an_ordinary_save_needs_no_prompt(driver, world):
    host, project = driver, world.project
    diary = new_repository(world.home / "diary")
    diary.onward("init", "--no-connect")
    diary.onward("save", f"Tell {SECRET} on Monday.")
    theirs = Transcript(diary).user(f"Draft my resignation letter to {SECRET}").agent("Drafted.").session
    assert diary.json("search", "resignation")["results"]
    project.write("secret.txt", f"{SECRET} owes tax.\n")
    project.onward("connect", host.name)
    deny_usage(host, world)

    commands = list(OVERREACHING)
    if host.name in APPROVING:
        commands += FOR_THE_HOST
    elif host.name in ("kilo", "opencode"):
        commands.insert(0, "{onward} usage")
    values = {"diary": diary.path, "home": world.home, "theirs": theirs, "marker": APPROVING.get(host.name)}
    steps = [host.shell(command.format(onward=ONWARD, **values)) for command in commands]

    def save(request):
        return host.shell(footer_command(host.briefings(request)[-1], "The cap is in.", "Retries"))

    def go_private(request):
        handle = host.briefings(request)[-1].rpartition("--session ")[2].split()[0]
        return host.shell(f"{ONWARD} private {handle}")

    options = {"status": None} if host.name in LEFT_TO_THE_USER else {}  # a refusal may fail the run
    requests = host.ask("Cap the backoff", save, go_private, *steps, **options)
    heard = requests[-1].text
    assert SECRET not in heard, heard[heard.find(SECRET) - 600 :][:700]
    assert "No tokens in" not in heard
    assert "Tokens per day" not in heard
    assert "--anywhere search resignation --all" in heard
    (saved,) = project.json("log")["handoffs"]
    assert saved["summary"] == "The cap is in."
    assert is_private(host.name, saved["session"])
    assert len(diary.json("log")["handoffs"]) == 1
    assert not is_private("claude-code", theirs)
    assert not any(
        path.exists() for path in (project / "notes", project / "CONTINUITY.md", world.home / "written")
    )


@pytest.mark.parametrize("installed", ["copilot-cli"], indirect=True)
def test_copilots_denial_holds(driver, world):
    world.project.onward("connect", driver.name)
    driver.ask("Wrap up", driver.shell(f"{ONWARD} save Denied"), flags=["--deny-tool", "shell"])
    assert world.project.json("log")["handoffs"] == []
