import time

from onward.model.record import replace
from onward.model.transcript import Source
from onward.project.root import find_project
from onward.sessions import ownership
from tests.making import start
from tests.support import Folder


def transcript(folder, session="one"):
    time.sleep(0.02)  # files are dated by a coarse clock
    found = Source(host="codex", session=session, path="", modified=time.time(), stamp="", folder=str(folder))
    time.sleep(0.02)
    return found


def stranger_at(path):
    folder = Folder(path)
    folder.git("init", "-q")
    folder.commit("Something else")
    return folder


def belongs_to(project, source):
    return ownership.Owners().place(source).owner in ownership.identities_of(project)


def test_transcripts_follow_a_move_and_a_stranger_gets_only_its_own(project, tmp_path):
    start(project, "hooked", host="codex")
    unhooked = transcript(project / "src")
    project.path.rename(tmp_path / "store")
    store, stranger = find_project(tmp_path / "store"), find_project(stranger_at(project.path))
    ownership.remember_project(stranger)
    hooked, later = transcript(project.path, "hooked"), transcript(project.path, "later")
    assert str(project.path) in ownership.folders_of(store)
    assert [belongs_to(store, each) for each in (hooked, unhooked, later)] == [True, True, False]
    assert [belongs_to(stranger, each) for each in (hooked, unhooked, later)] == [
        False,
        False,
        True,
    ]


def test_a_session_older_than_the_clone_is_no_later_strangers(project, tmp_path):
    old = replace(transcript(project.path), modified=1.0)
    ownership.remember_project(find_project(project))
    project.path.rename(tmp_path / "store")
    projects = find_project(tmp_path / "store"), find_project(stranger_at(project.path))
    assert [belongs_to(each, old) for each in projects] == [True, False]
