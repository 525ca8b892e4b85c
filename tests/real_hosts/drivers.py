"""Running Claude Code and Codex with their default permissions and sandbox."""

import json

from tests.real_hosts.model import Call
from tests.real_hosts.world import briefings

TRUST = "--dangerously-bypass-hook-trust"  # stands in for the user's own trust step


class ClaudeCode:
    name, title = "claude-code", "Claude Code"
    briefings = staticmethod(briefings)
    refusal = "requires approval"

    def __init__(self, program, world):
        self.program, self.world = program, world
        self.settings = world.home / ".claude" / "settings.json"
        self.env = {
            "ANTHROPIC_BASE_URL": world.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
        }

    def ask(self, prompt, *steps, flags=(), status=0):
        """Run one turn, and return the model's requests."""
        command = [self.program, "-p", prompt, "--allowedTools", "Write", *flags]
        return self.world.run(*command, steps=steps, status=status, env=self.env)

    def carry_on(self, prompt, *steps):
        return self.ask(prompt, *steps, flags=["--continue"])

    def open_terminal(self, prompt):
        """Start an interactive session, as a subscriber who has been through the first-run questions."""
        folders = {str(self.world.project.path): {"hasTrustDialogAccepted": True}}
        self.world.write(".claude.json", json.dumps({"hasCompletedOnboarding": True, "projects": folders}))
        env = {**self.env, "ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy", "TERM": "xterm"}
        return self.world.start(self.program, prompt, env=env, terminal=True)

    def result(self, request):
        """What the last tool call gave."""
        contents = [message["content"] for message in request.body["messages"]]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        return json.dumps([block for block in blocks if block["type"] == "tool_result"][-1])

    def shell(self, command, **options):
        return Call("Bash", {"command": command}, **options)

    def create(self, name, text):
        return Call("Write", {"file_path": str(self.world.project / name), "content": text})

    def read(self, name):
        return Call("Read", {"file_path": str(self.world.project / name)})


class Codex:
    name, title = "codex", "Codex"
    briefings = staticmethod(briefings)
    refusal = "Read-only file system"

    def __init__(self, program, world):
        self.program, self.world = program, world
        self.settings = world.home / ".codex" / "hooks.json"
        self.config = world.write(
            ".codex/config.toml",
            f"""\
model_provider = "scripted"
approval_policy = "never"
features.plugins = false
features.daemon_auto_start = false  # else its interactive mode leaves a server running
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{world.model.url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 0

[projects."{world.project.path}"]
trust_level = "trusted"
""",
        )

    def ask(self, prompt, *steps, flags=(TRUST,), status=0):
        """Run one turn, and return the model's requests."""
        command = [self.program, "exec", *flags, prompt]
        return self.world.run(*command, steps=steps, status=status, env={"SCRIPTED_KEY": "dummy"})

    def carry_on(self, prompt, *steps):
        return self.ask(prompt, *steps, flags=[TRUST, "resume", "--last"])

    def result(self, request):
        """What the last tool call gave."""
        return json.dumps([item for item in request.body["input"] if "output" in item][-1])

    def shell(self, command, **options):
        return Call("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}))", **options)

    def create(self, name, text):
        patch = f"*** Begin Patch\n*** Add File: {name}\n+{text}\n*** End Patch"
        return Call("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")

    def read(self, name):
        return self.shell(f"cat {name}")
