import pytest

from onward.actions.forget import forget
from onward.actions.init import init
from onward.actions.save import save
from onward.actions.sync import sync
from onward.model.errors import OnwardError
from onward.model.ids import short
from onward.project import git
from tests.support import Folder
from tests.team import REF, Team, last_id, summaries


@pytest.fixture
def private(tmp_path):
    remote = Folder(tmp_path / "private.git")
    remote.git("init", "-q", "--bare")
    return str(remote.path)


def started(path):
    folder = Folder(path)
    folder.git("init", "-q")
    folder.commit(f"Start {folder.path.name}")
    init(project=folder, connect=False)
    save(f"On {folder.path.name}.", project=folder, agent=folder.path.name)
    return folder


def clone_of(folder, *options):
    path = folder.path.with_name(f"{folder.path.name}-clone")
    folder.git("clone", "-q", *options, folder.path.as_uri(), path)
    init(project=path, connect=False)
    return Folder(path)


def sync_unnamed(folder, remote, monkeypatch):
    """As the first release did, whose commits name no project."""
    with monkeypatch.context() as patch:
        patch.setattr(git, "lineage", lambda _: "")
        sync(project=folder, remote=remote)


def test_two_projects_share_a_remote_and_stay_apart(tmp_path, private):
    shop, blog = started(tmp_path / "shop"), started(tmp_path / "blog")
    clones = [clone_of(shop), clone_of(blog)]
    for folder in (shop, blog, *clones, shop, blog):
        sync(project=folder, remote=private)
    assert [summaries(folder) for folder in (shop, blog, *clones)] == [["On shop."], ["On blog."]] * 2


def test_they_stay_apart_when_that_remote_has_a_branch_of_its_own(tmp_path, private):
    started(tmp_path / "readme").git("push", "-q", private, "HEAD:main")
    shop, blog = started(tmp_path / "shop"), started(tmp_path / "blog")
    for folder in (shop, blog):
        folder.git("remote", "add", "--fetch", "private", private)
    for folder in (shop, blog, shop):
        sync(project=folder, remote="private")
    assert (summaries(shop), summaries(blog)) == (["On shop."], ["On blog."])


def test_a_ref_that_names_no_project_opens_for_its_own_and_refuses_another(tmp_path, private, monkeypatch):
    shop, blog = started(tmp_path / "shop"), started(tmp_path / "blog")
    sync_unnamed(shop, private, monkeypatch)
    with pytest.raises(OnwardError, match="another project's"):
        sync(project=blog, remote=private)
    sync(project=(clone := clone_of(shop)), remote=private)
    assert (summaries(clone), summaries(blog)) == (["On shop."], ["On blog."])


def test_a_shallow_clone_and_a_rewritten_history_keep_their_ref(tmp_path, private):
    shop = started(tmp_path / "shop")
    shop.commit()
    save("Later.", project=shop)
    sync(project=shop, remote=private)
    sync(project=(shallow := clone_of(shop, "--depth=1")), remote=private)
    shop.git("checkout", "-q", "--orphan", "rewritten")
    shop.commit("Start again")
    shop.git("branch", "-M", "main")
    save("Rewritten.", project=shop, agent="other")
    for folder in (shop, shallow):
        sync(project=folder, remote=private)
    assert summaries(shallow) == ["Later.", "On shop.", "Rewritten."]


def test_forget_names_the_remote_and_ref_that_were_used(tmp_path, private):
    shop, blog = started(tmp_path / "shop"), started(tmp_path / "blog")
    shop.git("remote", "add", "private", private)
    sync(project=shop, remote="private")
    sync(project=blog, remote=private)
    [sentence] = forget(last_id(shop), project=shop).still_held
    assert f"git push private --delete {REF}" in sentence
    [sentence] = forget(last_id(blog), project=blog).still_held
    assert f"git push {private} --delete refs/onward/projects/" in sentence


def test_text_that_an_old_clone_puts_back_is_announced(tmp_path):
    team = Team(tmp_path)
    mine, old = team.clone("mine"), team.clone("old")
    secret = save("Off to zanzibar.", project=mine).handoff.id
    for folder in (mine, old):
        sync(project=folder)
    forget(secret, project=mine)
    mine.git("push", "-q", "origin", "--delete", REF)
    sync(project=old)
    [problem] = sync(project=mine).problems
    assert short(secret) in problem
    assert sync(project=mine).problems == []

    sync(project=old)
    mine.git("push", "-q", "origin", "--delete", REF)
    assert [sync(project=folder).problems for folder in (mine, old)] == [[], []]
    assert "zanzibar" not in team.remote.git("log", "-p", REF)


def test_an_overgrown_ref_is_named_and_not_the_other_projects(tmp_path, private, monkeypatch):
    first, second = started(tmp_path / "shop"), started(tmp_path / "blog")
    for folder in (first, second):
        sync(project=folder, remote=private)
    monkeypatch.setattr("onward.sync.remote.MOST_MONTHS", 0)
    with pytest.raises(OnwardError, match=r"refs/onward/projects/\w+ holds over"):
        sync(project=second, remote=private)
