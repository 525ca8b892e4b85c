"""`make try`: one host's session is cut off and another carries on; or an existing project's briefing."""

import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

SCRIPTS = Path(sysconfig.get_path("scripts"))
SESSION = "0b9d1c52-7a41-4e0f-9c33-5f2a8d6e7b10"
STEPS = {"Cap the backoff": "completed", "Add jitter": "in_progress", "Update the docs": "pending"}


def main():
    with tempfile.TemporaryDirectory(prefix="onward-try-") as scratch:
        home, project = Path(scratch).resolve() / "home", Path(scratch).resolve() / "shop"
        home.mkdir()
        project.mkdir()
        (home / ".gitconfig").write_text("[user]\nname = you\nemail = you@example.invalid\n")
        environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        environment.update(HOME=str(home), USERPROFILE=str(home), ONWARD_NO_BACKGROUND="1")
        if len(sys.argv) > 1:
            show_existing(Path(sys.argv[1]).expanduser().resolve(), environment)
        else:
            demonstrate(project, home, environment)


def show_existing(project, environment):
    if not project.is_dir():
        sys.exit(f"There is no folder {project}: check REPO.")
    # A throwaway home also means that no host's transcripts are read; `onward resume` does read them.
    run(["onward", "resume"], project, {**environment, "ONWARD_NO_CACHE": "1"})


def demonstrate(project, home, environment):
    def quietly(*command, stdin=None):
        options = {"cwd": project, "env": environment, "input": stdin, "encoding": "utf-8"}
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout

    quietly("git", "init", "-qb", "main")
    quietly("git", "commit", "-q", "--allow-empty", "-m", "Start")
    quietly(SCRIPTS / "onward", "init", "--no-connect")
    (project / "client.py").write_text("CAP = 30\n")
    write_transcript(project, home)
    print("# A scratch repository, a throwaway home and a made-up transcript: twenty minutes ago,")
    print("# Claude Code hit its usage limit mid-task, and saved nothing. You see:")
    run(["onward", "status"], project, environment)
    print("\n# Start Codex here, and onward's hook opens its session with:\n")
    start = {
        "hook_event_name": "SessionStart",
        "source": "startup",
        "session_id": "next",
        "cwd": str(project),
    }
    reply = json.loads(quietly(SCRIPTS / "onward-hook", "codex", stdin=json.dumps(start)))
    print(reply["hookSpecificOutput"]["additionalContext"])


def write_transcript(project, home):
    """The session, as Claude Code logs one."""
    todos = [{"content": step, "status": status} for step, status in STEPS.items()]
    limit = {"isApiErrorMessage": True, "error": "rate_limit"}
    records = [
        ("user", "Uploads retry for ever. Fix it, but keep the retry in the client.", {}),
        *tool("Edit", file_path=str(project / "client.py")),
        ("assistant", said("The gateway swallows 429s, so a token bucket there cannot work."), {}),
        ("user", "Never run migrations on the server. Now add jitter.", {}),
        *tool("TodoWrite", todos=todos),
        ("assistant", said("The cap is in. The jitter test needs a seeded clock."), {}),
        *tool("Bash", "FAILED test_jitter\n1 failed, 11 passed", command="pytest | tail -2"),
        ("assistant", said("You've hit your limit · resets 6pm"), limit),
    ]
    path = home / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project)) / f"{SESSION}.jsonl"
    path.parent.mkdir(parents=True)
    ended = time.time() - 20 * 60 - 5
    with path.open("w", encoding="utf-8") as file:
        for number, (role, content, extra) in enumerate(records):
            moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(ended - len(records) + number))
            record = {"type": role, "uuid": str(number), "timestamp": moment, "cwd": str(project), **extra}
            record["message"] = {"role": role, "content": content}
            print(json.dumps(record, separators=(",", ":")), file=file)
    os.utime(path, (ended, ended))


def said(text):
    return [{"type": "text", "text": text}]


def tool(name, output="ok", **arguments):
    yield "assistant", [{"type": "tool_use", "id": name, "name": name, "input": arguments}], {}
    yield "user", [{"type": "tool_result", "tool_use_id": name, "content": output}], {}


def run(command, project, environment):
    print(f"\n$ {shlex.join(command)}", flush=True)
    if status := subprocess.call([SCRIPTS / command[0], *command[1:]], cwd=project, env=environment):
        sys.exit(status)


main()
