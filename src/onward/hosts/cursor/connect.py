"""Cursor's `hooks.json`, and the skills. Its allowlists are left to the user: their matching is untried."""

from onward.hosts.cursor import EVENTS, HOST
from onward.hosts.install.hook_file import HookFile
from onward.hosts.protocols import Setup

_ADVICE = (
    "This connection follows Cursor's documents, and is untested. `onward doctor` tells if its hooks run."
)


class CursorConnector(HookFile):
    host = HOST
    programs = ("cursor", "cursor-agent")
    file = ("hooks.json",)
    timeouts = dict.fromkeys(EVENTS, 10)
    tools = "Read|Write"
    grouped = False
    version = 1

    def connect(self, workspace: str) -> Setup:
        setup = super().connect(workspace)
        if any(change.path == self.path for change in setup.changes):
            setup.advice = [_ADVICE]
        return setup


CONNECTOR = CursorConnector()
