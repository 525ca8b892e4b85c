"""What version 0.1.0 left in a project. It kept three kinds of data in cache files."""

import os
import re
from typing import Any

from onward.system import files

# Some of these quote handoffs, and `forget` no longer knows of them.
_WORK_TREE_CACHES = ("borrowed.json", "config.json", "drift.json", "git-user.json", "live-state.json")
_CLONE_CACHES = ("recovery.json",)


def remove_old_caches(local_folder: str, private_folder: str) -> None:
    """Delete the caches that nothing reads any more."""
    for name in _WORK_TREE_CACHES:
        files.remove(os.path.join(local_folder, name))
    for name in _CLONE_CACHES:
        files.remove(os.path.join(private_folder, name))


def branch_history(private_folder: str) -> dict[str, Any] | None:
    """How branches ended, from `branches.json`. That file stays, so a kill at any moment loses nothing."""
    stored = _cached_value(os.path.join(private_folder, "branches.json"))
    if not isinstance(stored, dict):
        return None
    branches = {}
    for name, old in stored["branches"].items():
        branch = {key: old[key] for key in ("birth", "seen", "active", "work") if key in old}
        branch["earlier"] = [_ending(ending) for ending in old.get("earlier", ())]
        # A failure of git may have been stored as "gone", so that is asked again. So is a branch that exists.
        if old.get("ending") and old["ending"]["how"] == "merged" and not old.get("tips"):
            branch["ending"] = _ending(old["ending"])
        branches[name] = branch
    return {"branches": branches, "renames": stored["renames"]}


def _ending(old: dict[str, Any]) -> dict[str, Any]:
    """Its time was the start of the second in which the branch ended, and is now the end."""
    return {**old, "time": min(old["time"] + 0.999, old["covers"])}


def was_saved_here(local_folder: str, name: str, stamp: str) -> bool:
    """Whether `own-handoffs.json` lists this very file. One that came with a clone cannot know its stamp."""
    stamps = _cached_value(os.path.join(local_folder, "own-handoffs.json"))
    return isinstance(stamps, dict) and stamps.get(name) == stamp


def sync_remotes(private_folder: str) -> dict[str, list[str]]:
    """Where handoffs have been sent, from `sync-remotes`."""
    return dict(_cached_value(os.path.join(private_folder, "sync-remotes")) or {})


def _cached_value(path: str) -> Any:
    """A cache file's value, whatever its key: that named an inode, which a copy of the project changes."""
    _key, value = files.read_key_and_value(path)
    return value


def with_former_tags(name: str) -> str:
    """An item's name as 0.1.0 stored it: `[redacted-3f-a9]` was `[redacted-3f]`."""
    return re.sub(r"(\[redacted-[0-9a-f]+)-[0-9a-f]+\]", r"\1]", name)
