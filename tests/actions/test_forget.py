import json
import os
import shutil
import time

import pytest

from onward.actions.edit import edit
from onward.actions.forget import forget
from onward.actions.save import save
from onward.actions.sync import sync
from onward.model.errors import OnwardError
from onward.model.ids import short
from onward.sessions.store import Session, load
from onward.worker import refresh
from tests.making import record_session
from tests.past import Transcript, found
from tests.support import Folder
from tests.team import REF, Team, add_work_tree, files_holding, last_id, state_of, summaries, tasks

EVERY_FIELD = {
    "active": ["Visit zanzibar"],
    "blocked": [("Ferry", "zanzibar is closed")],
    "decided": ["Fly to zanzibar"],
    "rejected": [("Swimming", "zanzibar is far")],
    "constraints": ["Never mention zanzibar"],
    "platforms": [("Radio", "zanzibar is silent")],
    "verify": "ping zanzibar",
}


def start_session(folder, session="fresh"):
    start = {"hook_event_name": "SessionStart", "source": "startup", "session_id": session}
    return folder.hook("claude-code", {**start, "cwd": str(folder.path)})


@pytest.mark.parametrize("kind", ["untracked", "tracked", "root documents", "plain folder"])
def test_the_text_is_gone_from_every_file(repo, tmp_path, home, kind):
    folder = Folder(tmp_path / "plain") if kind == "plain folder" else repo
    options = {"tracked": ["--tracked"], "root documents": ["--root-documents"]}.get(kind, [])
    folder.onward("init", "--no-connect", *options)
    trees = [folder] if kind == "plain folder" else [folder, add_work_tree(folder, "linked")]
    secret = save("Off to zanzibar | now.", project=trees[-1], agent="planner", **EVERY_FIELD).handoff.id
    for number, tree in enumerate(trees):
        save(f"Harmless {number}.", project=tree, agent=f"role{number}")
        assert "zanzibar" in start_session(tree)
    replayed = Session(host="hermes", id="chat", seen=time.time(), briefing="Off to zanzibar", briefed_on="x")
    record_session(folder, replayed)
    assert found("zanzibar", folder) == [secret]

    output = folder.onward("forget", short(secret)).stdout

    assert "zanzibar" not in output
    assert files_holding("zanzibar", *trees, home) == []
    assert load(replayed.host, replayed.id).briefing == ""
    for tree in trees:
        assert summaries(tree) == [f"Harmless {number}." for number in range(len(trees))]
        assert "Harmless" in start_session(tree, "later")
        assert found("zanzibar", tree) == []
    assert files_holding("zanzibar", *trees, home) == []


def test_nothing_that_it_closed_or_finished_reopens(project):
    table = "## Session Continuity\n\n| Timestamp | Agent | Summary |\n|---|---|---|\n"
    project.write("NOTES.md", table + "| 2026-03-04 | planner | By hand |\n")
    [row] = project.json("resume")["notes"]
    save("First.", project=project, agent="a", active=["Login"], pending=["Docs"], constraints=["Ask first"])
    save("Second.", project=project, agent="b", active=["Audit"])
    [constraint] = state_of(project).of_kind("constraint")
    save("Third.", project=project, agent="a", done=["Login", "Audit"], closes=[constraint.id, row["id"]])
    forget(last_id(project), project=project)
    assert project.json("resume")["notes"] == []
    assert tasks(project) == {"Docs": "pending"}
    assert state_of(project).of_kind("constraint") == []


def test_it_says_what_git_and_the_sync_ref_still_hold(tmp_path):
    clone = Team(tmp_path, tracked=True).clone("first")
    path = save("Off to zanzibar.", project=clone).path
    commit = clone.commit()
    sync(project=clone)
    linked = add_work_tree(clone, "linked")
    output = clone.onward("forget", last_id(clone)).stdout
    assert commit[:7] in output
    assert f"git push origin --delete {REF}" in output
    assert str(linked / path) in output
    assert files_holding("zanzibar", clone, linked) == [linked / path]
    assert linked.git("status", "--porcelain") == ""
    assert summaries(linked) == []

    clone.commit("Forget")
    linked.git("merge", "-q", "main")
    assert files_holding("zanzibar", clone, linked) == []


def test_it_says_when_nothing_else_holds_it(project):
    save("Off to zanzibar.", project=project)
    assert forget(last_id(project), project=project).still_held == []


def test_it_names_other_handoffs_that_repeat_an_item(project):
    first = save(project=project, active=["Visit zanzibar"]).handoff.id
    second = save(project=project, done=["visit  Zanzibar"]).handoff.id
    sentence, *_ = forget(first, project=project).still_held
    assert short(second) in sentence


def test_a_tombstone_that_comes_by_merge_clears_the_other_clone_too(tmp_path, home):
    team = Team(tmp_path, tracked=True)
    first, second = team.clone("first"), team.clone("second")
    save("Off to zanzibar.", project=first, active=["Visit zanzibar"])
    first.commit()
    first.git("push", "-q")
    second.git("pull", "-q")
    save("Harmless.", project=second, agent="reviewer")
    assert files_holding("zanzibar", second / ".git/onward")
    forget(last_id(first), project=first)
    first.commit()
    first.git("push", "-q")
    second.git("pull", "-q")
    refresh(project=second)
    assert files_holding("zanzibar", first, second, home) == []


def test_forgetting_again_removes_a_copy_that_came_back(project):
    saved = save("Off to zanzibar.", project=project)
    content = (project / saved.path).read_bytes()
    forget(saved.handoff.id, project=project)
    project.write(saved.path, content)
    assert summaries(project) == []
    forget(saved.handoff.id, project=project)
    assert files_holding("zanzibar", project) == []


