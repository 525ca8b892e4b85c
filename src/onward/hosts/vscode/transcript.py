"""Finding VS Code's transcripts: `workspaceStorage/*/GitHub.copilot-chat/transcripts/<session>.jsonl`."""

import json
import os
from urllib.parse import unquote

from onward.hosts.transcripts.places import listing
from onward.hosts.transcripts.session_files import SessionFiles
from onward.system import files
from onward.system.user_dirs import home


def user_folders() -> list[str]:
    """Where each edition would keep its state, on any system, or as the far end of a remote window."""
    bases = [os.environ.get("APPDATA"), os.environ.get("XDG_CONFIG_HOME") or home(".config")]
    bases.append(home("Library", "Application Support"))
    local = [
        os.path.join(base, name, "User") for base in bases if base for name in ("Code", "Code - Insiders")
    ]
    return [*local, home(".vscode-server", "data", "User")]


class _Files(SessionFiles):
    host = "vscode"
    records = "onward.hosts.copilot_cli.records"
    by_project = False

    def groups(self) -> list[str]:
        workspaces = [
            path for user in user_folders() for path in listing(os.path.join(user, "workspaceStorage"))
        ]
        return [os.path.join(workspace, "GitHub.copilot-chat", "transcripts") for workspace in workspaces]

    def folder_of(self, path: str) -> str:
        workspace = os.path.dirname(os.path.dirname(os.path.dirname(path)))
        try:
            address = json.loads(files.read_bytes(os.path.join(workspace, "workspace.json")))["folder"]
            scheme, _, folder = unquote(address).partition("://")
        except (OSError, ValueError, LookupError, TypeError):
            return ""
        return os.path.normpath(folder.lstrip("/") if os.name == "nt" else folder) if scheme == "file" else ""


READER = _Files()
