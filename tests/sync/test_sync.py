import json
import os
import signal
import subprocess
import sys
import time

import pytest

from onward.actions.forget import forget
from onward.actions.save import save
from onward.actions.sync import sync
from onward.model.errors import OnwardError
from onward.model.times import HOUR
from onward.project.root import find_project
from onward.sync import status as sync_status
from onward.sync.remote import SyncRef
from tests.stand_ins import snapshot
from tests.support import ONWARD, Folder, run
from tests.team import REF, Team, add_work_tree, files_holding, handoffs, last_id, state_of, summaries
from tests.transcripts import Claude

STRANGER = "20260304T091500Z-aaaaaaa"
posix_only = pytest.mark.skipif(os.name == "nt", reason="uses process groups")


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


@pytest.fixture
def laptop(team):
    clone = team.clone("laptop")
    save("From the laptop.", project=clone, agent="implementer")
    return clone


@pytest.fixture
def desktop(team):
    return team.clone("desktop")


def hook(git_dir, name, script):
    path = git_dir / "hooks" / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(f"#!/bin/sh\n{script}\n".encode())
    path.chmod(0o755)
    return path


def is_due(folder, after=0):
    return sync_status.is_due(find_project(folder), state_of(folder), time.time() + after)


def test_handoffs_cross_both_ways_and_reach_the_views(team, laptop, desktop):
    save("From the desktop.", project=desktop, agent="reviewer")
    assert laptop.onward("sync").stdout == "Sent 1 handoff to origin, and received 0.\n"
    assert [len(ids) for ids in map(desktop.json("sync").get, ("sent", "received"))] == [1, 1]
    sync(project=laptop)
    assert summaries(laptop) == summaries(desktop) == ["From the desktop.", "From the laptop."]
    assert "From the desktop." in (laptop / ".onward/NOTES.md").read_text()
    assert len(list((laptop / ".onward/handoffs").rglob("*.json"))) == 1
    tip = team.remote.git("rev-parse", REF)
    assert laptop.onward("sync").stdout == "Up to date with origin.\n"
    assert team.remote.git("rev-parse", REF) == tip


@pytest.mark.parametrize("tracked", [True, False], ids=["tracked", "untracked"])
def test_nothing_of_the_users_is_touched_and_none_of_their_hooks_runs(tmp_path, tracked):
    team = Team(tmp_path, tracked=tracked)
    laptop, desktop = team.clone("laptop"), team.clone("desktop")
    save("From the desktop.", project=desktop, agent="reviewer")
    sync(project=desktop)
    laptop.onward("init", "--root-documents", "--no-connect")
    save("From the laptop.", project=laptop)
    laptop.commit()
    laptop.git("tag", "-am", "Unpublished", "v1", "origin/main")
    for setting in (
        "push.followTags",
        "fetch.prune",
        "fetch.pruneTags",
        "remote.origin.mirror",
        "push.gpgSign",
    ):
        laptop.git("config", setting, "true")
    laptop.git("add", laptop.write("staged.txt", "staged"))
    laptop.write("README.md", "unstaged")
    for name in ("pre-push", "reference-transaction"):
        hook(laptop / ".git", name, "touch ran; exit 1")

    def users_files():
        files = snapshot(laptop).items()
        return {path: data for path, data in files if not {"onward", ".onward", "objects"} & set(path.parts)}

    before, status = users_files(), laptop.git("--no-optional-locks", "status", "--porcelain")
    done = sync(project=laptop)
    assert (len(done.sent), len(done.received)) == (1, 1)
    assert users_files() == before
    assert laptop.git("status", "--porcelain") == status
    assert team.remote.git("for-each-ref", "--format=%(refname)").split() == ["refs/heads/main", REF]


