"""Sessions that open with a copy of another's history, as Claude's desktop app makes on reopening one."""

from datetime import UTC, datetime

import pytest

import onward
from onward.actions.forget import forget
from onward.actions.private import private
from tests.sessions.sessions import commits, on_disk, recovered, start, stored, told
from tests.transcripts import Claude, lines


@pytest.fixture
def parent(project):
    return (
        Claude(project).asks("Cap the backoff. Never touch zanzibar.").edits("client.py").says("Half done.")
    )


def fork_of(parent):
    fork = Claude(parent.folder, at=parent.time + 60)
    queued = datetime.fromtimestamp(fork.time, UTC).isoformat()
    opening = {"type": "queue-operation", "operation": "enqueue", "timestamp": queued}
    fork.path.write_bytes(lines(opening) + parent.path.read_bytes())
    fork.last = parent.last
    return fork


def unsaved(project):
    return [work.session for work in recovered(project).unsaved]


def test_a_fork_that_works_on_tells_the_whole_story_once(project, parent):
    fork = fork_of(parent).asks("Now add jitter.").edits("jitter.py")
    assert unsaved(project) == [fork.id]
    assert "Never touch zanzibar." in told(project)
    on_disk(parent), on_disk(fork)
    assert "Uncommitted: jitter.py, client.py" in told(project)


def test_a_fork_that_finishes_the_work_ends_the_notice(project, parent):
    commits(fork_of(parent).asks("Commit it.").edits("client.py")).says("Committed.")
    assert unsaved(project) == []


def test_a_question_on_the_side_leaves_the_work_to_the_parent(project, parent):
    fork_of(parent).asks("Would a template be better?").says("No.")
    assert [work.session for work in recovered(project).sessions] == [parent.id]


def test_a_parent_that_goes_on_shares_a_thread_with_its_fork(project, parent):
    fork = fork_of(parent).asks("Try jitter instead.").edits("jitter.py")
    parent.asks("Now test it.").edits("test_client.py")
    [work] = recovered(project).unsaved
    assert sorted(work.sessions) == sorted([parent.id, fork.id])
    assert "Try jitter instead." in told(project)
    assert "Now test it." in told(project)


def test_a_fork_that_died_at_once_tells_what_it_copied(project, parent):
    fork = fork_of(parent).asks("Go on")
    parent.path.unlink()
    assert unsaved(project) == [fork.id]
    assert "Never touch zanzibar." in told(project)


@pytest.mark.parametrize("hide", [private, forget])
@pytest.mark.parametrize("is_digested_first", [True, False])
def test_what_it_copied_of_a_hidden_session_is_not_digested(project, parent, hide, is_digested_first):
    fork = fork_of(parent).asks("Now add jitter.").edits("jitter.py")
    if is_digested_first:
        assert "zanzibar" in onward.resume(project=project).text
    hide(parent.id, project=project)
    assert "Now add jitter." in (briefing := start(project))
    fork.edits("more.py")
    assert "zanzibar" not in briefing + start(project, session="third") + stored(project)
