"""Digests for the session page. Making one can take a read of the whole transcript."""

import time
from typing import NamedTuple

from onward.actions.show import show
from onward.index.browse import PastSession
from onward.index.display import SessionExcerpt
from onward.model.errors import OnwardError
from onward.model.times import MINUTE
from onward.project.root import Project

# The page of a longer session does not wait for its digest: its script asks for that afterwards.
WAITED_FOR_TURNS = 500
_KEPT_SECONDS = MINUTE  # a digest also tells what is uncommitted, which changes without the session


class _Kept(NamedTuple):
    made: float
    text: str


class Digests:
    """Makes digests, and keeps those of long sessions for a little while."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._kept: dict[tuple[str, int], _Kept] = {}

    def text(self, session: PastSession, *, wait: bool) -> str | None:
        """A session's digest, which may be empty. None if it would have to be waited for."""
        key, now = (session.id, session.turns), time.monotonic()
        fresh = {each: kept for each, kept in self._kept.items() if now - kept.made < _KEPT_SECONDS}
        if key in fresh:
            return fresh[key].text
        is_long = session.turns > WAITED_FOR_TURNS
        if is_long and not wait:
            return None
        excerpt = self.excerpt(f"u{session.id}")
        text = excerpt.digest if excerpt else ""
        if is_long:
            fresh[key] = _Kept(now, text)
        self._kept = fresh
        return text

    def excerpt(self, typed: str) -> SessionExcerpt | None:
        """What `show` has of a session, which need not be in the index."""
        try:
            excerpt = show(typed, project=self._project.root, with_turns=False).excerpt
        except OnwardError:
            return None
        return excerpt if isinstance(excerpt, SessionExcerpt) else None
