"""Sessions fold into threads, which end on git's evidence and on nothing else."""

import json
import os
import random
import shutil
import time

import pytest

from onward.actions.pickup import pickup
from onward.hosts.transcripts.prompts import PICKUP_PROMPT
from onward.model.ids import unsaved_id
from onward.model.state import fold
from onward.model.times import DAY, HOUR
from onward.project import git
from onward.project.branches import WORKER_PATIENCE, Branches
from onward.project.root import find_project
from onward.sessions import digests, threads
from onward.sessions.account.card import Card
from onward.sessions.recovery import Threads, catch_up
from onward.sessions.update import Updater
from onward.sessions.whereabouts import Whereabouts
from tests.sessions.sessions import on_disk, recovered, start
from tests.support import Folder
from tests.transcripts import Claude

RULE = "Do not push migrations on the server."


class Developer:
    """Sessions and git commands in real order, on one clock that starts in the past."""

    def __init__(self, project, ago=5 * HOUR):
        self.project = project
        self.time = time.time() - ago

    def git(self, *commands, folder=None):
        for command in commands:
            self.time += 60
            dated = dict.fromkeys(("GIT_COMMITTER_DATE", "GIT_AUTHOR_DATE"), f"@{int(self.time)} +0000")
            (folder or self.project).git(*command.split(), env=os.environ | dated)

    def session(self, request, *edited, reply="Done.", commit=False, limit=False, folder=None):
        folder = folder or self.project
        session = Claude(folder, at=self.time + 60)
        named = {"gitBranch": folder.git("branch", "--show-current").strip()}
        add = session.add
        session.add = lambda *parts, **more: add(*parts, **more | named)
        session.asks(request)
        for name in edited:
            on_disk(session.edits(name))
        if commit:
            self.time = session.time
            self.git(f"add {' '.join(edited)}", f"commit -qm {edited[0]}", folder=folder)
            session.time = self.time
        if limit:
            said = [{"type": "text", "text": "You've hit your limit"}]
            session.add(
                "assistant", said, {"model": "<synthetic>"}, error="rate_limit", isApiErrorMessage=True
            )
        else:
            session.says(reply)
        self.time = session.time
        os.utime(session.path, (session.time, session.time))
        return session

    def unfinished(self):
        return [work.sessions for work in recovered(self.project).unsaved]

    def briefing(self):
        return json.loads(start(self.project, session=str(random.random())))["hookSpecificOutput"][
            "additionalContext"
        ]


@pytest.fixture
def me(project):
    return Developer(project)


def id_of(session):
    return unsaved_id("claude-code", session.id)


def run_worker(project):
    catch_up(find_project(project), fold([]), time.time())


def test_a_command_leaves_long_past_transcripts_to_a_background_run_that_has_seen_them_all(me, project):
    me.session("Add the shares table.", "shares.py")
    catch_up(find_project(project), fold([]), time.time())
    restored = Developer(project, ago=900 * HOUR).session("Rename the exporter.", "export.py")
    os.utime(restored.path, (restored.time, restored.time))
    assert project.json("why", "export.py")["sessions"] == []
    catch_up(find_project(project), fold([]), time.time())
    assert [each["session"] for each in project.json("why", "export.py")["sessions"]] == [restored.id]


def test_a_branchs_sessions_are_one_thread_that_keeps_the_users_words(me, project):
    first = me.session(f"Add the shares table. {RULE}", "shares.py")
    me.git("checkout -qb shares", "add shares.py", "commit -qm Table")  # by hand, and only now on a branch
    second = me.session("Now the endpoint.", "api.py", commit=True)
    me.git("checkout -qb other main")
    other = me.session("Rename the exporter.", "export.py", commit=True)
    me.git("checkout -q shares")

    entry, _ = project.json("resume")["unsaved"]
    assert (entry["id"], entry["sessions"]) == (id_of(second), [first.id, second.id])
    assert (entry["title"], entry["branch"]) == ("Add the shares table", "shares")
    assert f"First asked: Add the shares table. {RULE}" in me.briefing()
    assert "2 sessions, committed, not merged" in me.briefing()
    assert RULE in project.onward("show", id_of(second)).stdout
    assert "Later you said: Now the endpoint." in project.onward("show", id_of(first)).stdout
    listed = {each["session"]: each["thread"] for each in project.json("sessions")["sessions"]}
    assert listed == {first.id: id_of(second), second.id: id_of(second), other.id: ""}


