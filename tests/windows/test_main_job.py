"""The main job in a plain folder, by the installed commands. It runs on every system, and under Wine."""

import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from onward.actions.init import init
from onward.index.connection import NAME
from onward.system.user_dirs import data_path
from tests.stand_ins import snapshot
from tests.support import ONWARD_HOOK, Folder

SESSION = "0a1b2c3d-0000-4000-8000-000000000001"
# Stands in for a host: it calls the hook with each line that it is given.
HOST = """
import subprocess, sys
for line in sys.stdin.buffer:
    print(subprocess.run(sys.argv[1:], input=line, capture_output=True).stdout.decode(), flush=True)
"""


@pytest.fixture
def shop(tmp_path):
    folder = Folder(tmp_path / "Zoë's shop")
    init(project=folder, connect=False)
    return folder


class Host:
    def __init__(self, folder, name):
        folder.mkdir(exist_ok=True)
        (script := folder / f"{name}.py").write_text(HOST)
        command = [sys.executable, script, ONWARD_HOOK, name]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def tell(self, **payload):
        self.process.stdin.write(json.dumps(payload).encode() + b"\n")
        self.process.stdin.flush()
        return self.process.stdout.readline().decode().strip()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()


def write_transcript(home, cwd, edited):
    """A session in the middle of its first turn."""
    call = {"type": "tool_use", "id": "t1", "name": "Write", "input": {"file_path": edited, "content": "x"}}
    result = {"type": "tool_result", "tool_use_id": "t1", "content": "File created successfully"}
    turns = [("user", "Cap the backoff in the café client"), ("assistant", [call]), ("user", [result])]
    common = {"sessionId": SESSION, "cwd": cwd, "timestamp": datetime.now(UTC).isoformat()}
    records = [
        {**common, "type": role, "uuid": f"u{number}", "message": {"role": role, "content": content}}
        for number, (role, content) in enumerate(turns)
    ]
    name = f".claude/projects/{re.sub('[^a-zA-Z0-9]', '-', cwd)}/{SESSION}.jsonl"
    return Folder(home).write(name, "".join(f"{json.dumps(record)}\n" for record in records))


def test_from_connecting_to_disconnecting(shop, home, tmp_path):
    Folder(home).write(".claude/settings.json", '{\r\n  "model": "small"\r\n}\r\n')
    before = snapshot(home / ".claude")
    shop.onward("init", "--no-connect")
    shop.onward("connect", "claude-code", "codex")
    shop.onward("save", "Retry belongs in the client.", "--decided", "client.py never sleeps")
    cwd, edited = str(shop.path), str(shop.write("client.py", "x"))
    cwd = cwd[0].lower() + cwd[1:]  # as VS Code spells a drive
    about = {"session_id": SESSION, "cwd": cwd}

    with Host(tmp_path / "bin", "claude-code") as host:
        assert "Retry belongs in the client." in host.tell(hook_event_name="SessionStart", **about)
        host.tell(hook_event_name="UserPromptSubmit", prompt="Cap the backoff", **about)
        transcript = write_transcript(home, cwd, edited)
        assert "still running" in shop.onward("resume").stdout
    briefing = shop.onward("resume").stdout
    assert "still running" not in briefing
    assert "Cap the backoff in the café client" in briefing
    assert "client.py" in shop.onward("show", SESSION).stdout
    assert "Cap the backoff" in shop.onward("search", "café").stdout
    assert "Retry belongs in the client." in shop.onward("status").stdout

    shop.onward("disconnect")
    transcript.unlink()
    assert snapshot(home / ".claude") == before


@pytest.mark.parametrize("flags", [[], ["--project", "."], ["--json"]])
def test_arguments_are_never_expanded(shop, monkeypatch, flags):
    monkeypatch.setenv("COLOUR", "heliotrope")
    shop.write("a.txt", "")
    shop.onward("save", "It reads $COLOUR and %COLOUR%", "--active", "*.txt", "--finding", "~/notes", *flags)
    briefing = shop.onward("resume").stdout
    assert all(text in briefing for text in ("It reads $COLOUR and %COLOUR%", "*.txt", "~/notes"))


def test_a_note_comes_when_its_file_is_read(shop):
    shop.write("src/client.py", "")
    shop.onward("save", "Next: the cap.", "--rejected", "Sleeping in src/client.py", "it blocks the loop")
    cwd = str(shop.path)[0].lower() + str(shop.path)[1:]
    about = {"session_id": SESSION, "cwd": cwd, "agent_id": "a1"}
    shop.hook("claude-code", {"hook_event_name": "SessionStart", "session_id": SESSION, "cwd": cwd})
    read = {"tool_name": "Read", "tool_input": {"file_path": os.path.join(cwd, "src", "client.py")}}
    assert "it blocks the loop" in shop.hook(
        "claude-code", {"hook_event_name": "PostToolUse", **about, **read}
    )


def test_hermes_is_briefed_once_for_each_run_of_it(shop, tmp_path):
    shop.onward("save", "Retry belongs in the client.")

    def is_briefed(host, history):
        extra = {"user_message": "Go on", "platform": "cli", "conversation_history": history}
        return "Retry belongs" in host.tell(
            hook_event_name="pre_llm_call", session_id="s1", cwd=str(shop.path), extra=extra
        )

    history = [{"role": "user", "content": "<onward-briefing></onward-briefing>"}]
    with Host(tmp_path / "bin", "hermes") as host:
        assert is_briefed(host, [])
        shop.onward("save", "Retry belongs in the gateway.")
        assert not is_briefed(host, history)
    with Host(tmp_path / "bin", "hermes") as host:
        assert is_briefed(host, history)


def test_what_replaces_or_removes_files_has_closed_them(shop, home):
    """Windows refuses to replace or remove a file that is open."""
    write_transcript(home, str(shop.path), str(shop / "client.py"))
    shop.onward("save", "The heliotrope gateway is next.")
    assert "heliotrope" in shop.onward("search", "heliotrope").stdout
    Path(data_path(NAME)).write_bytes(b"damaged" * 1000)
    assert "gateway is next" in shop.onward("search", "heliotrope").stdout
    (handoff,) = shop.path.glob(".onward/handoffs/*/*.json")
    shop.onward("forget", json.loads(handoff.read_bytes())["id"])
    assert not [path for path, content in snapshot(home, shop).items() if b"heliotrope" in content]
    shop.onward("purge", "--yes")
    assert not list(shop.path.glob(".onward/local/*"))
