"""The errors that onward expects, and shows without a traceback."""

import errno


class OnwardError(Exception):
    """A failure told in one sentence: "CAUSE: FIX." Without a fix, the cause is the whole message."""

    def __init__(self, cause: object = "", fix: str = "") -> None:
        super().__init__(f"{cause}: {fix}." if fix else cause)
        self.cause, self.fix = str(cause), fix


class UsageError(OnwardError):
    """The caller's arguments are wrong, whatever state the project is in."""


def explained(error: Exception) -> OnwardError:
    """Any error as one of ours, with the refused path and the fix if the system refused."""
    if not isinstance(error, OSError):
        return error if isinstance(error, OnwardError) else OnwardError(error)
    fixes: dict[int | None, str] = {
        **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "free some space and try again"),
        **dict.fromkeys(
            (errno.EROFS, errno.EACCES, errno.EPERM),
            "make it writable, or run the command outside the sandbox",
        ),
        errno.EEXIST: "move it out of the way",
    }
    cause = f"Cannot use {error.filename or 'a file'} ({error.strerror or error})"
    return OnwardError(cause, fixes.get(error.errno, "check it and try again"))


def explain(error: Exception) -> str:
    """Say in one sentence what went wrong, and what to do."""
    return str(explained(error))
