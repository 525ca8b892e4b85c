"""Running OpenClaw's gateway, and talking to it as its web chat does."""

import json
import os
import uuid
from contextlib import suppress
from pathlib import Path

from tests.real_hosts.model import Call, Hang
from tests.real_hosts.world import wait_until

PORT = 18789
CLIENT = Path(__file__).with_name("openclaw_client.mjs")
SETTINGS = """\
// JSON5, as people write it
{
  gateway: { mode: "local", bind: "loopback", auth: { mode: "token", token: "dummy" } },
  update: { checkOnStart: false },
  discovery: { mdns: { mode: "off" } },
  models: { providers: { scripted: {
    baseUrl: "MODEL_URL/v1", apiKey: "dummy", api: "openai-completions",
    models: [{ id: "one", name: "one", contextWindow: 128000, maxTokens: 4096 }],
  } } },
  agents: {
    defaults: { model: { primary: "scripted/one" }, skipBootstrap: true, heartbeat: { every: "0m" } },
  },
}
"""


class OpenClaw:
    def __init__(self, folders, world):
        self.world, self.node, self.program = world, folders[0] / "node", folders[1] / "openclaw"
        self.settings = world.write(".openclaw/openclaw.json", SETTINGS.replace("MODEL_URL", world.model.url))
        self.env = {
            "PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]]),
            "OPENCLAW_NO_RESPAWN": "1",  # else it starts itself again, outside its process group
            "NODE_DISABLE_COMPILE_CACHE": "1",
            "TMPDIR": str(world.write("tmp/.keep", "").parent),
        }
        self.gateway = None

    def start(self):
        """Start the gateway. On a busy machine it may miss a deadline of its own, and give up."""
        for _ in range(4):
            self.gateway = self.world.start(self.program, "gateway", "run", env=self.env)
            probe = self._client("health", {})
            with suppress(AssertionError):
                wait_until(lambda probe=probe: probe.poll() is not None, self.gateway)
            if probe.poll() == 0:
                return
            self.world.kill(probe)
            self.kill()
        raise AssertionError(self.gateway.output())

    def kill(self):
        self.world.kill(self.gateway)

    def call(self, method, **parameters):
        client = self._client(method, parameters)
        wait_until(lambda: client.poll() is not None, self.gateway)
        assert client.returncode == 0, client.output() + self.gateway.output()
        return json.loads(client.output())["payload"]

    def say(self, message, *steps, session="agent:main:main"):
        """Run one turn, and return the model's requests. A last Hang kills the gateway there."""
        self.world.model.play(*steps)
        parameters = {"sessionKey": session, "message": message, "idempotencyKey": str(uuid.uuid4())}
        if steps and isinstance(steps[-1], Hang):
            self._client("chat.send", parameters)
            wait_until(steps[-1].reached.is_set, self.gateway)
            self.kill()
        else:
            self.call("chat.send", **parameters)
        assert not self.world.model.script, self.gateway.output()
        return self.world.model.requests

    def shell(self, command):
        return Call("exec", {"command": command, "yieldMs": 120_000})

    def _client(self, method, parameters):
        return self.world.start(self.node, CLIENT, PORT, method, json.dumps(parameters))
