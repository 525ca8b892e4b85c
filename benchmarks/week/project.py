"""Write a week's repository, work trees and transcripts, with every date moved so that a moment is now."""

import os
import re
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.measure import git
from benchmarks.week.history import History
from benchmarks.week.published import COMMIT_ID, seconds

STAMP = re.compile(r'("timestamp": ?")(\d{4}-[\d-]+T[\d:.]+Z)')
MEMORY_FILE = re.compile(r"/\.claude/projects/[^/]+/memory/(.+)")
EMAIL = "bench@example.invalid"
NO_OBJECT = "0" * 40


class Project:
    """The transcripts go under the home folder, which must be a throwaway one."""

    def __init__(self, week, root, until, *, delete_merged):
        self.week = week
        self.root = root
        self.until = until
        self.shift = int(time.time() - until)
        self.history = History(week, until, delete_merged=delete_merged)
        self.new_ids = {}

    def build(self):
        self.root.mkdir(parents=True)
        git(self.root, "init", "-qb", self.week.trunk)
        # The clone's trees and blobs are borrowed, not copied.
        (self.root / ".git/objects/info/alternates").write_text(f"{self.week.clone}/objects\n")
        self._write_commits()
        self._write_branches()
        for tree in self.history.heads:
            self._write_work_tree(tree)
        self._restore_edits()
        for session in self.week.sessions:
            self._plant(session)

    def folder_of(self, tree):
        return self.root.with_name(self.root.name + tree)

    def latest_folder(self):
        """The work tree in which the developer was last seen."""
        latest, tree = 0, ""
        for session in self.week.sessions:
            for line in session.lines:
                if line.branch and latest < line.time <= self.until:
                    latest, tree = line.time, session.tree
        return self.folder_of(tree)

    def _write_commits(self):
        commits = {name: each for name, each in self.week.commits.items() if each.committed <= self.until}
        commits |= self.history.drafts
        marks = {name: f":{number}" for number, name in enumerate(commits, 1)}
        script = []
        for name, commit in commits.items():
            script += [
                "reset refs/replay",
                "commit refs/replay",
                f"mark {marks[name]}",
                f"author {self._signature(commit.author, commit.authored)}",
                f"committer {self._signature(commit.committer, commit.committed)}",
                f"data {len(commit.message.encode())}\n{commit.message}",
            ]
            for position, parent in enumerate(commit.parents):
                script.append(f"{'merge' if position else 'from'} {marks[parent]}")
            if name in self.history.drafts:
                for path, (mode, blob) in self.week.changes(self.week.commits[commit.id]).items():
                    script.append(f"D {path}" if blob == NO_OBJECT else f"M {mode} {blob} {path}")
            else:
                script.append(f'M 040000 {commit.tree} ""')
            script.append(f"\nget-mark {marks[name]}")
        command = ["git", "-C", self.root, "fast-import", "--quiet", "--force"]
        stream = "\n".join([*script, ""]).encode()
        written = subprocess.run(command, input=stream, stdout=subprocess.PIPE, check=True).stdout
        self.new_ids = dict(zip(commits, written.decode().split(), strict=True))
        git(self.root, "update-ref", "-d", "refs/replay")

    def _write_branches(self):
        store = self.root / ".git"
        for prefix, branches in (("heads", self.history.local), ("remotes/origin", self.history.remote)):
            for branch, moves in branches.items():
                _write(store / "refs" / prefix / branch, f"{self.new_ids[moves[-1].commit]}\n")
                _write(store / "logs/refs" / prefix / branch, self._reflog(moves))
        _write(store / "refs/remotes/origin/HEAD", f"ref: refs/remotes/origin/{self.week.trunk}\n")
        with (store / "config").open("a", encoding="utf-8") as config:
            config.write(f'[user]\nname = "{self.week.developer}"\n')
            config.write('[remote "origin"]\nurl = ../origin\nfetch = +refs/heads/*:refs/remotes/origin/*\n')
            for branch in self.history.remote:
                config.write(f'[branch "{branch}"]\nremote = origin\nmerge = refs/heads/{branch}\n')

    def _write_work_tree(self, tree):
        folder, moves = self.folder_of(tree), self.history.heads[tree]
        tip, branch = self.new_ids[moves[-1].commit], self.history.checked_out[tree]
        if tree:
            git(self.root, "worktree", "add", "-q", "--detach", "--no-checkout", folder, tip)
        store = Path(git(folder, "rev-parse", "--absolute-git-dir"))
        _write(store / "HEAD", f"ref: refs/heads/{branch}\n" if branch else f"{tip}\n")
        _write(store / "logs/HEAD", self._reflog(moves))
        git(folder, "read-tree", "--reset", "-u", tip)

        # A file dates from when the work tree was made, or from the last commit since that changed it.
        dates = dict.fromkeys(git(folder, "ls-files", "-z").split("\0")[:-1], moves[0].time + self.shift)
        since = f"--since=@{moves[0].time + self.shift}"
        log = git(folder, "log", since, "--reverse", "--name-only", "--no-renames", "--format=/%ct")
        for line in log.splitlines():
            if line.startswith("/"):
                committed = int(line[1:])
            elif line in dates:
                dates[line] = committed
        for path, date in dates.items():
            os.utime(folder / path, (date, date), follow_symlinks=False)
        git(folder, "update-index", "-q", "--refresh")

    def _restore_edits(self):
        """Redo the edits to the host's memory, and those to the project that were not yet committed."""
        edits = []
        for session in self.week.sessions:
            edits += [(line, session) for line in session.lines if line.edit and line.time <= self.until]
        for line, session in sorted(edits, key=lambda pair: pair[0].time):
            folder, path = self.folder_of(session.tree), line.edit["filePath"]
            if memory := MEMORY_FILE.search(path):
                self._redo(line, _transcripts_of(self.root) / "memory" / memory[1])
            elif path.startswith(f"{session.folder}/"):
                path = path.removeprefix(f"{session.folder}/")
                if self._is_uncommitted(line, session.tree, path):
                    self._redo(line, folder / path)

    def _is_uncommitted(self, line, tree, path):
        """Whether an edit was still waiting for its commit.

        Transcripts do not say when a file was removed or restored, so an edit that its branch's later
        commits all left out is taken to be gone.
        """
        for commit in self.history.made[tree]:
            if commit.authored >= int(line.time) and path in self.week.changes(commit):
                return False
        branch = self.history.checked_out[tree]
        later = [each for each in self.week.lines_of_work.get(branch, ()) if each.authored > line.time]
        if not later:
            return line.branch == branch
        if line.branch != branch:  # carried here by a checkout, and then committed first
            later = later[:1]
        return any(each.authored > self.until and path in self.week.changes(each) for each in later)

    def _redo(self, line, file):
        edit = line.edit
        if ".." in file.parts:
            return
        if "content" in edit:
            text = edit["content"]
        else:
            before = file.read_text("utf-8") if file.exists() else edit.get("originalFile") or ""
            text = before.replace(edit["oldString"], edit["newString"], -1 if edit.get("replaceAll") else 1)
        _write(file, text)
        os.utime(file, (line.time + self.shift, line.time + self.shift))

    def _plant(self, session):
        texts, latest = [], 0
        for line in session.lines:
            if line.time > self.until:
                break
            latest = max(latest, line.time)
            texts.append(COMMIT_ID.sub(self._new_id, line.text) if line.names_commit else line.text)
        if not latest:
            return
        folder = self.folder_of(session.tree)
        text = STAMP.sub(self._new_stamp, "\n".join([*texts, ""]))
        file = _transcripts_of(folder) / f"{session.id}.jsonl"
        _write(file, text.replace(session.folder, str(folder)))
        os.utime(file, (latest + self.shift, latest + self.shift))

    def _new_id(self, found):
        old = self.week.short_ids.get(found[0][:7], "")
        if old.startswith(found[0]) and old in self.new_ids:
            return self.new_ids[old][: len(found[0])]
        return found[0]

    def _new_stamp(self, found):
        moved = datetime.fromtimestamp(seconds(found[2]) + self.shift, UTC)
        return found[1] + moved.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def _reflog(self, moves):
        text, old = "", NO_OBJECT
        for move in moves:
            new = self.new_ids[move.commit]
            text += f"{old} {new} {self._signature(self.week.developer, move.time)}\t{move.message}\n"
            old = new
        return text

    def _signature(self, name, moment):
        email = EMAIL if name == self.week.developer else "other@example.invalid"
        return f"{name} <{email}> {moment + self.shift} +0000"


def _transcripts_of(folder):
    return Path.home() / ".claude" / "projects" / re.sub(r"\W|_", "-", str(folder))


def _write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
