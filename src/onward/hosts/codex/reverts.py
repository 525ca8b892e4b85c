"""Reading a reverted thread. Codex (0.177) goes on in a new file, `…<thread>_<rollout>.jsonl`.

That file copies nothing: its first record names the file and the offset at which the history was cut.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from onward.hosts.codex.records import Records
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.entries import MALFORMED
from onward.model.record import replace
from onward.model.transcript import Batch, Source, Undo

_PARTWAY = "earlier files"  # an invalid cursor, so that a read which stops there starts again


def earlier_batches(source: Source, paths: Sequence[str], *, restarted: bool) -> Iterator[Batch]:
    """The thread's earlier files, oldest first, each followed by what the next one undid."""
    for path, following in zip(paths, [*paths[1:], source.path], strict=False):
        for batch in jsonl.read(replace(source, path=path), "", Records):
            yield replace(batch, cursor=_PARTWAY, restarted=restarted)
            restarted = False
        yield Batch(entries=_undone(source, following, paths), cursor=_PARTWAY)


def _undone(source: Source, path: str, earlier: Sequence[str]) -> list[Undo]:
    time_of = jsonl.Translator(source, {}).time_of
    try:
        [first] = jsonl.records(path, within=1)
        base = first["payload"]["history_base"]
        cut = next(each for each in earlier if f"{base['thread_id']}.jsonl" in os.path.basename(each))
        after = jsonl.records(cut, start=jsonl.amount(base["end_byte_offset"]))
        since = time_of(next(after)["timestamp"])
        return [Undo(time=time_of(first["timestamp"]), since=since)]
    except (StopIteration, *MALFORMED):
        return []
