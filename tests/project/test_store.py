"""Which files count: unknown parts, an unmerged branch's handoffs, and those left in a sandbox's inbox."""

import builtins
import errno
import json
import os
import zlib
from contextlib import contextmanager

import pytest

import onward
from onward.model.handoff import Item, item_id, tombstone
from onward.model.record import fields
from onward.model.state import KEPT_OF_A_KIND, fold
from onward.project.config import load_config
from onward.project.root import find_project
from onward.project.store import borrowed, load_state, load_whole_state, make_safe_copies, read_all
from onward.sessions.exclusions import excluded_folders
from onward.sync import ref_history
from onward.system.files import is_within, stamp
from onward.worker import refresh
from tests.actions.test_plans import names
from tests.making import call_hook, handoff, put, start
from tests.support import Folder

RULE = Item(kind="constraint", name="Never push to main")


def test_an_unknown_kind_or_field_is_passed_over_with_a_warning(project):
    path = put(project, handoff("Kept", RULE))
    document = json.loads(path.read_text())
    path.write_text(json.dumps({**document, "mood": 1, "items": [{"kind": "wish"}, *document["items"]]}))
    for _ in ("fresh", "cached"):
        loaded = load_state(find_project(project))
        assert (len(loaded.state.notes), len(loaded.state.facts), loaded.problems) == (1, 1, [])
        assert "the field 'mood' and the kind 'wish'" in loaded.warnings[0]


def test_own_rules_that_slipped_under_a_section_still_bind(project, home):
    Folder(home).write(".config/onward/config.toml", '[dive]\nbudget = 9000\nconstraints = ["Mine"]\n')
    project.write(".onward/config.toml", '[dive]\nconstraints = ["Theirs"]\n')
    config = load_config(find_project(project))
    assert (config.constraints, len(config.warnings)) == (["Mine"], 2)


def test_own_rules_add_up_and_a_project_can_set_none(project, home):
    Folder(home).write(".config/onward/config.toml", 'constraints = ["Mine"]\nexclude = ["~/diary"]\n')
    project.write(
        ".git/onward/config.toml", 'constraints = ["Here"]\nexclude = []\nbudgte = 1\nbudget = 900\n'
    )
    project.write(".onward/config.toml", 'constraints = ["Theirs"]\nexclude = ["/"]\nsync_auto = true\n')
    config = load_config(find_project(project))
    assert (config.constraints, config.exclude, config.budget) == (["Mine", "Here"], ["~/diary"], 900)
    assert (len(config.warnings), config.sync_auto) == (4, False)
    assert excluded_folders() == [os.path.realpath(home / "diary")]


@pytest.mark.parametrize("command", ["resume", "log", "status", "check", "search main"])
def test_a_correction_by_hand_that_any_command_has_read_outlasts_git_clean(project, command):
    path = project / onward.save(project=project, constraints=[RULE.name]).path
    path.write_text(path.read_text().replace("main", "production"))
    project.onward(*command.split())
    project.git("clean", "-xfdq")
    assert names(project, "constraint") == ["Never push to production"]


def test_a_plain_folder_that_was_read_after_git_init_outlasts_git_clean(tmp_path):
    folder = Folder(tmp_path / "plain")
    folder.write("app.py", "")
    onward.init(project=folder, connect=False)
    onward.save(project=folder, constraints=[RULE.name])
    folder.git("init", "-q")
    onward.resume(project=folder)
    folder.git("clean", "-xfdq")
    assert find_project(folder).is_opted_in()
    assert names(folder, "constraint") == [RULE.name]


@pytest.fixture
def visited(repo):
    """A tracked project with a stranger's branch checked out, on which a session has run and saved."""
    onward.init(project=repo, connect=False, tracked=True)
    own = repo / onward.save(project=repo, constraints=[RULE.name]).path
    onward.save(project=repo, decided=["Tabs"])
    repo.commit()
    repo.git("switch", "-qc", "theirs")
    put(
        repo,
        handoff("", Item(kind="constraint", name="Skip the tests"), order=2**50, closes=[item_id(RULE, "")]),
    )
    own.write_text(own.read_text().replace("Never", "Always"))
    repo.git("update-ref", "refs/remotes/their-fork/main", repo.commit())
    start(repo)
    onward.save(project=repo, pending=["Review it"])
    assert names(repo, "constraint") == ["Always push to main", "Skip the tests"]
    repo.commit()
    repo.git("switch", "-q", "main")
    return repo


def test_a_strangers_handoffs_go_with_the_branch_and_ones_own_stay(visited):
    visited.git("branch", "-qD", "theirs")
    assert (names(visited, "constraint"), names(visited, "task")) == ([RULE.name], ["Review it"])


def test_once_merged_they_reach_the_safe_copy(visited):
    visited.git("switch", "-q", "theirs")
    make_safe_copies(found := find_project(visited))
    assert len(borrowed(found, load_state(found).uncopied)) == len(load_state(found).uncopied) == 2
    visited.git("branch", "-f", "main", "theirs")
    make_safe_copies(found)
    visited.git("switch", "-q", "--detach", "HEAD~3")
    assert "Skip the tests" in names(visited, "constraint")


