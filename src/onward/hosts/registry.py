"""The hosts that onward knows. Their modules load on first use, so a hook pays for one host only."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from types import ModuleType

from onward.hosts.protocols import Connector, Reader, Scheduler, StatusLine, Wire
from onward.model.errors import UsageError
from onward.model.record import Record
from onward.system import user_dirs


class Host(Record):
    """An agent program."""

    name: str
    title: str
    marker: str = ""  # a variable that the agent's shell has
    forked_from: str = ""  # a host whose marker it sets as well
    session_variable: str = ""  # the variable that holds the session's id in that shell
    usage_hint: str = ""  # where its allowance can be seen
    parts: Sequence[str] = ()  # its optional modules: "transcript", "status", "status_line", "session_keys"
    keeps_files: bool = False  # transcripts are plain files, cheap enough for a hook to look for
    folder: str = ""  # its settings folder, relative to the user's home
    folder_variable: str = ""  # the variable that moves that folder
    # For one with no single folder: its usual places in the home, and the $VARIABLES that name others.
    signs: Sequence[str] = ()
    reopens: str = ""  # the command that reopens a session, with {} for its id
    starts: str = ""  # the command that starts an interactive session, with {} for the first prompt

    def path(self, *parts: str) -> str:
        """A path in its own folder."""
        chosen = os.environ.get(self.folder_variable)
        return os.path.join(os.path.expanduser(chosen or user_dirs.home(*self.folder.split("/"))), *parts)

    def is_present(self) -> bool:
        """Whether it may have sessions on this machine. None of its modules is loaded to tell."""
        return os.path.isdir(self.path()) if self.folder else not self.signs or any(map(_exists, self.signs))

    def reopen_command(self, session: str) -> list[str]:
        """The arguments that reopen a session, to be run in the folder where it started; empty if none do."""
        if "session_keys" in self.parts:
            session = self._module("session_keys").key_of(session)
        return _filled(self.reopens, session)

    def start_command(self, prompt: str) -> list[str]:
        """The arguments that start an interactive session on this prompt; empty if none do."""
        return _filled(self.starts, prompt)

    def wire(self) -> Wire:
        return self._part("wire", "WIRE")

    def connector(self) -> Connector:
        return self._part("connect", "CONNECTOR")

    def reader(self) -> Reader | None:
        return self._part("transcript", "READER") if "transcript" in self.parts else None

    def scheduler(self) -> Scheduler | None:
        return self._module("status") if "status" in self.parts else None

    def status_line(self) -> StatusLine | None:
        return self._module("status_line") if "status_line" in self.parts else None

    def _part(self, part: str, instance: str) -> ModuleType:
        """The module's `instance` attribute if it has one, else the module itself."""
        module = self._module(part)
        return getattr(module, instance, module)

    def _module(self, part: str) -> ModuleType:
        name = f"onward.hosts.{self.name.replace('-', '_')}.{part}"
        __import__(name)
        return sys.modules[name]


def _exists(sign: str) -> bool:
    return sign[1:] in os.environ if sign.startswith("$") else os.path.isdir(user_dirs.home(sign))


def _filled(command: str, value: str) -> list[str]:
    if not value or value.startswith("-"):  # the host would take it for a flag
        return []
    return [word.replace("{}", value) for word in command.split()]


