"""Every host that can be run: how it is installed, and a driver with the calls that all of them share."""

import platform
import sys
from functools import partial
from itertools import count

from tests.real_hosts.chat_hosts import CopilotCli, Pi, QwenCode
from tests.real_hosts.drivers import ClaudeCode, Codex
from tests.real_hosts.gemini_cli import GeminiCli
from tests.real_hosts.hermes import Hermes
from tests.real_hosts.install import npm_install, npm_install_with_node, pip_install
from tests.real_hosts.model import Call
from tests.real_hosts.openclaw import OpenClaw
from tests.real_hosts.opencode import Kilo, OpenCode
from tests.real_hosts.world import briefings
from tests.support import Folder

NODE = "node@24.21.0"


class HermesInATerminal(Hermes):
    name, title = "hermes", "Hermes"
    briefings = staticmethod(briefings)

    def create(self, name, text):
        return Call("write_file", {"path": name, "content": text})

    def read(self, name):
        return Call("read_file", {"path": name})


class OpenClawInItsWorkspace(OpenClaw):
    name, title = "openclaw", "OpenClaw"
    briefings = staticmethod(briefings)

    def __init__(self, folders, world):
        super().__init__(folders, world)
        self._chats = count()
        world.project = Folder(world.home / ".openclaw" / "workspace")
        world.project.onward("init", "--no-connect")

    def ask(self, prompt, *steps):
        """Run one turn in a new chat, and return the model's requests."""
        if not self.gateway:
            self.start()
        return self.say(prompt, *steps, session=f"agent:main:chat{next(self._chats)}")

    def create(self, name, text):
        return Call("write", {"path": name, "content": text})

    def read(self, name):
        return Call("read", {"path": name})


def _npm(pin, command):
    return lambda: npm_install(pin) / command


def _kilo():
    """This version is published only as a package for each system."""
    package = f"@kilocode/cli-{sys.platform}-{'x64' if platform.machine() == 'x86_64' else 'arm64'}"
    return npm_install(f"{package}@7.7.9").parent / package / "bin" / "kilo"


# Each with what installs it, and what makes its driver from that and a World.
CATALOGUE = {
    "claude-code": (_npm("@anthropic-ai/claude-code@2.1.358", "claude"), ClaudeCode),
    "codex": (_npm("@openai/codex@0.177.3", "codex"), Codex),
    "copilot-cli": (_npm("@github/copilot@1.0.102", "copilot"), CopilotCli),
    "gemini-cli": (_npm("@google/gemini-cli@0.72.0", "gemini"), GeminiCli),
    "hermes": (lambda: pip_install("hermes-agent==0.19.0") / "hermes", HermesInATerminal),
    "kilo": (_kilo, Kilo),
    "openclaw": (partial(npm_install_with_node, "openclaw@2026.9.6", NODE), OpenClawInItsWorkspace),
    "opencode-1": (_npm("opencode-ai@1.19.5", "opencode"), partial(OpenCode, version=1)),
    "opencode-2": (_npm("@opencode/cli@2.2.5", "opencode"), partial(OpenCode, version=2)),
    "pi": (partial(npm_install_with_node, "@earendil-works/pi-coding-agent@1.10.0", NODE), Pi),
    "qwen-code": (partial(npm_install_with_node, "@qwen-code/qwen-code@0.24.4", NODE), QwenCode),
}
