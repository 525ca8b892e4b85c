"""Every hook of a session's life in every host, on recorded payloads and transcripts."""

import json
import os
import shutil
import sqlite3
import statistics
from contextlib import closing
from pathlib import Path

import onward
from benchmarks.histories import fill, hook_call
from benchmarks.measure import (
    BARE_PYTHON,
    FREQUENT_HOOK_BAR,
    ONWARD_HOOK,
    START_BAR,
    cost,
    new_repository,
    report,
    use_throwaway_home,
)
from onward.hosts.registry import HOSTS
from onward.system import hook_log

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures"
RECORDED_IN = "/home/dev/shop"
RUNS = 11
# Each host's recorded transcript: the fixture, where the host keeps it, and which session to take.
TRANSCRIPTS = {
    "claude-code": ("claude-code/two-turns.jsonl", ".claude/projects/{slug}/recorded.jsonl", ""),
    "codex": ("codex/two-turns.jsonl", ".codex/sessions/2026/12/25/rollout-recorded.jsonl", ""),
    "gemini-cli": ("gemini-cli/resumed.jsonl", ".gemini/tmp/shop/chats/session-45f5a5fd.jsonl", ""),
    "opencode": ("opencode/1.19.sql", ".local/share/opencode/opencode.db", ""),
    "kilo": ("opencode/1.19.sql", ".local/share/kilo/kilo.db", ""),
    "pi": ("pi/sessions/*/*06-257Z*", ".pi/agent/sessions/-{slug}--/0_recorded.jsonl", ""),
    "qwen-code": ("qwen-code/projects/*/chats/85d5*", ".qwen/projects/{slug}/chats/recorded.jsonl", ""),
    "copilot-cli": ("copilot-cli/*/a6ad*/events.jsonl", ".copilot/session-state/recorded/events.jsonl", ""),
    "cursor": ("cursor/**/*.jsonl", ".cursor/projects/{slug}/agent-transcripts/one/one.jsonl", ""),
    "hermes": ("hermes/terminal.sql", ".hermes/state.db", "20261225_113037"),
    "openclaw": ("openclaw/agent.sql", ".openclaw/agents/main/agent/openclaw-agent.sqlite", "495d5074"),
}
# The names of each host's start, prompt, turn end and end. Hermes and OpenClaw have no start.
EVENTS = {
    "claude-code": ("SessionStart-startup", "UserPromptSubmit", "Stop", "SessionEnd-other"),
    "gemini-cli": ("SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd"),
    "opencode": ("start", "prompt", "idle", "dispose"),
    "qwen-code": ("SessionStart-startup", "UserPromptSubmit", "Stop", "SessionEnd"),
    "copilot-cli": ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd-complete"),
    "cursor": ("sessionStart", "beforeSubmitPrompt", "stop", "sessionEnd"),
    "hermes": ("", "cli pre_llm_call", "cli on_session_end", "cli on_session_finalize"),
    "openclaw": ("", "before_prompt_build", "agent_end", "session_end"),
}
EVENTS |= {"codex": EVENTS["claude-code"], "kilo": EVENTS["opencode"], "pi": EVENTS["opencode"]}


def run(scratch, data):
    for host in TRANSCRIPTS:
        use_throwaway_home(scratch / host / "home")
        session = RecordedSession(host, new_repository(scratch / host / "shop"))
        lives = [session.live() for _ in range(RUNS)]
        bare = statistics.median(session.bare)
        for step in lives[0]:
            spent = statistics.median(life[step].cpu for life in lives)
            is_briefing = "</onward-briefing>" in lives[0][step].output
            bar = START_BAR if is_briefing or step in ("start", "end") else FREQUENT_HOOK_BAR
            report(f"{HOSTS[host].title}: {step}", spent / bare, "x", at_most=bar)


