"""What a fork copied is as private as the session that it came from."""

import json
import os
import time

import pytest

from onward.actions.forget import forget
from onward.actions.private import private
from onward.index import connection
from onward.model.times import to_iso
from tests.actions.test_private import exclude
from tests.past import MARCH_4, Transcript, found, stored_bytes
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


def pi_session(home, name, folder, began, turns, parent=None):
    header = {"type": "session", "version": 3, "id": name, "cwd": str(folder), "timestamp": to_iso(began)}
    if parent:
        header["parentSession"] = str(parent)
    records = [header]
    for number, (moment, text) in enumerate(turns):
        message = {"role": "user", "content": [{"type": "text", "text": text}]}
        place = {"id": f"m{number}", "parentId": f"m{number - 1}" if number else None}
        records.append({"type": "message", **place, "timestamp": to_iso(moment), "message": message})
    path = home / f".pi/agent/sessions/--any--/2026-03-04T09-15-00-000Z_{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.mark.parametrize("is_excluded_first", [True, False])
@pytest.mark.parametrize(("parents_id", "forks_id"), [("aaaa", "bbbb"), ("bbbb", "aaaa")])
def test_a_fork_into_another_project_obeys_its_parents_exclusion(
    project, home, tmp_path, is_excluded_first, parents_id, forks_id
):
    client = new_repository(tmp_path / "client")
    copied = [(MARCH_4 + 1, "Plan the zanzibar trip")]
    parent = pi_session(home, parents_id, client.path, MARCH_4, copied)
    pi_session(home, forks_id, project.path, MARCH_4 + 60, [*copied, (MARCH_4 + 61, "Add jitter")], parent)
    if not is_excluded_first:
        assert found("zanzibar", project) == [forks_id]
    exclude(home, client.path)
    assert found("jitter", project) == [forks_id]
    assert b"anzibar" not in stored_bytes()