def test_the_users_words_outlast_a_later_sessions_note(me, project):
    me.git("checkout -qb shares")
    me.session(f"Add the shares table. {RULE}", "shares.py", limit=True)
    second = me.session("Go on.", "shares.py", commit=True)
    project.onward("save", "The table is in.", "--session", second.id)
    assert not project.json("resume")["unsaved"]
    assert RULE in me.briefing()


MERGES = {
    "merge": ["merge -q --no-ff -m Merge fix"],
    "fast-forward": ["merge -q fix"],
    "squash": ["merge -q --squash fix", "commit -qm Squashed"],
    "rebase": ["commit -q --allow-empty -m Meanwhile", "cherry-pick main..fix"],
}


@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.parametrize("how", MERGES)
def test_a_thread_ends_when_its_branch_lands_though_no_hook_saw_it(me, how, is_deleted):
    me.git("checkout -qb fix")
    me.session(f"Fix the retry. {RULE}", "client.py", commit=True)
    me.session("Test it.", "test_client.py", limit=True)
    me.git("add test_client.py", "commit -qm Test", "checkout -q main", *MERGES[how])
    if is_deleted:
        me.git("branch -qD fix")
    assert not me.unfinished()
    assert "2 sessions, merged" in me.briefing()
    assert RULE not in me.briefing()


def test_an_uncommitted_edit_keeps_a_merged_thread_open(me):
    me.git("checkout -qb fix")
    session = me.session("Fix the retry.", "client.py", "notes.py")
    me.git("add client.py", "commit -qm Fix", "checkout -q main", "merge -q fix", "branch -qd fix")
    assert me.unfinished() == [[session.id]]
    me.git("add notes.py", "commit -qm Notes")
    assert not me.unfinished()


def test_the_answer_outlasts_gits_memory_and_costs_no_more_questions(me, project, monkeypatch):
    me.session("Fix the retry.", "client.py", limit=True)
    me.git("checkout -qb fix", "add client.py", "commit -qm Fix", "checkout -q main", *MERGES["squash"])
    me.git("branch -qD fix")
    assert not me.unfinished()
    me.git("reflog expire --expire=all --all", "gc -q --prune=now")
    verbs, run = [], git.run
    monkeypatch.setattr(git, "run", lambda *given, **more: verbs.append(given[1]) or run(*given, **more))
    assert [(work.outcome, work.branch) for work in recovered(project).sessions] == [("merged", "fix")]
    assert set(verbs) <= {"for-each-ref", "config"}


@pytest.mark.parametrize("failing", ["for-each-ref", "worktree", "--walk-reflogs", "--no-walk", "status"])
def test_a_failure_of_git_ends_nothing_and_is_not_kept(me, monkeypatch, failing):
    session = me.session("Fix the retry.", "client.py")
    me.git("checkout -qb fix", "add client.py", "commit -qm Fix")
    run = git.run

    def refusing(*arguments, **more):
        if failing in arguments:
            raise git.GitError("git failed")
        return run(*arguments, **more)

    with monkeypatch.context() as patch:
        patch.setattr(git, "run", refusing)
        assert me.unfinished() == [[session.id]]
    assert [work.outcome for work in recovered(me.project).unsaved] == ["committed, not merged"]


def test_a_merge_that_is_taken_back_opens_the_thread_again(me):
    me.git("checkout -qb fix")
    session = me.session("Fix the retry.", "client.py", commit=True)
    me.git("checkout -q main", *MERGES["merge"])
    assert not me.unfinished()
    me.git("reset -q --hard HEAD~1")
    assert me.unfinished() == [[session.id]]


@pytest.mark.parametrize("is_cut_off", [True, False])
def test_a_branch_that_git_never_knew_ends_no_cut_off_request(me, project, is_cut_off):
    session = me.session("Fix the retry.", "client.py", limit=is_cut_off)
    session.path.write_text(session.path.read_text().replace('"main"', '"elsewhere"'))
    me.git("add client.py", "commit -qm Other", "reflog expire --expire=all --all")
    assert me.unfinished() == ([[session.id]] if is_cut_off else [])


