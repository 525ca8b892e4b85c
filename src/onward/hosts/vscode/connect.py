"""Connecting VS Code is connecting Copilot CLI, and so is disconnecting it."""

import os

from onward.hosts.copilot_cli.connect import CONNECTOR as _COPILOT
from onward.hosts.vscode.transcript import user_folders

connect, disconnect, health = _COPILOT.connect, _COPILOT.disconnect, _COPILOT.health


def is_installed() -> bool:
    """Whether its chat has been used."""
    return any(
        os.path.isdir(os.path.join(user, "globalStorage", "github.copilot-chat")) for user in user_folders()
    )
