"""Running Copilot CLI, pi and Qwen Code headless. What needs the user's permission is refused."""

import json
import os

from tests.real_hosts.model import Call, Say
from tests.real_hosts.world import briefings, escaped_briefings
from tests.support import ONWARD, SCRIPTS

SUMMARY = "<state_snapshot>Work on the client goes on.</state_snapshot>"


class CopilotCli:
    name, title = "copilot-cli", "Copilot CLI"
    briefings = staticmethod(briefings)
    full_context = 85_000

    def __init__(self, program, world):
        self.program, self.world = program, world
        self.settings = world.write(".copilot/hooks/theirs.json", '{"version": 1, "hooks": {}}')
        self.env = {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "scripted",
            "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "100000",
            "COPILOT_PROVIDER_BASE_URL": f"{world.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "XDG_CACHE_HOME": str(program.parents[2] / "unpacked"),  # or each test waits for it to unpack
        }

    def ask(self, prompt, *steps, flags=(), status=0):
        """Run one turn, and return the model's requests."""
        model = self.world.model
        model.aside = Say(SUMMARY)
        model.is_aside = lambda request: not request.has_tools or "history is being compacted" in request.text
        command = [
            self.program,
            "--allow-tool",
            "write",
            "--allow-tool",
            f"shell({ONWARD}:*)",
            "--add-dir",  # it also asks about any path outside the project and the temporary folder
            SCRIPTS,
            *flags,
            "-p",
            prompt,
        ]
        return self.world.run(*command, steps=steps, status=status, env=self.env)

    def shell(self, command, **options):
        return Call("bash", {"command": command, "description": "Run a command"}, **options)

    def create(self, name, text):
        return Call("create", {"path": str(self.world.project / name), "file_text": text})

    def read(self, name):
        return Call("view", {"path": str(self.world.project / name)})

    def delegate(self, prompt):
        task = {"name": "look", "description": "Look", "agent_type": "explore", "mode": "sync"}
        return Call("task", {**task, "prompt": prompt})


class Pi:
    name, title = "pi", "pi"
    briefings = staticmethod(briefings)
    full_context = 99_000

    def __init__(self, folders, world):
        self.program, self.world = folders[1] / "pi", world
        provider = {
            "baseUrl": f"{world.model.url}/v1",
            "api": "openai-completions",
            "apiKey": "dummy",
            "models": [{"id": "one", "contextWindow": 100_000}],
        }
        settings = {
            "defaultProvider": "scripted",
            "defaultModel": "one",
            "retry": {"enabled": False},
            "compaction": {"keepRecentTokens": 10},
        }
        world.write(".pi/agent/models.json", json.dumps({"providers": {"scripted": provider}}))
        self.settings = world.write(".pi/agent/settings.json", json.dumps(settings))
        self.env = {"PATH": _path_with(folders), "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def ask(self, prompt, *steps, flags=(), status=0):
        """Run one turn, and return the model's requests."""
        self.world.model.aside = Say(SUMMARY)
        return self.world.run(self.program, *flags, "-p", prompt, steps=steps, status=status, env=self.env)

    def shell(self, command, **options):
        return Call("bash", {"command": command}, **options)

    def create(self, name, text):
        return Call("write", {"path": name, "content": text})

    def read(self, name):
        return Call("read", {"path": name})


class QwenCode:
    name, title = "qwen-code", "Qwen Code"
    briefings = staticmethod(escaped_briefings)
    full_context = 170_000

    def __init__(self, folders, world):
        self.program, self.world = folders[1] / "qwen", world
        settings = {
            "$version": 4,  # or the host adds it
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False},
            "ui": {"enableFollowupSuggestions": False},
            "model": {"generationConfig": {"contextWindowSize": 200_000, "maxRetries": 0}},
        }
        self.settings = world.write(".qwen/settings.json", json.dumps(settings))
        self.env = {
            "PATH": _path_with(folders),
            "OPENAI_API_KEY": "dummy",
            "OPENAI_BASE_URL": f"{world.model.url}/v1",
            "OPENAI_MODEL": "scripted",
            "QWEN_CODE_NO_RELAUNCH": "true",
        }

    def ask(self, prompt, *steps, flags=(), status=0):
        """Run one turn, and return the model's requests.

        Headless, it offers the shell only if a rule on the command line names it.
        """
        self.world.model.aside = Say(SUMMARY)
        options = ["--approval-mode", "auto-edit", "--allowed-tools", f"run_shell_command({ONWARD})", *flags]
        options += ["--allowed-tools", "run_shell_command(seq)"]
        return self.world.run(self.program, *options, "-p", prompt, steps=steps, status=status, env=self.env)

    def shell(self, command, **options):
        return Call("run_shell_command", {"command": command}, **options)

    def create(self, name, text):
        return Call("write_file", {"file_path": str(self.world.project / name), "content": text})

    def read(self, name):
        return Call("read_file", {"file_path": str(self.world.project / name)})


def _path_with(folders):
    return os.pathsep.join([*map(str, folders), os.environ["PATH"]])