class RecordedSession:
    """One session in a project with 60 handoffs, which can be lived through again and again."""

    def __init__(self, host, folder):
        self.host, self.folder = host, folder
        self.bare = []  # what `python -c pass` cost before each hook
        onward.init(project=folder, connect=False)
        fill(folder, 60)
        fixture, place, chosen = TRANSCRIPTS[host]
        self.path = Path.home() / place.format(slug=str(folder).replace(os.sep, "-"))
        self.path.parent.mkdir(parents=True)
        self.empty, self.whole = self._versions(next(FIXTURES.glob(fixture)))
        self.path.write_bytes(self.whole)
        sources = HOSTS[host].reader().sources()
        self.id = next(each.session for each in sources if each.session.startswith(chosen))

    def live(self):
        """Each hook's cost. The whole transcript is written between the first prompt and the turn's end."""
        start, prompt, turn_end, end = EVENTS[self.host]
        self.path.write_bytes(self.empty)
        shutil.rmtree(Path.home() / ".local/share/onward", ignore_errors=True)
        shutil.rmtree(self.folder / ".git/onward/digests", ignore_errors=True)
        hook_call("claude-code", "SessionStart", self.folder, "makes the stores", source="startup")
        costs = {"start": self.call(start)} if start else {}
        costs["first prompt"] = self.call(prompt)
        assert any("</onward-briefing>" in each.output for each in costs.values())
        self.path.write_bytes(self.whole)
        costs["turn end"] = self.call(turn_end)
        costs |= {"next prompt": self.call(prompt), "end": self.call(end)}
        assert not hook_log.last_error()
        return costs

    def call(self, event):
        self.bare.append(cost(BARE_PYTHON).cpu)
        return cost([ONWARD_HOOK, self.host], cwd=self.folder, stdin=json.dumps(self._payload(event)))

    def _versions(self, fixture):
        """The transcript's bytes before anything was said, and at its end."""
        if fixture.suffix != ".sql":
            return b"", self._read(fixture).encode()
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(self._read(fixture))
            if self.host == "openclaw":  # what follows a reset is another session
                reset = "SELECT min(seq) FROM transcript_events WHERE event_json ->> 'type' = 'reset'"
                database.executescript(f"DELETE FROM transcript_events WHERE seq >= ({reset})")
            whole = database.serialize()
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
            for table in tables & {"session", "messages", "transcript_events"}:
                database.executescript(f"DELETE FROM {table}")
            return database.serialize(), whole

    def _payload(self, event):
        """The recorded one, for this session. Where onward's own plugin calls, what that sends."""
        folder, transcript = str(self.folder), str(self.path)
        if self.host == "openclaw":
            context = {"sessionId": self.id, "sessionKey": "agent:main:main", "workspaceDir": folder}
            return {"hook": event, "event": {"prompt": "Add a test"}, "ctx": context}
        if EVENTS[self.host] == EVENTS["opencode"]:
            sent = {"event": event, "session": self.id, "folder": folder, "prompt": "Add a test"}
            return sent | ({"transcript": transcript} if self.host == "pi" else {})
        payload = self._recorded(event)
        ours = {
            "session_id": self.id,
            "conversation_id": self.id,
            "transcript_path": transcript,
            **dict.fromkeys(["prompt_id", "turn_id", "generation_id"], os.urandom(8).hex()),
        }
        return payload | {key: value for key, value in ours.items() if payload.get(key)}

    def _recorded(self, event):
        if (single := FIXTURES / "hook_payloads" / self.host / f"{event}.json").exists():
            return json.loads(self._read(single))
        if self.host == "gemini-cli":
            payloads = map(json.loads, self._read(FIXTURES / self.host / "payloads.jsonl").splitlines())
            return next(each for each in payloads if each["hook_event_name"] == event)
        named = json.loads(self._read(FIXTURES / self.host / "payloads.json"))
        return named.get(event) or named["UserPromptSubmit-empty"] | {"hook_event_name": event}

    def _read(self, fixture):
        return fixture.read_text(encoding="utf-8").replace(RECORDED_IN, str(self.folder))
