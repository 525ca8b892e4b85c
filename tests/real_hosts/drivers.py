"""Running Claude Code and Codex headless, with their default permissions and sandbox."""

import json

from tests.real_hosts.model import Call


class ClaudeCode:
    name, title = "claude-code", "Claude Code"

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

    def shell(self, command, **options):
        return Call("Bash", {"command": command}, **options)

    def create(self, name, text):
        return Call("Write", {"file_path": str(self.world.project / name), "content": text})


class Codex:
    name, title = "codex", "Codex"

    def __init__(self, program, world):
        self.program, self.world = program, world
        self.settings = world.home / ".codex" / "hooks.json"
        self.config = world.write(
            ".codex/config.toml",
            f"""\
model_provider = "scripted"
approval_policy = "never"
features.plugins = false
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

    def ask(self, prompt, *steps, flags=("--dangerously-bypass-hook-trust",), status=0):
        """Run one turn, and return the model's requests. The flag stands in for the user's trust step."""
        command = [self.program, "exec", *flags, prompt]
        return self.world.run(*command, steps=steps, status=status, env={"SCRIPTED_KEY": "dummy"})

    def shell(self, command, **options):
        return Call("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}))", **options)

    def create(self, name, text):
        patch = f"*** Begin Patch\n*** Add File: {name}\n+{text}\n*** End Patch"
        return Call("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")
