import shutil

import pytest

from onward.actions.init import init
from onward.actions.save import save
from onward.actions.sync import sync
from onward.sessions.store import every_session, known_projects
from tests.actions.test_private import event, secret_session
from tests.past import Transcript, found
from tests.support import Folder, new_repository
from tests.team import Team, add_work_tree, files_holding, summaries


def used(folder):
    init(project=folder, connect=False)
    save("Off to zanzibar.", project=folder, active=["Visit zanzibar"])
    transcript = secret_session(folder)
    event(folder, "SessionStart", "reader")
    assert len(found("zanzibar", folder)) == 2
    return transcript


@pytest.mark.parametrize("answer", ["", "n\n"])
def test_it_lists_and_asks_first(project, answer):
    path = save("Kept.", project=project).path
    assert str(project / ".onward/handoffs") in project.onward("purge", stdin=answer, status=1).stdout
    assert str(project / path) in project.json("purge")["removed"]
    assert (project / path).exists()


@pytest.mark.parametrize("kind", ["clone", "plain folder"])
def test_a_project_goes_and_its_neighbour_stays(tmp_path, home, kind):
    folder = Team(tmp_path).clone("shop") if kind == "clone" else Folder(tmp_path / "plain")
    transcript, trees = used(folder), [folder]
    if kind == "clone":
        save("Back from zanzibar.", project=(linked := add_work_tree(folder, "linked")))
        sync(project=folder)
        trees.append(linked)
    neighbour = Transcript(blog := new_repository(tmp_path / "blog")).user("Write about the walrus.")
    assert found("walrus", blog)

    listed = folder.onward("purge", stdin="y\n").stdout

    assert files_holding("zanzibar", *trees, home) == [transcript.path]
    assert not any((tree / name).exists() for tree in trees for name in (".onward", ".git/onward"))
    assert ("git push origin --delete refs/onward/handoffs" in listed) == (kind == "clone")
    assert kind != "clone" or folder.git("for-each-ref", "refs/onward") == ""
    assert found("zanzibar", folder) == []
    assert found("walrus", blog) == [neighbour.session]


@pytest.mark.parametrize("kind", ["clone", "plain folder"])
def test_the_records_of_its_places_and_sessions_go_and_a_neighbours_stay(tmp_path, kind):
    first = tmp_path / "first-place"
    used(new_repository(first) if kind == "clone" else Folder(first))
    blog = new_repository(tmp_path / "blog")
    init(project=blog, connect=False)
    event(blog, "SessionStart", "blogger")
    event(moved := Folder(first.rename(tmp_path / "second-place")), "SessionStart", "later")

    moved.onward("purge", "--yes")

    assert [each.root for each in known_projects().values()] == [str(tmp_path / "blog")]
    assert [each.id for each in every_session()] == ["blogger"]


def test_it_spares_what_the_user_wrote_or_git_tracks(repo):
    init(project=repo, tracked=True, root_documents=True, connect=False)
    tracked = save("Committed.", project=repo).path
    repo.commit()
    untracked = save("Not committed.", project=repo).path
    own = [".onward/ideas.md", ".onward/handoffs/README.md", ".onward/NOTES.md", ".git/onward/config.toml"]
    own.append(".onward/draft.tmp")
    for name in own:
        repo.write(name, "# Mine\n")
    kept = {name: (repo / name).read_bytes() for name in (*own, tracked, "NOTES.md", ".onward/config.toml")}
    assert set(repo.json("purge", "--yes")["kept"]) >= {str(repo / name) for name in kept}
    assert {name: (repo / name).read_bytes() for name in kept} == kept
    assert not (repo / untracked).exists()


def test_all_leaves_only_marks_once_the_hosts_are_disconnected(repo, tmp_path, home):
    blog = new_repository(tmp_path / "blog")
    transcripts = [used(folder).path for folder in (repo, blog)]
    (settings := home / ".claude/settings.json").write_text('{"hooks": {}}')
    repo.onward("connect", "claude-code")
    Folder(tmp_path / "elsewhere").onward("purge", "--all", "--yes")
    assert set(files_holding("zanzibar", repo, blog, home)) == set(transcripts)
    repo.onward("disconnect")
    assert settings.read_text() == '{"hooks": {}}'
    repo.onward("purge", "--all", "--yes")
    assert [path.name for path in (home / ".local/share/onward").iterdir()] == ["purged"]


def test_the_listing_names_the_only_copies_and_other_projects(project, tmp_path):
    transcript = Transcript(blog := new_repository(tmp_path / "blog")).user("Write about the walrus.")
    handle = blog.json("search", "walrus")["results"][0]["id"]
    transcript.path.unlink()
    listed = project.onward("purge", "--not-opted-in", stdin="y\n").stdout
    assert f"1 session with no transcript left: {handle}" in listed
    assert str(blog.path) in listed
    assert "no such text" in project.onward("purge", "--not-opted-in").stdout


@pytest.mark.parametrize("scope", [[], ["--all"]])
@pytest.mark.parametrize("is_forgotten_first", [True, False])
def test_undoing_a_purge_leaves_a_forgotten_session_out(project, home, scope, is_forgotten_first):
    forgotten, purged = (Transcript(project).user(f"Feed the {each} walrus") for each in ("old", "young"))
    assert len(found("walrus", project)) == 2
    commands = [["purge", "--yes", *scope], ["forget", forgotten.session]]
    for command in reversed(commands) if is_forgotten_first else commands:
        project.onward(*command)
    assert found("walrus", project) == []
    shutil.rmtree(home / ".local/share/onward/purged")
    assert found("walrus", project) == [purged.session]


@pytest.mark.parametrize("tracked", [False, True])
def test_a_forgotten_handoff_does_not_come_back_from_git_after_a_purge(tmp_path, tracked):
    clone = Team(tmp_path, tracked=tracked).clone("first")
    saved = save("Off to zanzibar.", project=clone).handoff.id
    if tracked:
        clone.commit()
    else:
        sync(project=clone)
    clone.onward("forget", saved)
    said = clone.onward("purge", "--yes").stdout
    clone.git("reset", "-q", "--hard")
    init(project=clone, connect=False)
    sync(project=clone)
    assert summaries(clone) == []
    assert "forgotten handoff from coming back" in said


def test_the_listing_for_all_names_the_folders_that_never_opted_in(project, tmp_path):
    Transcript(blog := new_repository(tmp_path / "blog")).user("Write about the walrus.")
    assert found("walrus", blog)
    assert f"    {blog.path}\n" in project.onward("purge", "--all", "--yes").stdout