@pytest.mark.parametrize(
    ("made_on", "moving"),
    [
        ("wip", ["checkout -qb shares", "branch -d wip"]),
        ("wip", ["checkout -qb shares main", "merge -q --no-ff -m Merge wip", "branch -d wip"]),
        ("main", ["branch shares", "reset -q --hard HEAD~1"]),
        ("main", ["checkout -qb shares", "branch -f main HEAD~1"]),
        ("main", ["reset -q --soft HEAD~1", "checkout -qb shares", "commit -qm Again", "checkout -q main"]),
        ("wip", ["checkout -qb shares main", "cherry-pick wip", "branch -D wip"]),
        ("wip", ["checkout -qb shares main", "merge -q --squash wip", "commit -qm Tidy", "branch -D wip"]),
        (
            "main",
            ["remote add origin .", "update-ref refs/remotes/origin/shares HEAD", "reset --hard HEAD~1"],
        ),
    ],
)
@pytest.mark.parametrize("was_seen_before", [False, True])
def test_a_thread_follows_a_commit_that_moves_to_another_branch(
    me, project, made_on, moving, was_seen_before
):
    me.git(f"checkout -qB {made_on}")
    me.session("Add the shares table.", "shares.py", commit=True)
    if was_seen_before:
        recovered(project)
    me.git(*moving)
    for _ in ("asked of git", "kept"):
        (work,) = recovered(project).unsaved
        assert (work.branch, work.outcome) == ("shares", "committed, not merged")
    me.git("checkout -q shares", "checkout -q main", "merge -q --squash shares", "commit -qm Shares")
    assert [work.outcome for work in recovered(project).finished] == ["merged"]


def test_a_look_that_ran_out_of_time_does_not_end_a_moved_thread_for_good(me, project):
    session = me.session("Add the shares table.", "shares.py", commit=True)
    me.git("branch shares", "reset -q --hard HEAD~1")
    found, state, now = find_project(project), fold([]), time.time()
    updater = Updater(found, state, now)
    updater.catch_up(WORKER_PATIENCE)
    Threads(updater, Branches(found, state, now, patience=0))
    assert me.unfinished() == [[session.id]]


def test_other_work_in_the_same_file_does_not_revive_an_abandoned_branch(me, project):
    me.git("checkout -qb wip")
    me.session("Add the shares table.", "shares.py", commit=True)
    me.git("checkout -qb other main", "branch -D wip")
    (project / "shares.py").write_text("something else\n")
    me.git("add shares.py", "commit -qm Other")
    assert me.unfinished() == []


def test_a_finished_thread_opens_again_when_its_commit_on_main_is_reset(me):
    session = me.session("Add the shares table.", "shares.py", commit=True)
    assert me.unfinished() == []
    me.git("reset -q HEAD~1")
    assert me.unfinished() == [[session.id]]
    me.git("add shares.py", "commit -qm Again")
    assert me.unfinished() == []


def test_a_new_file_that_is_stashed_keeps_its_thread_open(me):
    session = me.session("Add the shares table.", "shares.py")
    me.git("stash -q --include-untracked -- shares.py", "commit -q --allow-empty -m Meanwhile")
    assert me.unfinished() == [[session.id]]


@pytest.mark.parametrize("is_applied", [False, True])
def test_a_stashed_edit_ends_only_with_a_commit_that_has_it(me, project, is_applied):
    session = me.session("Add the shares table.", "shares.py")
    me.git("add shares.py", "stash -q")
    if is_applied:
        me.git("stash apply -q")
    else:
        (project / "shares.py").write_text("a hotfix\n")
    me.git("add shares.py", "commit -qm Later")
    assert me.unfinished() == ([] if is_applied else [[session.id]])


def test_a_finished_thread_opens_again_when_its_commit_is_moved_off_main(me):
    session = me.session("Add the shares table.", "shares.py", commit=True)
    assert me.unfinished() == []
    me.git("checkout -qb shares")
    assert me.unfinished() == []
    me.git("branch -f main HEAD~1")
    assert me.unfinished() == [[session.id]]
    me.git("checkout -q main")
    assert me.unfinished() == [[session.id]]


def test_a_backup_of_a_branch_that_was_rewritten_opens_nothing(me):
    me.session("Add the shares table.", "shares.py", commit=True)
    me.git("branch backup", "commit -q --amend --no-edit")
    assert me.unfinished() == []


def test_a_commit_that_is_reset_is_uncommitted_again(me, project):
    me.git("checkout -qb shares")
    me.session("Add the shares table.", "shares.py", commit=True)
    assert "Committed: shares.py" in me.briefing()
    me.git("reset -q HEAD~1")
    assert "Uncommitted: shares.py" in me.briefing()