def test_a_lost_race_is_retried_on_top_of_the_winner(team, laptop, desktop, monkeypatch):
    push, winners = SyncRef.push, []

    def push_second(ref, commit):
        if len(winners) < 2:
            desktop.onward("save", f"Winner {len(winners)}.", "--agent", f"w{len(winners)}")
            desktop.onward("sync")
            winners.append(team.remote.git("rev-parse", REF))
        push(ref, commit)

    monkeypatch.setattr(SyncRef, "push", push_second)
    assert len(sync(project=laptop).received) == 2
    assert team.remote.git("rev-list", REF).split()[1:] == winners[::-1]
    assert len(team.names_on_ref()) == 3


def test_work_trees_and_clones_may_sync_at_once(team, laptop, desktop):
    trees = [laptop, desktop, add_work_tree(laptop, "one"), add_work_tree(desktop, "two")]
    for number, tree in enumerate(trees[1:]):
        save(f"Note {number}.", project=tree, agent=f"role{number}")
    running = [subprocess.Popen([ONWARD, "sync"], cwd=tree) for tree in trees]
    assert [process.wait(120) for process in running] == [0] * 4
    assert len(team.names_on_ref()) == 4


def test_offline_is_one_sentence_and_loses_nothing(team, laptop):
    team.remote.path.rename(away := team.folder / "away")
    error = laptop.onward("sync", status=1).stderr
    assert error.startswith("onward: Cannot sync with origin (")
    assert error.count("\n") == 1
    assert "Cannot sync" in sync_status.describe(find_project(laptop)).problem
    away.rename(team.remote.path)
    assert len(sync(project=laptop).sent) == 1
    assert not sync_status.describe(find_project(laptop)).problem


def test_a_refusal_is_told_and_not_retried(team, laptop):
    hook(team.remote.path, "pre-receive", "echo try >> tries; echo Only branches here >&2; exit 1")
    with pytest.raises(OnwardError, match="Only branches here"):
        sync(project=laptop)
    assert (team.remote / "tries").read_text() == "try\n"


def test_what_cannot_sync_says_why(project, tmp_path):
    assert "git remote add" in project.onward("sync", status=1).stderr
    assert "not a remote" in project.onward("sync", "--remote=--upload-pack=x", status=2).stderr
    plain = Folder(tmp_path / "plain")
    plain.onward("init", "--no-connect")
    assert "not a git repository" in plain.onward("sync", status=1).stderr


@posix_only
@pytest.mark.parametrize("moment", ["pre-receive", "post-receive"])
def test_a_killed_sync_leaves_nothing_in_the_next_ones_way(team, laptop, desktop, moment):
    killer = hook(team.remote.path, moment, "kill -9 0")
    killed = subprocess.run([ONWARD, "sync"], cwd=laptop, start_new_session=True, check=False)
    assert killed.returncode == -signal.SIGKILL
    killer.unlink()
    laptop.write(".git/refs/onward/seen.lock", "")
    sync(project=laptop)
    sync(project=desktop)
    assert summaries(desktop) == ["From the laptop."]


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none", "--config=core.autocrlf=true"])
def test_other_kinds_of_clone_sync_too(team, laptop, option):
    team.remote.git("config", "uploadpack.allowFilter", "true")
    sync(project=laptop)
    clone = team.clone("other", option)
    save("From the other.", project=clone, agent="reviewer")
    sync(project=clone)
    sync(project=laptop)
    assert summaries(laptop) == summaries(clone) == ["From the laptop.", "From the other."]


