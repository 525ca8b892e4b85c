"""Whose a session is, and whether its text may be kept."""

import json
import os
import shutil
import time
from itertools import pairwise
from pathlib import Path

import pytest

from onward.actions.init import init
from onward.actions.purge import purge
from onward.actions.save import save
from onward.actions.sessions import sessions
from onward.actions.usage import usage
from onward.index import connection, maintenance
from onward.project.identity import identity
from onward.project.root import find_project
from onward.sessions import privacy, store
from onward.system.user_dirs import config_path, data_path
from tests.past import Transcript, found, index_everything, stored_bytes
from tests.support import Folder, new_repository
from tests.transcripts import Claude


def stranger_at(path):
    time.sleep(0.02)  # files are dated by a coarse clock
    folder = Folder(path)
    folder.git("init", "-q")
    folder.commit("Something else")
    return folder


def hook_sees(folder, transcript):
    payload = {"session_id": transcript.session, "transcript_path": str(transcript.path)}
    folder.hook(
        "claude-code",
        {"hook_event_name": "SessionStart", "source": "startup", "cwd": str(folder.path), **payload},
    )


@pytest.mark.parametrize("kind", ["repository", "opted in", "plain folder"])
def test_history_follows_a_move_and_a_stranger_inherits_nothing(tmp_path, kind):
    shop = Folder(tmp_path / "shop") if kind == "plain folder" else new_repository(tmp_path / "shop")
    if kind != "repository":
        init(project=shop, connect=False)
    indexed = Transcript(shop).user("walrus one").session
    assert found("walrus", shop) == [indexed]
    unread = Transcript(shop).user("walrus two").session
    shop.path.rename(tmp_path / "store")
    stranger = stranger_at(shop.path)
    own = Transcript(stranger).user("walrus three").session
    assert found("walrus", stranger) == [own]
    assert set(found("walrus", tmp_path / "store")) == {indexed, unread}


def test_a_session_that_only_hooks_saw_follows_a_move_and_a_removed_work_tree(project, tmp_path):
    project.git("worktree", "add", "-qb", "fix", tmp_path / "fix")
    seen = {folder: Transcript(folder) for folder in (project, Folder(tmp_path / "fix"))}
    for folder, transcript in seen.items():
        hook_sees(folder, transcript)
    project.git("worktree", "remove", "--force", tmp_path / "fix")
    project.path.rename(tmp_path / "store")
    stranger = stranger_at(project.path)
    ours = {transcript.user("walrus").session for transcript in seen.values()}
    assert found("walrus", stranger) == []
    assert set(found("walrus", tmp_path / "store")) == ours


def test_a_folders_sessions_stay_its_own_when_it_becomes_a_repository_and_moves(tmp_path):
    shop = Folder(tmp_path / "shop")
    session = Transcript(shop).user("walrus").session
    assert found("walrus", shop) == found("walrus", stranger_at(shop.path)) == [session]
    assert found("walrus", shop.path.rename(tmp_path / "store")) == [session]


def test_a_second_clone_at_the_same_path_keeps_the_sessions_and_the_last_copy_of_the_handoffs(
    project, tmp_path
):
    save("The walrus is next", project=project)
    Transcript(project).user("walrus")
    before = set(found("walrus", project))
    project.git("clone", "-q", "--bare", ".", tmp_path / "origin")
    shutil.rmtree(project)
    Folder(tmp_path).git("clone", "-q", "origin", "shop")
    assert set(found("walrus", project)) == before
    init(project=project, connect=False)
    save("Something new", project=project)
    assert set(found("walrus", project)) == before
    assert len(before) == 2
    Folder(tmp_path).git("clone", "-q", "origin", "elsewhere")
    assert found("walrus", tmp_path / "elsewhere") == []


def test_a_session_belongs_where_it_started(repo, tmp_path):
    other = stranger_at(tmp_path / "other")
    transcript = Transcript(repo).user("walrus")
    transcript.folder = str(other.path)
    transcript.user("walrus again")
    Transcript(other, session=transcript.session, subagent="a1").agent("walrus too")
    assert (found("walrus", repo), found("walrus", other)) == ([transcript.session], [])
    assert sessions(project=repo).sessions[0].folder == str(repo.path)


