"""One call of a hook: what it records in its session's row, and what more it needs. Every hook loads this."""

import os
from contextlib import suppress

from onward.hosts.events import Event, Reply
from onward.mentions.lookup import items_naming
from onward.model.ids import digest, short
from onward.model.record import replace
from onward.model.times import MINUTE
from onward.project.identity import identity
from onward.project.root import INBOX, Project, find_project
from onward.sessions import sandbox, store
from onward.sessions.database import StoreError
from onward.sessions.store import Session
from onward.system import files

BACKGROUND_STARTED = "refreshed"  # a file in the project's private folder, whose time tells
_BACKGROUND_INTERVAL = 10 * MINUTE
NOTES_BYTES = 2000  # on files, in one context. The second half is kept for dead ends
_SHORTEST_NOTE = 300
_DEAD_END = "r"  # how its id starts
_SUBAGENT_ECHO_SECONDS = 3
_SUBAGENTS_KEPT = 30
_CLOCK_TICK = 1  # files are dated by a coarser clock than ours


def project_of(event: Event) -> Project | None:
    """The project where the event's session started, wherever its shell has gone since."""
    here = find_project(event.folder) if os.path.isdir(event.folder) else None
    if event.elsewhere or is_new(event):
        return here
    session = _load(event)
    return (session and store.home_of(session, here)) or here


def is_new(event: Event) -> bool:
    """Whether the event is the first of its session."""
    return event.kind == "start" and event.cause == "startup"


def may_ask_for_privacy(project: Project | None, event: Event) -> bool:
    """Whether there is any sign that the session is to be private. `hooks.private` decides."""
    if event.kind in ("file", "subagent") or not event.session:
        return False
    return has_private_variable() or is_private_prompt(event) or bool(privacy_requests(project, event))


def has_private_variable() -> bool:
    """Whether ONWARD_PRIVATE is on."""
    return os.environ.get("ONWARD_PRIVATE", "").lower() not in ("", "0", "false", "no", "off")


def is_private_prompt(event: Event) -> bool:
    """Whether the user's prompt opens with "onward private" alone. In a group chat, anybody could."""
    first_line = event.prompt.strip().partition("\n")[0]
    for mark in (":", ";", ". ", " - ", "\N{EN DASH}", "\N{EM DASH}"):
        first_line = first_line.replace(mark, ",")
    opening = first_line.partition(",")[0]
    words = opening.strip("`/!. \r").lower().split()
    return not event.shared and words in (["onward", "private"], ["onward", "private", "please"])


def privacy_requests(project: Project | None, event: Event) -> list[str]:
    """The files that a sandboxed `onward private` left for this session."""
    return sandbox.privacy_requests(project, event.folder, event.host, event.session) if project else []


