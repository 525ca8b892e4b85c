"""A subagent's edits are its session's work; its words are not."""

from __future__ import annotations

from onward.core.transcript import Edit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from onward.core.transcript import Entry, Source

_SKIMMED = 2


def with_subagent_edits(
    entries: Sequence[Entry], subagents: Iterable[Source], skim: Callable[[Source], Sequence[Entry]]
) -> Sequence[Entry]:
    """A session's skim with its latest subagents' edits put in, by time."""
    latest = sorted(subagents, key=lambda subagent: subagent.modified)[-_SKIMMED:]
    edits = [entry for subagent in latest for entry in skim(subagent) if isinstance(entry, Edit)]
    return sorted([*entries, *edits], key=lambda entry: getattr(entry, "time", 0)) if edits else entries