def test_a_second_profiles_transcripts_are_read_where_the_hook_saw_them(project, home):
    transcript = Transcript(project).user("walrus")
    Transcript(project, session=transcript.session, subagent="a1").agent("narwhal")
    (home / ".claude").rename(home / "work-profile")
    transcript.path = home / "work-profile" / transcript.path.relative_to(home / ".claude")
    hook_sees(project, transcript)
    assert found("walrus", project) == found("narwhal", project) == [transcript.session]
    transcript.user("pelican")
    assert found("pelican", project) == [transcript.session]


def exclude(*folders):
    Path(config_path()).parent.mkdir(parents=True, exist_ok=True)
    Path(config_path()).write_text(f"exclude = {[os.fspath(folder) for folder in folders]}")


def spent(folder):
    return sum(day.output for day in usage(project=folder).days)


@pytest.mark.parametrize("was_indexed", [False, True])
def test_a_private_session_keeps_its_token_counts_and_no_text(tmp_path, was_indexed):
    transcript = Transcript(tmp_path, branch="zanzibar", at=time.time() - 99).user("The zanzibar plan")
    transcript.spend("one", output=5)
    if was_indexed:
        index_everything()
    privacy.mark_private("claude-code", transcript.session)
    assert spent(tmp_path) == 5
    call = {"type": "tool_use", "id": "waits", "name": "Bash", "input": {"command": "grep zanzibar"}}
    transcript.spend("two", output=7).append(transcript.line("assistant", [call]))
    assert spent(tmp_path) == 12
    assert b"anzibar" not in stored_bytes()
    assert sessions(project=tmp_path).total == 0


def test_excluding_a_folder_erases_whatever_worked_there_until_it_is_let_in_again(project, tmp_path):
    save("The zanzibar plan", project=project)
    visitor, other = (
        Transcript(Folder(tmp_path / "a")).user("zanzibar"),
        Transcript(tmp_path / "b").user("walrus"),
    )
    helper = Transcript(project, session=visitor.session, subagent="a1").agent("I looked there")
    before = found("zanzibar", project, all_projects=True)
    exclude(project)
    maintenance.erase_barred()
    assert b"anzibar" not in stored_bytes()
    visitor.user("More zanzibar")
    helper.agent("zanzibar")
    assert found("zanzibar walrus", project, all_projects=True) == [other.session]
    assert b"anzibar" not in stored_bytes()
    exclude()
    assert set(found("zanzibar", project, all_projects=True)) == set(before)
    assert len(before) == 2


def test_erasing_a_project_reaches_an_index_that_was_set_aside(project, tmp_path):
    save("The zanzibar plan", project=project)
    transcript, other = Transcript(project).user("zanzibar"), Transcript(tmp_path).user("walrus")
    found("walrus", project, all_projects=True)
    other.path.unlink()
    with open(connection.index_path(), "r+b") as file:
        file.write(b"X")
    assert len(found("zanzibar", project)) == 2
    assert connection.damaged_copies()
    purge(project=project, yes=True)
    transcript.user("More zanzibar")
    assert found("walrus zanzibar", tmp_path, all_projects=True) == [other.session]
    assert b"anzibar" not in stored_bytes()


def test_an_index_that_is_found_damaged_while_erasing_is_not_kept(tmp_path):
    secret, other = Transcript(tmp_path).user("zanzibar"), Transcript(tmp_path).user("walrus")
    index_everything()
    other.path.unlink()
    with open(connection.index_path(), "r+b") as file:
        file.write(b"X")
    privacy.mark_private("claude-code", secret.session)
    maintenance.erase_barred()
    assert b"anzibar" not in stored_bytes()
    assert found("walrus", tmp_path) == [other.session]


def test_sessions_are_shown_and_reopened_where_their_project_is_now(project, tmp_path):
    def places(folder):
        listed = sessions(project=folder).sessions
        assert all(each.folder in each.reopen for each in listed)
        return sorted(each.folder for each in listed)

    (project / "api").mkdir()
    Transcript(project).user("Feed the walrus")
    assert places(project) == [str(project.path)]
    Transcript(project / "api").user("Wash the walrus")
    for here, there in pairwise([project.path, tmp_path / "store", tmp_path / "mall", project.path]):
        here.rename(there)
        assert places(there) == [str(there), str(there / "api")]


