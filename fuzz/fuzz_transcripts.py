"""Fuzz the readers of JSON Lines: `pip install atheris`, then `python fuzz/fuzz_transcripts.py [HOST...]`.

Recorded transcripts are damaged, by byte and by value. Reading must not raise, and must give the same entries
when it is stopped and resumed.
"""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

import atheris

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures"
HOSTS = ("claude-code", "codex", "gemini-cli", "openclaw", "copilot-cli", "cursor", "pi", "qwen-code")

with atheris.instrument_imports(include=["onward"]):
    from sessions import check_entries, damaged

    from onward.hosts.transcripts import jsonl
    from onward.hosts.transcripts.finding import source_at

    MODULES = {}
    for host in [host for host in HOSTS if host in sys.argv] or HOSTS:
        MODULES[host] = import_module(f"onward.hosts.{host.replace('-', '_')}.transcript")

SAMPLES = []
for host, module in MODULES.items():
    for path in sorted((FIXTURES / host).rglob("*.jsonl")):
        SAMPLES.append((module.Records, path.read_bytes().splitlines()))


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
    check_entries(whole.entries, len(first.entries))


def read(kind, lines, cursor):
    PATH.write_bytes(b"".join(line + b"\n" for line in lines))
    source = source_at(str(PATH), "host", "session")
    source.modified = 1
    return list(jsonl.read(source, cursor, kind))


with tempfile.TemporaryDirectory() as folder:
    PATH = Path(folder) / "transcript.jsonl"
    atheris.Setup([word for word in sys.argv if word not in HOSTS], check)
    atheris.Fuzz()
