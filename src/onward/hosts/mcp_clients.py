"""Which host an MCP client is, and which of its sessions is calling."""

import os
import re
from collections.abc import Mapping

from onward.hosts.registry import HOSTS
from onward.model.record import Record

_NAME_LENGTH = 40


class Caller(Record):
    """The host and session behind an MCP call. Either is empty if the client does not say."""

    host: str
    session: str
    is_from_launch: bool = False  # the server outlives a session, so its id may be an earlier one's


def caller(client_name: str, meta: Mapping[str, object]) -> Caller:
    """Read the name that a client gives itself, and a call's `_meta`."""
    name = re.sub(r"[^a-z0-9]+", "-", client_name[:_NAME_LENGTH].lower()).strip("-")
    host = next((host for host in HOSTS if f"{name}-".startswith(f"{host}-")), name)
    if host == "codex" and isinstance(session := meta.get("sessionId"), str):
        return Caller(host=host, session=session)
    if host == "claude-code":
        return Caller(
            host=host, session=os.environ.get(HOSTS[host].session_variable, ""), is_from_launch=True
        )
    # Variables pass from one host to another that it starts, so each counts only for its own client.
    session = os.environ.get(HOSTS["copilot-cli"].session_variable, "") if "copilot" in host else ""
    return Caller(host=host, session=session)
