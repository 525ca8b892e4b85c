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
from tests.sessions.sessions import commits, recovered, seen, start, stored, told, working
from tests.support import new_repository
from tests.transcripts import Claude, codex_path, recorded

TOKEN = "gh" + "p_" + "a1B2c3D4" * 5


def test_a_stranger_gets_what_it_needs(repo):
    session = Claude(repo).asks("hi").says("Hello.").asks("Cap the backoff.").edits("client.py")
    session.says("Shall I test it?").asks("And add a test for the cap, at 30 s.").edits("tests/test_cap.py")
    todos = [{"content": "Cap", "status": "completed"}, {"content": "Test", "status": "pending"}]
    session.uses("TodoWrite", {"todos": todos}).runs("pytest -q", error="Exit code 1\n1 failed")
    session.says("Shall I go on?").asks("yes, go ahead").says("The cap is in.")
    [work] = recovered(repo).unsaved
    assert work.first_request == "Cap the backoff."
    assert work.last_request == "And add a test for the cap, at 30 s."
    assert (work.last_reply, work.plan, work.failing_command) == ("The cap is in.", ["Test"], "pytest -q")
    assert (work.files, work.branch, work.ending) == (["tests/test_cap.py", "client.py"], "main", "closed")


@pytest.mark.parametrize(
    ("script", "is_finished"),
    [
        (lambda s: s.asks("hello").says("Hi."), None),
        (lambda s: s.asks("continue").runs("git status").runs("git log").says("All is done."), None),
        (lambda s: s.asks("What is uncommitted?").runs("git status").says("Nothing."), True),
        (lambda s: s.asks("where were we?").runs("onward resume").runs("onward dive").says("Here."), True),
        (lambda s: s.asks("Remember this").edits("../.claude/memory.md").says("Noted."), True),
        (lambda s: s.asks("Can you release it?").runs("make").runs("git push").says("Done."), True),
        (lambda s: s.asks("Why is it slow?").edits("a.py").says("Fixed."), False),
        (lambda s: s.asks("continue").edits("a.py").says("Fixed."), False),
        (lambda s: s.asks("Refactor the client."), False),
        (lambda s: s.asks("continue").runs("sed -i s/9/30/ a.py").runs("make"), False),
        (lambda s: s.asks("continue").runs("pytest", error="Exit code 1\n1 failed").says("Hm."), False),
    ],
)
def test_a_greeting_is_no_session_and_an_answered_question_a_finished_one(repo, script, is_finished):
    script(Claude(repo))
    assert [work.finished for work in recovered(repo).sessions] == [is_finished] * (is_finished is not None)


def test_only_work_after_a_note_is_unsaved(project):
    session = working(project)
    notes = {session.id: int(session.time)}
    commits(session.runs("onward save 'Capped.'")).runs("git push").says("Saved.").asks("bye").says("Bye.")
    assert recovered(project).sessions[0].files == ["client.py"]
    assert not recovered(project, notes=notes).sessions
    assert recovered(project, notes=notes).recent == ["Cap the backoff"]
    session.asks("Document it.").edits("README.md")
    [work] = recovered(project, notes=notes).unsaved
    assert work.first_request == "Document it."


def test_a_notice_goes_when_closed_and_returns_with_new_work(project):
    session = working(project)
    dismissed = {unsaved_id("claude-code", session.id): int(session.time)}
    assert recovered(project, later=400 * DAY).unsaved
    session.asks("thanks").says("Bye.")
    assert not recovered(project, dismissed=dismissed).unsaved
    session.edits("more.py")
    assert recovered(project, dismissed=dismissed).unsaved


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
    for age, request in enumerate(
        ["hello", "Part one", "Number two of them. And more.", "Is it three?", "Part four"]
    ):
        session = Claude(repo, at=time.time() - 600 - age * 5 * DAY).asks(request)
        os.utime((session.edits("a.py") if age else session).says("Yes.").path, (session.time,) * 2)
    assert recovered(repo).recent == ["Part one", "Number two of them", "Is it three?"]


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
    shown += told(project)
    assert shown.count("[redacted]") >= 8
    assert TOKEN[:10] not in shown + stored(project)
    assert project.git("status", "--porcelain") == ""


def test_an_unchanged_transcript_is_not_read_again(project, monkeypatch):
    session = working(project)
    recovered(project)
    first = told(project)
    monkeypatch.setattr(claude_reader.READER, "read", None)
    assert (told(project), recovered(project).problems) == (first, [])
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
