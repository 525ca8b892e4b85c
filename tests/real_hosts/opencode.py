"""Running either version of OpenCode, or Kilo, headless. A command other than onward is refused."""

import json

from tests.real_hosts.model import Call, Say
from tests.real_hosts.world import briefings
from tests.support import ONWARD

SWITCHED_OFF = ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
SUMMARY = "## Objective\n- Work on the client.\n\n## Next Move\n1. Go on."


class OpenCode:
    name, title = "opencode", "OpenCode"
    schema = "https://opencode.ai/config.json"
    briefings = staticmethod(briefings)

    def __init__(self, program, version, world):
        self.program, self.version, self.world = program, version, world
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{world.model.url}/v1", "apiKey": "dummy"},
            "models": {"m1": {"limit": {"context": 100_000, "output": 4000}}},
        }
        settings = {
            "$schema": self.schema,  # or the host adds it
            "model": "scripted/m1",
            "enabled_providers": ["scripted"],
            "provider": {"scripted": provider},
            "permission": {"bash": {"*": "ask", f"{ONWARD} *": "allow", f"{ONWARD} usage*": "deny"}},
        }
        self.settings = world.write(f".config/{self.name}/{self.name}.json", json.dumps(settings))
        self.env = {f"{self.name.upper()}_DISABLE_{feature}": "1" for feature in SWITCHED_OFF}
        self.env["npm_config_offline"] = (
            "true"  # 1.19 loads no plugin until it has tried to install a package
        )
        self.asides = []

    def ask(self, prompt, *steps, flags=(), status=0):
        """Run one turn, and return the model's requests."""
        self.world.model.aside = self._aside
        standalone = ["--standalone"] if self.version == 2 else []  # or a service is left running
        command = [self.program, "run", *standalone, *flags, prompt]
        return self.world.run(*command, steps=steps, status=status, env=self.env)

    def shell(self, command, **options):
        if self.version == 2:
            return Call("shell", {"command": command}, **options)
        return Call("bash", {"command": command, "description": "Run a command"}, **options)

    def create(self, name, text, **options):
        key = "path" if self.version == 2 else "filePath"
        return Call("write", {key: str(self.world.project / name), "content": text}, **options)

    def read(self, name):
        return Call("read", {"path" if self.version == 2 else "filePath": str(self.world.project / name)})

    def delegate(self, prompt):
        tool, key = ("subagent", "agent") if self.version == 2 else ("task", "subagent_type")
        return Call(tool, {"description": "Look around", "prompt": prompt, key: "general"})

    def compaction(self):
        """The steps that a compaction takes from the script: only version 2 asks with tools."""
        return [Say(SUMMARY)] if self.version == 2 else []

    def _aside(self, request):
        self.asides.append(request)
        return Say("Work on the client")


class Kilo(OpenCode):
    name, title = "kilo", "Kilo"
    schema = "https://app.kilo.ai/config.json"

    def __init__(self, program, world):
        super().__init__(program, 1, world)
        self.env["KILO_TELEMETRY_LEVEL"] = "off"
