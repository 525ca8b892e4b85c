"""Roles from the launcher, parallel sessions and scheduled jobs."""

import json
import time

import pytest

from onward.actions.connect import connect
from onward.actions.doctor import doctor
from onward.actions.fleet import fleet
from onward.actions.log import log
from onward.actions.resume import resume
from onward.actions.save import save
from onward.actions.search import search
from onward.model.ids import short
from onward.model.times import DAY
from onward.sessions import store
from tests.assistants import hermes_home
from tests.past import Transcript
from tests.support import Folder, new_repository
from tests.team import add_work_tree


def started(folder, request="Take the next task."):
    """A Claude Code session that has been briefed, and is in the middle of a turn."""
    transcript = Transcript(folder, at=time.time() - 10).user(request).command("make")
    transcript.briefing = event(folder, transcript, "SessionStart", source="startup")
    event(folder, transcript, "UserPromptSubmit", prompt=request)
    return transcript


def event(folder, transcript, name, **more):
    where = {"cwd": transcript.folder, "transcript_path": str(transcript.path)}
    return folder.hook(
        "claude-code", {"hook_event_name": name, "session_id": transcript.session, **where, **more}
    )


def notes(folder):
    return sorted(note["summary"] for note in resume(project=folder).notes)


def test_the_launchers_role_leads_the_briefing_and_labels_saves(project, monkeypatch):
    save("Check the jitter.", project=project, agent="reviewer")
    save("Write the jitter.", project=project, agent="implementer")
    monkeypatch.setenv("ONWARD_AGENT", "reviewer")
    session = started(project, "Look over the jitter in zanzibar.")
    assert "Resuming: Check the jitter." in session.briefing
    assert save("By flag.", project=project, agent="planner").handoff.agent == "planner"
    monkeypatch.delenv("ONWARD_AGENT")  # as in an MCP server that the host gives no variables
    assert [hit.session for hit in search("zanzibar", project=project, agent="Reviewer").results] == [
        session.session
    ]
    assert not search("zanzibar", project=project, agent="implementer").results
    assert [hit.kind for hit in search("jitter", project=project, agent="implementer").results] == ["handoff"]
    save("Checked.", project=project, session=session.session)
    listed = project.json("log", "--agent", "reviewer")["handoffs"]
    assert [each["summary"] for each in listed] == ["Checked.", "Check the jitter."]


def test_a_shared_servers_variable_gives_no_role_and_doctor_says_so(project, monkeypatch):
    connect("codex", project=project)
    monkeypatch.setenv("ONWARD_AGENT", "reviewer")
    store.save(store.Session(host="codex", id="in-a-server", in_server=True))
    assert save("Done.", project=project, session="in-a-server").handoff.agent == ""
    assert "Start it as `codex --no-daemon`." in [each.fix for each in doctor(project=project).advice]


@pytest.mark.parametrize("apart", [False, True], ids=["one work tree", "two"])
def test_a_running_session_keeps_its_note_and_its_task(project, apart):
    save(project=project, pending=["Fix 12"])
    one, two = (add_work_tree(project, name) for name in ("one", "two")) if apart else (project, project)
    first = started(one)
    save("It is the counter.", project=one, session=first.session, agent="implementer", active=["Fix 12"])
    second = started(two)
    saved = save("Starting.", project=two, session=second.session, agent="implementer", active=["fix 12"])
    assert "'Fix 12' stays with implementer (claude-code)" in saved.advice[0]
    assert not saved.handoff.items
    assert notes(one) == ["It is the counter.", "Starting."]
    (task,) = resume(project=one).tasks
    assert save(project=two, session=second.session, active=[task["id"]]).handoff.items


def test_a_session_that_has_ended_is_carried_on(project):
    first = started(project)
    save("It is the counter.", project=project, session=first.session, active=["Fix 12"])
    event(project, first, "SessionEnd", reason="other")
    assert not save("Go.", project=project, session=started(project).session, active=["Fix 12"]).advice
    assert notes(project) == ["Go."]


def test_to_close_a_running_sessions_note_is_to_take_over(project):
    note = save("Mine.", project=project, session=started(project).session, active=["Fix 12"]).handoff
    save("Go.", project=project, session=started(project).session, active=["Fix 12"], closes=[short(note.id)])
    assert notes(project) == ["Go."]
    assert log(project=project).handoffs[0].items


@pytest.fixture
def hermes(project, home):
    folder = Folder(hermes_home(home))
    connect("hermes", project=project)
    failed = {"last_status": "error", "last_error": "401 token expired"}
    jobs = [
        {"id": "a1", "name": "digest"},
        {"id": "b2", "name": "post", **failed},
        {"id": "c3", "name": "post"},
    ]
    folder.write("cron/jobs.json", json.dumps({"jobs": jobs}))
    return folder


def run_job(project, job, number):
    """Brief a run of a Hermes job, let it save, and return its briefing."""
    session = f"cron_{job}_20260304_09150{number}"
    extra = {"platform": "cron", "user_message": "Go", "conversation_history": []}
    sent = {
        "hook_event_name": "pre_llm_call",
        "session_id": session,
        "cwd": str(project.path),
        "extra": extra,
    }
    briefing = json.loads(project.hook("hermes", sent))["context"]
    save(f"Run {number} of {job}.", project=project, session=session)
    return briefing


@pytest.mark.usefixtures("hermes")
def test_each_job_has_one_note_and_the_operators_leads(project):
    save("Launch on Friday.", project=project)
    Transcript(project, at=time.time() - 600).user("Plan the trip to zanzibar.").command("make", error="No")
    briefings = {job: run_job(project, job, number) for number in (1, 2) for job in ("a1", "b2", "c3")}
    assert "job digest (hermes), just now: Run 1 of a1." in briefings["a1"]
    assert "Your last run failed. Cron: post b2 last run failed: 401" in briefings["b2"]
    assert "Your last run" not in briefings["a1"] + briefings["c3"]
    assert "--closes" not in briefings["a1"]
    assert "zanzibar" not in "".join(briefings.values())
    assert resume(project=project).headline.startswith("Resuming: Launch on Friday.")
    save("Launch on Monday.", project=project)
    assert notes(project) == ["Launch on Monday.", "Run 2 of a1.", "Run 2 of b2.", "Run 2 of c3."]
    assert [each.job for each in log(project=project, agent="digest").handoffs] == ["digest"] * 2


@pytest.mark.usefixtures("hermes")
def test_only_the_hosts_word_puts_a_job_under_needs_you_and_only_in_its_project(project, tmp_path):
    save(project=project, crons=[("backup", "failing since Monday")])
    needs, _, rest = project.onward("status").stdout.partition("Jobs and platforms")
    assert "Needs you\n  Blocked      post b2: last run failed: 401 token expired" in needs
    assert "backup" not in needs
    assert "backup: failing since Monday (just now)" in rest
    assert fleet(project).repositories[0].blockers == ["post b2"]
    assert "post" not in new_repository(tmp_path / "other").onward("status").stdout


def test_saved_states_are_quoted_with_their_age_and_a_blocker_can_end(project, monkeypatch):
    save(
        project=project, crons=[("backup", "ran at 03:00")], platforms=[("CDN", "cleared cache, still down")]
    )
    save(project=project, blocked=[("Deploy", "the freeze")], until="2d")
    later = time.time() + 30 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    resumed = resume(project=project)
    assert "Cron: backup ran at 03:00 (saved 30 d ago)" in resumed.text
    assert "Platform: CDN cleared cache, still down (saved 30 d ago)" in resumed.text
    assert [(task["name"], task["status"]) for task in resumed.tasks] == [("Deploy", "pending")]