@pytest.mark.parametrize("is_its_own", [False, True])
def test_a_merge_that_stopped_keeps_open_only_the_session_that_ran_then(me, project, is_its_own):
    me.git("checkout -qb other")
    project.commit("Theirs", {"shares.py": "theirs\n"})
    me.git("checkout -q main")
    session = me.session("Add the shares table.", "shares.py", commit=True)
    project.git("merge", "other", status=1)
    if is_its_own:
        os.utime(project / ".git/MERGE_HEAD", (session.time - 1, session.time - 1))
    assert me.unfinished() == ([[session.id]] if is_its_own else [])


def test_a_resolved_conflict_ends_with_its_merge_commit(me, project):
    me.git("checkout -qb other")
    me.session("Add their table.", "shares.py", commit=True)
    me.git("checkout -q main")
    (project / "shares.py").write_text("ours\n")
    me.git("add shares.py", "commit -qm Ours")
    project.git("merge", "other", status=1)
    me.session("Resolve the conflict.", "shares.py", commit=True)
    assert me.unfinished() == []


def test_a_reused_branch_name_is_a_new_thread(me):
    me.git("checkout -qb fix")
    me.session("Fix the retry.", "client.py", commit=True)
    me.git("checkout -q main", *MERGES["squash"], "branch -qD fix", "checkout -qb fix")
    second = me.session("Fix the exporter.", "export.py", commit=True)
    assert me.unfinished() == [[second.id]]


def test_on_the_default_branch_only_an_uncommitted_file_joins_sessions(me):
    me.session("Fix the typo.", "client.py", commit=True)
    first = me.session("Cap the backoff.", "client.py")
    other = me.session("Rename the exporter.", "export.py")
    second = me.session("Add jitter.", "client.py", "jitter.py")
    assert me.unfinished() == [[first.id, second.id], [other.id]]
    me.git("add client.py jitter.py export.py", "commit -qm All")
    assert not me.unfinished()


def test_a_request_that_was_cut_off_after_its_commit_is_open_until_it_is_carried_on(me):
    cut_off = me.session("Cap the backoff, then add jitter.", "client.py", commit=True, limit=True)
    assert me.unfinished() == [[cut_off.id]]
    me.session("Add the jitter.", "client.py", commit=True)
    assert not me.unfinished()


def test_a_file_that_is_changed_again_after_a_cut_off_keeps_the_thread_open(me, project):
    session = me.session("Cap the backoff.", "client.py", limit=True)
    me.git("add client.py", "commit -qm Halfway")
    project.write("client.py", "CAP = 30\n")
    assert me.unfinished() == [[session.id]]
    assert "Uncommitted: client.py" in me.briefing()
    assert "Committed: client.py" not in me.briefing()


def test_a_finished_sessions_last_words_follow_a_note_that_they_outdate(me, project):
    project.onward("save", "Next: the cap.")
    me.time = time.time()
    me.session("Cap the backoff.", "client.py", commit=True, reply="The cap is in. Next: jitter.")
    me.session("Fix the typo.", "README.md", commit=True)
    assert "saved no note and ended: The cap is in. Next: jitter." in me.briefing()


def test_empty_retries_never_bury_the_run_that_did_the_work(me, project):
    real = me.session("Take the next task.", "client.py", limit=True)
    retries = [me.session("Take the next task.", limit=True) for _ in range(3)]
    other = me.session("Take the next task, attempt 5.", limit=True)
    assert me.unfinished() == [[real.id, *(each.id for each in retries)], [other.id]]
    assert pickup(project=project).id == id_of(real)
    me.git("add client.py", "commit -qm Cap")
    assert me.unfinished() == [[other.id]]


def test_a_loops_finished_runs_are_not_retries(me):
    me.session("Take the next task.", "one.py", commit=True)
    second = me.session("Take the next task.", "two.py", limit=True)
    assert me.unfinished() == [[second.id]]


def test_the_request_survives_any_number_of_pickups(me, project):
    hops = [me.session(f"Add jitter to the retries. {RULE}", "hop.py", limit=True)]
    for number in range(16):
        edited = [f"hop{number}.py"] if number % 3 else []
        hops.append(
            me.session(PICKUP_PROMPT.format(id=id_of(hops[-1]), onward="onward"), *edited, limit=True)
        )
    [work] = recovered(project).unsaved
    assert (work.title, work.id, len(work.sessions)) == ("Add jitter to the retries", id_of(hops[-2]), 17)
    assert RULE in me.briefing()
    assert RULE in project.onward("show", id_of(hops[-1])).stdout


