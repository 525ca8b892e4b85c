"""What a session left behind, and what has since been made good."""

import pytest

from onward.model.transcript import Edit, Undo
from onward.sessions.account.digest import Digest
from tests.sessions.sessions import Codex, commits, prints, recovered, told, working
from tests.transcripts import Claude

CONFLICT = "CONFLICT (content): Merge conflict in client.py"


def test_a_stash_is_told_until_it_is_popped(repo):
    session = working(repo).runs("git stash").runs("git stash").runs("git stash pop")
    assert "(1 not popped)" in told(repo)
    session.runs("git stash pop")
    assert "stash" not in told(repo)


@pytest.mark.parametrize("way_out", ["git rebase --continue", "git rebase --abort"])
def test_conflicts_are_told_until_the_rebase_ends(repo, way_out):
    session = working(repo).runs("git rebase main", error=CONFLICT)
    assert "a rebase is in progress" in told(repo)
    session.runs(way_out)
    assert "rebase" not in told(repo)


def test_only_a_push_that_went_through_after_the_commit_counts(repo):
    session = commits(commits(working(repo)).runs("git push").edits("jitter.py"), "Add jitter")
    prints(session, "git push 2>&1 | tail", " ! [rejected] main -> main (fetch first)")
    assert "pushed" not in told(repo)


def test_a_failure_goes_once_a_later_edit_is_committed(repo):
    commits(working(repo).runs("pytest", error="1 failed").edits("client.py")).says("Committed.")
    assert recovered(repo).finished


def test_findings_after_the_last_commit_are_unfinished_work(repo):
    session = commits(working(repo)).says("Committed.").asks("Review the exporter.")
    session.says("\n".join(f"The exporter drops column {number} of a wide row." for number in range(30)))
    assert recovered(repo).unsaved


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("git status --short", " M jitter.py"),
        ("cd web && git status --short", " M ../jitter.py"),
        ("git status", "On branch main\nChanges not staged for commit:\n\tmodified:   jitter.py\n"),
        ("git status", "On branch main\nUntracked files:\n\tjitter.py\n"),
    ],
)
def test_a_file_that_git_status_still_lists_is_uncommitted(repo, command, output):
    prints(working(repo).edits("jitter.py"), command, output)
    assert "Uncommitted: jitter.py\n" in told(repo)


@pytest.mark.parametrize(
    ("report", "error"),
    [
        ("The upload tests fail on the second retry.", ""),
        ("The upload tests pass on every platform.", "1 failed"),
    ],
)
def test_a_report_on_the_tests_goes_when_they_turn_the_other_way(repo, report, error):
    session = working(repo).says(report).asks("Add jitter.").edits("jitter.py")
    assert report in told(repo)
    session.runs("pytest", error=error)
    assert report not in told(repo)


def test_a_plan_says_when_the_user_has_since_overruled_it(repo):
    session = working(repo, "Implement the following plan:\n\n# Queue uploads\n\nKeep the queue in Redis.")
    assert "override" not in told(repo)
    session.says("Queued.").asks("Use Valkey instead.")
    assert "Plan: Queue uploads (your later words override it)" in told(repo)


def test_the_first_request_outlasts_a_hundred_weightier_ones(repo):
    session = working(repo, "Split the importer.")
    for number in range(110):
        session.says("Noted.").asks(f"Never let part {number} of the importer open the database.")
    assert recovered(repo).unsaved[0].first_request == "Split the importer."


def test_a_subagents_edits_go_with_the_turn_that_was_undone():
    digest = Digest()
    digest.add(Undo(time=30, since=10))
    for time, path in ((5, "kept.py"), (20, "undone.py"), (40, "later.py")):
        digest.add_delegated(Edit(time=time, path=path))
    assert [edit.text for edit in digest.of("edit")] == ["kept.py", "later.py"]


@pytest.mark.parametrize(
    ("command", "written"),
    [
        ("cat > src/loader.py <<EOF\nprint('> other.py')\nEOF", ["src/loader.py"]),
        ("cd src && cat <<'EOF' >>loader.py\npass\nEOF", ["src/loader.py"]),
        ("tee src/loader.py <<EOF\npass\nEOF", ["src/loader.py"]),
        ("sed -i '' 's/a.b/c/' a.py b.py", ["a.py", "b.py"]),
        ("sed -i -e 's/a/b/' -e 's/c/d/' a.py", ["a.py"]),
        ("perl -pi -e 's/a/b/' a.py", ["a.py"]),
        ("echo 'dist/' >> web/.gitignore", ["web/.gitignore"]),
        ("sed -n 's/a/b/p' a.py", []),
        ("pytest > out.log; make | tee build.log", []),
        ("echo 'a > b.txt' >&2; echo hi > /dev/null; cat a.py 2>/dev/null", []),
        ("cat > /tmp/try.py <<EOF\npass\nEOF", []),
        ('cd "$(mktemp -d)" && echo 1 > a.txt', []),
        ("cd $WORK && echo 1 > a.txt", []),
        ("echo 1 > probe.py; echo 2 > kept.py; rm -f probe.py", ["kept.py"]),
    ],
)
def test_files_written_through_the_shell_are_edits(repo, command, written):
    Claude(repo).asks("Write a loader.").runs(command).runs("make").runs("make").runs("make").says("Added.")
    assert sorted(recovered(repo).sessions[0].files) == written


