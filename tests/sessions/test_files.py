"""Files and commits come from git. Where it cannot say, the transcript is quoted."""

import os

import pytest

from onward.model.times import to_iso
from onward.project import git
from tests.sessions.sessions import commits, on_disk, prints, recovered, told, working
from tests.support import Folder
from tests.transcripts import Claude, lines


def test_a_commit_that_left_a_file_out_does_not_settle_it(repo):
    commits(working(repo).edits("jitter.py"), "Cap it", "client.py").says("All is committed.")
    commit = repo.git("rev-parse", "--short", "HEAD")
    assert told(repo).endswith(
        f'Uncommitted: jitter.py\n  Committed: client.py\n  Commits, latest first: {commit} "Cap it"'
    )
    assert recovered(repo).unsaved


def test_an_edit_that_was_taken_back_is_neither_uncommitted_nor_committed(repo):
    session = on_disk(commits(working(repo)).says("Committed.").asks("Try more.").edits("client.py"))
    assert "Uncommitted: client.py" in told(repo)
    repo.git("restore", "client.py")
    session.says("Taken back.")
    assert "Edited: client.py" in told(repo)
    assert "ommitted: client.py" not in told(repo)


def test_a_first_commit_takes_only_the_work_that_it_holds(tmp_path):
    folder = Folder(tmp_path / "new")
    folder.write("client.py", "")
    folder.git("init")
    session = working(folder).edits("jitter.py").edits("cap.py")
    folder.git("add", "-A")
    folder.git("commit", "-m", "Start")
    assert "Edited: cap.py, jitter.py, client.py" in told(folder)
    assert recovered(folder).unsaved
    on_disk(session)
    folder.git("add", "-A")
    folder.git("commit", "--amend", "-m", "Start")
    assert "Committed: cap.py, jitter.py, client.py" in told(folder)


def test_a_push_is_quoted_until_several_requests_have_followed(repo):
    session = prints(working(repo), "git push", "main -> main").says("Pushed.")
    assert "Ran: git push" in told(repo)
    for part in ("importer", "exporter", "parser"):
        session.asks(f"Explain the {part}.").says("It reads rows.")
    assert "git push" not in told(repo)


def test_a_linked_pull_request_gives_way_to_a_later_one(repo):
    session = working(repo).says("Opened.")
    link = {
        "type": "pr-link",
        "prUrl": "https://example.com/shop/pull/221",
        "timestamp": to_iso(session.time),
    }
    with session.path.open("ab") as file:
        file.write(lines(link))
    assert "Linked pull request: https://example.com/shop/pull/221" in told(repo)
    session.asks("Start the next batch.").says("See https://example.com/shop/pull/223.")
    assert "pull/221" not in told(repo)


def test_a_stash_is_told_until_it_is_popped(repo):
    on_disk(commits(working(repo)).asks("Say more.").edits("client.py")).says("Done.")
    repo.git("stash")
    assert "In git stash: client.py" in told(repo)
    assert recovered(repo).unsaved
    repo.git("stash", "pop")
    assert "Uncommitted: client.py" in told(repo)


def test_a_merge_that_stopped_is_told_until_it_ends(repo):
    repo.git("checkout", "-qb", "other")
    repo.commit("Theirs", {"client.py": "theirs\n"})
    repo.git("checkout", "-q", "main")
    commits(working(repo))
    repo.git("merge", "other", status=1)
    assert "Git: a merge is in progress" in told(repo)
    repo.git("merge", "--abort")
    assert "in progress" not in told(repo)


def test_a_later_change_to_a_committed_file_is_not_the_sessions(repo):
    commits(working(repo)).says("Committed.")
    repo.write("client.py", "somebody else's\n")
    assert recovered(repo).finished


def test_a_file_that_a_script_changed_is_told_by_when_it_changed(repo):
    session = Claude(repo).asks("Regenerate the client.").runs("python generate.py").says("Done.")
    repo.write("later.py", "")
    os.utime(repo.write("client.py", ""), (session.time - 3,) * 2)
    assert told(repo).endswith("Uncommitted, changed while it ran: client.py")
    assert recovered(repo).unsaved


def test_git_is_asked_about_the_sessions_own_work_tree(repo, tmp_path):
    repo.git("worktree", "add", "-q", tmp_path / "linked")
    on_disk(Claude(repo).asks("Cap the backoff.").edits(tmp_path / "linked/client.py"))
    assert "Uncommitted: client.py" in told(repo)


def test_without_an_answer_from_git_the_commits_own_output_is_quoted(repo, monkeypatch):
    def refuse(*_, **__):
        raise git.GitError("git gave no answer")

    commits(working(repo)).says("Committed.")
    monkeypatch.setattr(git, "run", refuse)
    assert "Edited: client.py\n  Ran: git commit -m 'Cap the backoff', which printed \"[main " in told(repo)
    assert recovered(repo).unsaved
    monkeypatch.undo()


def test_a_pull_requests_fate_is_quoted(repo):
    refusal = "X Pull request shop#7 is not mergeable: it has conflicts."
    prints(working(repo), "gh pr merge 7 --squash 2>&1 | tee out.log", refusal).says("Hm.")
    assert f'Ran: gh pr merge 7 --squash | tee out.log, which printed "{refusal}"' in told(repo)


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
    ],
)
def test_files_written_through_the_shell_are_edits(repo, command, written):
    Claude(repo).asks("Write a loader.").runs(command).says("Added.")
    assert sorted(recovered(repo).sessions[0].files) == written


def test_a_rename_that_is_not_committed_is_unsaved_work(repo):
    repo.git("mv", "README.md", "GUIDE.md")
    Claude(repo).asks("Rename the manual.").runs("git mv README.md GUIDE.md").says("Renamed.")
    assert recovered(repo).unsaved
    assert "Uncommitted: GUIDE.md" in told(repo)


@pytest.mark.parametrize("is_put_back", [False, True])
def test_a_moved_file_is_unsaved_work_unless_it_was_put_back(repo, is_put_back):
    session = Claude(repo).asks("Try without the manual.").runs("mv README.md README.old")
    if is_put_back:
        session.runs("mv README.old README.md")
    else:
        os.rename(os.path.join(repo, "README.md"), os.path.join(repo, "README.old"))
    session.says("Tried.")
    assert bool(recovered(repo).unsaved) is not is_put_back


def test_a_removed_file_is_told_only_if_git_had_it(repo):
    working(repo).edits("probe.py").runs("rm probe.py README.md").says("Tidied.")
    (repo / "README.md").unlink()
    assert told(repo).endswith("Uncommitted: README.md\n  Edited: client.py")


def test_a_shell_edit_is_where_an_earlier_command_left_the_shell(repo):
    session = working(repo).runs("cd web")
    session.folder /= "web"
    session.runs("echo 1 > app.js")
    assert told(repo).endswith("Edited: web/app.js, client.py")


def test_a_hook_finds_a_session_that_started_in_a_subfolder(repo):
    inside = working(Folder(repo / "web/app").path)
    working(f"{repo.path}-web")
    assert [(work.session, work.files) for work in recovered(repo).unsaved] == [
        (inside.id, ["web/app/client.py"])
    ]
