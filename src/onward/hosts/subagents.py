"""A subagent is no session of its own. Its edits are its session's work; its words are not."""

from __future__ import annotations

from onward.core.transcript import Edit
from onward.project.files import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

    from onward.core.transcript import Entry, Source

_SKIMMED = 2


def main_sessions(sources: Iterable[Source], folders: Sequence[str], since: float) -> Iterator[Source]:
    """Those that are no subagent's, and were active since then in or below these folders."""
    for source in sources:
        is_here = any(is_within(source.folder, folder) for folder in folders)
        if is_here and source.modified >= since and not source.subagent:
            yield source


def with_subagent_edits(
    entries: Sequence[Entry], subagents: Iterable[Source], skim: Callable[[Source], Sequence[Entry]]
) -> Sequence[Entry]:
    """A session's skim with its latest subagents' edits put in, by time."""
    latest = sorted(subagents, key=lambda subagent: subagent.modified)[-_SKIMMED:]
    edits = [entry for subagent in latest for entry in skim(subagent) if isinstance(entry, Edit)]
    return sorted([*entries, *edits], key=lambda entry: getattr(entry, "time", 0)) if edits else entries
