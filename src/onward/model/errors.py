"""The errors that onward expects, and shows without a traceback."""

import errno

_FREE_SPACE = "free some space and try again"
_ALLOW_WRITING = "make it writable, or run the command outside the sandbox"
_FIXES: dict[int | None, str] = {
    errno.ENOSPC: _FREE_SPACE,
    errno.EDQUOT: _FREE_SPACE,
    errno.EROFS: _ALLOW_WRITING,
    errno.EACCES: _ALLOW_WRITING,
    errno.EPERM: _ALLOW_WRITING,
    errno.EEXIST: "move it out of the way",
}


class OnwardError(Exception):
    """A failure told in one sentence: "CAUSE: FIX." Without a fix, the cause is the whole message."""

    def __init__(self, cause: object = "", fix: str = "") -> None:
        super().__init__(f"{cause}: {fix}." if fix else cause)
        self.cause = str(cause)
        self.fix = fix


class UsageError(OnwardError):
    """The caller's arguments are wrong, whatever state the project is in."""


def explained(error: Exception) -> OnwardError:
    """Any error as one of ours, with the refused path and the fix if the system refused."""
    if isinstance(error, OnwardError):
        return error
    if not isinstance(error, OSError):
        return OnwardError(error)
    cause = f"Cannot use {error.filename or 'a file'} ({error.strerror or error})"
    return OnwardError(cause, _FIXES.get(error.errno, "check it and try again"))


def explain(error: Exception) -> str:
    """Say in one sentence what went wrong, and what to do."""
    return str(explained(error))
