"""The hosts that onward knows. Their modules load on first use, so a hook pays for one host only."""

from __future__ import annotations

import os
import sys

from onward.core.errors import UsageError
from onward.core.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from onward.hosts.protocols import Connector, Reader, Scheduler, StatusLine, Wire


class Host(Record):
    """An agent program."""

    name: str
    title: str
    marker: str  # a variable that the agent's shell has
    session_variable: str = ""  # one that holds the right session id there
    usage_hint: str = ""  # where its allowance can be seen
    has_scheduler: bool = False
    logs_limits: bool = False  # its transcripts tell its allowance
    has_status_line: bool = False
    keeps_files: bool = False  # transcripts are plain files, cheap enough for a hook to look for

    def wire(self) -> Wire:
        return self._module("wire")  # type: ignore[no-any-return]

    def connector(self) -> Connector:
        return self._module("connect")  # type: ignore[no-any-return]

    def reader(self) -> Reader:
        return self._module("transcript")  # type: ignore[no-any-return]

    def scheduler(self) -> Scheduler:
        return self._module("status")  # type: ignore[no-any-return]

    def status_line(self) -> StatusLine:
        return self._module("status_line")  # type: ignore[no-any-return]

    def _module(self, part: str) -> Any:
        name = f"onward.hosts.{self.name.replace('-', '_')}.{part}"
        __import__(name)
        return sys.modules[name]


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
            logs_limits=True,
            keeps_files=True,
        ),
        Host(name="gemini-cli", title="Gemini CLI", marker="GEMINI_CLI", keeps_files=True),
        Host(name="opencode", title="OpenCode", marker="OPENCODE", session_variable="OPENCODE_SESSION_ID"),
        Host(
            name="claude-code",
            title="Claude Code",
            marker="CLAUDECODE",
            session_variable="CLAUDE_CODE_SESSION_ID",
            usage_hint="/usage in Claude Code, or `onward connect claude-code --status-line`",
            has_status_line=True,
            keeps_files=True,
        ),
        # Hermes 0.19 leaves a stale id in HERMES_SESSION_ID, so only the footer's handle is trusted.
        Host(name="hermes", title="Hermes", marker="HERMES_SESSION_ID", has_scheduler=True),
        Host(
            name="openclaw",
            title="OpenClaw",
            marker="OPENCLAW_SHELL",
            session_variable="ONWARD_OPENCLAW_SESSION",
            has_scheduler=True,
        ),
    )
}


def host_named(name: str) -> Host:
    """Look up a host by the name that the command line uses."""
    if name not in HOSTS:
        raise UsageError(f"There is no host called {name!r}", f"choose from {', '.join(sorted(HOSTS))}")
    return HOSTS[name]


def title_of(name: str) -> str:
    """A host's name as people write it. A handoff may name a host that this version does not know."""
    return HOSTS[name].title if name in HOSTS else name


def enclosing_sessions() -> list[tuple[str, str]]:
    """The hosts whose shell this process runs in, each with its session id if it tells."""
    return [
        (host.name, os.environ.get(host.session_variable, "") if host.session_variable else "")
        for host in HOSTS.values()
        if os.environ.get(host.marker)
    ]
