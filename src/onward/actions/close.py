"""`onward close`: retire notes, items and notices, by id or name."""

from onward.actions.save import Saved, save
from onward.core.errors import UsageError
from onward.project.root import Folder


def close(*names: str, project: Folder = ".", session: str = "", host: str = "") -> Saved:
    """Close these. They stay in the log and in search; if one is unknown, none is closed."""
    if not names:
        raise UsageError("There is nothing to close", "give an id or a name from the briefing")
    return save(project=project, session=session, host=host, closes=names)
