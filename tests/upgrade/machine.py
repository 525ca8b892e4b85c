"""A user's machine, on which an earlier release really runs and is then replaced by this checkout.

Every test here uses only commands and hooks. `FAULTS=full` kills at many more points.
"""

import json
import os
import re
import time

import pytest

from tests.released import FIRST
from tests.support import ONWARD, ONWARD_HOOK, Folder, new_repository, run
from tests.transcripts import Claude

MARKS = [
    pytest.mark.install,
    pytest.mark.skipif(os.name == "nt", reason="needs links, fork and a POSIX shell"),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]


class Machine:
    def __init__(self, release, home, commands, killer=None):
        self.home, self.bin, self.killer = home, commands, killer
        self.is_first_release = release.commit == FIRST
        self.printed = ""  # all that onward has printed since the upgrade
        commands.mkdir()
        self._link(release.onward, release.hook)

    def folder(self, path):
        return Project(path, self)

    def repository(self, path):
        return self.folder(new_repository(path).path)

    def project(self, path):
        project = self.repository(path)
        project.onward("init", "--no-connect")
        return project

    def upgrade(self, project):
        """Put this checkout's commands where the release's were. The first of them run in that project."""
        self._link(ONWARD, ONWARD_HOOK)
        self.printed = ""
        if self.killer:
            start = project.payload("SessionStart", "killed", source="startup")
            commands = [
                (("onward-hook", "claude-code"), start),
                (("onward", "search", "anything"), ""),
                (("onward", "resume"), ""),
            ]
            self.killer.random.shuffle(commands)
            for command, stdin in commands:
                self.printed += self.killer.sweep(project, *command, stdin=stdin)
            assert self.killer.kills >= len(commands)

    def run(self, program, *arguments, variables=None, **options):
        environment = {**os.environ, **(variables or {})}
        environment |= {"HOME": str(self.home), "ONWARD_SYSTEM_ROOT": str(self.home / "system")}
        done = run(self.bin / program, *arguments, env=environment, **options)
        self.printed += done.stdout + done.stderr
        return done

    def _link(self, onward, hook):
        for name, target in (("onward", onward), ("onward-hook", hook)):
            (self.bin / name).unlink(missing_ok=True)
            (self.bin / name).symlink_to(target)


class Project(Folder):
    """A folder in which the machine's onward runs, whichever version that is by now."""

    def __init__(self, path, machine):
        super().__init__(path)
        self.machine = machine

    def onward(self, *arguments, **options):
        return self.machine.run("onward", *arguments, cwd=self.path, **options)

    def payload(self, event, session, **more):
        known = {"session_id": session, "cwd": str(self.path), "transcript_path": str(self / "none.jsonl")}
        return json.dumps({"hook_event_name": event, **known, **more})

    def hear(self, event, session, variables=None, **more):
        """Call the hook as Claude Code does, and return what it tells the model."""
        payload = self.payload(event, session, **more)
        done = self.machine.run(
            "onward-hook", "claude-code", cwd=self.path, stdin=payload, variables=variables
        )
        assert done.stderr == ""
        return json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")

    def briefing(self, session="successor"):
        return self.hear("SessionStart", session, source="startup")

    def session(self, word, variables=None):
        """A session about that word, seen by the hooks, which ends its turn with a test failing."""
        session = Claude(self.path, at=time.time() - 3600)
        path = str(session.path)
        session.briefing = self.hear(
            "SessionStart", session.id, variables, source="startup", transcript_path=path
        )
        self.turn(session, word, variables)
        return session

    def turn(self, session, word, variables=None):
        prompt, path = f"Plan the {word} trip, day by day, and keep it cheap.", str(session.path)
        self.hear("UserPromptSubmit", session.id, variables, prompt=prompt, transcript_path=path)
        plan = self.write(f"trips/{session.id}.md", "Day one.\n")
        session.asks(prompt).edits(plan).runs("pytest", error="Exit code 1\nFAILED test_ferries")
        session.says(f"The {word} ferries are sold out, so the test still fails.")
        self.hear("Stop", session.id, variables, transcript_path=path)

    def found(self, word, *options):
        """The sessions in which a search finds that word. What it prints does not count: it may echo it."""
        printed = self.machine.printed
        results = self.json("search", word, *options)["results"]
        self.machine.printed = printed
        return [hit["session"] for hit in results]

    def moved(self, path):
        self.path.rename(path)
        return self.machine.folder(path)


def handle_in(briefing):
    return re.search(r"--session (\S+)", briefing)[1]
