"""A compaction's summary as Markdown, for hosts that ask the model for tagged sections."""

import re

from onward.hosts.transcripts.entries import without_blocks
from onward.model.transcript import Mark, Summary

_ASIDES = ("analysis", "read-files", "modified-files")
_WRAPPER = r"</?(?:summary|state_snapshot)>"
# At the ends of a line only: within one, a tag is the session's own subject.
_OPENING, _CLOSING = r"(?m)^[ \t]{0,8}<([a-z_]{4,40})>", r"(?m)</[a-z_]{4,40}>[ \t]{0,8}$"


def compaction(time: float, text: str, key: str) -> tuple[Mark, Summary]:
    """The entries for a compaction that left this summary."""
    text = re.sub(_CLOSING, "", re.sub(_WRAPPER, "", without_blocks(text, _ASIDES)))
    text = re.sub(_OPENING, lambda tag: f"## {tag[1].replace('_', ' ').capitalize()}\n", text)
    return Mark(time=time, kind="compacted"), Summary(time=time, text=text, key=key)