def test_a_session_that_goes_on_to_an_excluded_folder_is_dropped(project, tmp_path):
    exclude(tmp_path / "client")
    visitor = Claude(project.path).asks("Compare the zanzibar plans")
    assert found("zanzibar", project) == [visitor.id]
    visitor.asks("Now theirs", cwd=str(tmp_path / "client")).asks("And back again")
    assert found("zanzibar", project) == []
    assert b"anzibar" not in stored_bytes()


def test_a_copy_is_no_move(project, tmp_path):
    Transcript(project).user("Feed the walrus")
    [before] = sessions(project=project).sessions
    assert sessions(project=shutil.copytree(project.path, tmp_path / "copy")).sessions == [before]


@pytest.mark.parametrize("fault", ["deleted", "overwritten"])
def test_a_lost_store_is_refilled_from_the_index(project, tmp_path, fault):
    gone = Transcript(project).user("Feed the walrus")
    private = Transcript(project).user("The zanzibar walrus")
    privacy.mark_private("claude-code", private.session)
    assert found("walrus", project) == [gone.session]
    gone.path.unlink()
    moved = project.path.rename(tmp_path / "store")
    stranger = stranger_at(project.path)
    if fault == "deleted":
        os.unlink(store.store_path())
    else:
        Path(store.store_path()).write_bytes(b"garbage" * 999)

    assert (found("walrus", stranger), found("walrus", moved)) == ([], [gone.session])
    refilled = store.load("claude-code", gone.session)
    assert (refilled.owner, refilled.title) == (identity(find_project(moved)), "Feed the walrus")
    assert b"anzibar" not in stored_bytes()


def test_the_store_gives_the_title_and_the_index_keeps_its_own_up_to_date(tmp_path):
    def titles():
        return [each.title for each in sessions(project=tmp_path).sessions]

    transcript = Transcript(tmp_path).user("Feed the walrus")
    assert titles() == ["Feed the walrus"]
    transcript.append(json.dumps({"type": "custom-title", "customTitle": "Zoo chores"}) + "\n")
    assert titles() == ["Zoo chores"]
    store.register([store.Session(host="claude-code", id=transcript.session, title="From the digest")])
    transcript.user("And wash it")
    assert titles() == ["From the digest"]


def test_a_session_that_only_a_hook_places_obeys_exclude(project):
    transcript = Transcript(project)
    transcript.folder = ""
    transcript.user("The zanzibar plan")
    index_everything()
    exclude(project)
    index_everything()
    hook_sees(project, transcript)
    assert found("zanzibar", project, all_projects=True) == []
    assert b"anzibar" not in stored_bytes()


def test_a_project_that_is_moved_into_an_excluded_folder_takes_its_sessions_along(project, tmp_path):
    clients = Folder(tmp_path / "clients")
    exclude(clients)
    transcript = Transcript(project).user("The zanzibar plan")
    assert found("zanzibar", project) == [transcript.session]
    project.path.rename(clients / "shop")
    assert found("zanzibar", clients / "shop", all_projects=True) == []
    assert b"anzibar" not in stored_bytes()


@pytest.mark.parametrize("lost", [["sessions.sqlite3"], ["sessions.sqlite3", "index.sqlite3"]])
@pytest.mark.parametrize("has_successor", [False, True])
def test_they_stay_excluded_whatever_is_lost_or_takes_the_old_place(project, tmp_path, lost, has_successor):
    clients, elsewhere = Folder(tmp_path / "clients"), Folder(tmp_path / "elsewhere")
    exclude(clients)
    Transcript(project).user("The zanzibar plan")
    assert found("zanzibar", project)
    moved = project.path.rename(clients / "shop")
    assert found("zanzibar", moved) == []
    for name in lost:
        os.unlink(data_path(name))
    expected = (
        [Transcript(stranger_at(project.path)).user("A zanzibar blog").session] if has_successor else []
    )
    for folder in (elsewhere, moved):
        assert found("zanzibar", folder, all_projects=True) == expected
    assert b"anzibar plan" not in stored_bytes()
