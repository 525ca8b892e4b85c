"""Connecting VS Code is connecting Copilot CLI, and so is disconnecting it."""

import os

from onward.hosts.copilot_cli.connect import CONNECTOR as COPILOT
from onward.hosts.install.switches import system_folder
from onward.hosts.protocols import ConnectionHealth, Switch
from onward.hosts.vscode.transcript import user_folders

connect = COPILOT.connect
disconnect = COPILOT.disconnect


def is_installed() -> bool:
    """Whether its chat has been used."""
    return any(
        os.path.isdir(os.path.join(user, "globalStorage", "github.copilot-chat")) for user in user_folders()
    )


def health() -> ConnectionHealth:
    """Copilot's hook file, with Copilot's managed switches and VS Code's own."""
    found = COPILOT.health()
    managed = [switch for switch in found.switches if switch.managed]
    found.switches = []
    if found.connected and is_installed():
        user = [os.path.join(folder, "settings.json") for folder in user_folders()]
        policy = os.path.join(system_folder(linux="/etc/vscode"), "policy.json")
        found.switches = [
            *managed,
            Switch(keys=["ChatHooks"], off=False, managed=[policy]),
            Switch(keys=["chat.useHooks"], off=False, user=user, project=[".vscode/settings.json"]),
        ]
    return found