class Call:
    """An event in a project that has opted in, with its session and the reply so far."""

    def __init__(self, project: Project, event: Event, now: float) -> None:
        self.project = project
        self.event = event
        self.now = now
        self.reply = Reply()
        self.has_briefed = False
        store.take_over_records(project)
        self._stored = _load(event) or Session(host=event.host, id=event.session)
        self.session = replace(self._stored)
        self.has_new_handoffs = event.kind != "file" and self._have_handoffs_arrived()

    def record(self) -> bool:
        """Note the event in the session. False if another hook has just delivered the same one."""
        event, session = self.event, self.session
        if not event.agent:
            session.window = event.window or session.window
        if event.kind == "file" and not self.briefing_cause():
            return True
        session.seen = self.now
        session.transcript = event.transcript or session.transcript
        session.unattended = event.unattended or session.unattended
        session.shared = event.shared or (session.shared and event.kind in ("turn-end", "end"))
        if event.kind == "start":
            session.ending = None
            if event.deferred:
                session.waiting = event.cause
        elif event.kind == "prompt":
            return self._record_prompt()
        elif event.kind == "subagent":
            return self._record_subagent()
        elif event.kind == "turn-end":
            session.end_turn(event.ending)
        elif event.kind == "end":
            unless_told = event.ending or ("interrupted" if session.mid_turn else "closed")
            session.end_turn(session.ending or unless_told)
        return True

    def briefing_cause(self) -> str:
        """Why the session needs a briefing now, if it does."""
        event, session = self.event, self.session
        if event.kind == "start":
            return "" if event.deferred else event.cause
        # Some hosts brief on a prompt. Some compact mid-turn, and send no event but the next tool's.
        if event.context is None or event.agent or event.kind not in ("prompt", "file"):
            return ""
        if session.briefed_on and session.context != event.context:
            return "compact" if event.cause == "startup" else event.cause
        is_lost = event.replay and not session.briefing
        if session.waiting or not session.briefed_on or is_lost:
            return session.waiting or "startup"
        return ""

    def may_have_switched_branch(self) -> bool:
        """Whether a turn has ended, and git has written to HEAD since the branch was last read."""
        session = self.session
        if self.event.kind != "turn-end" or not self.project.git_dir:
            return False
        last_read = max(session.briefed_at, session.branch_read)
        return not session.branch or max(map(files.modified, self._heads())) > last_read - _CLOCK_TICK

    def signs_of_work_for_a_turns_end(self) -> list[str]:
        """What changes on a switch of branch, a save, or a request for privacy."""
        return [*self._heads(), *self._handoff_folders(), self.project.local()]

    def is_counting_turns(self) -> bool:
        """Whether a person typed this prompt, so that a reminder to save may be due."""
        return self.event.kind == "prompt" and bool(self.event.prompt) and not self.session.unattended

    def touched_files(self) -> list[str]:
        """The project's files that a tool has just read or edited."""
        paths = []
        for named in self.event.paths:
            if "\0" in named:
                continue
            path = os.path.realpath(os.path.join(self.event.folder, named))
            if files.is_within(path, self.project.root) and os.path.isfile(path):
                paths.append(self.project.relative(path))
        return paths

    def may_have_file_notes(self) -> bool:
        """Whether an item that the reader may still be told may name one of those files."""
        if self.notes_room() < _SHORTEST_NOTE:
            return False
        for path in self.touched_files():
            items = items_naming(self.project, path)
            if items is None or any(map(self.may_tell, items)):
                return True
        return False

    def may_tell(self, item: str) -> bool:
        """Whether the reader has yet to hear the item with this id, and has room for one of its kind."""
        if self.notes_room() < _SHORTEST_NOTE or self.event.agent + short(item) in self.session.told:
            return False
        return item.startswith(_DEAD_END) or self.notes_room() > NOTES_BYTES // 2

    def notes_room(self) -> int:
        """How many more bytes of notes on files the reader may get. Each subagent has its own context."""
        return NOTES_BYTES - dict(self.session.noted).get(self.event.agent, 0)

    def say(self, text: str) -> None:
        """Add to what the model is told."""
        self.reply.context = f"{self.reply.context}\n{text}".strip()

    def keep(self) -> None:
        """Store the session if it has changed. A store that is busy or read-only must not cost the reply."""
        session = self.session
        if not session.id or session == self._stored:
            return
        if self.has_new_handoffs:
            session.caught_up = self.now
        if not session.root:
            session.root, session.owner = self.project.root, identity(self.project)
        with suppress(StoreError):
            store.save(session)

    def needs_upkeep(self) -> bool:
        """Whether there is more to do than to reply."""
        return self.has_new_handoffs or self.is_background_due()

    def is_background_due(self) -> bool:
        """The background run follows a session's start and end, and every ten minutes between."""
        if self.has_briefed or self.event.kind == "end":
            return True
        return self.event.kind == "turn-end" and self.is_background_stale()

    def is_background_stale(self) -> bool:
        if os.environ.get("ONWARD_NO_BACKGROUND"):
            return False
        last_started = files.modified(self.project.private(BACKGROUND_STARTED))
        return abs(self.now - last_started) > _BACKGROUND_INTERVAL

    def _record_prompt(self) -> bool:
        event, session = self.event, self.session
        # A message that is typed during a turn has that turn's id.
        prompt = digest(f"{event.occasion} {event.prompt}".encode(errors="replace"))
        if event.occasion and session.answered == prompt:
            return False
        session.ending = None
        session.mid_turn = True
        session.answered = prompt
        if event.replay and not self.briefing_cause():
            self.say(session.briefing)
        return True

    def _record_subagent(self) -> bool:
        """A subagent that starts again has a new context, and has been told nothing."""
        agent, session = self.event.agent, self.session
        if not agent:
            return True
        if self.now - dict(session.subagents).get(agent, 0) < _SUBAGENT_ECHO_SECONDS:
            return False
        session.subagents = [*session.subagents, (agent, self.now)][-_SUBAGENTS_KEPT:]
        session.told = [key for key in session.told if not key.startswith(agent)]
        session.noted = [(reader, spent) for reader, spent in session.noted if reader != agent]
        return True

    def _have_handoffs_arrived(self) -> bool:
        """Whether a save may have happened since this session's hooks last looked, in a sandbox or not."""
        return max(map(files.modified, self._handoff_folders())) > self.session.caught_up - _CLOCK_TICK

    def _handoff_folders(self) -> list[str]:
        handoffs = self.project.path("handoffs")
        months = [os.path.join(handoffs, month) for month in sorted(files.names_in(handoffs))[-2:]]
        return [handoffs, *months, os.path.join(self.event.folder, INBOX)]

    def _heads(self) -> list[str]:
        if not self.project.git_dir:
            return []
        return [os.path.join(self.project.git_dir, name) for name in ("HEAD", "reftable")]


def _load(event: Event) -> Session | None:
    with suppress(StoreError):
        return store.load(event.host, event.session)
    return None
