import os
import subprocess
import sys
import time

import pytest

from onward.hosts.claude_code import transcript as claude_reader
from onward.hosts.codex import transcript as codex_reader
from onward.model.ids import unsaved_id
from onward.model.times import DAY, HOUR
from onward.sessions import rate_limits
from tests.making import record_session
from tests.sessions.sessions import recovered, seen, start, stored, working
from tests.support import new_repository
from tests.transcripts import Claude, codex_path, recorded

TOKEN = "gh" + "p_" + "a1B2c3D4" * 5


def test_a_stranger_gets_what_it_needs(repo):
    session = Claude(repo).asks("hi").says("Hello.").asks("Cap the backoff.").edits("client.py")
    todos = [{"content": "Cap", "status": "completed"}, {"content": "Test", "status": "pending"}]
    session.uses("TodoWrite", {"todos": todos}).says("Shall I test it?").asks("And add a test for it.")
    session.edits("tests/test_cap.py").runs("pytest -q", error="1 failed").asks("yes, go ahead")
    session.says("The cap is in.").asks("thanks!").says("You are welcome.")
    [work] = recovered(repo).unsaved
    assert (work.first_request, work.last_request) == ("Cap the backoff.", "And add a test for it.")
    assert (work.last_reply, work.plan, work.failing_command) == ("The cap is in.", ["Test"], "pytest -q")
    assert (work.files, work.branch, work.ending) == (["tests/test_cap.py", "client.py"], "main", "closed")


@pytest.mark.parametrize(
    ("script", "is_work"),
    [
        (lambda s: s.asks("hello").says("Hi."), False),
        (
            lambda s: s.asks("What is uncommitted?").runs("git status").runs("git diff").says("Nothing."),
            False,
        ),
        (lambda s: s.asks("where were we?").runs("onward resume").runs("onward dive").says("Here."), False),
        (lambda s: s.asks("Show the log").runs("onward log").runs("onward show k3f9").says("Here."), False),
        (lambda s: s.asks("Tell me a joke").says("No."), False),
        (lambda s: s.asks("Remember this").edits("../.claude/memory.md").says("Noted."), False),
        (lambda s: s.asks("Can you release it?").runs("make").runs("git push").says("Done."), True),
        (lambda s: s.asks("Why is it slow?").edits("a.py").says("Fixed."), True),
        (lambda s: s.asks("continue").edits("a.py").says("Fixed."), True),
        (
            lambda s: s.asks("Why a queue?").asks("Why not Redis?").asks("Is Kafka too much?").says("Yes."),
            True,
        ),
        (lambda s: s.asks("Refactor the client."), True),
        (lambda s: s.asks("continue").runs("git status").runs("git log").says("All is done."), False),
        (lambda s: s.asks("continue").runs("sed -i s/9/30/ a.py").runs("make"), True),
        (lambda s: s.asks("continue").runs("make").runs("pytest", error="1 failed").says("Hm."), True),
        (lambda s: s.asks("Why is it down? Be brief.").runs("make").runs("make up").says("DNS."), False),
        (lambda s: s.asks("Why is it down? Please fix it.").runs("make").runs("make up").says("Up."), True),
    ],
)
def test_what_counts_as_work(repo, script, is_work):
    script(Claude(repo))
    assert bool(recovered(repo).sessions) == is_work


def test_only_work_after_a_save_is_unsaved(project):
    session = working(project)
    saves = {session.id: int(session.time)}
    session.runs("onward save 'Capped.'").runs("git commit -am Cap").runs("git push").says("Saved.")
    session.asks("bye").says("Bye.")
    assert recovered(project).sessions[0].files == ["client.py"]
    assert not recovered(project, saves=saves).sessions
    assert recovered(project, saves=saves).recent == ["Cap the backoff"]
    session.asks("Document it.").edits("README.md")
    [work] = recovered(project, saves=saves).unsaved
    assert (work.first_request, work.files, work.last_reply) == ("Document it.", ["README.md"], "")


def test_a_notice_goes_when_closed_or_old_and_returns_with_new_work(project):
    session = working(project)
    dismissed = {unsaved_id("claude-code", session.id): int(session.time)}
    assert recovered(project, later=6 * DAY).unsaved
    assert not recovered(project, later=7 * DAY).unsaved
    session.asks("thanks").says("Bye.")
    assert not recovered(project, dismissed=dismissed).unsaved
    session.edits("more.py")
    assert recovered(project, dismissed=dismissed).unsaved


@pytest.mark.parametrize(
    ("failed", "then", "is_failing"),
    [
        ("pytest tests/test_a.py", "cd api && uv run pytest -q | tail", False),
        ("git push", "git status", True),
        ("npm run lint", "npm run build", True),
        ("grep -r retry .", "true", False),
        ("# Test it\nset -e\ncd api\npytest -q", "CI=1 \\\n  pytest", False),
        ("cat > notes.txt <<END\nmake it so\nEND", "true", False),
    ],
)
def test_a_failure_that_was_made_good_is_dropped(repo, failed, then, is_failing):
    working(repo).runs(failed, error="Exit code 1").runs(then)
    assert recovered(repo).unsaved[0].failing_command == (failed if is_failing else "")


@pytest.mark.parametrize(
    ("host", "name", "ending"),
    [
        ("claude-code", "killed", "died"),
        ("claude-code", "limit", "limit"),
        ("claude-code", "two-turns", "closed"),
        ("claude-code", "2.0.76", "closed"),
        ("codex", "killed", "died"),
        ("codex", "limit", "limit"),
        ("codex", "0.130", "closed"),
    ],
)
def test_the_endings_of_recorded_sessions(repo, host, name, ending):
    then = 1798200000
    os.utime(recorded(host, name, repo.path), (then, then))
    assert [work.ending for work in recovered(repo, later=then + HOUR - time.time()).unsaved] == [ending]


