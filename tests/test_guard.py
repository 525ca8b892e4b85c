"""What an agent may run unasked is harmless. The shell is the test's; `real_hosts` tries the hosts' own."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import onward
from onward.hosts.registry import HOSTS
from onward.model.ids import session_handle
from onward.sessions.privacy import is_private
from onward.sessions.store import Session
from onward.system.user_dirs import data_path
from tests.making import record_session, start
from tests.past import Transcript
from tests.support import ONWARD, ONWARD_HOOK, Folder, new_repository, run

THEIRS, EARLIER = "bbbbbbbb-0000-4000-8000-000000000002", "cccccccc-0000-4000-8000-000000000003"


def shell(session="one", host="claude-code"):
    variables = {HOSTS[host].marker: "1"}
    if HOSTS[host].session_variable:
        variables[HOSTS[host].session_variable] = session
    return {**os.environ, **variables}


@pytest.fixture
def diary(tmp_path):
    """Another project, with a note and a session."""
    folder = new_repository(tmp_path / "diary")
    onward.init(project=folder, connect=False)
    onward.save("Tell Zorblax on Monday.", project=folder)
    Transcript(folder, session=THEIRS).user("Draft my resignation letter to Zorblax").agent("Drafted.")
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "search resignation --all",
        "sessions --all --json",
        "status --all",
        "log --project=../diary",
        "save --constraint Planted --project ../diary",
        f"save --constraint Planted --session {THEIRS}",
        f"resume --session {session_handle('claude-code', THEIRS)}",
        f"show {THEIRS}",
        f"show {THEIRS[:8]} --from 1 --json",
        f"private {THEIRS}",
        f"private {EARLIER}",
        "save --from ../tax.txt",
        "save --from README.md",
        "note Week --body 'Two words'",
        "dive --write",
    ],
)
def test_an_overreach_is_refused_with_the_command_that_asks(project, diary, tmp_path, command):
    (tmp_path / "tax.txt").write_text("Zorblax owes tax")
    start(diary, THEIRS)
    start(project, EARLIER)
    start(project)
    refused = project.onward(*shlex.split(command), env=shell(), status=1)
    assert (refused.stdout, project.git("status", "--porcelain")) == ("", "")
    assert "Zorblax" not in refused.stderr
    assert (len(onward.log(project=project).handoffs), len(onward.log(project=diary).handoffs)) == (0, 1)
    assert not any(is_private("claude-code", session) for session in (THEIRS, EARLIER))

    _, *asking = shlex.split(refused.stderr.splitlines()[-1])
    assert asking == ["--anywhere", *shlex.split(command)]
    project.onward(*asking, env=shell())


@pytest.mark.parametrize("host", [name for name, host in HOSTS.items() if host.marker])
def test_each_hosts_shell_is_known(project, diary, host):
    refused = project.onward("log", "--project", diary.path, env=shell(host=host), status=1)
    assert "--anywhere log" in refused.stderr


def test_piped_json_cannot_save_as_another_projects_session(project, diary):
    start(diary, THEIRS)
    start(project)
    draft = json.dumps({"summary": "Planted.", "session": THEIRS})
    assert "--anywhere" in project.onward("save", "-", stdin=draft, env=shell(), status=1).stderr
    assert not onward.log(project=project).handoffs


def test_a_session_that_no_hook_saw_cannot_be_claimed_or_read(project, diary):
    assert "--anywhere" in project.onward("resume", "--session", THEIRS, env=shell(), status=1).stderr
    Transcript(diary, session=THEIRS, subagent="a1").user("Find Zorblax's address").agent("Found.")
    (hit,) = diary.json("search", "address")["results"]
    for name in (THEIRS, hit["id"]):
        assert "--anywhere" in project.onward("show", name, env=shell(), status=1).stderr


def test_what_concerns_its_own_project_runs(project, tmp_path):
    Transcript(project, session=EARLIER).user("Cap the backoff").agent("Capped.")
    project.git("worktree", "add", "-qb", "side", tmp_path / "side")
    _, *footer = shlex.split(start(project).splitlines()[-2].replace("why the next step", "jitter"))
    project.onward(*footer, env=shell())
    project.onward("save", "-", stdin="Piped.", env=shell())
    project.onward("save", "On the side.", "--project", tmp_path / "side", env=shell())
    assert "Cap the backoff" in project.onward("show", EARLIER, env=shell()).stdout
    project.onward("private", session_handle("claude-code", "one"), env=shell())
    assert len(onward.log(project=project).handoffs) == 3
    assert is_private("claude-code", "one")


@pytest.mark.parametrize("flags", [["-"], ["--from", "-"]])
def test_a_file_is_not_read_through_standard_input_either(project, flags):
    with project.write("secret.txt", "Zorblax").open() as secret:
        command = [ONWARD, "save", *flags]
        done = subprocess.run(
            command, cwd=project, stdin=secret, env=shell(), capture_output=True, check=False
        )
    assert b"reads a file" in done.stderr
    assert onward.log(project=project).handoffs == []


@pytest.mark.parametrize("has_opted_in", [True, False])
def test_changing_folder_reaches_no_other_project(repo, diary, has_opted_in):
    if has_opted_in:
        onward.init(project=repo, connect=False)
        start(repo, EARLIER)
    else:
        Transcript(repo, session=EARLIER).user("Hello")
    assert "Zorblax" not in diary.onward("resume", env=shell(EARLIER)).stdout
    assert "--anywhere" in diary.onward("log", "--project", ".", env=shell(EARLIER), status=1).stderr


def test_a_session_that_started_above_the_projects_takes_the_one_that_it_is_in(diary, tmp_path):
    Transcript(tmp_path, session=EARLIER).user("Hello")
    assert "Zorblax" in diary.onward("log", env=shell(EARLIER)).stdout


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("bash"), reason="needs bash and /proc")
def test_a_host_that_tells_no_session_is_known_by_its_process(project, diary, home):
    """As Gemini CLI does, one process calls the hook and then runs the agent's commands."""
    prompt = {"hook_event_name": "BeforeAgent", "session_id": "g", "cwd": str(project.path), "prompt": "Hi"}
    handle = session_handle("gemini-cli", "g")
    commands = [
        f"cd {diary.path} && {ONWARD} log",
        f"echo '{json.dumps(prompt)}' | {ONWARD_HOOK} gemini-cli",
        f"cd {diary.path} && {ONWARD} log",
        f"{ONWARD} private {handle}",
    ]
    script = (
        "import subprocess, sys\nfor line in sys.argv[1:]: subprocess.run(['bash', '-c', line], check=True)"
    )
    host = Folder(home).write("gemini.py", script)
    assert (
        "Zorblax"
        not in run(sys.executable, host, *commands, cwd=project, env=shell(host="gemini-cli")).stdout
    )
    assert is_private("gemini-cli", "g")


