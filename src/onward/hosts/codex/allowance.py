"""Codex's allowance, from the ends of its latest transcripts, whichever projects they belong to."""

import os
from contextlib import suppress
from itertools import islice

from onward.hosts.codex.records import Records
from onward.hosts.codex.transcript import READER
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.entries import MALFORMED
from onward.model.transcript import Limit, Source
from onward.system import files

_CONSIDERED = 300  # of the threads that began last
_READ = 4
_END_BYTES = 512 << 10


def limits_since(moment: float) -> list[Limit]:
    """The last readings in transcripts that have changed since then."""
    [folder] = READER.groups()
    changed = {}
    for path in islice(READER.files(folder), _CONSIDERED):
        modified = files.modified(path)
        if modified > moment and path.endswith(".jsonl"):
            changed[path] = modified
    limits = []
    for path in sorted(changed, key=lambda path: -changed[path])[:_READ]:
        translator = Records(Source(host=READER.host, session="", path=path, modified=0, stamp=""), {})
        with suppress(OSError, *MALFORMED):
            start = max(os.path.getsize(path) - _END_BYTES, 0)
            for record in jsonl.records(path, containing=b'"used_percent"', start=start):
                limits += [entry for entry in translator.translate(record) if isinstance(entry, Limit)]
    return limits
