"""Where a session's work stands: whether it did any, and what it left for a successor."""

from __future__ import annotations

import os
from collections.abc import Sequence

from onward.model.text import word_set
from onward.sessions.account import checks, phrases, salience
from onward.sessions.account.digest import Digest, Event, text_of
from onward.sessions.account.git_commands import EVERYTHING
from onward.sessions.account.prose import words
from onward.system.files import is_within

FILLERS = ("filler", "courtesy")
_COMMANDS_THAT_ARE_WORK = 2
_COMMANDS_IN_A_WRAP_UP = 8
_REQUESTS_THAT_ARE_WORK = 3
_TURNS_THAT_OUTDATE_STEPS = 3
_ERRAND = 3  # commands
_CHECKS_TOLD = 4
_LONG_REPLY = 900
_LEFT_OPEN = (
    "next step,next up,next:,remaining,still need,still fail,still open,still running,not yet,todo,blocked,"
    "waiting,haven't,have not ,uncommitted,not committed,left to do,you'll need to,you need to,in progress,"
    "could not ,couldn't ,unable to,still to do,still broken,still doesn't,not done,didn't get to,"
    "once you,unresolved,outstanding,i'll "
)
_WAITING = ("watching ", "monitoring ", "polling ")
_SET_ASIDE = ("intentionally", "deliberately", "on purpose", "unrelated")
_USUALLY_IGNORED = (
    "/.env",
    ".local",
    "/.claude/",
    "/.codex/",
    "/.cursor/",
    "/.context/",
    "/.vscode/",
    "/.tmp",
)
_NOTHING = word_set("no nothing 0 zero all")
_COURTESIES = ("anything else", "what's next", "what would you like", " watch ", " monitor ", " too?")
_OFFERS = ("if you", "say the word", "let me know", "happy to")


