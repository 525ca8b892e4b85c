"""The errors that onward expects, and shows without a traceback."""


class OnwardError(Exception):
    """A failure told in one sentence that names the cause and the fix."""


class UsageError(OnwardError):
    """The caller's arguments are wrong, whatever state the project is in."""


def explain(error: Exception) -> str:
    """Say in one sentence what went wrong, with the refused path and the fix if the system refused."""
    if not isinstance(error, OSError):
        return str(error)
    import errno

    not_writable = "make it writable, or run the command outside the sandbox"
    fixes: dict[int | None, str] = {
        errno.ENOSPC: "free some space and try again",
        errno.EDQUOT: "free some space and try again",
        errno.EEXIST: "move it out of the way",
        errno.EROFS: not_writable,
        errno.EACCES: not_writable,
        errno.EPERM: not_writable,
    }
    fix = fixes.get(error.errno, "check it and try again")
    return f"Cannot use {error.filename or 'a file'} ({error.strerror or error}): {fix}."
