"""The hosts that onward knows. Their modules load on first use, so a hook pays for one host only."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

from onward.hosts.protocols import AllowanceLog, Connector, Reader, Scheduler, StatusLine, Wire
from onward.model.errors import OnwardError, UsageError
from onward.model.record import Record
from onward.project.root import Project
from onward.system import user_dirs
from onward.system.processes import calling_command

_LONGEST_CLIENT_NAME = 40


class McpClient(Record):
    """How a host tells an MCP server which session is calling."""

    name: str  # a part of the name that its client gives itself
    session_key: str = ""  # in a call's `_meta`; without one, the server has the host's session variable
    outlives_session: bool = False  # the server keeps running after a clear


class McpCaller(Record):
    """The host and session behind an MCP call. Either is empty if the client does not say."""

    host: str
    session: str
    is_from_launch: bool = False  # the server outlives a session, so its id may be an earlier one's


class Host(Record):
    """An agent program."""

    name: str
    title: str
    marker: str = ""  # a variable that the agent's shell has
    marker_may_be_empty: bool = False
    forked_from: str = ""  # a host whose marker it sets as well
    session_variable: str = ""  # the variable that holds the session's id in that shell
    stays_in_its_folder: bool = False  # its process serves one project, and works where that is
    usage_hint: str = ""  # where its allowance can be seen
    mcp: McpClient | None = None
    has_jobs: bool = False  # its package has a `status.py`
    has_memory: bool = False  # of each project; its package has a `memory.py`
    has_status_line: bool = False
    logs_allowance: bool = False  # its package has an `allowance.py`
    had_approvals: bool = False  # an earlier release approved commands there, which was not safe
    folder: str = ""  # its settings folder, relative to the user's home
    folder_variable: str = ""  # the variable that moves that folder
    # For one with no single folder: its usual places in the home, and the $VARIABLES that name others.
    signs: Sequence[str] = ()
    reopens: str = ""  # the command that reopens a session, with {} for its id
    reopens_by_key: bool = False  # that command takes a key, which has to be looked up
    starts: str = ""  # the command that starts an interactive session, with {} for the first prompt
    # The same two without a terminal, with the prompt as input and ... for the user's own arguments:
    reopens_headless: str = ""
    runs: str = ""
    continues_at_reset: bool = False  # its wire has `is_open`
    # For one that starts a server by itself, which later sessions share along with its environment:
    server_word: str = ""  # how a word of that server's command line starts
    without_server: str = ""  # the command that starts a session on its own

    @property
    def program(self) -> str:
        """A word in the name of its process."""
        return self.name.partition("-")[0]

    def path(self, *parts: str) -> str:
        """A path in its own folder."""
        folder = os.environ.get(self.folder_variable) or user_dirs.home(*self.folder.split("/"))
        return os.path.join(os.path.expanduser(folder), *parts)

    def has_marked_this_shell(self) -> bool:
        if self.marker_may_be_empty:
            return self.marker in os.environ
        return bool(os.environ.get(self.marker))

    def runs_in_shared_server(self) -> bool:
        """Whether a hook was called by a server that lends one session's environment to all the others."""
        return bool(self.server_word) and any(word.startswith(self.server_word) for word in calling_command())

    def is_present(self) -> bool:
        """Whether it may have sessions on this machine. None of its modules is loaded to tell."""
        if self.folder:
            return os.path.isdir(self.path())
        return any(_sign_exists(sign) for sign in self.signs)

    def reopen_command(self, session: str) -> list[str]:
        """The arguments that reopen a session, to be run in the folder where it started; empty if none do."""
        if self.reopens_by_key:
            session = self._module(".transcript").key_of(session)
        return _fill_in(self.reopens, session)

    def start_command(self, prompt: str) -> list[str]:
        """The arguments that start an interactive session on this prompt; empty if none do."""
        return _fill_in(self.starts, prompt)

    def headless_command(self, session: str, own_arguments: Sequence[str]) -> list[str]:
        """The arguments that reopen this session, or start a new one, with no terminal; empty if none do."""
        words = _fill_in(self.reopens_headless, session) if session else self.runs.split()
        if words:
            place = words.index("...")
            words[place : place + 1] = own_arguments
        return words

    def will_continue(self, session: str) -> bool:
        """Whether a session that is at its usage limit is still open, and goes on by itself at the reset."""
        return self.continues_at_reset and self._module().is_open(session)

    def wire(self) -> Wire:
        return self._module()

    def connector(self) -> Connector:
        module = self._module(".connect")
        return getattr(module, "CONNECTOR", module)

    def withdraw_approvals(self) -> None:
        """Take back what an earlier release approved, so that an upgrade needs no step of the user's."""
        if self.had_approvals:
            connector: Any = self.connector()
            with suppress(OSError, OnwardError):  # its file is missing, read-only or damaged
                connector.withdraw_approvals()

    def reader(self) -> Reader:
        reader: Reader = self._module(".transcript").READER
        return reader

    def scheduler(self) -> Scheduler | None:
        return self._module(".status") if self.has_jobs else None

    def allowance_log(self) -> AllowanceLog | None:
        return self._module(".allowance") if self.logs_allowance and self.is_present() else None

    def memory_paths(self, project: Project) -> list[str]:
        """Where its own memory of a project may be."""
        found: list[str] = self._module(".memory").paths(project)
        return found

    def status_line(self) -> StatusLine | None:
        return self._module() if self.has_status_line else None

    def _module(self, part: str = "") -> ModuleType:
        package = self.name.replace("-", "_")
        return import_module(f"onward.hosts.{package}{part}")