class Standing:
    """What a digest says of the time since a save."""

    def __init__(self, digest: Digest, saved: float, roots: Sequence[str]) -> None:
        self.digest = digest
        self.since = since = saved + 1 if saved else 0  # handoffs are dated in whole seconds
        self.prompts = digest.of("prompt", since)
        self.requests = [
            prompt for prompt in self.prompts if prompt.state not in FILLERS and prompt.sentences
        ]
        self.commits = digest.of("commit", since)
        self.edits = self._edits(roots)  # each file with the time of its last edit, latest first
        self.last_edit = max(self.edits.values(), default=0)
        self.uncommitted = [path for path, time in self.edits.items() if not self._is_committed(path, time)]
        self.steps = self._steps()
        self.open_steps = [text for text, _ in self.steps.sentences] if self.steps else []
        self.plan = next(iter(digest.of("plan", since)[-1:]), None)
        self.checks = self._checks()
        self.failing = [check for check in self.checks if check.state.startswith("failing")]
        self.failed_command = self._failed_command()
        self.said = self._said()
        self.stop = self._stop()

    def guiding_requests(self) -> list[Event]:
        """The requests since the save. With none, the work goes on from the last one before it."""
        return (
            self.requests
            or [prompt for prompt in self.digest.of("prompt") if prompt.state not in FILLERS][-1:]
        )

    def time(self) -> float:
        """When the work last moved. A later "thanks", and its answer, do not bring a notice back."""
        kinds = ("edit", "command", "steps", "plan")
        return max([event.time for event in (*self.requests[-1:], *map(self.digest.last, kinds))])

    def is_work(self) -> bool:
        """Whether the session did more than greet, answer a question or wrap up a save."""
        commands = len(self.digest.of("command", self.since))
        if self.edits or self.open_steps or self.plan:
            return True
        if self.since and not self.prompts:
            return commands > _COMMANDS_IN_A_WRAP_UP
        if len(self.requests) >= _REQUESTS_THAT_ARE_WORK or (self.commits and not self.since):
            return True
        if any(request.state in ("answer", "refusal") for request in self.requests):
            return True
        is_cut_off = self.stop not in ("finished", "replied", "interrupted")
        is_unfinished = is_cut_off or bool(self.failing or self.failed_command)
        if not all(phrases.is_question(text_of(request)) for request in self.requests):
            is_long = sum(len(text_of(said)) for said in self.said[-1:]) > _LONG_REPLY
            return is_unfinished or commands >= _COMMANDS_THAT_ARE_WORK or is_long
        if not self.requests and is_unfinished:  # told only to go on, with what its briefing said
            return commands >= _COMMANDS_THAT_ARE_WORK
        return commands > _COMMANDS_IN_A_WRAP_UP and (len(self.requests) != 1 or is_cut_off)

    def loose_ends(self) -> list[str]:
        """Why the session is not finished, leaving aside how it stopped and what it did not commit."""
        committed = self.digest.last("commit").time
        delivered = max(committed, self.digest.last("push").time)
        made = [event.time for event in self.digest.of("pull request") if event.detail]
        last_work = max(delivered, self.last_edit, *made)
        asked_since = sum(request.time > last_work for request in self.requests)
        is_long = bool(self.said) and len(text_of(self.said[-1])) > _LONG_REPLY
        commands = self.digest.of("command", self.since)
        reasons = {
            "step": self.open_steps,
            "check": self.failing or self.failed_command or self._is_fix_untried(),
            "plan": self.plan and self.plan.time > self.last_edit,
            "git": (self.stashes() and self.digest.last("stash").time > committed) or self.conflict(),
            "question": self.stop == "asked" or (self.said and self._leaves_open(self.said[-1])),
            # Findings or a discussion, which live only in the transcript.
            "talk": asked_since >= (1 if is_long else _REQUESTS_THAT_ARE_WORK),
            # So many commands with nothing to show for them may have edited through the shell.
            "doubt": last_work <= self.since and len(commands) > _ERRAND and not _only_move_git(commands),
        }
        return [reason for reason, holds in reasons.items() if holds]

    def stashes(self) -> int:
        """How many stashes were made and not popped."""
        depth = 0
        for event in self.digest.of("stash", self.since):
            depth = max(depth + (1 if event.text == "push" else -1), 0)
        return depth

    def conflict(self) -> str:
        """The git command that stopped on conflicts, if they are still there."""
        last = self.digest.last("conflict")
        cleans = [status.time for status in self.digest.of("clean") if not status.text]
        ended = max(self.digest.last("push").time, self.since, *cleans)
        is_concluded = last.text != "rebase" and self.digest.last("commit").time > last.time
        return last.text if last.time > ended and not is_concluded else ""

    def _is_fix_untried(self) -> bool:
        """Whether the user came back with a failure's log, and nothing checked the edits that answered it."""
        said = [sentence for request in self.requests[1:][-1:] for sentence, _ in request.sentences]
        if "" not in said or not any(map(salience.is_complaint, said)):  # a log's lines are left as a gap
            return False
        asked = self.requests[-1].time
        return self.last_edit > asked and not any(check.time > asked for check in self.checks)

    def _leaves_open(self, reply: Event) -> bool:
        """Whether a reply ends on a real question, or says that something is left other than to commit."""
        said = [sentence.casefold().replace("’", "'") for sentence, _ in reply.sentences if sentence]
        said = [sentence for sentence in said if not (self.uncommitted and "commit" in sentence)]
        return any(map(_is_real_question, said[-3:])) or any(map(_tells_of_more, said[:1] + said[-4:]))

    def _stop(self) -> str:
        """Some hosts do not log whether a reply is final. One that announces its next move was not."""
        stop = self.digest.last("stop").text
        closing = self.said[-1].sentences[-1][0] if self.said else ""
        is_midway = closing.endswith(":") or (salience.is_intent(closing) and closing.startswith("Let me "))
        return "working" if stop in ("finished", "replied") and is_midway else stop

    def _edits(self, roots: Sequence[str]) -> dict[str, float]:
        """The project's edited files or, failing those, others that are not in a host's own folders."""
        folder = self.digest.about.folder or roots[0]
        latest, removed = (
            _last_times(self.digest.of(kind, self.since), folder) for kind in ("edit", "removed")
        )
        # A file that was written and then removed only served to try something out.
        latest = {path: time for path, time in latest.items() if time > removed.get(path, 0)}
        # A session's own folder is the project's too, even if the project has moved since.
        roots = roots if any(is_within(folder, root) for root in roots) else [*roots, folder]
        prefixes = sorted((os.path.join(root, "") for root in roots), key=len, reverse=True)
        inside: dict[str, float] = {}
        outside: dict[str, float] = {}
        for written, time in sorted(latest.items(), key=lambda edit: -edit[1]):
            prefix, path = _located(written, prefixes)
            if prefix and not path.startswith(f".onward{os.sep}", len(prefix)):
                inside.setdefault(path[len(prefix) :].replace(os.sep, "/"), time)
            elif f"{os.sep}." not in path and f"{os.sep}scratchpad{os.sep}" not in path:
                outside.setdefault(path, time)
        return inside or outside

    def _is_committed(self, path: str, edited: float) -> bool:
        statuses = [] if self.stashes() else self.digest.of("clean", edited)
        commits = [commit for commit in self.commits if commit.time > edited]
        if any(_names(commit.state, path) for commit in commits):
            return True
        if not all(_names(status.text, path) for status in statuses):
            return True
        if statuses and not (commits and commits[-1].time > statuses[-1].time):
            return False
        # What a commit passed over long after was ignored by git, taken back, or committed by hand.
        turns = sum(edited < prompt.time < commits[0].time for prompt in self.prompts) if commits else 0
        return bool(commits) and (turns > 1 or any(sign in f"/{path}" for sign in _USUALLY_IGNORED))

    def _steps(self) -> Event | None:
        """The last list of steps, unless the agent went on for turns without ever ticking one off."""
        steps = next(iter(self.digest.of("steps", self.since)[-1:]), None)
        if steps and steps.text.startswith("Done 0 ") and self.last_edit > steps.time:
            return None if len(self.digest.of("reply", steps.time)) >= _TURNS_THAT_OUTDATE_STEPS else steps
        return steps

    def _checks(self) -> list[Event]:
        """Each check's last result, latest first, without the failures that were made good."""
        found: list[Event] = []
        last_commit = self.digest.last("commit").time
        later: list[Event] = []
        for check in reversed(self.digest.of("check", self.since)):
            if check.state.startswith("passed") and len(found) >= _CHECKS_TOLD:
                later.append(check)
                continue
            is_stale = check.state.startswith("failing") and check.time < self.last_edit < last_commit
            if not is_stale and not any(checks.replaces(other, check) for other in later):
                found.append(check)
            later.append(check)
        return found

    def _failed_command(self) -> str:
        """The last failure, other than a check's, that no later command made good."""
        later: set[str] = set()
        for command in reversed(self.digest.of("command", max(self.since, self.digest.last("commit").time))):
            purposes = command.detail.split(",")
            if not command.text:
                later.update(purposes)
            elif purposes[-1] not in later and command.time > self._last_asked():
                return command.text
        return ""

    def _last_asked(self) -> float:
        return self.requests[-1].time if self.requests else 0

    def _said(self) -> list[Event]:
        """What the agent said since the last request. Its answer to "thanks" or to a timer tells nothing."""
        digest = self.digest
        asked = [prompt for prompt in self.prompts if prompt.state not in ("courtesy", "queued")]
        start = asked[-1].time if asked else self.since
        if (
            asked
            and asked[-1].state == "filler"
            and not digest.of("remark", start) + digest.of("reply", start)
        ):
            start = self._last_asked()
        said = sorted([*digest.of("remark", start), *digest.of("reply", start)], key=lambda event: event.time)
        worked = self.time()
        idle = [prompt.time for prompt in self.prompts if prompt.state == "courtesy" and prompt.time > worked]
        woken = [event.time for event in digest.of("woken", worked)]
        return [
            event
            for event in said
            if event.sentences
            and not (idle and event.time > idle[0])
            and not (woken and event.time > woken[0] and len(event.sentences) < 3 and event is not said[0])
        ]