# Hosts that usually start other hosts come last, since their variables pass through to the inner one.
HOSTS = {
    host.name: host
    for host in (
        Host(
            name="codex",
            title="Codex",
            marker="CODEX_THREAD_ID",
            session_variable="CODEX_SESSION_ID",
            usage_hint="/status in Codex",
            parts=("transcript",),
            keeps_files=True,
            folder=".codex",
            folder_variable="CODEX_HOME",
            reopens="codex resume {}",
            starts="codex {}",
        ),
        Host(
            name="gemini-cli",
            title="Gemini CLI",
            marker="GEMINI_CLI",
            parts=("transcript",),
            keeps_files=True,
            folder=".gemini",
            folder_variable="GEMINI_CLI_HOME",  # which names the folder above
            reopens="gemini --resume {}",
            starts="gemini -i {}",
        ),
        Host(
            name="opencode",
            title="OpenCode",
            marker="OPENCODE",
            session_variable="OPENCODE_SESSION_ID",
            parts=("transcript",),
            signs=(".local/share/opencode", "$XDG_DATA_HOME", "$OPENCODE_DB"),
            reopens="opencode --session {}",
            starts="opencode --prompt {}",
        ),
        Host(
            name="kilo",
            title="Kilo",
            marker="KILO",
            forked_from="opencode",
            session_variable="KILO_SESSION_ID",
            parts=("transcript",),
            signs=(".local/share/kilo", "$XDG_DATA_HOME", "$KILO_DB"),
            reopens="kilo --session {}",
            starts="kilo --prompt {}",
        ),
        Host(
            name="pi",
            title="pi",
            marker="PI_CODING_AGENT",
            session_variable="PI_SESSION_ID",
            parts=("transcript",),
            keeps_files=True,
            folder=".pi/agent",
            folder_variable="PI_CODING_AGENT_DIR",
            reopens="pi --session {}",
            starts="pi {}",
        ),
        Host(
            name="qwen-code",
            title="Qwen Code",
            marker="QWEN_CODE",
            session_variable="QWEN_CODE_SESSION_ID",
            parts=("transcript",),
            keeps_files=True,
            folder=".qwen",
            folder_variable="QWEN_HOME",
            reopens="qwen --resume {}",
            starts="qwen -i {}",
        ),
        Host(
            name="copilot-cli",
            title="Copilot CLI",
            marker="COPILOT_CLI",
            session_variable="COPILOT_AGENT_SESSION_ID",
            parts=("transcript",),
            keeps_files=True,
            folder=".copilot",
            folder_variable="COPILOT_HOME",
            reopens="copilot --resume={}",
            starts="copilot -i {}",
        ),
        Host(
            name="claude-code",
            title="Claude Code",
            marker="CLAUDECODE",
            session_variable="CLAUDE_CODE_SESSION_ID",
            usage_hint="/usage in Claude Code, or `onward connect claude-code --status-line`",
            parts=("transcript", "status_line"),
            keeps_files=True,
            folder=".claude",
            folder_variable="CLAUDE_CONFIG_DIR",
            reopens="claude --resume {}",
            starts="claude {}",
        ),
        Host(
            name="cursor",
            title="Cursor",
            marker="CURSOR_AGENT",
            session_variable="CURSOR_CONVERSATION_ID",
            parts=("transcript",),
            keeps_files=True,
            folder=".cursor",
            reopens="cursor-agent --resume {}",  # also installed as `agent`, a name that others use too
            starts="cursor-agent {}",
        ),
        Host(name="vscode", title="VS Code", parts=("transcript",)),
        # Hermes 0.19 leaves a stale id in HERMES_SESSION_ID, so only the footer's handle is trusted.
        Host(
            name="hermes",
            title="Hermes",
            marker="HERMES_SESSION_ID",
            parts=("transcript", "status"),
            signs=(".hermes", "AppData/Local/hermes", "$HERMES_HOME", "$LOCALAPPDATA"),
            reopens="hermes --resume {}",
            starts="hermes chat --tui -q {}",
        ),
        Host(
            name="openclaw",
            title="OpenClaw",
            marker="OPENCLAW_SHELL",
            session_variable="ONWARD_OPENCLAW_SESSION",
            parts=("transcript", "status", "session_keys"),
            signs=(".openclaw", "$OPENCLAW_HOME", "$OPENCLAW_PROFILE", "$OPENCLAW_STATE_DIR"),
            reopens="openclaw tui --session {}",
            starts="openclaw tui --message {}",
        ),
    )
}


def host_named(name: str) -> Host:
    """Look up a host by the name that the command line uses."""
    if name not in HOSTS:
        raise UsageError(f"There is no host called {name!r}", f"choose from {', '.join(sorted(HOSTS))}")
    return HOSTS[name]


def reader_of(name: str) -> Reader | None:
    """The reader of a host's transcripts, if the host is known and has one."""
    return HOSTS[name].reader() if name in HOSTS else None


def scheduler_of(name: str) -> Scheduler | None:
    """The reader of a host's jobs and platforms, if the host is known and has one."""
    return HOSTS[name].scheduler() if name in HOSTS else None


def title_of(name: str) -> str:
    """A host's name as people write it. A handoff may name a host that this version does not know."""
    return HOSTS[name].title if name in HOSTS else name


def enclosing_sessions() -> list[tuple[str, str]]:
    """The hosts whose shell this process runs in, each with its session id if it tells."""
    marked = [host for host in HOSTS.values() if os.environ.get(host.marker)]
    sessions = [(host.name, os.environ.get(host.session_variable, "")) for host in marked]
    forked_from = {host.forked_from for host in marked}
    return [(name, session) for name, session in sessions if session or name not in forked_from]
