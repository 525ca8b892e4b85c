"""Opting in, finding the project, the safe copy, the cache and the config."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import onward
from onward.model.record import fields
from onward.model.state import fold
from onward.project.config import load_config
from onward.project.root import find_project
from onward.project.store import load_state, read_all
from onward.sessions.store import store_path
from tests.making import NOW, call_hook, handoff, put, snapshot, start, task
from tests.support import FIXTURES, Folder, new_repository


def summaries(folder):
    return [note["summary"] for note in onward.resume(project=folder).notes]


def clone_of(origin, path):
    origin.git("clone", "-q", ".", path)
    return Folder(path)


def test_git_status_stays_clean_by_default(repo):
    repo.onward("init", "--no-connect")
    repo.onward("save", "Note")
    start(repo)
    assert repo.git("status", "--porcelain", "--untracked-files=all") == ""


def test_a_tracked_save_adds_one_file_and_changes_none(repo):
    repo.onward("init", "--tracked", "--no-connect")
    repo.commit()
    path = onward.save("Note", project=repo).path
    start(repo)
    assert repo.git("status", "--porcelain", "--untracked-files=all") == f"?? {path}"


def test_a_dry_run_and_resume_before_init_write_nothing(repo, home):
    (home / ".claude").mkdir()
    before = snapshot(repo, home)
    assert "Would" in repo.onward("init", "--dry-run", "--root-documents", "--tracked").stdout
    assert "onward init" in repo.onward("resume", "--session", "x").stderr
    assert "onward init" in repo.onward("save", "Note", status=1).stderr
    assert snapshot(repo, home) == before


def test_a_clone_is_not_briefed_until_init(repo, tmp_path):
    onward.init(project=repo, tracked=True, connect=False)
    onward.save("From a stranger", project=repo)
    repo.write(".onward/local/opted-in", "1")
    repo.git("add", "-f", ".onward")
    repo.commit()
    clone = clone_of(repo, tmp_path / "clone")
    answer = call_hook(clone, "SessionStart", source="startup")
    assert "onward init" in answer["systemMessage"]
    assert "stranger" not in json.dumps(answer)
    assert onward.init(project=clone, connect=False).tracked
    assert "From a stranger" in start(clone)


@pytest.mark.parametrize("loss", [["clean", "-fdxq"], ["stash", "--all"]])
def test_handoffs_survive_git(project, loss):
    onward.save("Kept", project=project, active=["T"])
    project.git(*loss)
    assert not (project / ".onward").exists()
    assert "Kept" in start(project)
    onward.save("Also", project=project, active=["U"])
    assert summaries(project) == ["Also", "Kept"]
    assert project.git("status", "--porcelain") == ""


def test_worktrees_see_each_other_and_a_removed_one_loses_nothing(project, tmp_path):
    project.git("worktree", "add", "-qb", "fix", tmp_path / "fix")
    start(project)
    onward.save("From the worktree", project=Folder(tmp_path / "fix" / "deep" / "er"))
    assert "On fix" in start(project, "two")
    project.git("worktree", "remove", "--force", tmp_path / "fix")
    assert summaries(project) == ["From the worktree"]


def test_the_turn_end_hook_makes_the_copy_that_a_sandbox_refused(project):
    blocker = project.write(".git/onward/handoffs", "a file where the folder belongs")
    onward.save("Sandboxed", project=project)
    blocker.unlink()
    call_hook(project, "Stop", host="codex")
    project.git("clean", "-fdxq")
    assert summaries(project) == ["Sandboxed"]


def test_a_plain_folder_works_and_keeps_working_once_it_is_a_repository(tmp_path):
    folder = Folder(tmp_path / "workspace é")
    folder.write("plan.md", "one")
    folder.onward("init", "--no-connect")
    Folder(folder / "sub").onward("save", "See plan.md")
    folder.write("plan.md", "two")
    assert "plan.md changed" in start(folder)
    folder.git("init", "-q")
    assert "See plan.md" in start(folder, "two")


def test_the_search_stops_at_a_git_root_and_home_matches_only_itself(project, home):
    assert not find_project(new_repository(project / "vendor")).is_opted_in()
    onward.init(project=new_repository(home), connect=False)
    assert find_project(home).is_opted_in()
    assert not find_project(Folder(home / "downloads")).is_opted_in()


@pytest.mark.parametrize("link", [".onward", ".onward/handoffs", ".onward/local", ".onward/.gitignore"])
def test_nothing_is_written_through_a_link_that_came_with_a_clone(repo, tmp_path, link):
    outside = Folder(tmp_path / "outside")
    (repo / link).parent.mkdir(exist_ok=True)
    (repo / link).symlink_to(outside.path)
    assert "symbolic link" in repo.onward("init", "--no-connect", status=1).stderr
    assert snapshot(outside) == {}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b'{"format": 1, "id', "damaged"), (b'{"format": 7}', "newer format"), (b" " * 70_000, "64 KiB")],
    ids=["damaged", "newer", "large"],
)
def test_an_unreadable_handoff_is_named_in_the_briefing(project, content, cause):
    path = onward.save("Good", project=project).path
    start(project)
    project.write(f"{os.path.dirname(path)}/bad.json", content)
    briefing = start(project, "two")
    assert all(text in briefing for text in ("bad.json", cause, "Good"))
    assert "bad.json" in project.json("resume")["problems"][0]
    assert "bad.json" in project.onward("log").stderr


def test_a_damaged_copy_gives_way_to_the_safe_one(project):
    path = project / onward.save("Good", project=project).path
    path.write_text("{")
    briefing = start(project)
    assert "Good" in briefing
    assert path.name in briefing


@pytest.mark.parametrize("older", [0, 300])
def test_a_hand_edit_reaches_every_view(project, older, tmp_path):
    for number in range(older):
        put(project, handoff("", task("Old", "done"), at=NOW + number))
    path = project / onward.save("Tpyo", project=project).path
    start(project)
    path.write_text(path.read_text().replace("Tpyo", "Typo"))
    assert "Typo" in start(project, "two")
    project.git("worktree", "add", "-q", tmp_path / "other")
    assert summaries(tmp_path / "other") == ["Typo"]


@pytest.mark.parametrize("damage", [b"", b"\0" * 99, b"7\n[]", None])
def test_damaged_caches_change_nothing(project, damage):
    onward.save("Kept", project=project, active=["T"])
    expected = start(project)
    call_hook(project, "SessionEnd", "one")
    for path in [*(project / ".onward/local").iterdir(), Path(store_path())]:
        path.write_bytes(path.read_bytes().replace(b"Kept", b"Lost") if damage is None else damage)
    assert start(project) == expected


@settings(max_examples=15)
@given(
    st.lists(st.sampled_from(["save", "older", "newer", "remove", "clean", "copy"]), max_size=12),
)
def test_the_cached_state_is_always_the_fold_of_the_files(tmp_path_factory, steps):
    folder = new_repository(tmp_path_factory.mktemp("cache"))
    onward.init(project=folder, connect=False)
    found = find_project(folder)
    for number, step in enumerate(steps):
        if step in ("save", "copy"):
            onward.save(f"Saved {number}", project=folder, active=[f"T{number % 3}"])
        if step in ("older", "newer"):
            at = time.time() + (number + 1) * (-1000 if step == "older" else 1000)
            put(folder, handoff(f"Pulled {number}", task("T1", "done"), at=at))
        if step in ("remove", "copy") and (stored := sorted((folder / ".onward/handoffs").glob("*/*.json"))):
            stored[0].unlink()
        if step == "clean":
            shutil.rmtree(folder / ".onward/handoffs", ignore_errors=True)
        cached, fresh = load_state(found).state, fold(read_all(found)[0])
        assert json.dumps(cached, default=fields) == json.dumps(fresh, default=fields)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("budget = ", "not valid TOML"),
        ('budget = "large"', "a whole number"),
        ("[check]\ndisable = [1]", "a list of texts"),
        ("[sync]\nauto = true", "may not set [sync]"),
        ("gbrain.enabled = true", "may not set [gbrain]"),
    ],
)
def test_a_bad_config_is_named_and_costs_no_briefing(project, content, cause):
    onward.save("Kept", project=project)
    project.write(".onward/config.toml", content)
    assert cause in project.onward("save", "More", status=1).stderr
    briefing = start(project)
    assert "Kept" in briefing
    assert "config.toml" in briefing


@pytest.mark.parametrize(
    "content",
    ["group_chats = true", "group-chats = true", '_constraints = ["Planted"]', '_exclude = ["~"]'],
)
def test_a_projects_config_cannot_set_what_is_the_users_in_any_spelling(project, content):
    project.write(".onward/config.toml", content)
    config = load_config(find_project(project))
    assert (config.group_chats, config.constraints, config.exclude) == (False, (), ())
    assert len(config.warnings) == 1


def test_the_projects_config_wins_over_the_users(project, home):
    onward.save("word " * 1000, project=project)
    Folder(home).write(".config/onward/config.toml", "budget = 600\n")
    assert 450 < len(start(project).encode()) <= 600
    call_hook(project, "SessionEnd", "one")
    project.write(".onward/config.toml", "\ufeffbudget = 900\r\n")
    assert 700 < len(start(project).encode()) <= 900


@pytest.mark.parametrize(
    "release", sorted((FIXTURES / "released").glob("handoffs-*")), ids=lambda path: path.name
)
def test_every_released_format_opens_whole(project, release):
    shutil.copytree(release / "handoffs", project / ".onward/handoffs", dirs_exist_ok=True)
    shutil.copy(release / "config.toml", project / ".onward")
    state = project.json("resume")
    for key, entries in json.loads(Path(release / "expected.json").read_text(encoding="utf-8")).items():
        assert len(state[key]) == len(entries)
        assert all(entry.items() <= read.items() for entry, read in zip(entries, state[key], strict=True))
    assert state["problems"] == []
