"""What a fork copied is as private as the session that it came from."""

import os
import time

import pytest

from onward.actions.forget import forget
from onward.actions.private import private
from onward.index import connection
from tests.past import Transcript, found, stored_bytes
from tests.sessions.test_forks import fork_of
from tests.support import new_repository
from tests.transcripts import Claude


def parent_in(folder):
    return Claude(folder).asks("Plan the zanzibar trip.").says("The zanzibar plan is done.")


@pytest.mark.parametrize("hide", [private, forget])
@pytest.mark.parametrize("when", ["before the fork", "after indexing", "after the transcripts have gone"])
def test_the_copy_is_in_no_index_or_title(project, hide, when):
    parent = parent_in(project)
    if when == "before the fork":
        hide(parent.id, project=project)
    fork = fork_of(parent).asks("Now add jitter.").edits("jitter.py")
    second = fork_of(fork).asks("And more jitter.")
    if when != "before the fork":
        project.onward("resume")
        assert len(found("zanzibar", project)) == 3
    if when == "after the transcripts have gone":
        for each in (parent, fork, second):
            each.path.unlink()
    if when != "before the fork":
        hide(parent.id, project=project)
    assert set(found("jitter zanzibar", project)) == {fork.id, second.id}
    assert b"anzibar" not in stored_bytes()
    os.unlink(connection.index_path())
    assert found("zanzibar", project) == []


def test_an_unrelated_private_session_costs_a_fork_nothing(project, tmp_path):
    parent = parent_in(project)
    fork = fork_of(parent).asks("Now add jitter.")
    parent.path.unlink()
    elsewhere = Transcript(new_repository(tmp_path / "blog"), at=time.time()).user("Dear diary")
    private(elsewhere.session, project=project)
    assert found("zanzibar", project) == [fork.id]
