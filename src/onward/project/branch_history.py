"""What git has said of a clone's branches and commits.

It is kept as data, because git forgets a deleted branch and in time prunes its commits.
"""

import json
import os
from collections.abc import Sequence
from contextlib import suppress

from onward.migrations import project as migrations
from onward.model.branches import BranchEnding, Rename
from onward.model.errors import OnwardError
from onward.model.record import Record, fields
from onward.project.history import Landing
from onward.project.root import Project
from onward.system import files

_FILE = "branch-history.json"


class Branch(Record):
    """What was last known of a branch."""

    tips: Sequence[str] | None = None  # empty if it does not exist; None if it was never examined
    birth: str = ""  # tells one use of its name from the next
    born: float = 0
    parent: str = ""  # the branch that it was made from
    work: str = ""  # its latest commit of its own. The branch is merged when that has landed
    active: float = 0  # when that was made
    saved: float = 0  # its latest note or item
    seen: float = 0  # when it was last examined and existed
    outlives_merges: bool = False
    ending: BranchEnding | None = None  # only once it no longer exists
    earlier: Sequence[BranchEnding] = ()  # of earlier uses of its name


class BranchHistory(Record):
    """The whole file. The names of all fields in it are stored."""

    format: int = 1
    default_branch: str = ""
    user: str = ""  # git's name for the person here
    branches: dict[str, Branch]
    renames: list[Rename]  # oldest first
    names: str = ""  # a digest of the branches' names when renames were last looked for
    trunk: Sequence[str] = ()  # the tips for which the next two hold
    landed: dict[str, Landing]  # by commit
    waiting: dict[str, Sequence[str]]  # for what has not landed, the files that its landing would change
    lost: Sequence[str] = ()  # the latest commits that were taken out of the trunk, oldest first


def write_history(project: Project, history: BranchHistory) -> None:
    """Store it, if the project has opted in."""
    if project.is_writable() and not os.environ.get("ONWARD_NO_CACHE"):
        with suppress(OSError):  # a sandbox; the next hook stores it
            files.write_atomically(project.private(_FILE), json.dumps(history, default=fields))


def read_history(project: Project) -> BranchHistory:
    """What is stored. If that is damaged, git is asked afresh for all that it still knows."""
    try:
        try:
            stored = json.loads(files.read_bytes(project.private(_FILE)))
        except FileNotFoundError:
            stored = migrations.branch_history(project.private()) or {"branches": {}, "renames": []}
        history = BranchHistory(**{"landed": {}, "waiting": {}, **stored})
        history.renames = [(when, old, new) for when, old, new in stored["renames"]]
        history.landed = {key: Landing(**values) for key, values in stored.get("landed", {}).items()}
        history.branches = {}
        for name, values in stored["branches"].items():
            branch = Branch(**values)
            if branch.ending:
                branch.ending = BranchEnding(**values["ending"])
            branch.earlier = [BranchEnding(**ending) for ending in values.get("earlier", ())]
            history.branches[name] = branch
    except (OSError, OnwardError, ValueError, TypeError, KeyError, AttributeError):
        return BranchHistory(branches={}, renames=[], landed={}, waiting={})
    return history
