"""An unsaved session's notice, from the hook that shows it to the command that ends it."""

import pytest

import onward
from onward.project.root import find_project
from onward.project.session_log import Session, store_session
from tests.making import start
from tests.transcripts import Claude


@pytest.fixture
def notice(project):
    """The id of a notice about a session on main that has ended."""
    work = Claude(project).asks("Cap the backoff.").edits("client.py").says("The cap is in.")
    ended = Session(
        host="claude-code",
        id=work.id,
        seen=work.time,
        transcript=str(work.path),
        ending="closed",
        branch="main",
    )
    store_session(find_project(project), ended)
    return project.json("resume")["unsaved"][0]["id"]


@pytest.mark.parametrize("skipped", [0, 1], ids=["as the briefing prints it", "as search prints it"])
def test_closing_ends_the_notice(project, notice, skipped):
    assert f"Closed unsaved session [{notice}]" in project.onward("close", notice[skipped:]).stdout
    assert notice not in start(project, host="codex")


@pytest.mark.parametrize(
    ("saver", "branch", "is_ended"),
    [("shown", "main", True), ("shown", "fix", False), ("other", "main", False)],
)
def test_a_session_that_was_shown_it_ends_it_by_saving_on_that_branch(
    project, notice, saver, branch, is_ended
):
    assert notice in start(project, "shown", host="codex")
    project.git("switch", "-qC", branch)
    saved = onward.save("Took the cap over.", project=project, session=saver)
    assert (notice not in start(project, "later", host="codex")) == is_ended
    assert "The cap is in" not in (project / saved.path).read_text()