def test_a_session_leaves_the_index_and_the_briefing_but_its_transcript_stays(project, home):
    transcript = Transcript(project, at=time.time() - 3600).user("Plan the zanzibar trip, day by day.")
    transcript.command("touch trip.md").agent("The zanzibar plan is half done.").user("Add the ferry times.")
    transcript.command("make plan", error="No ferries")
    assert "zanzibar" in start_session(project)
    assert found("zanzibar", project) == [transcript.session]

    output = project.onward("forget", transcript.session).stdout

    assert "transcript" in output
    assert "zanzibar" not in start_session(project, "later")
    assert found("zanzibar", project) == []
    assert files_holding("zanzibar", project, home) == [transcript.path]


def test_an_id_that_is_no_handoff_changes_nothing(project):
    save("Kept.", project=project, decided=["Integer cents"])
    [decision] = state_of(project).of_kind("decision")
    with pytest.raises(OnwardError, match=f"onward forget {short(last_id(project))}"):
        forget(short(decision.id), project=project)
    for typed in ("zzzzzz", "", "../../README.md"):
        assert "onward log" in project.onward("forget", typed, status=1).stderr
    assert summaries(project) == ["Kept."]


def test_the_command_that_saved_it_does_not_keep_it_searchable(project):
    Transcript(project).user("Hand over, please.").command('onward save "Off to zanzibar." --agent planner')
    secret = save("Off to zanzibar.", project=project, agent="planner").handoff.id
    assert secret in found("zanzibar", project)
    forget(secret, project=project)
    assert found("zanzibar", project) == []


def test_a_handoff_that_only_the_index_has_left_can_be_forgotten(tmp_path, home):
    team = Team(tmp_path)
    name = save("Off to zanzibar.", project=(clone := team.clone("shop"))).handoff.id
    clone.onward("search", "zanzibar")
    shutil.rmtree(clone.path, onerror=lambda remove, path, _: (os.chmod(path, 0o600), remove(path)))
    clone = team.clone("shop")
    assert "zanzibar" in clone.onward("search", "zanzibar").stdout
    assert forget(short(name), project=clone).id == name
    assert files_holding("zanzibar", clone, home) == []


def test_another_projects_handoff_is_pointed_to(project, tmp_path):
    name = save("Off to zanzibar.", project=project).handoff.id
    assert str(project.path) in Team(tmp_path).clone("blog").onward("forget", name, status=1).stderr


def test_it_names_the_edits_that_end_with_it(project):
    first = save("Ask Initech.", project=project, constraints=["Never deploy for Initech"]).handoff
    save("", project=project, active=["Retry"])
    for old, new in ((first.id, "Ask them."), ("Never deploy for Initech", "Never deploy"), ("Retry", "Cap")):
        edit(old, new, project=project)
    assert [line.split('"')[1] for line in forget(first.id, project=project).advice] == [
        "Ask them.",
        "Never deploy",
    ]
    assert tasks(project) == {"Cap": "active"}


def test_when_git_cannot_search_its_history_that_is_said(project):
    handoff = save("The zanzibar plan", project=project).handoff
    project.write(".git/refs/heads/broken", "1" * 40 + "\n")
    assert "Not every place could be looked at" in " ".join(forget(handoff.id, project=project).still_held)


@pytest.mark.parametrize("edit", ["reworded", "deleted"])
def test_words_that_were_edited_out_by_hand_leave_the_history_too(project, edit):
    saved = save("A note.", project=project, decided=["zebra is the code word"])
    save(project=project, pending=["Write the tests"])
    path = project / saved.path
    handoff = json.loads(path.read_text().replace("zebra", "X"))
    if edit == "deleted":
        del handoff["items"]
    path.write_text(json.dumps(handoff))
    forget(saved.handoff.id, project=project)
    assert files_holding("zebra", project) == []
    assert "Write the tests" in (project / ".onward/TASK_HISTORY.md").read_text()


def test_of_digests_that_outlasted_their_transcripts_only_those_that_quote_it_go(project):
    secret = save("Off to zanzibar now.", project=project).handoff.id
    quoting = Transcript(project, session="quoting").user("What is next?").command("make")
    quoting.agent("The note says: off to Zanzibar now.")
    other = Transcript(project, session="other").user("Cap the backoff").command("pytest", error="1 failed")
    start_session(project)
    for transcript in (quoting, other):
        os.remove(transcript.path)
    assert any("digests" in str(path) for path in files_holding("zanzibar", project))
    forget(secret, project=project)
    assert files_holding("zanzibar", project) == []
    assert "Cap the backoff" in project.onward("status").stdout


@pytest.mark.parametrize("cache", ["parsed-documents.json", "beads.json", "state.json"])
def test_what_a_killed_write_of_any_cache_left_is_erased(project, cache):
    saved = save("Buy the zanzibar company.", project=project)
    leftover = project.write(f".onward/local/.{cache}.0123abcd.tmp", "Buy the zanzibar company.")
    forget(saved.handoff.id, project=project)
    assert not leftover.exists()


def test_a_file_managers_copy_neither_outranks_a_correction_nor_outlasts_forget(project):
    saved = save("Off to zanzibar.", project=project)
    path = project / saved.path
    shutil.copy(path, path.with_name(f"{path.stem} - Copy.json"))
    shutil.copy(path, f"{path}.bak")
    path.write_bytes(path.read_bytes().replace(b"Off to", b"Back from"))
    assert [note.summary for note in state_of(project).notes.values()] == ["Back from zanzibar."]
    save("Harmless.", project=project, keep=True)
    assert not forget(saved.handoff.id, project=project).still_held
    assert not files_holding("zanzibar", project)
