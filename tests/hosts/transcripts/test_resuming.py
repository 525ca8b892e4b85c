"""Properties of every reader of JSON Lines, on recorded transcripts and on sessions made at random."""

import random

import pytest

from onward.hosts.claude_code.transcript import Records as ClaudeRecords
from onward.hosts.codex.records import Records as CodexRecords
from onward.hosts.copilot_cli.transcript import Records as CopilotRecords
from onward.hosts.cursor.transcript import Records as CursorRecords
from onward.hosts.gemini_cli.transcript import Records as GeminiRecords
from onward.hosts.openclaw.transcript import Records as OpenClawRecords
from onward.hosts.pi.transcript import Records as PiRecords
from onward.hosts.qwen_code.transcript import Records as QwenRecords
from onward.hosts.transcripts import jsonl
from onward.hosts.transcripts.finding import source_at
from onward.model.record import replace
from onward.model.transcript import Command, Edit, Message, Save, Subagent, ToolUse
from tests.support import FIXTURES
from tests.transcripts import Claude, standing

KINDS = {
    "claude-code": ClaudeRecords,
    "codex": CodexRecords,
    "gemini-cli": GeminiRecords,
    "openclaw": OpenClawRecords,
    "copilot-cli": CopilotRecords,
    "cursor": CursorRecords,
    "pi": PiRecords,
    "qwen-code": QwenRecords,
}
RECORDED = [
    pytest.param(kind, path, id=f"{host}/{path.name}")
    for host, kind in KINDS.items()
    for path in sorted((FIXTURES / host).rglob("*.jsonl"))
    if path.name != "payloads.jsonl"
]


def read(kind, path, data, cuts=(), **more):
    entries, cursor = [], ""
    for cut in [*sorted(cuts), len(data)]:
        path.write_bytes(data[:cut])
        source = replace(source_at(str(path), "host", "session"), modified=1, **more)
        for batch in jsonl.read(source, cursor, kind):
            entries, cursor = entries + batch.entries, batch.cursor
    return entries


def needed_by_search(entries):
    later_edits = [id(entry) for entry in entries if isinstance(entry, Edit)][1:]
    entries = [entry for entry in entries if id(entry) not in later_edits]
    return [
        entry
        for entry in entries
        if not isinstance(entry, ToolUse | Subagent | Save)
        and not (isinstance(entry, Command) and entry.finished and not entry.failed)
    ]


@pytest.mark.parametrize(("kind", "recorded"), RECORDED)
def test_reading_in_any_pieces_equals_reading_whole(tmp_path, kind, recorded):
    data, path = recorded.read_bytes(), tmp_path / "session.jsonl"
    whole = read(kind, path, data)
    assert read(kind, path, data, random.Random(1).choices(range(len(data)), k=40)) == whole
    assert needed_by_search(read(kind, path, data, words_only=True)) == needed_by_search(whole)


@pytest.mark.parametrize("seed", range(12))
def test_what_stands_after_random_rewinds_is_the_chain_that_the_user_sees(tmp_path, seed):
    chance, session = random.Random(seed), Claude(tmp_path)
    session.step, chain = chance.choice([0, 2]), []
    for number in range(15):
        if chain and chance.random() < 0.3:
            session.last, chain = chain[at := chance.randrange(len(chain))][0], chain[:at]
        chain.append((session.last, f"Request {number}"))
        session.asks(chain[-1][1]).runs("make", chance.choice(["", "Exit code 2"])).edits("a.py").says("Done")
    data, path = session.path.read_bytes(), tmp_path / "copy.jsonl"
    entries = read(ClaudeRecords, path, data, chance.choices(range(len(data)), k=10))
    assert entries == read(ClaudeRecords, path, data)
    asked = [each.text for each in standing(entries) if isinstance(each, Message) and each.role == "user"]
    assert asked == [text for _, text in chain]
