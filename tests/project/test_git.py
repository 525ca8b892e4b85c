"""Git is asked, its settings change nothing, and its failure is no answer."""

import json
import os
import shutil
import zlib

import pytest

import onward
from onward.project import git
from onward.project.config import load_config
from onward.project.root import find_project
from tests.making import start
from tests.support import Folder, new_repository

REFUSED = "GIT_TEST_ASSUME_DIFFERENT_OWNER"  # git's own switch for what a chown does


def endings(project):
    return [(each["branch"], each["how"]) for each in onward.resume(project=project).ended]


@pytest.fixture
def feature(project):
    project.git("switch", "-qc", "feat")
    project.commit("Work", {"a.py": "1\n"})
    onward.save("Half way.", project=project, active=["Add jitter"])
    project.git("switch", "-q", "main")
    return project


@pytest.mark.parametrize(("variable", "value"), [(REFUSED, "1"), ("PATH", "nowhere")])
def test_a_failure_ends_nothing_and_is_not_remembered(feature, monkeypatch, variable, value):
    feature.git("merge", "-q", "--no-ff", "--no-edit", "feat")
    feature.git("branch", "-qd", "feat")
    with monkeypatch.context() as patch:
        patch.setenv(variable, value)
        with pytest.raises(git.GitError):
            git.Refs(find_project(feature))
        assert git.current_branch(find_project(feature)) == "main"
        assert endings(feature) == []
        assert "on feat" in onward.resume(project=feature).text
    assert endings(feature) == [("feat", "merged")]


def test_work_saved_while_git_refuses_belongs_to_its_branch(feature, monkeypatch):
    feature.git("switch", "-q", "feat")
    monkeypatch.setenv(REFUSED, "1")
    assert onward.save("More.", project=feature).handoff.branch == "feat"


@pytest.mark.parametrize("is_released", [False, True])
def test_an_ending_survives_pruning_a_copy_and_the_loss_of_caches(feature, tmp_path, is_released):
    feature.git("merge", "-q", "--squash", "feat")
    feature.commit("Squashed")
    feature.git("branch", "-qD", "feat")
    assert endings(feature) == [("feat", "merged")]
    feature.commit("Later", {"a.py": "2\n"})
    feature.git("reflog", "expire", "--expire=now", "--all")
    feature.git("gc", "-q", "--prune=now")
    if is_released:
        history = json.loads((feature / ".git/onward/branch-history.json").read_text())
        content = json.dumps([[1, "1:2:0"], {"branches": history["branches"], "renames": []}]).encode()
        feature.write(".git/onward/branches.json", b"%d\n%b" % (zlib.crc32(content), content))
        (feature / ".git/onward/branch-history.json").unlink()
    shutil.copytree(feature, tmp_path / "copy", ignore=shutil.ignore_patterns("local"))
    assert endings(tmp_path / "copy") == [("feat", "merged")]


def test_a_partial_clone_fetches_nothing_and_misses_no_squash(tmp_path):
    upstream = new_repository(tmp_path / "upstream")
    lines = "".join(f"{number}\n" for number in range(50))
    upstream.commit("One", {"a.py": lines})
    upstream.git("config", "uploadpack.allowFilter", "true")
    upstream.git("clone", "-q", "--filter=blob:none", upstream.path.as_uri(), tmp_path / "clone")
    clone = Folder(tmp_path / "clone")
    onward.init(project=clone, connect=False)
    clone.git("switch", "-qc", "feat")
    clone.commit("Work", {"a.py": f"{lines}more\n"})
    clone.git("push", "-q", "origin", "feat")
    onward.save("Half way.", project=clone, active=["Add jitter"])
    upstream.commit("Other", {"a.py": f"first\n{lines}"})
    upstream.git("merge", "-q", "--squash", "feat")
    upstream.commit("Squashed")
    clone.git("fetch", "-q")
    objects = clone.git("count-objects", "-v")
    assert "Add jitter" in start(clone)
    assert clone.git("count-objects", "-v") == objects
    clone.git("switch", "-q", "main")
    clone.git("pull", "-q")
    assert endings(clone) == [("feat", "merged")]


