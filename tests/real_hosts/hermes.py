"""Running Hermes in a terminal, and as a gateway on an IRC server that has one other user."""

import socket
import threading
from contextlib import suppress

from tests.real_hosts.model import Call, Say
from tests.real_hosts.world import wait_until

CONSENT = "--accept-hooks"  # stands in for the user's own answer
SETTINGS = """\
# The scripted model
model: {provider: custom, default: one, base_url: "MODEL_URL/v1", api_key: dummy, context_length: 128000}
hooks: {}  # none yet
security: {tirith_enabled: false, allow_lazy_installs: false}
agent: {verify_on_stop: false, api_max_retries: 1}
approvals: {destructive_slash_confirm: false}
compression: {protect_first_n: 0, protect_last_n: 2}
skills: {creation_nudge_interval: 0}
memory: {nudge_interval: 0}
"""


class Hermes:
    def __init__(self, program, world):
        self.program, self.world = program, world
        self.settings = world.write(".hermes/config.yaml", SETTINGS.replace("MODEL_URL", world.model.url))

    def ask(self, prompt, *steps, flags=(CONSENT,)):
        """Run one turn, and return the model's requests."""
        return self.world.run(self.program, "chat", "-Q", *flags, "-q", prompt, steps=steps)

    def shell(self, command):
        return Call("terminal", {"command": command})


class Gateway:
    """A started gateway. Like a service, it starts outside any project."""

    def __init__(self, hermes):
        self.world, self.heard, self.turns = hermes.world, [], 0
        with socket.create_server(("127.0.0.1", 0)) as server:
            env = {
                "HERMES_ACCEPT_HOOKS": "1",
                "IRC_SERVER": "127.0.0.1",
                "IRC_PORT": str(server.getsockname()[1]),
                "IRC_USE_TLS": "false",
                "IRC_CHANNEL": "#shop",
                "IRC_HOME_CHANNEL": "#shop",
                "IRC_NICKNAME": "bot",
                "IRC_ALLOWED_USERS": "dev",
            }
            self.process = self.world.start(hermes.program, "gateway", "run", env=env, cwd="/")
            threading.Thread(target=self._serve, args=[server], daemon=True).start()
            state = self.world.home / ".hermes" / "gateway_state.json"
            wait_until(lambda: self._has_heard("JOIN") and '"running"' in state.read_text(), self.process)
        self._state = state

    def say(self, text, *steps, to="bot", until=None):
        """Send a message, wait for the model's answer or Hermes's own, and return the model's requests."""
        self.turns += 1
        answer = until or f"Answer {self.process.pid} {self.turns}."
        self.heard.clear()
        self.world.model.play(*steps, *([] if until else [Say(answer)]))
        self._send(f":dev!dev@localhost PRIVMSG {to} :{text}")
        wait_until(lambda: self._has_heard(answer), self.process)
        wait_until(lambda: '"active_agents":0' in self._state.read_text(), self.process)
        return self.world.model.requests

    def _has_heard(self, text):
        return any(text in line for line in self.heard)

    def _send(self, line):
        self._connection.sendall(f"{line}\r\n".encode())

    def _serve(self, server):
        self._connection, _ = server.accept()
        with suppress(OSError), self._connection, self._connection.makefile(encoding="utf-8") as lines:
            for line in lines:
                print(line, end="")  # shown if the test fails
                self.heard.append(line)
                if line.startswith("USER "):
                    self._send(":localhost 001 bot :Welcome")