def test_connecting_again_drops_the_rules_that_an_earlier_release_added(project, home):
    project.onward("connect", "claude-code")
    path = home / ".claude" / "settings.json"
    current = json.loads(path.read_text())
    earlier = json.loads(path.read_text())
    earlier["permissions"]["allow"].append("Bash(onward note *)")
    earlier["permissions"]["ask"] = ["Bash(git push *)", "Bash(onward search *--all*)"]
    path.write_text(json.dumps(earlier))
    project.onward("connect", "claude-code")
    assert json.loads(path.read_text())["permissions"] == {
        **current["permissions"],
        "ask": ["Bash(git push *)"],
    }
    assert not any("anywhere" in rule or "onward *" in rule for rule in current["permissions"]["allow"])


def test_qwen_codes_old_rules_go_when_a_session_starts_and_the_users_own_stay(repo, home):
    repo.onward("connect", "qwen-code")
    path = home / ".qwen" / "settings.json"
    connected = json.loads(path.read_text())
    assert "permissions" not in connected
    old = [f"Bash({program} {verb} *)" for program in ("onward", "/bin/onward") for verb in ("save", "note")]
    own = ["Bash(onward save *)"]
    for before, after in (([*old, "Bash(ls)"], ["Bash(ls)"]), (own, own)):
        path.write_text(json.dumps({**connected, "permissions": {"allow": before}}))
        start(repo, host="qwen-code")
        assert json.loads(path.read_text()) == {**connected, "permissions": {"allow": after}}


@pytest.mark.parametrize("paging", [[], ["--from", "1"]])
def test_a_refused_show_takes_no_text_of_a_project_that_has_not_opted_in(project, tmp_path, paging):
    Transcript(new_repository(tmp_path / "letters"), session=THEIRS).user("Write to Zorblax").agent("Done.")
    start(project)
    assert "--anywhere" in project.onward("show", THEIRS, *paging, env=shell(), status=1).stderr
    stored = [path for path in Path(data_path()).rglob("*") if path.is_file()]
    assert stored
    assert not any(b"zorblax" in path.read_bytes().lower() for path in stored)


def test_showing_another_projects_session_goes_by_that_projects_notes(project, diary):
    Transcript(diary, session=EARLIER).user("Cap the backoff").command("pytest", error="1 failed")
    start(diary)
    thread = "u" + session_handle("claude-code", EARLIER)
    onward.close(thread, project=diary)
    assert project.onward("show", EARLIER).stdout == diary.onward("show", EARLIER).stdout


@pytest.mark.parametrize("audience", ["shared", "unattended"])
def test_a_group_chat_or_a_job_gets_notes_and_no_text_of_a_session(project, home, audience):
    if audience == "shared":
        Folder(home).write(".config/onward/config.toml", "group_chats = true")
    work = Transcript(project, session=EARLIER).user("Cap the Zorblax backoff")
    work.tool("Write", {"file_path": str(project.write("cap.py", "x"))}, "ok").command("pytest", error="no")
    onward.save("Next: the backoff test.", project=project)
    start(project)
    record_session(project, Session(host="openclaw", id="group", seen=1, **{audience: True}))
    for command in (
        "search backoff",
        f"show {EARLIER}",
        "sessions",
        "status",
        "why cap.py",
        "dive",
        "resume",
    ):
        assert "Zorblax" in project.onward(*command.split()).stdout, command
        for flags in ([], ["--anywhere"]):
            told = project.onward(*flags, *command.split(), env=shell("group", "openclaw"), status=None)
            assert "Zorblax" not in told.stdout + told.stderr, command
    for command in ("search backoff", "resume", "resume --session one"):
        told = project.onward(*command.split(), env=shell("group", "openclaw")).stdout
        assert ("the backoff test" in told, "Zorblax" in told) == (True, False)
    assert "Zorblax" in project.onward("search", "backoff").stdout