def test_no_setting_or_variable_changes_what_git_prints(repo, monkeypatch, tmp_path):
    repo.commit("Café", {"é.py": "1\n", "z.py": "1\n"})
    repo.write("new.py", "")
    repo.write("z.py", "2\n")
    questions = [("log", "-p"), ("diff",), ("status", "--porcelain"), ("ls-files", "--", "*.py")]
    expected = [git.text(str(repo.path), *question) for question in questions]
    settings = {
        "color.diff": "always",
        "core.quotePath": "true",
        "diff.external": "false",
        "diff.noprefix": "true",
        "diff.orderFile": "missing",
        "format.pretty": "oneline",
        "i18n.logOutputEncoding": "latin1",
        "log.decorate": "full",
        "log.showRoot": "false",
        "status.showUntrackedFiles": "no",
    }
    for key, value in settings.items():
        repo.git("config", key, value)
    monkeypatch.setenv("GIT_DIR", str(tmp_path))
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    assert [git.text(str(repo.path), *question) for question in questions] == expected


def test_a_signature_is_no_part_of_a_files_name(project):
    project.git("switch", "-qc", "feat")
    project.commit("Work", {"a.py": "1\n"})
    header, message = project.git("cat-file", "commit", "HEAD").split("\n\n")
    signature = "gpgsig -----BEGIN SSH SIGNATURE-----\n x\n -----END SSH SIGNATURE-----"
    path = project.write(".git/signed", f"{header}\n{signature}\n\n{message}\n")
    project.git("reset", "-q", project.git("hash-object", "-w", "-t", "commit", path))
    project.git("config", "log.showSignature", "true")
    assert [file.path for file in onward.save("Half way.", project=project).handoff.files] == ["a.py"]


def test_the_user_follows_an_included_file(project, home):
    project.git("config", "include.path", str(home / "work.inc"))
    assert onward.save("One", project=project).handoff.user == "tester"
    (home / "work.inc").write_text("[user]\nname = Work Name\n")
    assert onward.save("Two", project=project).handoff.user == "Work Name"


def test_commits_are_counted_on_a_symbolic_branch(project):
    project.git("symbolic-ref", "refs/heads/master", "refs/heads/main")
    project.git("checkout", "-q", "master")
    onward.save("Half way.", project=project)
    project.commit()
    project.commit()
    assert onward.resume(project=project).notes[0]["stale"] == ["2 commits"]


def test_a_sandboxs_mount_points_are_not_uncommitted_files(repo):
    os.chmod(repo.write(".bashrc", ""), 0o444)
    repo.write("pkg/__init__.py", "")
    assert git.uncommitted(find_project(repo)) == ["pkg/__init__.py"]


def test_an_opt_in_from_before_git_survives_git_clean(tmp_path):
    folder = Folder(tmp_path / "new")
    onward.init(project=folder, connect=False)
    onward.save(project=folder, decided=["Use UTC"])
    folder.git("init", "-q")
    folder.commit()
    start(folder)
    folder.git("clean", "-fdxq")
    assert "Use UTC" in start(folder, "two")


def budget(folder):
    return load_config(find_project(folder)).budget


def test_an_untracked_config_holds_in_another_work_tree_and_after_git_clean(project, tmp_path):
    project.write(".onward/config.toml", "budget = 900\n")
    project.git("worktree", "add", "-q", tmp_path / "other")
    assert budget(tmp_path / "other") == 900
    project.git("clean", "-fdxq")
    start(project)
    assert budget(project) == 900
    project.write(".onward/config.toml", "budget = 800\n")
    assert budget(project) == 800
    (project / ".onward/config.toml").unlink()
    assert (budget(project), budget(project), budget(tmp_path / "other")) == (3000, 3000, 3000)


def test_a_tracked_config_goes_with_its_branch(project):
    project.git("switch", "-qc", "theirs")
    project.git("add", "-f", project.write(".onward/config.toml", "budget = 900\n"))
    project.commit()
    assert budget(project) == 900
    project.git("switch", "-q", "main")
    project.git("clean", "-fdxq")
    assert budget(project) == 3000


def test_a_branch_that_overwrites_an_untracked_config_does_not_lose_it(project):
    project.git("switch", "-qc", "theirs")
    project.git("add", "-f", project.write(".onward/config.toml", "budget = 900\n"))
    project.commit()
    project.git("switch", "-q", "main")
    project.write(".onward/config.toml", "budget = 1800\n")
    assert budget(project) == 1800
    project.git("switch", "-q", "theirs")
    assert budget(project) == 900
    project.git("switch", "-q", "main")
    assert budget(project) == 1800
