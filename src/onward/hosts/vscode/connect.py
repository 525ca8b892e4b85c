"""Connecting VS Code is connecting Copilot CLI, and so is disconnecting it."""

import os

from onward.hosts.copilot_cli.connect import connect, disconnect, health
from onward.hosts.vscode.transcript import user_folders

__all__ = ["connect", "disconnect", "health", "is_installed"]


def is_installed() -> bool:
    """Whether its chat has been used."""
    return any(
        os.path.isdir(os.path.join(user, "globalStorage", "github.copilot-chat")) for user in user_folders()
    )
