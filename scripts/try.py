"""`make try`: a real save and resume in a scratch repository, or an existing project's briefing."""

import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

SCRIPTS = Path(sysconfig.get_path("scripts"))
SAVE = [
    "Retry belongs in client.py; the gateway swallows 429s. Next: cap the backoff at 30 s.",
    *("--agent", "implementer"),
    *("--active", "Rate-limit retries"),
    *("--blocked", "Deploy", "waiting for the DNS change"),
    *("--constraint", "Ask before changing the public API."),
    *("--decided", "Retry idempotent calls only"),
    *("--rejected", "Token bucket in the gateway", "it cannot see per-user quota"),
    *("--verify", "pytest tests/test_retry.py"),
]


def main():
    with tempfile.TemporaryDirectory(prefix="onward-try-") as scratch:
        home, project = Path(scratch, "home"), Path(scratch, "shop")
        home.mkdir()
        project.mkdir()
        (home / ".gitconfig").write_text("[user]\nname = you\nemail = you@example.invalid\n")
        environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        environment.update(HOME=str(home), USERPROFILE=str(home), ONWARD_NO_BACKGROUND="1")
        if len(sys.argv) > 1:
            show_existing(Path(sys.argv[1]).expanduser().resolve(), environment)
        else:
            demonstrate(project, environment)


def show_existing(project, environment):
    if not project.is_dir():
        sys.exit(f"There is no folder {project}: check REPO.")
    # A throwaway home also means that no host's transcripts are read; `onward resume` does read them.
    run(["onward", "resume"], project, {**environment, "ONWARD_NO_CACHE": "1"})


def demonstrate(project, environment):
    def commit(content):
        (project / "client.py").write_text(content)
        for arguments in (["add", "-A"], ["commit", "-qm", "Work on the client"]):
            subprocess.run(["git", *arguments], cwd=project, env=environment, check=True)

    subprocess.run(["git", "init", "-qb", "main"], cwd=project, env=environment, check=True)
    commit("RETRIES = 0\n")
    print("# A scratch repository and a throwaway home. One session saves a handoff:")
    run(["onward", "init", "--no-connect"], project, environment)
    run(["onward", "save", *SAVE], project, environment)
    commit("RETRIES = 3\n")
    print("\n# Somebody changes client.py and commits. The next session, in any host, starts with:")
    run(["onward", "resume"], project, environment)


def run(command, project, environment):
    print(f"\n$ {shlex.join(command)}", flush=True)
    if status := subprocess.call([SCRIPTS / command[0], *command[1:]], cwd=project, env=environment):
        sys.exit(status)


main()
