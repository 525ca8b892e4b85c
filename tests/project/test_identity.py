import shutil

import pytest

from onward.actions.init import init
from onward.project.git import lineage
from onward.project.identity import identity, keep_identity
from onward.project.root import find_project
from onward.sessions import ownership
from tests.support import Folder, new_repository


def name(folder):
    return identity(find_project(folder))


def stranger_at(path):
    folder = Folder(path)
    folder.git("init", "-q")
    folder.commit("Something else")
    return folder


def test_it_is_the_same_before_init_after_a_move_through_a_link_and_in_a_work_tree(repo, tmp_path):
    before = name(repo)
    repo.path.rename(tmp_path / "store")
    store = Folder(tmp_path / "store")
    (tmp_path / "link").symlink_to(store.path)
    store.git("worktree", "add", "-qb", "fix", tmp_path / "fix")
    ownership.remember_project(find_project(store))
    assert not (store / ".git/onward").exists()
    init(project=store, connect=False)
    assert {name(tmp_path / folder) for folder in ("store", "link", "fix")} == {before}
    assert name(new_repository(repo.path)) not in ("", before)


def test_it_differs_for_a_repository_made_on_the_same_inodes(repo):
    before = name(repo)
    shutil.rmtree(repo)
    assert name(new_repository(repo.path)) != before


@pytest.mark.parametrize("is_plain", [False, True])
def test_once_kept_it_survives_a_move_to_another_disk(tmp_path, is_plain):
    folder = Folder(tmp_path / "shop") if is_plain else new_repository(tmp_path / "shop")
    init(project=folder, connect=False)
    keep_identity(find_project(folder))
    shutil.copytree(folder, tmp_path / "store", copy_function=shutil.copy)
    assert name(tmp_path / "store") == name(folder) != ""


def test_a_plain_folder_keeps_it_when_git_comes(tmp_path):
    folder = Folder(tmp_path / "shop")
    assert name(folder) == ""
    init(project=folder, connect=False)
    before = name(folder)
    folder.git("init", "-q")
    assert name(folder) == before != ""


def test_clones_share_a_lineage_even_on_an_orphan_branch(repo, tmp_path):
    first = repo.git("rev-parse", "HEAD")
    repo.commit()
    repo.git("clone", "-q", ".", tmp_path / "clone")
    repo.git("checkout", "-q", "--orphan", "pages")
    repo.commit("Pages")
    assert lineage(find_project(repo)) == lineage(find_project(tmp_path / "clone")) == first
    assert name(repo) != name(tmp_path / "clone")