def test_a_remote_may_be_a_path_and_git_need_not_know_the_user(laptop, tmp_path, home):
    backup = Folder(tmp_path / "back up.git")
    backup.git("init", "-q", "--bare")
    (home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    (laptop / "src").mkdir()
    run(ONWARD, "sync", "--remote", "../../back up.git", cwd=laptop / "src")
    assert last_id(laptop) in backup.git("ls-tree", "-r", REF)


def test_a_strangers_files_are_refused_one_by_one_and_left_on_the_ref(team, laptop):
    token = "ghp_" + "a1B2" * 9

    def handoff(letter, **fields):
        return json.dumps(
            {"format": 1, "id": STRANGER + letter, "order": 1, "timestamp": "2026-03-04", **fields}
        )

    mine = handoffs(laptop)[0].id
    stranger = Folder(team.folder / "stranger")
    stranger.git("init", "-q")
    planted = {
        f"2026-03/{STRANGER}a.json": handoff("a", summary=f"Sound, but for {token}"),
        f"2026-03/{STRANGER}b.json": "{",
        f"2026-03/{STRANGER}c.json": handoff("c", summary="x" * 70_000),
        f"2026-03/{STRANGER}d.json": handoff("z", summary="Under another name"),
        f"2026-03/{STRANGER}e.json": handoff("e", format=99),
        f"2026-03/{STRANGER}f.json/inner": "a folder",
        f"2026-03/{STRANGER}g.forgotten.json": handoff("g", forgotten=True, summary="Smuggled"),
        f"{mine[:4]}-{mine[4:6]}/{mine}.forgotten.json": "no tombstone",
        "2026-03/config.toml": "[sync]",
        "config.toml": "[sync]\nauto = true\n",
    }
    stranger.commit(files=planted)
    stranger.git("push", "-q", team.remote.path, f"HEAD:{REF}")

    done = sync(project=laptop)

    assert (done.received, done.sent, len(done.problems)) == ([STRANGER + "a"], [mine], 8)
    assert summaries(laptop) == ["From the laptop.", "Sound, but for [redacted]"]
    assert len(list((laptop / ".git/onward/handoffs").rglob("*.*"))) == 2
    assert set(planted) < set(team.names_on_ref())
    assert "upgrade onward" in laptop.onward("sync").stderr


def test_a_secret_added_by_hand_is_not_sent_and_a_damaged_copy_is_fetched_again(team, laptop, desktop):
    [path] = (laptop / ".onward/handoffs").rglob("*.json")
    path.write_text(path.read_text().replace("laptop.", "ghp_" + "a1B2" * 9))
    sync(project=laptop)
    assert "ghp_" not in team.remote.git("log", "-p", REF)
    sync(project=desktop)
    [copy] = (desktop / ".git/onward/handoffs").rglob("*.json")
    copy.write_text("")
    sync(project=desktop)
    assert summaries(desktop) == ["From the [redacted]"]


@pytest.mark.parametrize("forgetter", [0, 1], ids=["author", "receiver"])
def test_a_tombstone_beats_every_copy(team, laptop, desktop, home, forgetter):
    save("Mentions zanzibar.", project=laptop, agent="planner")
    secret, clones = last_id(laptop), [laptop, desktop]
    for clone in clones:
        sync(project=clone)
        assert "zanzibar" in clone.onward("resume").stdout
    forget(secret, project=clones[forgetter])
    for clone in [clones[1 - forgetter], clones[forgetter], clones[1 - forgetter], team.clone("late")]:
        sync(project=clone)
    assert files_holding("zanzibar", laptop, desktop, team.folder / "late", home) == []
    assert [name for name in team.names_on_ref() if secret in name] == [
        f"{secret[:4]}-{secret[4:6]}/{secret}.forgotten.json"
    ]


def test_a_deleted_ref_starts_again_without_what_was_forgotten(team, laptop, desktop):
    save("Mentions zanzibar.", project=laptop, agent="planner")
    sync(project=laptop)
    sync(project=desktop)
    forget(last_id(laptop), project=laptop)
    laptop.git("push", "-q", "origin", "--delete", REF)
    sync(project=laptop)
    save("From the desktop.", project=desktop, agent="reviewer")
    sync(project=desktop)
    assert len(team.names_on_ref()) == 3
    assert "zanzibar" not in team.remote.git("log", "-p", REF)


def test_automatic_sync_is_opt_in_due_on_news_and_backs_off(team, laptop):
    assert not is_due(laptop)
    laptop.onward("sync", "--auto")
    assert laptop.git("status", "--porcelain") == ""
    assert [is_due(laptop), is_due(laptop, HOUR)] == [False, True]
    save("More.", project=laptop, agent="planner")
    assert is_due(laptop)
    run(sys.executable, "-m", "onward.worker", laptop.path, cwd=laptop)
    assert (len(team.names_on_ref()), is_due(laptop)) == (2, False)
    forget(handoffs(laptop)[0].id, project=laptop)
    assert is_due(laptop)

    team.remote.path.rename(team.folder / "away")
    laptop.onward("sync", status=1)
    assert [is_due(laptop), is_due(laptop, 130)] == [False, True]
    laptop.git("remote", "remove", "origin")
    laptop.onward("sync", status=1)
    assert [is_due(laptop, 130), is_due(laptop, 250)] == [False, True]
    laptop.onward("sync", "--no-auto")
    assert not is_due(laptop, HOUR)


def test_automatic_sync_sends_nothing_to_a_remote_that_was_pointed_elsewhere(team, laptop):
    def published():
        save(f"Note {len(handoffs(laptop))}.", project=laptop)
        run(sys.executable, "-m", "onward.worker", laptop.path, cwd=laptop)
        return laptop.git("ls-remote", "origin")

    laptop.onward("sync", "--auto")
    laptop.git("init", "-q", "--bare", team.folder / "public.git")
    laptop.git("remote", "set-url", "origin", team.folder / "public.git")
    assert not published()
    assert "no longer leads to" in sync_status.describe(find_project(laptop.path)).problem
    laptop.onward("sync")
    by_hand = laptop.git("ls-remote", "origin")
    assert by_hand not in ("", published())


def sibling(team, name, origin):
    clone = team.clone(name)
    clone.git("remote", "set-url", "origin", origin)
    clone.git("remote", "add", "notes", team.remote.path)
    save(f"From {name}.", project=clone)
    return clone


@pytest.mark.parametrize("join", [True, False])
def test_a_first_sync_asks_about_another_origins_handoffs_and_keeps_the_answer(team, join):
    first = sibling(team, "first", "git@example.invalid:team/shop.git")
    second = sibling(team, "second", "https://me:s3cr3t@example.invalid/team/blog")
    sync(project=first, remote="notes")
    for _ in range(2):
        with pytest.raises(OnwardError, match=r"example.invalid/team/shop, .* is example.invalid/team/blog,"):
            sync(project=second, remote="notes")
    assert (summaries(second), len(team.names_on_ref())) == (["From second."], 1)
    second.onward("sync", "--remote", "notes", "--join" if join else "--separate")
    third = sibling(team, "third", "ssh://git@example.invalid:22/team/Blog.git/")
    for clone in (third, second, first):
        sync(project=clone, remote="notes")
    assert summaries(second) == ["From first."] * join + ["From second.", "From third."]
    assert len(summaries(first)) == (3 if join else 1)


def test_a_ref_that_names_no_origin_is_judged_by_its_handoffs_commits(team):
    first = sibling(team, "first", "git@example.invalid:team/shop.git")
    first.git("remote", "remove", "origin")
    sync(project=first, remote="notes")
    second = sibling(team, "second", "git@example.invalid:team/shop.git")
    assert len(sync(project=second, remote="notes").received) == 1

    team.remote.git("update-ref", "-d", REF)
    own = sibling(team, "own", "git@example.invalid:team/blog.git")
    own.git("remote", "remove", "origin")
    own.git("commit", "--allow-empty", "-qm", "Its own work")
    save("On its own commit.", project=own)
    forget(handoffs(own)[0].id, project=own)
    sync(project=own, remote="notes")
    with pytest.raises(OnwardError, match="an unknown origin"):
        sync(project=sibling(team, "other", "git@example.invalid:team/wiki.git"), remote="notes")


def test_unsaved_work_is_named_until_it_is_saved(team):
    clone = team.clone("laptop")
    Claude(clone.path, at=time.time() - HOUR).asks("Add jitter to client.py").edits("client.py")
    [left] = sync(project=clone).unsaved
    said = clone.onward("sync").stdout
    assert f"stays on this machine:\n  [{left.id}] Claude Code: Add jitter to client.py\n" in said
    clone.onward("save", "Jitter is half done.", "--closes", left.id)
    assert clone.onward("sync").stdout == "Sent 1 handoff to origin, and received 0.\n"