def test_a_shell_edit_is_unfinished_until_it_is_committed(repo):
    session = Claude(repo).asks("Write a loader.").runs("echo pass > loader.py").says("Added.")
    assert "Uncommitted: loader.py" in told(repo)
    commits(session.asks("More."), command="echo more >> loader.py && git commit -am").says("Committed.")
    assert recovered(repo).finished


@pytest.mark.parametrize(("name", "is_told"), [(".github/ci.yml", True), (".npmrc", True), (".env", False)])
def test_a_hidden_file_that_a_commit_left_out_is_uncommitted_unless_usually_ignored(repo, name, is_told):
    commits(working(repo).edits(name).runs("git add client.py"), command="git commit -m").says("Committed.")
    assert (f"Uncommitted: {name}" in told(repo)) == is_told


@pytest.mark.parametrize(
    "left", ["I could not get the backfill working.", "Still to do: the backfill.", "Watching CI now."]
)
def test_a_reply_that_says_what_is_left_is_unfinished(repo, left):
    commits(working(repo)).says(f"Phase 1 is committed. {left}")
    assert recovered(repo).unsaved


def test_what_was_left_out_on_purpose_is_not_open(repo):
    commits(working(repo)).says(
        "Committed. The only remaining file is a log, which I intentionally left out."
    )
    assert recovered(repo).finished


@pytest.mark.parametrize(("last", "is_finished"), [("git pull", True), ("python rewrite.py", False)])
def test_commands_that_only_move_git_hide_no_edit(repo, last, is_finished):
    session = (
        Claude(repo).asks("Get the latest main.").runs("git status").runs("ls").runs("git checkout main")
    )
    session.runs(last).says("Main is up to date.")
    assert recovered(repo).sessions[0].finished == is_finished


def test_a_hook_finds_a_session_that_started_in_a_subfolder(repo):
    repo.write("web/app/a.js", "")
    inside = working(repo / "web/app")
    working(f"{repo.path}-web")
    assert [work.session for work in recovered(repo).unsaved] == [inside.id]


def test_a_file_that_was_removed_counts_only_if_it_is_written_again(repo):
    session = working(repo).edits("probe.py").runs("rm probe.py")
    assert told(repo).endswith("Uncommitted: client.py")
    session.edits("probe.py")
    assert told(repo).endswith("Uncommitted: probe.py, client.py")


def test_a_shell_edit_is_where_an_earlier_command_left_the_shell(repo):
    session = working(repo).runs("cd web")
    session.folder /= "web"
    session.runs("echo 1 > app.js")
    assert told(repo).endswith("Uncommitted: web/app.js, client.py")


def test_a_hosts_scratch_files_are_not_the_work(repo):
    session = Claude(repo).asks("Write a loader.").edits("../scratchpad/try.py").edits("../loader.py")
    session.says("Added.")
    assert [name.endswith("loader.py") for name in recovered(repo).sessions[0].files] == [True]


def test_steps_that_the_agent_never_kept_up_go_after_three_turns(repo):
    steps = {"todos": [{"content": "Survey the callers", "status": "pending"}]}
    session = working(repo).uses("TodoWrite", steps).says("Capped.").asks("Add jitter.").edits("jitter.py")
    assert "Survey the callers" in told(repo)
    session.says("Added.").asks("Log retries.").edits("log.py").says("Logged.").asks("Add a metric.")
    assert "Survey the callers" not in told(repo)


def test_a_commits_subject_may_be_a_here_string_of_powershell(repo):
    prints(working(repo).runs("git add -A"), "git commit -q -m @'\nCap the backoff at 30 s\n\nWhy.\n'@", "")
    assert '"Cap the backoff at 30 s"' in told(repo)


def test_of_the_pull_requests_that_were_only_mentioned_the_last_is_told(repo):
    session = working(repo, "Copy the idea of https://example.com/o/shop/pull/3", host=Codex).says("Done.")
    session.asks("Now fix https://example.com/o/shop/pull/8").edits("client.py")
    assert "PR #8" in told(repo)
    assert "PR #3" not in told(repo)


def test_a_bare_link_to_an_issue_is_the_request(repo):
    link = "https://example.com/o/shop/issues/41"
    working(repo, f"Take a look at this one.\n{link}\nKeep the old flag working.")
    assert link in told(repo)
