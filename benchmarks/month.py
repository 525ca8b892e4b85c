"""A seeded month of work on real git, which knows at every start what is true.

Three branches are in hand at a time and one is merged each week. An implementer and a reviewer work on them,
two sessions at once. A fifth of the sessions die unsaved, and a fifth of the saves leave out `--closes`.
"""

import json
import math
import os
import random
import re
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import onward
from benchmarks.measure import git, new_repository
from onward.model.handoff import decode
from onward.model.ids import short
from onward.model.state import in_order
from onward.model.times import DAY, to_iso
from onward.model.wording import describe
from onward.project.root import find_project
from onward.project.store import load_state
from tests.entry_points import told_by_hook

DAYS, ROUNDS_A_DAY, DECISIONS, OPEN_TASKS = 30, 4, 500, 15
DIES_UNSAVED = FORGETS_CLOSES = 0.2

VERBS = "Add Fix Split Cache Validate Migrate Document Measure Simplify Retry".split()  # noqa: SIM905
QUALITIES = "nightly shared legacy signed paged partial regional queued mobile weekly".split()  # noqa: SIM905
THINGS = "importer webhook invoice search export session upload report gateway schedule".split()  # noqa: SIM905
CAUSES = (
    "times out under load",
    "drops the last page",
    "needs a lock",
    "reads stale rows",
    "ignores the zone",
)


@dataclass
class Thread:
    """One role's work on one branch."""

    branch: str
    role: str
    tasks: list = field(default_factory=list)  # the active ones
    next_step: str = ""
    note: str = ""  # the id of its last note


@dataclass
class Start:
    """What a session started with, and what was true then."""

    day: int
    texts: dict  # the briefing, and each baseline's text
    facts: dict  # by kind; each fact is the phrases that a text must hold
    done: list
    retired_steps: list