def _last_times(events: Sequence[Event], folder: str) -> dict[str, float]:
    """Each file's last event. A path comes up many times, and is resolved only once."""
    paths = {text: _resolved(text, folder) for text in {event.text for event in events}}
    return {paths[event.text]: event.time for event in events}


def _resolved(path: str, folder: str) -> str:
    if os.name == "nt" and path[:1] == path[2:3] == "/":  # Git Bash writes "D:/shop" as "/d/shop"
        path = f"{path[1].upper()}:{path[2:]}"
    return os.path.normpath(os.path.join(folder, path))


def _located(path: str, prefixes: Sequence[str]) -> tuple[str, str]:
    """The root that a path is under, if any, and the path as that root spells it."""
    for resolve in (str, os.path.realpath):  # the host may have come through a link
        spelt = resolve(path)
        if root := next((prefix for prefix in prefixes if is_within(spelt, prefix[:-1])), ""):
            return root, spelt
    return "", path


def _names(listed: str, path: str) -> bool:
    """Whether paths given to or by git, from whatever folder, take in this file."""
    if listed == EVERYTHING or path in listed:
        return True
    names = (name.rpartition("./")[2].strip("/") or path for name in listed.split())
    return any(f"/{name}/" in f"/{path}/" for name in names)


def _only_move_git(commands: Sequence[Event]) -> bool:
    """Whether the commands switched or updated a branch, and otherwise only looked on."""
    purposes = {purpose for command in commands for purpose in command.detail.split(",") if purpose}
    has_moved = not purposes.isdisjoint(("git checkout", "git pull"))
    return has_moved and all(purpose.startswith("git ") for purpose in purposes)


def _is_real_question(sentence: str) -> bool:
    return sentence.endswith(("?", "？")) and not any(courtesy in sentence for courtesy in _COURTESIES)


def _tells_of_more(sentence: str) -> bool:
    """True of "the docs are remaining", but not of "nothing remaining", an offer, or what was set aside."""
    if sentence.startswith(_WAITING):
        return True
    if sentence.startswith("if ") or any(sign in sentence for sign in (*_OFFERS, *_SET_ASIDE)):
        return False
    leads = (sentence.partition(sign)[0] for sign in _LEFT_OPEN.split(",") if sign in sentence)
    return any(_NOTHING.isdisjoint(words(lead)[-3:]) for lead in leads)
