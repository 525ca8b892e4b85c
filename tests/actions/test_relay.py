"""`pickup --headless`, with programs that say how they were run. The real hosts are in tests/real_hosts."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from onward.actions import relay
from onward.actions.connect import connect
from onward.actions.save import save
from onward.hosts.transcripts.prompts import RELAY_PROMPT, prompt_entries
from onward.model.times import HOUR
from onward.model.transcript import Link
from onward.system.processes import pid_is_alive
from tests.past import Transcript
from tests.support import ONWARD, Folder
from tests.team import add_work_tree

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")


@pytest.fixture(autouse=True)
def hosts(tmp_path, monkeypatch):
    folder = Folder(tmp_path / "bin")
    for name in ("claude", "codex"):
        folder.write(name, f'#!/bin/sh\necho "{name} $*"; cat; exit ${{STATUS:-0}}\n').chmod(0o755)
    for name in ("git", "cat", "sleep"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder.path))
    return folder


def at_its_limit(folder, resets_in=None):
    transcript = Transcript(folder, at=time.time() - 600).user("Cap the upload backoff.").command("make")
    record = {"isApiErrorMessage": True, "error": "rate_limit"}
    if resets_in is not None:
        record["quotaLimits"] = {"rateLimitType": "five_hour", "resetsAt": int(time.time() + resets_in)}
    text = [{"type": "text", "text": "You've hit your limit · resets 7pm"}]
    return transcript.append(transcript.line("assistant", text, record, model="<synthetic>"))


def refusal(project, status, *arguments):
    done = project.onward("pickup", "--headless", *arguments, status=status)
    assert not done.stdout
    (line,) = done.stderr.splitlines()
    return line


def test_the_host_gets_the_users_arguments_the_account_and_the_rules(project, monkeypatch):
    save(project=project, constraints=["Never push."])
    session = at_its_limit(project).session
    monkeypatch.setenv("STATUS", "3")
    run = project.onward("pickup", "--headless", "--in", "codex", "--", "-s", "workspace-write", status=3)
    command, _, prompt = run.stdout.partition("\n")
    assert command == "codex exec -s workspace-write -"
    assert "Cap the upload backoff." in prompt.partition("</onward-account>")[0]
    assert "Never push." in prompt
    assert [type(entry) for entry in prompt_entries(0, prompt, "")] == [Link]

    connect("claude-code", project=project)
    reopened = project.onward("pickup", "--headless", status=3).stdout
    assert reopened.startswith(f"claude -p --resume {session}\n{RELAY_PROMPT[:20]}")
    assert "<onward-briefing>" not in reopened


def test_arguments_reach_an_interactive_host_too(project):
    session = at_its_limit(project).session
    assert project.json("pickup", session)["arguments"] == ["claude", "--resume", session]
    line = project.onward("pickup", "--print", "--", "--model", "two words").stdout
    assert line.endswith(f"--resume {session} --model 'two words'\n")


def test_only_this_work_trees_latest_session_is_taken_and_only_if_cut_off(project):
    at_its_limit(add_work_tree(project, "other"))
    assert "not cut off" in refusal(project, 1)
    at_its_limit(project)
    Transcript(project, at=time.time() - 300).user("Explain the exporter to me.").agent("It writes CSV.")
    assert "not cut off" in refusal(project, 1)


def test_each_refusal_has_a_sentence_and_a_status_of_its_own(project, home):
    at_its_limit(project)
    assert "is not installed" in refusal(project, 69, "--in", "gemini-cli")
    assert "use --in" in refusal(project, 1, "--in", "cursor")
    assert "did not say when" in refusal(project, 76, "--wait", "6h")
    assert "not a duration" in refusal(project, 2, "--wait", "soon")
    later = at_its_limit(project, resets_in=2 * HOUR)
    assert "(in 1 h 59 min)" in refusal(project, 77, "--wait", "1h")

    Folder(home).write(f".claude/sessions/{os.getpid()}.json", json.dumps({"sessionId": later.session}))
    assert "goes on by itself" in refusal(project, 73, "--in", "codex")
    Transcript(project, at=time.time()).user("Rename the exporter everywhere.").command("make")
    assert "still running" in refusal(project, 73, "--in", "codex")


@pytest.mark.parametrize(("ending", "status"), [("terminate", 128 + signal.SIGTERM), ("kill", -9)])
def test_two_cannot_take_one_thread_and_nothing_outlives_the_first(project, hosts, ending, status):
    at_its_limit(project)
    hosts.write("codex", "#!/bin/sh\ncat >/dev/null\nsleep 600 &\necho $!\nwait\n")
    command = [ONWARD, "pickup", "--headless", "--in", "codex"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE) as first:
        try:
            child = int(first.stdout.readline())
            assert pid_is_alive(child)
            assert "Another pickup" in refusal(project, 73, "--in", "claude-code")
        finally:
            getattr(first, ending)()
        assert first.stdout.read() == b""  # the pipe closes only once the host's child has ended too
    assert first.returncode == status
    project.onward("pickup", "--headless")


@pytest.mark.parametrize("is_taken_meanwhile", [False, True])
def test_a_wait_goes_by_the_clock_and_looks_again(project, monkeypatch, capfd, is_taken_meanwhile):
    transcript = at_its_limit(project, resets_in=2 * HOUR)
    real_time, slept = time.time, []

    def suspend(seconds):
        if seconds > 1:  # not a wait for git
            slept.append(HOUR)
            assert not capfd.readouterr().out
            if is_taken_meanwhile:
                transcript.user("Go on with the backoff.").agent("It is capped.")

    monkeypatch.setattr(time, "sleep", suspend)
    monkeypatch.setattr(time, "time", lambda: real_time() + sum(slept))
    told = []
    if is_taken_meanwhile:
        with pytest.raises(relay.RelayError, match="during the wait"):
            relay.relay(project=project, wait=6 * HOUR, tell=told.append)
    else:
        assert relay.relay(project=project, wait=6 * HOUR, tell=told.append) == 0
    assert len(slept) == 3
    assert "(in 2 h" in told[0]