def test_closing_any_session_closes_its_thread_and_new_work_starts_afresh(me, project):
    first = me.session("Cap the backoff.", "client.py")
    me.session("Add jitter.", "client.py")
    project.onward("close", id_of(first))
    assert not project.json("resume")["unsaved"]
    me.time = time.time()
    third = me.session("Rewrite the client.", "client.py")
    assert [work["sessions"] for work in project.json("resume")["unsaved"]] == [[third.id]]


def test_an_old_thread_shrinks_behind_newer_work_until_it_is_closed_as_stale(project):
    me = Developer(project, ago=10 * DAY)
    old = me.session(f"Add jitter to the retries. {RULE}", "client.py", limit=True)
    assert RULE in me.briefing()
    assert pickup(project=project).id == id_of(old)

    me.time = time.time() - HOUR
    for name in "abc":
        me.session(f"Write {name}.", f"{name}.py", commit=True)
    assert f"[{id_of(old)}]" in me.briefing()
    assert RULE not in me.briefing()
    fresh = me.session("Rename the exporter.", "export.py", limit=True)
    project.onward("close", "--stale")
    assert [row["id"] for row in project.json("status")["projects"][0]["unfinished"]] == [id_of(fresh)]


def test_status_shows_five_threads_and_counts_the_rest(me, project):
    for number in range(7):
        me.session(f"Write part {number}.", f"part{number}.py", limit=True)
    screen = project.onward("status").stdout
    assert (screen.count("Unfinished"), "and 2 others" in screen, "part 1" in screen) == (5, True, False)


def test_only_threads_that_are_over_lose_their_digests(project, monkeypatch):
    monkeypatch.setattr(digests, "KEPT", 2)
    me = Developer(project, ago=60 * DAY)
    old = me.session("Add jitter.", "client.py", limit=True)
    me.time = time.time() - HOUR
    done = [me.session(f"Write {name}.", f"{name}.py", commit=True) for name in "abcd"]
    run_worker(project)
    os.remove(old.path)
    kept = [card.session for card in digests.Digests(find_project(project)).newest_first()]
    assert kept == [done[3].id, done[2].id, old.id]
    assert me.unfinished() == [[old.id]]


def test_a_removed_work_trees_thread_follows_its_branch(me, tmp_path):
    tree = Folder(tmp_path / "tree")
    me.git(f"worktree add -qb fix {tree.path}")
    session = me.session("Fix the retry.", "client.py", commit=True, folder=tree)
    assert me.unfinished() == [[session.id]]
    shutil.rmtree(tree.path)
    me.git("worktree prune")
    assert me.unfinished() == [[session.id]]
    me.git(*MERGES["squash"], "branch -qD fix")
    assert not me.unfinished()


def test_another_host_starts_where_the_edits_are(me, project):
    me.git("worktree add -qb fix .trees/fix")
    session = me.session("Fix the retry.", "a.py", "b.py", ".trees/fix/client.py", limit=True)
    assert pickup(id_of(session), project=project, host="codex").folder == str(project / ".trees/fix")
    assert pickup(id_of(session), project=project).folder == str(project.path)


@pytest.mark.parametrize("seed", range(20))
def test_the_fold_puts_each_session_in_one_thread_whatever_their_order(seed):
    chance = random.Random(seed)
    members = []
    for number in range(30):
        name, path = f"s{number}", f"{chance.randrange(25)}.py"
        card = Card(handle=name, host="codex", session=name, path="", stamp="1", modified=number)
        card.time = card.clock = number + 1
        card.has_unsaved, card.stop = True, chance.choice(["finished", "limit"])
        card.first_request, card.edits = str(chance.randrange(25)), chance.choice([{}, {path: number}])
        card.carries_on = [f"s{chance.randrange(90)}"]
        where = Whereabouts(state="uncommitted", uncommitted=[path]) if card.edits else Whereabouts()
        members.append(threads.Member(card=card, ending="closed", where=where))

    folded = threads.fold(members, {})
    names = [[each.card.handle for each in thread.members] for thread in folded]
    assert sorted(name for group in names for name in group) == sorted(each.card.handle for each in members)
    shuffled = threads.fold(chance.sample(members, len(members)), {})
    assert [[each.card.handle for each in thread.members] for thread in shuffled] == names
    waiting = [path for thread in folded for path in thread.uncommitted]
    assert len(waiting) == len(set(waiting))
    assert all(thread.is_open for thread in folded if thread.uncommitted)
