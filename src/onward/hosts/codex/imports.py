"""Sessions of other hosts that Codex has imported as threads of its own."""

import json
import ntpath

from onward.hosts.registry import HOSTS
from onward.hosts.transcripts.entries import MALFORMED, Json
from onward.model.errors import OnwardError
from onward.model.transcript import Link
from onward.system import files

IMPORTED_TURN = "external-import-turn-"  # how the id of a copied turn starts


def import_of(thread: str) -> Json:
    """What Codex noted on importing this thread; empty if it did not."""
    try:
        ledger = json.loads(files.read_bytes(HOSTS["codex"].path("external_agent_session_imports.json")))
        for record in ledger["records"]:
            if record["imported_thread_id"] == thread:
                return dict(record)
    except (OSError, OnwardError, *MALFORMED):
        pass  # the thread's own turns are worth reading without it
    return {}


def link_to_original(thread: str) -> Link:
    """The link from an imported thread to the session that it copies."""
    path = import_of(thread).get("source_path", "")
    host = "cursor" if "agent-transcripts" in path else "claude-code"
    return Link(kind="import", host=host, session=ntpath.basename(path).removesuffix(".jsonl"))