class Month:
    def __init__(self, folder, seed):
        self.chance = random.Random(seed)
        self.folder = folder
        self.main = new_repository(folder / "main")
        self.now = 0.0
        self.names = [
            f"{verb} {quality} {thing}" for verb in VERBS for quality in QUALITIES for thing in THINGS
        ]
        self.chance.shuffle(self.names)
        self.pending, self.blocked, self.done, self.constraints, self.retired_steps = [], {}, [], [], []
        self.threads, self.starts = [], []
        self.saved_on = {}  # the branch of each task that waits
        self.sessions = self.decisions = self.branches = 0

    def run(self, first_day):
        onward.init(project=self.main, connect=False)
        with mock.patch("time.time", self._clock):
            for _ in range(3):
                self._open_branch()
            for day in range(DAYS):
                if day and day % 7 == 0:
                    self._merge_oldest_branch()
                for round_ in range(ROUNDS_A_DAY):
                    self.now = first_day + day * DAY + round_ * 7200
                    self._two_sessions_at_once(day, rounds_left=(DAYS - day) * ROUNDS_A_DAY - round_)
        return self.starts

    def _clock(self):
        return self.now

    def _two_sessions_at_once(self, day, rounds_left):
        weights = [2 if thread.role == "implementer" else 1 for thread in self.threads]
        pair = self.chance.choices(self.threads, weights)
        pair += [self.chance.choice([thread for thread in self.threads if thread is not pair[0]])]
        begun = [(thread, *self._start(thread, day)) for thread in pair]
        for thread, session, briefing in begun:
            self.now += 1500
            step = f"{self.names.pop().lower()} before anything else"
            self._work(thread, session, step)
            if self.chance.random() < DIES_UNSAVED:
                thread.next_step = step  # only its transcript knows
            else:
                self._save(thread, session, step, briefing, rounds_left)
                self._hook("Stop", thread, session)
                self._hook("SessionEnd", thread, session)

    def _start(self, thread, day):
        self.sessions += 1
        session = f"session-{self.sessions}"
        briefing = self._hook("SessionStart", thread, session, source="startup")
        self._observe(thread, day, briefing)
        return session, briefing

    def _observe(self, thread, day, briefing):
        facts = {
            "blockers": [[name, reason] for name, reason in self.blocked.items()],
            "constraints": [[text] for text in self.constraints],
            "active tasks": [[name] for each in self.threads for name in each.tasks],
            "next step": [[thread.next_step]] if thread.next_step else [],
        }
        texts = {"onward": briefing, "last 50 lines": self._history(), "latest handoff": self._latest()}
        self.starts.append(Start(day, texts, facts, list(self.done), list(self.retired_steps)))

    def _history(self):
        # Each work tree keeps a view of the history; the baseline gets the newest.
        views = sorted(
            self.folder.glob("*/.onward/TASK_HISTORY.md"), key=lambda path: path.stat().st_mtime_ns
        )
        return "\n".join(views[-1].read_text().splitlines()[-50:])

    def _latest(self):
        saved = sorted((self.main / ".git/onward/handoffs").glob("*/*.json"))
        newest = in_order(decode(path.read_bytes()) for path in saved[-3:])  # a second may hold several
        return describe(newest[-1], is_open=True) if newest else ""

    def _work(self, thread, session, step):
        """Edit a file and commit it, leaving a transcript as Claude Code would."""
        tree = self.folder / thread.branch
        path = tree / f"{thread.branch}-{self.chance.choice(THINGS)}.py"
        path.write_text(f"# {session}\n")
        os.utime(path, (self.now - 60, self.now - 60))
        git(tree, "add", "-A")
        git(tree, "commit", "-qm", session)
        request = f"As the {thread.role}, carry on with {thread.tasks[0] if thread.tasks else 'this branch'}."
        self._hook("UserPromptSubmit", thread, session, prompt=request)
        edit = {"type": "tool_use", "id": session, "name": "Edit", "input": {"file_path": str(path)}}
        turns = [
            ("user", request),
            ("assistant", [edit]),
            ("user", [{"type": "tool_result", "tool_use_id": session, "content": "ok"}]),
            ("assistant", [{"type": "text", "text": f"{self._prose(150)} Next: {step}."}]),
        ]
        common = {"sessionId": session, "cwd": str(tree), "gitBranch": thread.branch}
        records = [
            {"type": role, "uuid": f"{session}-{n}", "timestamp": to_iso(self.now - 60 + n), **common}
            | {"message": {"id": f"{session}-{n}", "role": role, "content": content}}
            for n, (role, content) in enumerate(turns)
        ]
        transcript = self._transcript(thread, session)
        transcript.parent.mkdir(parents=True, exist_ok=True)
        transcript.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
        os.utime(transcript, (self.now, self.now))

    def _save(self, thread, session, step, briefing, rounds_left):
        chance = self.chance
        changes = self._move_tasks(thread)
        changes["active"] = [self._as_typed(name, thread.branch) for name in changes["active"]]
        decided = self._decisions_in_a_save(rounds_left)
        self.decisions += decided
        changes["decided"] = [self._prose(70) for _ in range(decided)]
        changes["rejected"] = [(self.names.pop(), self._prose(40))] if chance.random() < 0.2 else []
        if "scope" not in changes and len(self.constraints) < 4 and chance.random() < 0.05:
            self.constraints.append(f"Ask before you {self.names.pop().lower()}, even for a small change.")
            changes["constraints"] = self.constraints[-1:]
        # Real notes have a median of 360 characters, and one in ten has over 1,228.
        length = min(chance.lognormvariate(math.log(360), 0.96), 2400)
        summary = f"{self._prose(length - len(step) - 8)} Next: {step}.".lstrip()
        remembers = chance.random() >= FORGETS_CLOSES
        closes = [thread.note] if remembers and thread.note and f"[{thread.note}]" in briefing else []
        saved = onward.save(
            summary,
            project=self.folder / thread.branch,
            agent=thread.role,
            session=session,
            closes=closes,
            **changes,
        )
        self.retired_steps += [thread.next_step] if thread.next_step else []
        thread.next_step, thread.note = step, saved.handoff.id.partition("-")[2][:4]

    def _as_typed(self, name, branch):
        """A task is taken from another branch by its id, since its name would mean a new one."""
        return name if self.saved_on.pop(name, branch) == branch else self._id_of(name)

    def _id_of(self, name):
        tasks = load_state(find_project(self.main)).state.of_kind("task")
        (key,) = [task.id for task in tasks if task.name == name]
        return short(key)

    def _decisions_in_a_save(self, rounds_left):
        expected_saves = max(rounds_left * 2 * (1 - DIES_UNSAVED), 1)
        return round((DECISIONS - self.decisions) / expected_saves * self.chance.uniform(0.5, 1.5))

    def _move_tasks(self, thread):
        chance, changes = self.chance, {"done": [], "blocked": [], "pending": []}
        if thread.tasks and chance.random() < 0.35:
            self.done.append(thread.tasks.pop(0))
            changes["done"].append(self.done[-1])
        elif thread.tasks and len(self.blocked) < 4 and chance.random() < 0.15:
            name = thread.tasks.pop(0)
            self.blocked[name] = f"waiting for another team to {self.names.pop().lower()}"
            changes["blocked"].append((name, self.blocked[name]))
        elif self.blocked and len(thread.tasks) < 2 and chance.random() < 0.08:
            thread.tasks.append(chance.choice(list(self.blocked)))
            del self.blocked[thread.tasks[-1]]
        if not thread.tasks:
            thread.tasks.append(
                self.pending.pop(chance.randrange(len(self.pending))) if self.pending else self.names.pop()
            )
        while (
            len(self.pending) + len(self.blocked) + sum(len(each.tasks) for each in self.threads) < OPEN_TASKS
        ):
            self.pending.append(self.names.pop())
            changes["pending"].append(self.pending[-1])
        self.saved_on |= dict.fromkeys([*dict(changes["blocked"]), *changes["pending"]], thread.branch)
        return {**changes, "active": list(thread.tasks)}

    def _open_branch(self):
        self.branches += 1
        branch = f"feature-{self.branches}"
        git(self.main, "worktree", "add", "-qb", branch, self.folder / branch)
        self.threads += [Thread(branch, "implementer"), Thread(branch, "reviewer")]

    def _merge_oldest_branch(self):
        ended, self.threads = self.threads[:2], self.threads[2:]
        git(self.main, "merge", "-q", "--no-ff", "-m", "Merge", ended[0].branch)
        if finished := [name for thread in ended for name in thread.tasks]:
            onward.save(project=self.main, done=[self._id_of(name) for name in finished])
            self.done += finished
        # A branch's tasks end with it, so those that still matter move to main.
        left = [name for name, branch in self.saved_on.items() if branch == ended[0].branch]
        blocked = [(self._id_of(name), self.blocked[name]) for name in left if name in self.blocked]
        pending = [self._id_of(name) for name in left if name in self.pending]
        if blocked or pending:
            onward.save(project=self.main, blocked=blocked, pending=pending)
        self.retired_steps += [thread.next_step for thread in ended if thread.next_step]
        self._open_branch()

    def _hook(self, event, thread, session, **extra):
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(self.folder / thread.branch)}
        payload |= {"transcript_path": str(self._transcript(thread, session)), **extra}
        return told_by_hook(payload)

    def _transcript(self, thread, session):
        slug = re.sub("[^A-Za-z0-9]", "-", str(self.folder / thread.branch))
        return Path.home() / ".claude" / "projects" / slug / f"{session}.jsonl"

    def _prose(self, length):
        pick, text = self.chance.choice, ""
        while len(text) < length - 25:
            text += f"The {pick(THINGS)} {pick(CAUSES)} when the {pick(QUALITIES)} job runs. "
        return text.strip()


def saved_part(text):
    """The text less what it plainly gives as finished, or as the words of a past session."""
    text = re.sub(
        r"(?m)^(?:Unsaved session|Last session|Session \[|Recent sessions:|Finished lately:).*(?:\n  .*)*",
        "",
        text,
    )
    return re.sub(r"(?m)^\W*Done\b(?! \d+ of).*", "", text)
