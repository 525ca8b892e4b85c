"""Fuzz the transcript readers: `pip install atheris`, then `python fuzz/fuzz_transcripts.py CORPUS_FOLDER`.

Recorded transcripts are damaged, by byte and by value. Reading must not raise, must give entries that SQLite
takes, and must give the same ones when it is stopped and resumed. Recovery must make something of them.
"""

import json
import sqlite3
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["onward"]):
    from onward.core.record import fields
    from onward.hosts.claude_code import records as claude_records
    from onward.hosts.codex import records as codex_records
    from onward.hosts.gemini_cli import records as gemini_records
    from onward.hosts.openclaw import records as openclaw_records
    from onward.hosts.transcripts import jsonl
    from onward.recall.recovery.account import details
    from onward.recall.recovery.digest import Digest
    from onward.recall.recovery.standing import Standing

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures"
KINDS = {
    "claude-code": claude_records.Records,
    "codex": codex_records.Records,
    "gemini-cli": gemini_records.Records,
    "openclaw": openclaw_records.Translator,
}
SAMPLES = [
    (kind, path.read_bytes().splitlines())
    for host, kind in KINDS.items()
    for path in sorted((FIXTURES / host).rglob("*.jsonl"))
]
VALUES = [None, True, -1, 10**30, float("nan"), float("inf"), "", "\ud83d", "\0", [], [None], {}, {"a": []}]
DATABASE = sqlite3.connect(":memory:")


def damaged(line, data):
    if data.ConsumeIntInRange(0, 3) == 0:
        cut = data.ConsumeIntInRange(0, len(line))
        return line[:cut] + data.ConsumeBytes(data.ConsumeIntInRange(0, 8))
    record = json.loads(line)
    places = list(places_in(record))
    holder, key = data.PickValueInList(places)
    holder[key] = data.PickValueInList(VALUES) if data.ConsumeBool() else data.ConsumeUnicode(40)
    return json.dumps(record, separators=(",", ":")).encode()


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def check(raw):
    data = atheris.FuzzedDataProvider(raw)
    kind, sample = data.PickValueInList(SAMPLES)
    lines = list(sample)
    for _ in range(data.ConsumeIntInRange(1, 6)):
        index = data.ConsumeIntInRange(0, len(lines) - 1)
        lines[index] = damaged(sample[index], data)
    stop = data.ConsumeIntInRange(0, len(lines))

    [first] = read(kind, lines[:stop], "")
    [second], [whole] = read(kind, lines, first.cursor), read(kind, lines, "")
    assert [*first.entries, *second.entries] == whole.entries
    for entry in whole.entries:
        for record in getattr(entry, "steps", [entry]):
            for value in fields(record).values():
                DATABASE.execute("SELECT ?", [value])
    digest = Digest()
    for entry in whole.entries:
        digest.add(entry)
    json.dumps(details(Standing(digest, 0, ["/home/dev/shop"])), default=fields, allow_nan=False)


def read(kind, lines, cursor):
    PATH.write_bytes(b"".join(line + b"\n" for line in lines))
    source = jsonl.source_at(str(PATH), "host", "session")
    source.modified = 1
    return list(jsonl.read(source, cursor, kind))


with tempfile.TemporaryDirectory() as folder:
    PATH = Path(folder) / "transcript.jsonl"
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
