"""Clones of one bare remote, as a team has them."""

from onward.actions.init import init
from onward.project.root import find_project
from onward.project.store import load_state, read_all
from tests.support import Folder, new_repository

REF = "refs/onward/handoffs"


class Team:
    def __init__(self, folder, *, tracked=False):
        self.folder, self.tracked = folder, tracked
        self.remote = Folder(folder / "remote.git")
        self.remote.git("init", "-q", "--bare")
        seed = new_repository(folder / "seed")
        if tracked:
            init(project=seed, tracked=True, connect=False)
            seed.commit("Track handoffs")
        seed.git("push", "-q", self.remote.path, "main")

    def clone(self, name, *options):
        self.remote.git("clone", "-q", *options, self.remote.path.as_uri(), self.folder / name)
        clone = Folder(self.folder / name)
        init(project=clone, tracked=self.tracked, connect=False)
        return clone

    def names_on_ref(self):
        return self.remote.git("ls-tree", "-r", "--name-only", REF).split()


def add_work_tree(clone, branch):
    path = clone.path.with_name(f"{clone.path.name}-{branch}")
    clone.git("worktree", "add", "-q", "-b", branch, path)
    return Folder(path)


def state_of(folder):
    return load_state(find_project(folder)).state


def summaries(folder):
    return sorted(note.summary for note in state_of(folder).notes.values())


def tasks(folder):
    return {task.name: task.status for task in state_of(folder).of_kind("task")}


def handoffs(folder):
    return read_all(find_project(folder))[0]


def last_id(folder):
    return handoffs(folder)[-1].id


def files_holding(text, *folders):
    paths = (path for folder in folders for path in Folder(folder).path.rglob("*") if path.is_file())
    return [path for path in paths if text.encode() in path.read_bytes().lower()]
