"""The one module that runs git."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping

from onward.model.errors import OnwardError
from onward.system import programs

# Set while a git hook runs; they would point our commands at that hook's repository and index.
_INHERITED = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
)


class GitError(OnwardError):
    """Git is missing, took too long or failed."""

    complaint = ""  # what it printed


def run(
    folder: str,
    *arguments: str,
    stdin: bytes = b"",
    timeout: float = 30,
    env: Mapping[str, str] | None = None,
) -> bytes:
    """Run git in a folder and return what it printed."""
    verb = next(word for word in arguments if word[0] != "-" and "=" not in word)
    try:
        done = programs.run(["git", "-C", folder, *arguments], _environment(env), timeout, stdin=stdin)
    except (FileNotFoundError, PermissionError):  # the latter if PATH names a folder that may not be read
        raise GitError("git was not found", "install it, or add it to PATH") from None
    except TimeoutError:
        raise GitError(f"git {verb} gave no answer in {timeout:g} s", "try again") from None
    if done.status:
        complaint = " ".join(done.errors.decode(errors="replace").split())
        failure = GitError(f"git {verb} failed: {complaint}")
        failure.complaint = complaint
        raise failure
    return done.output


def ask(folder: str, *arguments: str, timeout: float = 5) -> str:
    """Git's answer as text, or nothing if it has none. For evidence that onward can do without."""
    return answer(folder, *arguments, timeout=timeout) or ""


def answer(folder: str, *arguments: str, timeout: float = 5) -> str | None:
    """Like `ask`, where an empty answer means something: None if git failed."""
    printed = programs.output_of(["git", "-C", folder, *arguments], _environment(), timeout)
    return None if printed is None else printed.decode(errors="replace").rstrip("\n")


def is_hash(text: str) -> bool:
    """Whether the text can only be a commit's id. A handoff may come from anywhere, and hold an option."""
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")


def _environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    if sys.platform == "win32":  # else a git.exe that came with a clone is tried first
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    kept = {name: value for name, value in os.environ.items() if name not in _INHERITED}
    return {**kept, "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **(extra or {})}
