"""Running the installed commands and real git."""

import json
import shutil
import subprocess
import sysconfig
from pathlib import Path

SCRIPTS = sysconfig.get_path("scripts")
ONWARD = shutil.which("onward", path=SCRIPTS)
ONWARD_HOOK = shutil.which("onward-hook", path=SCRIPTS)
FIXTURES = Path(__file__).parent / "fixtures"


def run(*command, cwd, stdin="", status=0, env=None):
    """Run a command, and check its exit status unless `status` is None."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        input=stdin,
        env=env,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        check=False,
    )
    assert status is None or done.returncode == status, f"exit {done.returncode}\n{done.stdout}{done.stderr}"
    return done


class Folder:
    """A project folder, as a user at a terminal works in it."""

    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)

    def __fspath__(self):
        return str(self.path)

    def __truediv__(self, name):
        return self.path / name

    def onward(self, *arguments, **options):
        return run(ONWARD, *arguments, cwd=self.path, **options)

    def json(self, *arguments, **options):
        return json.loads(self.onward(*arguments, "--json", **options).stdout)

    def hook(self, host, payload):
        """Call the hook as a host does, and return what it printed."""
        return run(ONWARD_HOOK, host, cwd=self.path, stdin=json.dumps(payload)).stdout

    def git(self, *arguments, **options):
        return run("git", *arguments, cwd=self.path, **options).stdout.strip()

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def commit(self, message="Work", files=None):
        for name, content in (files or {}).items():
            self.write(name, content)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-qm", message)
        return self.git("rev-parse", "HEAD")


def new_repository(path):
    folder = Folder(path)
    folder.git("init", "-qb", "main")
    folder.commit("Start", {"README.md": "# Shop\n"})
    return folder
