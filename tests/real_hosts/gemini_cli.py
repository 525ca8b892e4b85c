"""Running Gemini CLI headless, where any command that would need the user's permission is refused."""

import json

from tests.real_hosts.model import Call, Say
from tests.real_hosts.world import escaped_briefings

SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}


class GeminiCli:
    name, title = "gemini-cli", "Gemini CLI"
    briefings = staticmethod(escaped_briefings)

    def __init__(self, program, world):
        self.program, self.world = program, world
        self.settings = world.write(".gemini/settings.json", json.dumps(SETTINGS))
        world.model.protocols["enerateContent"] = generate_content
        self.env = {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": world.model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "TMPDIR": str(world.write("tmp/.keep", "").parent),  # where it reports errors
        }

    def ask(self, prompt, *steps, flags=(), status=0):
        """Run one turn, and return the model's requests."""
        self.world.model.aside = Say("<state_snapshot>Work on the client goes on.</state_snapshot>")
        command = [self.program, "-m", "gemini-2.5-pro", "--approval-mode", "auto_edit", *flags, "-p", prompt]
        return self.world.run(*command, steps=steps, status=status, env=self.env)

    def shell(self, command, **options):
        return Call("run_shell_command", {"command": command}, **options)

    def create(self, name, text):
        return Call("write_file", {"file_path": name, "content": text})

    def read(self, name):
        return Call("read_file", {"file_path": name})


def generate_content(request, step):
    is_call = isinstance(step, Call)
    part = {"functionCall": {"name": step.tool, "args": step.arguments}} if is_call else {"text": step.text}
    usage = {"promptTokenCount": step.tokens, "candidatesTokenCount": 30, "totalTokenCount": step.tokens + 30}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    reply = json.dumps({"candidates": [candidate], "usageMetadata": usage})
    return (
        ("text/event-stream", f"data: {reply}\n\n")
        if "alt=sse" in request.path
        else ("application/json", reply)
    )
