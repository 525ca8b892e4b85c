import pytest

from onward.actions.close import close
from onward.actions.edit import edit
from onward.actions.forget import forget
from onward.actions.save import save
from onward.actions.undo import undo
from tests.team import Team, handoffs, last_id, summaries, tasks

WAYS = {
    "merge": [("merge", "-q", "--no-edit", "topic")],
    "rebase": [
        ("rebase", "-q", "main", "topic"),
        ("switch", "-q", "main"),
        ("merge", "-q", "--ff-only", "topic"),
    ],
    "squash": [("merge", "-q", "--squash", "topic"), ("commit", "-qm", "Squash")],
    "cherry-pick": [("cherry-pick", "main..topic")],
}


def join(clone, way):
    for command in WAYS[way]:
        clone.git(*command)
    assert clone.git("status", "--porcelain") == ""
    clone.git("push", "-q", "origin", "main")


@pytest.mark.parametrize("tracked", [True, False], ids=["tracked", "untracked"])
@pytest.mark.parametrize("way", WAYS)
def test_branches_that_both_saved_join_without_conflict(tmp_path, way, tracked):
    team = Team(tmp_path, tracked=tracked)
    clone = team.clone("first")
    save("Shared start.", project=clone, agent="planner", active=["Login"], pending=["Docs", "Audit"])
    clone.commit()
    clone.git("switch", "-qc", "topic")
    save("Cookie scope next.", project=clone, agent="implementer", blocked=[("Login", "review")])
    clone.commit(files={"login.py": "1"})
    close("Audit", project=clone)
    clone.commit(files={"login.py": "2"})
    clone.git("switch", "-q", "main")
    save("Docs are out.", project=clone, agent="writer", done=["Docs"])
    clone.commit(files={"docs.md": "1"})

    join(clone, way)

    # A fresh clone has no safe copy: what it knows, git carried.
    for folder in [clone, team.clone("second")] if tracked else [clone]:
        assert summaries(folder) == ["Cookie scope next.", "Docs are out.", "Shared start."]
        assert tasks(folder) == {"Login": "blocked"}
        assert len(handoffs(folder)) == 4


@pytest.mark.parametrize("way", WAYS)
def test_a_handoff_forgotten_on_one_branch_stays_gone_when_another_joins(tmp_path, way):
    team = Team(tmp_path, tracked=True)
    clone = team.clone("first")
    save("Regrettable.", project=clone, agent="planner")
    regrettable = last_id(clone)
    clone.commit()
    clone.git("switch", "-qc", "topic")
    save("On topic.", project=clone, agent="implementer")
    clone.commit()
    clone.git("switch", "-q", "main")
    forget(regrettable, project=clone)
    save("On main.", project=clone, agent="planner")
    clone.commit()
    clone.git("switch", "-q", "topic")
    assert summaries(clone) == ["On main.", "On topic."]
    clone.git("switch", "-q", "main")

    join(clone, way)

    assert summaries(team.clone("second")) == ["On main.", "On topic."]
    assert "Regrettable" not in clone.git("grep", "-h", "", "HEAD")


@pytest.mark.parametrize("way", [*WAYS, "sync"])
def test_edits_and_undos_join_as_cleanly_as_saves(tmp_path, way):
    team = Team(tmp_path, tracked=way != "sync")
    first = team.clone("first")
    save(project=first, goal="Sign-in", pending=["Lgoin", "Docs", "Audit"])
    first.commit()
    first.git("push", "-q", "origin", "main")
    second = team.clone("second")
    for clone in (first, second) if way == "sync" else ():
        clone.onward("sync")
    second.git("switch", "-qc", "topic")
    edit("Lgoin", "Login", project=second)
    close("Audit", project=second)
    undo(project=second)
    second.commit()
    save(project=first, active=["Lgoin"], done=["Docs"])
    first.commit()

    if way == "sync":
        for clone in (first, second, first):
            assert clone.json("sync")["problems"] == []
    else:
        first.git("fetch", "-q", second.path, "topic:topic")
        join(first, way)

    assert tasks(first) == tasks(second if way == "sync" else team.clone("third"))
    assert tasks(first) == {"Login": "active", "Audit": "pending"}