def test_a_dead_sessions_allowance_is_kept(project):
    recorded("codex", "killed", project.path)
    recovered(project)
    assert {limit.window_minutes: limit.used_percent for limit in rate_limits.newest(1798200000)} == {
        300: 12,
        10080: 80,
    }


def test_a_session_of_unknown_process_is_not_running_for_long(repo):
    working(repo)
    assert [recovered(repo, later=later).unsaved[0].ending for later in (0, 200)] == ["running", "died"]


def test_what_the_end_hook_saw_counts(project):
    record_session(project, seen(working(project), ending="interrupted", branch="fix"))
    [work] = recovered(project).unsaved
    assert (work.ending, work.branch) == ("interrupted", "fix")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_session_runs_until_its_process_is_killed(project):
    child = "from onward.system.processes import calling_process; print(calling_process('python'))"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}]); input()"
    with subprocess.Popen([sys.executable, "-c", parent], stdin=-1, stdout=-1, text=True) as host:
        record_session(project, seen(working(project), process=host.stdout.readline().strip()))
        assert recovered(project, later=DAY).unsaved[0].ending == "running"
        host.kill()
    assert recovered(project).unsaved[0].ending == "died"


def test_the_asker_gets_its_own_work_only_after_compaction(repo, monkeypatch):
    session = working(repo).asks("ok").asks("Never touch the gateway.").asks("Use 30 s.")
    recovery = recovered(repo, asking=seen(session), own=True)
    assert recovery.own.requests == ["Cap the backoff.", "Never touch the gateway.", "Use 30 s."]
    assert (recovery.unsaved, recovery.recent, recovered(repo, asking=seen(session)).own) == ([], [], None)
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", session.id)
    assert not recovered(repo).unsaved


def test_the_last_three_sessions_are_named(repo):
    for age, request in enumerate(["hello", "One", "Number two of them. And more.", "Three?", "Four"]):
        session = Claude(repo, at=time.time() - 600 - age * 5 * DAY).asks(request)
        os.utime((session.edits("a.py") if age else session).says("Yes.").path, (session.time,) * 2)
    assert recovered(repo).recent == ["One", "Number two of them", "Three?"]


def test_work_trees_are_this_project_and_nested_repositories_are_not(repo, tmp_path):
    repo.git("worktree", "add", "-q", tmp_path / "linked")
    linked = working(tmp_path / "linked")
    working(new_repository(repo / "vendor"))
    working(new_repository(tmp_path / "other" / "shop"))
    assert [(work.session, work.files) for work in recovered(repo).unsaved] == [(linked.id, ["client.py"])]


def test_scheduled_runs_are_nobodys_unsaved_work_and_crowd_out_none(project):
    attended = working(project)
    record_session(project, seen(attended))
    for _ in range(20):
        record_session(project, seen(working(project), unattended=True))
    assert [work.session for work in recovered(project).unsaved] == [attended.id]


def test_secrets_reach_neither_the_briefing_nor_the_cache(project):
    session = working(project, f"{TOKEN} is the key").edits(f"{TOKEN}.txt").runs(f"login {TOKEN}", error="No")
    session.uses("TodoWrite", {"todos": [{"content": TOKEN}]}).says(f"{'Word ' * 60}{TOKEN}")
    shown = repr(recovered(project)) + repr(recovered(project, asking=seen(session), own=True))
    assert shown.count("[redacted]") >= 8
    assert TOKEN[:10] not in shown + stored(project)
    assert project.git("status", "--porcelain") == ""


def test_an_unchanged_transcript_is_not_read_again(project, monkeypatch):
    session = working(project)
    recovered(project)
    first = recovered(project)
    monkeypatch.setattr(claude_reader.READER, "read", None)
    assert recovered(project) == first
    session.edits("more.py")
    assert recovered(project).problems


def test_a_broken_reader_costs_only_its_own_sessions(project, monkeypatch):
    working(project)
    codex_path("elsewhere")
    monkeypatch.setattr(codex_reader.READER, "recent", None)
    recovery = recovered(project)
    assert len(recovery.unsaved) == 1
    assert ["Codex" in problem for problem in recovery.problems] == [True]


def test_resume_recovers_before_init_and_writes_nothing(repo):
    working(repo)
    before = sorted(repo.path.rglob("*"))
    assert [work["first_request"] for work in repo.json("resume")["unsaved"]] == ["Cap the backoff."]
    assert sorted(repo.path.rglob("*")) == before


def test_another_host_is_told_until_it_saves(project):
    working(project).says("Next: the test.")
    assert "Asked: Cap the backoff." in start(project)
    (project / "client.py").write_text("CAP = 30\n")
    project.onward("save", "Took over the cap.", "--session", "next")
    assert "Unsaved" not in start(project, session="third")


def test_a_compacted_session_is_briefed_on_its_own_work(project):
    session = working(project)
    briefing = start(project, "claude-code", session.id, session.path, source="compact")
    assert "Asked: Cap the backoff." in briefing
    assert "Unsaved session" not in briefing


def test_a_forgotten_session_is_gone_for_good(project):
    session = working(project)
    assert "backoff" in start(project)
    project.onward("forget", session.id)
    session.edits("more.py")
    assert "backoff" not in start(project, session="third")