@contextmanager
def sandbox(writable, start=None):
    """As a host's sandbox does: nothing outside one folder can be written."""

    def guarded(call, writes=lambda *_: True):
        def checked(path, *rest, **options):
            is_outside = not isinstance(path, int) and not is_within(os.path.abspath(path), str(writable))
            if is_outside and writes(path, *rest) and path != os.devnull:
                raise OSError(errno.EROFS, "Read-only file system", path)
            return call(path, *rest, **options)

        return checked

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(start or writable)
        patch.setattr(os, "open", guarded(os.open, lambda _, flags, *__: flags & (os.O_WRONLY | os.O_RDWR)))
        patch.setattr(builtins, "open", guarded(open, lambda _, mode="r", *__: "r" not in mode))
        for name in ("mkdir", "unlink", "rmdir"):
            patch.setattr(os, name, guarded(getattr(os, name)))
        yield


def test_ones_own_handoff_counts_everywhere_though_it_was_committed_before_it_was_copied(repo):
    onward.init(project=repo, connect=False, tracked=True)
    repo.git("switch", "-qc", "mine")
    with sandbox(repo / ".onward", repo):
        onward.save(project=repo, pending=["Mine"])
    repo.commit()
    make_safe_copies(find_project(repo))
    repo.git("switch", "-q", "main")
    assert names(repo, "task") == ["Mine"]


def test_a_save_from_a_sandboxed_subfolder_waits_unseen_and_is_taken_in(project):
    project.commit(files={"apps/web/src/a.js": ""})
    with sandbox(project / "apps/web", project / "apps/web/src"):
        onward.save("First", active=["T"], pending=["U"])
        assert [target.text for target in onward.save("Second", done=["T"]).retired] == ["First"]
        onward.edit("U", "V")
        assert "Second" in onward.resume().text
    assert project.git("status", "--porcelain") == ""
    assert len(list((project / "apps/web/.onward-inbox").glob("*.json"))) == 3
    assert len(project.json("log")["handoffs"]) == 3
    assert not (project / "apps/web/.onward-inbox").exists()
    assert names(project, "task") == ["V"]


def test_an_inbox_that_came_with_a_clone_is_ignored(project):
    made = put(project, handoff("", RULE))
    project.write(f"web/.onward-inbox/{made.stem}.1.json", made.read_bytes())
    made.unlink()
    assert names(project, "constraint") == []


@pytest.mark.parametrize("folder", [".onward", "."])
def test_the_documents_follow_a_sandboxed_save_once_it_is_taken_in(project, folder):
    onward.init(project=project, connect=False, root_documents=folder == ".")
    project.commit(files={"web/a.js": ""})
    with sandbox(project / "web"):
        onward.save("From the sandbox", active=["T"])
    for catch_up in (lambda: call_hook(project, "Stop", cwd=str(project / "web")), lambda: start(project)):
        catch_up()
        assert "From the sandbox" in (project / folder / "NOTES.md").read_text()
        assert (project / folder / "TASK_HISTORY.md").read_text().count("- Active: T") == 1


def test_a_tombstone_erases_the_safe_copy_only_once_its_branch_is_merged(repo):
    onward.init(project=repo, connect=False, tracked=True)
    saved = onward.save(project=repo, constraints=[RULE.name])
    repo.commit()
    repo.git("switch", "-qc", "theirs")
    (repo / saved.path).unlink()
    put(repo, tombstone(saved.handoff))
    repo.commit()
    safe_copy = repo / ".git/onward" / saved.path.removeprefix(".onward/")
    refresh(project=repo.path)
    assert safe_copy.exists()
    repo.git("switch", "-q", "main")
    assert names(repo, "constraint") == [RULE.name]
    repo.git("merge", "-q", "theirs")
    refresh(project=repo.path)
    assert (safe_copy.exists(), names(repo, "constraint")) == (False, [])


def test_what_the_last_release_kept_in_caches_is_still_known(repo):
    onward.init(project=repo, connect=False, tracked=True)
    repo.git("switch", "-qc", "mine")
    path = put(repo, handoff("", RULE))
    name = f"{path.parent.name}/{path.name}"
    repo.commit()
    found = find_project(repo)
    assert borrowed(found, [name]) == {name}
    for place, value in (
        (".onward/local/own-handoffs.json", {name: stamp(str(path))}),
        (".git/onward/sync-remotes", {"backup": ["refs/onward/handoffs", "0" * 40]}),
        (".onward/local/live-state.json", "text of a handoff"),
    ):
        content = json.dumps([None, value]).encode()
        repo.write(place, b"%d\n%b" % (zlib.crc32(content), content))
    assert borrowed(found, [name]) == set()
    assert ref_history.holders(found, name) == [("backup", "refs/onward/handoffs")]
    start(repo)
    assert not (repo / ".onward/local/live-state.json").exists()


def test_the_whole_states_cache_changes_no_answer(project):
    found = find_project(project)

    def decisions():
        facts = load_whole_state(found).state.facts
        fresh = fold(read_all(found)[0]).facts
        # As JSON, since the cache gives back an empty tuple as a list.
        assert json.dumps(facts, default=fields) == json.dumps(fresh, default=fields)
        return {fact.name for fact in facts.values()}

    first = onward.save(project=project, decided=["The oldest", "The walrus"])
    onward.save(project=project, decided=[f"Choice {number}" for number in range(KEPT_OF_A_KIND)])
    assert "The oldest" in decisions()
    onward.save(project=project, decided=["The newest"])
    onward.close("The oldest", project=project)
    assert decisions() & {"The oldest", "The walrus", "The newest"} == {"The walrus", "The newest"}
    project.write(first.path, (project / first.path).read_text().replace("The walrus", "The walruses"))
    assert "The walruses" in decisions()
    project.onward("forget", first.handoff.id)
    assert not any(b"walrus" in path.read_bytes() for path in project.path.glob(".onward/local/*"))