def _sign_exists(sign: str) -> bool:
    if sign.startswith("$"):
        return sign.removeprefix("$") in os.environ
    return os.path.isdir(user_dirs.home(sign))


def _fill_in(command: str, value: str) -> list[str]:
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
            logs_allowance=True,
            mcp=McpClient(name="codex", session_key="sessionId"),
            folder=".codex",
            folder_variable="CODEX_HOME",
            reopens="codex resume {}",
            starts="codex {}",
            reopens_headless="codex exec ... resume {} -",
            runs="codex exec ... -",
            server_word="unix://",
            without_server="codex --no-daemon",
        ),
        Host(
            name="gemini-cli",
            title="Gemini CLI",
            marker="GEMINI_CLI",
            stays_in_its_folder=True,
            folder=".gemini",
            folder_variable="GEMINI_CLI_HOME",  # which names the folder above
            reopens="gemini --resume {}",
            starts="gemini -i {}",
            runs="gemini ...",
        ),
        Host(
            name="opencode",
            title="OpenCode",
            marker="OPENCODE",
            had_approvals=True,
            session_variable="OPENCODE_SESSION_ID",
            signs=(".local/share/opencode", "$XDG_DATA_HOME", "$OPENCODE_DB"),
            reopens="opencode --session {}",
            starts="opencode --prompt {}",
            server_word="--service",
            without_server="opencode --standalone",
        ),
        Host(
            name="kilo",
            title="Kilo",
            marker="KILO",
            had_approvals=True,
            forked_from="opencode",
            session_variable="KILO_SESSION_ID",
            signs=(".local/share/kilo", "$XDG_DATA_HOME", "$KILO_DB"),
            reopens="kilo --session {}",
            starts="kilo --prompt {}",
        ),
        Host(
            name="pi",
            title="pi",
            marker="PI_CODING_AGENT",
            session_variable="PI_SESSION_ID",
            folder=".pi/agent",
            folder_variable="PI_CODING_AGENT_DIR",
            reopens="pi --session {}",
            starts="pi {}",
            runs="pi -p ...",
        ),
        Host(
            name="qwen-code",
            title="Qwen Code",
            marker="QWEN_CODE",
            had_approvals=True,
            session_variable="QWEN_CODE_SESSION_ID",
            folder=".qwen",
            folder_variable="QWEN_HOME",
            reopens="qwen --resume {}",
            starts="qwen -i {}",
            runs="qwen ...",
        ),
        Host(
            name="copilot-cli",
            title="Copilot CLI",
            marker="COPILOT_CLI",
            session_variable="COPILOT_AGENT_SESSION_ID",
            mcp=McpClient(name="copilot"),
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
            has_memory=True,
            has_status_line=True,
            mcp=McpClient(name="claude-code", outlives_session=True),
            folder=".claude",
            folder_variable="CLAUDE_CONFIG_DIR",
            reopens="claude --resume {}",
            starts="claude {}",
            reopens_headless="claude -p --resume {} ...",
            runs="claude -p ...",
            continues_at_reset=True,
        ),
        Host(
            name="cursor",
            title="Cursor",
            marker="CURSOR_AGENT",
            session_variable="CURSOR_CONVERSATION_ID",
            folder=".cursor",
            reopens="cursor-agent --resume {}",  # also installed as `agent`, a name that others use too
            starts="cursor-agent {}",
        ),
        Host(
            name="vscode",
            title="VS Code",
            signs=(
                *(".config/Code", ".config/Code - Insiders", ".vscode-server"),
                *("Library/Application Support/Code", "Library/Application Support/Code - Insiders"),
                *("$XDG_CONFIG_HOME", "$APPDATA"),
            ),
        ),
        # Hermes 0.19 leaves a stale id in HERMES_SESSION_ID, or none, so the value is not used.
        Host(
            name="hermes",
            title="Hermes",
            marker="HERMES_SESSION_ID",
            marker_may_be_empty=True,
            has_jobs=True,
            signs=(".hermes", "AppData/Local/hermes", "$HERMES_HOME", "$LOCALAPPDATA"),
            reopens="hermes --resume {}",
            starts="hermes chat --tui -q {}",
        ),
        Host(
            name="openclaw",
            title="OpenClaw",
            marker="OPENCLAW_SHELL",
            session_variable="ONWARD_OPENCLAW_SESSION",
            has_jobs=True,
            has_memory=True,
            reopens_by_key=True,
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
    """The reader of a host's transcripts, if the host is known."""
    return HOSTS[name].reader() if name in HOSTS else None


def scheduler_of(name: str) -> Scheduler | None:
    """The reader of a host's jobs and platforms, if the host is known and has one."""
    return HOSTS[name].scheduler() if name in HOSTS else None


def title_of(name: str) -> str:
    """A host's name as people write it. A handoff may name a host that this version does not know."""
    return HOSTS[name].title if name in HOSTS else name


def enclosing_sessions() -> list[tuple[str, str]]:
    """The names of the hosts whose shell this process runs in, each with its session id if it tells."""
    marked = [host for host in HOSTS.values() if host.has_marked_this_shell()]
    set_by_a_fork = {host.forked_from for host in marked}
    sessions = []
    for host in marked:
        session = os.environ.get(host.session_variable, "")
        if session or host.name not in set_by_a_fork:
            sessions.append((host.name, session))
    return sessions


def mcp_caller(client_name: str, meta: Mapping[str, object]) -> McpCaller:
    """Who is calling, from the name that an MCP client gives itself and a call's `_meta`."""
    name = re.sub(r"[^a-z0-9]+", "-", client_name[:_LONGEST_CLIENT_NAME].lower()).strip("-")
    for known in HOSTS:
        if name.startswith(f"{known}-"):
            name = known
    for host in HOSTS.values():
        # Variables pass from one host to another that it starts, so each counts only for its own client.
        if not host.mcp or host.mcp.name not in name:
            continue
        if host.mcp.session_key:
            session = meta.get(host.mcp.session_key)
        else:
            session = os.environ.get(host.session_variable)
        if isinstance(session, str):
            return McpCaller(host=name, session=session, is_from_launch=host.mcp.outlives_session)
    return McpCaller(host=name, session="")
