"""The index holds the text of projects that opted in, and of what a person asked for."""

import pytest

from onward.actions.doctor import doctor
from onward.actions.forget import forget
from onward.actions.init import init
from onward.actions.purge import purge
from onward.actions.save import save
from onward.actions.sessions import sessions
from onward.actions.show import show_session
from onward.actions.sync import sync
from onward.actions.usage import usage
from onward.index import indexer
from onward.model.ids import session_handle, short
from onward.project.root import find_project
from tests.past import Transcript, found, stored_bytes
from tests.support import new_repository
from tests.team import Team


@pytest.fixture
def diary(tmp_path):
    return new_repository(tmp_path / "diary")


def letter(folder):
    transcript = Transcript(folder, branch="zorblax").user("Draft my letter to Zorblax")
    Transcript(folder, session=transcript.session, subagent="a1").agent("Dear Zorblax")
    return transcript.spend("one", output=5)


def test_other_projects_have_only_their_tokens_counted(project, diary):
    letter(diary)
    own = Transcript(project).user("Add retries")
    indexer.update(find_project(project))
    assert found("retries zorblax", project) == [own.session]
    assert sessions(project=project).total == 1
    assert [day.output for day in usage(project=diary, days=3000).days] == [5]
    assert b"orblax" not in stored_bytes()


@pytest.mark.parametrize("how", ["a search there", "--all", "init", "show"])
def test_what_was_passed_over_is_read_once_it_is_asked_for(project, diary, how):
    session = letter(diary).session
    found("anything", project)
    if how == "init":
        init(project=diary, connect=False)
        indexer.update(find_project(project))
    elif how == "show":
        assert show_session(session_handle("claude-code", session), project=project).turns
    else:
        assert found("zorblax", project if how == "--all" else diary, all_projects=how == "--all")
    assert b"dear zorblax" in stored_bytes()
    assert b"letter to zorblax" in stored_bytes()


def test_one_search_does_not_ask_for_what_is_said_later(project, diary):
    transcript = letter(diary)
    found("zorblax", diary)
    transcript.user("And one to Quuxley")
    found("anything", project)
    assert (b"zorblax" in stored_bytes(), b"quuxley" in stored_bytes()) == (True, False)
    assert found("quuxley", diary) == [transcript.session]


def test_an_agents_search_adds_nothing_before_init(diary, monkeypatch):
    letter(diary)
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "onward init" in diary.onward("search", "zorblax").stderr
    assert b"orblax" not in stored_bytes()


def test_forgetting_a_session_does_not_index_its_neighbours(diary):
    letter(diary)
    forget(Transcript(diary).user("Another").session, project=diary)
    assert b"orblax" not in stored_bytes()


def test_what_is_held_of_other_projects_is_told_and_can_be_removed(project, diary):
    kept, gone = letter(diary), letter(diary)
    own = Transcript(project).user("Add retries")
    found("zorblax", project, all_projects=True)
    gone.path.unlink()
    assert "2 sessions of projects that have not" in str(doctor(project=project).advice)

    listed = purge(project=project, not_opted_in=True)
    assert (listed.projects, listed.sessions) == ([str(diary.path)], 2)
    assert listed.last_sessions == [session_handle("claude-code", gone.session)]
    assert b"zorblax" in stored_bytes()

    purge(project=project, not_opted_in=True, yes=True)
    assert found("retries", project) == [own.session]
    assert b"orblax" not in stored_bytes()
    assert kept.session in found("letter", diary)


@pytest.mark.parametrize("all_projects", [True, False])
@pytest.mark.parametrize("was_indexed", [True, False])
def test_no_search_undoes_a_purge(project, all_projects, was_indexed):
    letter(project)
    if was_indexed:
        found("zorblax", project)
    purge(project=project, all_projects=all_projects, yes=True)
    later = Transcript(project).user("A later letter")
    assert found("letter", project, all_projects=True) == [later.session]
    assert b"orblax" not in stored_bytes()


def test_a_purge_names_the_only_copies_first(tmp_path):
    clone = Team(tmp_path).clone("shop")
    init(project=clone, connect=False)
    save("Synced.", project=clone)
    sync(project=clone)
    unsynced = save("Only here.", project=clone)
    _, gone = letter(clone), letter(clone)
    found("zorblax", clone)
    gone.path.unlink()
    listed = purge(project=clone)
    assert (listed.sessions, listed.last_sessions) == (2, [session_handle("claude-code", gone.session)])
    assert listed.last_handoffs == [short(unsynced.handoff.id)]
