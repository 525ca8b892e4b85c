"""VS Code's transcripts: `workspaceStorage/*/GitHub.copilot-chat/transcripts/<session>.jsonl`."""

import json
import os
from urllib.parse import unquote

from onward.hosts.copilot_cli.transcript import Records
from onward.hosts.transcripts.finding import FileReader, listing
from onward.system import files
from onward.system.user_dirs import home


def user_folders() -> list[str]:
    """Where each edition would keep its state, on any system, or as the far end of a remote window."""
    bases = [
        os.environ.get("APPDATA"),
        os.environ.get("XDG_CONFIG_HOME") or home(".config"),
        home("Library", "Application Support"),
    ]
    folders = []
    for base in bases:
        if base:
            folders += [os.path.join(base, edition, "User") for edition in ("Code", "Code - Insiders")]
    return [*folders, home(".vscode-server", "data", "User")]


class VSCodeReader(FileReader):
    """The events are Copilot's. The folder is named in the workspace's own file."""

    host = "vscode"
    translator = Records

    def groups(self) -> list[str]:
        workspaces = []
        for user in user_folders():
            workspaces += listing(os.path.join(user, "workspaceStorage"))
        return [os.path.join(workspace, "GitHub.copilot-chat", "transcripts") for workspace in workspaces]

    def folder_of(self, path: str) -> str:
        workspace = os.path.dirname(os.path.dirname(os.path.dirname(path)))
        try:
            address = json.loads(files.read_bytes(os.path.join(workspace, "workspace.json")))["folder"]
            scheme, _, folder = unquote(address).partition("://")
        except (OSError, ValueError, LookupError, TypeError):
            return ""
        if scheme != "file":
            return ""
        if os.name == "nt":
            folder = folder.lstrip("/")  # before the drive
        return os.path.normpath(folder)

    def is_group_of(self, group: str, folder: str) -> bool:
        return True


READER = VSCodeReader()
