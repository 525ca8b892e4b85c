"""An unsaved session's notice, from the hook that shows it to the command that ends it."""

import pytest

import onward
from onward.sessions.store import Session
from tests.making import record_session, start
from tests.transcripts import Claude


@pytest.fixture
def notice(project):
    """The id of a notice about a session on main that has ended."""
    work = Claude(project).asks("Cap the backoff.").edits("client.py").says("The cap is in. Shall I commit?")
    ended = Session(
        host="claude-code",
        id=work.id,
        seen=work.time,
        transcript=str(work.path),
        ending="closed",
        branch="main",
    )
    record_session(project, ended)
    return project.json("resume")["unsaved"][0]["id"]


@pytest.mark.parametrize("skipped", [0, 1], ids=["as the briefing prints it", "as search prints it"])
def test_closing_ends_the_notice(project, notice, skipped):
    assert f"Closed unsaved session [{notice}]" in project.onward("close", notice[skipped:]).stdout
    assert notice not in start(project, host="codex")


@pytest.mark.parametrize(
    ("saver", "edited", "summary", "is_ended"),
    [
        ("shown", "client.py", "Took the cap over.", True),
        ("shown", "other.py", "Fixed something else.", False),
        ("shown", "client.py", "", False),
        ("other", "client.py", "Took the cap over.", False),
    ],
)
def test_it_ends_when_a_session_that_was_shown_it_edits_its_files_and_leaves_a_note(
    project, notice, saver, edited, summary, is_ended
):
    assert notice in start(project, "shown", host="codex")
    (project / edited).write_text("CAP = 30\n")
    saved = onward.save(summary, project=project, session=saver, constraints=["Use pnpm"])
    assert (notice not in start(project, "later", host="codex")) == is_ended
    assert "The cap is in" not in (project / saved.path).read_text()


@pytest.mark.parametrize(("name", "is_finished"), [("client.py", True), ("other.py", False)])
def test_it_ends_when_its_edits_are_committed_by_hand(project, notice, name, is_finished):
    (project / name).write_text("CAP = 30\n")
    project.git("add", name)
    project.git("commit", "-qm", "Cap")
    assert [work["finished"] for work in project.json("resume")["unsaved"]] == [is_finished]
    assert ("Unsaved session" not in start(project, host="codex")) == is_finished
