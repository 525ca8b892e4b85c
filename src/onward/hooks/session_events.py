"""Answering the events of a session's life: its start, prompts, subagents, turn ends and end."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable

from onward import background
from onward.briefing.gather import Gatherer, after_briefing
from onward.briefing.reminder import backlog, is_sign_off, reminder, save_command
from onward.briefing.render import brief
from onward.briefing.rules import rules_text
from onward.briefing.situation import Situation
from onward.documents.corrections import follow_inbox
from onward.hosts.events import Event, Reply
from onward.model.errors import OnwardError
from onward.model.ids import digest, session_handle, short
from onward.model.record import replace
from onward.model.text import clip
from onward.project.git.refs import head
from onward.project.prepare import prepare
from onward.project.root import Project
from onward.project.standing.live import load_live_state
from onward.project.store import make_safe_copies
from onward.project.store.inbox import TAKEN_IN, take_in
from onward.sessions.ownership import remember_session
from onward.sessions.privacy import is_private
from onward.sessions.store import Session, load_session, prune_sessions, store_session, with_session_locked
from onward.sessions.update import keep_up, unsaved_edits
from onward.system import hook_log
from onward.system.processes import calling_process

# Hosts cut what a hook prints at 10,000 characters.
_RULES_BYTES = 9000
# More copies than this are left to the background run.
_COPIES_IN_A_HOOK = 20
# Counting edited files means reading the transcript, so most prompts go without.
_TURNS_THAT_COUNT_FILES = (1, 2, 4, 8, 12)
# How long after one hook another may deliver the same event: a hook's timeout, and a little more.
_ECHO_SECONDS = 15
_SUBAGENT_ECHO_SECONDS = 3
_SUBAGENTS_KEPT = 30


def answer(project: Project, event: Event, now: float) -> Reply:
    """Answer an event in a project that has opted in."""
    handle = session_handle(event.host, event.session)
    reply, after_reply = with_session_locked(project, handle, lambda: _Call(project, event, now).answer())
    for step in after_reply:
        try:
            step()
        except Exception as error:  # none is worth the briefing
            hook_log.record_error(event.host, error)
    return reply


class _Call:
    """One event's work. Each handler imports only what it needs: most calls brief nobody."""

    def __init__(self, project: Project, event: Event, now: float) -> None:
        self.project, self.event, self.now = project, event, now
        self.after_reply: list[Callable[[], None]] = []
        if not os.path.isdir(project.local()):
            _restore_folder(project)
        take_in(project, event.folder, search=event.kind == "start")
        self.loaded = load_live_state(project, now)
        known = load_session(project, session_handle(event.host, event.session))
        earlier = (
            known
            if known and known.id == event.session
            else Session(host=event.host, id=event.session, seen=now)
        )
        self.session = replace(
            earlier,
            seen=now,
            folder=project.root,
            transcript=event.transcript or earlier.transcript,
            unattended=event.unattended or earlier.unattended,
            shared=event.shared or (earlier.shared and event.kind in ("turn-end", "end")),
        )

    def answer(self) -> tuple[Reply, list[Callable[[], None]]]:
        """The reply, and what is left to do once the session's record is stored."""
        handlers = {
            "start": self.start,
            "prompt": self.prompt,
            "file": self.brief_if_due,
            "subagent": self.subagent,
            "turn-end": self.turn_end,
            "end": self.end,
        }
        reply = handlers[self.event.kind]()
        if self.event.session:
            store_session(self.project, self.session)
        return reply, [self._remember, *self.after_reply]

    def start(self) -> Reply:
        self.session.ending = None
        if self.event.deferred:
            self.session.waiting = self.event.cause
            return Reply()
        return self._brief(self.event.cause)

    def prompt(self) -> Reply:
        event, session = self.event, self.session
        # A message that is typed during a turn has that turn's id.
        prompt = digest(f"{event.occasion} {event.prompt}".encode(errors="replace"))
        if event.occasion and session.answered == prompt:
            return Reply()
        session.ending, session.mid_turn = None, True
        session.answered = prompt
        reply = self.brief_if_due()
        if line := self._reminder():
            reply.context = f"{reply.context}\n{line}".lstrip()
        return reply

    def brief_if_due(self) -> Reply:
        event, session = self.event, self.session
        if event.context is not None and session.briefed_on and session.context != event.context:
            return self._brief("compact" if event.cause == "startup" else event.cause)
        if event.context is not None and (session.waiting or not session.briefed_on):
            return self._brief(session.waiting or "startup")
        return Reply(context=session.briefing if event.replay else "")

    def subagent(self) -> Reply:
        """The constraints. A subagent that starts again has a new context, and has been told nothing."""
        agent, session = self.event.agent, self.session
        if agent and self.now - dict(session.subagents).get(agent, 0) < _SUBAGENT_ECHO_SECONDS:
            return Reply()
        session.subagents = [*session.subagents, (agent, self.now)][-_SUBAGENTS_KEPT:]
        session.told = [key for key in session.told if not agent or not key.startswith(agent)]
        return Reply(context=self._rules())

    def turn_end(self) -> Reply:
        self.session.ending, self.session.mid_turn = self.event.ending, False
        self.session.answered = ""
        self.session.branch = head(self.project).branch
        self.after_reply = [self._make_safe_copies, self._keep_digest, self._share]
        return Reply()

    def end(self) -> Reply:
        session = self.session
        session.ending = session.ending or (
            "interrupted" if session.mid_turn else self.event.ending or "closed"
        )
        session.mid_turn, session.answered = False, ""
        self.after_reply = [self._make_safe_copies, self._keep_digest, self._refresh]
        return Reply()

    def _brief(self, cause: str) -> Reply:
        event, session = self.event, self.session
        gatherer = Gatherer(self.project, self.loaded, session, self.now, quick=True)
        budget = gatherer.budget
        situation = gatherer.situation(budget, own_work=cause == "compact", name_project=event.elsewhere)
        session.process = calling_process(event.host.partition("-")[0])
        session.context, session.waiting = event.context, ""
        saved = _substance(situation)
        substance = digest(" ".join([saved, *(work.id for work in situation.recovery.unsaved)]).encode())
        if event.kind == "start" and self._is_echo(f"{cause} {budget} {saved}"):
            return Reply()
        if cause == "resume" and session.briefed_on == substance:
            return Reply(context=session.briefing if event.replay else "")

        briefing = brief(situation, budget)
        self.session = after_briefing(session, situation, briefing)
        self.session.briefed_on = substance
        self.session.briefing = briefing.text if event.replay else ""
        held = map(short, briefing.items)
        self.session.told = list(dict.fromkeys([*(session.told if cause == "resume" else ()), *held]))
        self.session.briefed_at = time.time()
        self.after_reply = [self._make_safe_copies, self._refresh, lambda: prune_sessions(self.project)]
        privacy = " This session is private." if self._is_private() else ""
        return Reply(context=briefing.text, notice=f"onward: {briefing.headline}{privacy}")

    def _is_private(self) -> bool:
        try:
            return is_private(self.event.host, self.event.session, self.project.root)
        except OnwardError:
            return False  # the briefing reports a broken config

    def _is_echo(self, start: str) -> bool:
        """Whether another hook has just answered this very start. Notes it for the next one."""
        session, age = self.session, self.now - self.session.briefed_at
        # Hooks that overlap are for one event, even if the host wrote to its transcript between them.
        is_same = session.answered == start and (age <= 0 or session.occasion == self.event.occasion)
        session.answered, session.occasion = start, self.event.occasion
        return is_same and abs(age) < _ECHO_SECONDS

    def _rules(self) -> str:
        gatherer = Gatherer(self.project, self.loaded, self.session, self.now, quick=True)
        rules = rules_text(gatherer.standing, gatherer.config.constraints, self.now)
        if (shown := clip(rules, _RULES_BYTES)) != rules:
            shown = shown[: shown.rfind("\n") + 1] + "There are more: first read onward resume --json"
        return f"<onward-constraints>Saved for this project:\n{shown}\n</onward-constraints>" if rules else ""

    def _reminder(self) -> str:
        """One line, once for each reason until the session saves."""
        session = self.session
        if not self.event.prompt or session.unattended:
            return ""
        if (saved := self.loaded.state.saves.get(session.id, 0)) != session.saved:
            session.saved, session.turns, session.reminded = saved, 0, ()
        earlier_turns, session.turns = session.turns, session.turns + 1
        if "leaving" not in session.reminded and is_sign_off(self.event.prompt):
            has_just_saved = saved and not earlier_turns and not self._unsaved_files()
            return "" if has_just_saved else self._remind("The user seems to be signing off", "leaving")
        if session.reminded:
            return ""
        # Not on top of a briefing.
        is_counted = session.turns in _TURNS_THAT_COUNT_FILES and session.briefed_at < self.now
        files = self._unsaved_files() if is_counted else 0
        return self._remind(reason, "backlog") if (reason := backlog(earlier_turns, files)) else ""

    def _remind(self, reason: str, kind: str) -> str:
        self.session.reminded = [*self.session.reminded, kind]
        return reminder(reason, save_command(self.project, self.session, name_project=self.event.elsewhere))

    def _unsaved_files(self) -> int:
        return unsaved_edits(self.project, self.session, self.loaded.state, self.now)

    def _share(self) -> None:
        background.start_if_sharing(self.project, self.loaded.state, self.now)

    def _refresh(self) -> None:
        background.start_if_due(self.project, self.loaded, self.session, self.now)

    def _remember(self) -> None:
        remember_session(self.project, self.event.host, self.event.session, self.session.transcript)

    def _keep_digest(self) -> None:
        keep_up(self.project, self.session, self.loaded.state, self.now)

    def _make_safe_copies(self) -> None:
        make_safe_copies(self.project, self.loaded, most=_COPIES_IN_A_HOOK)
        self.loaded.uncopied = self.loaded.uncopied[_COPIES_IN_A_HOOK:]
        if os.path.exists(self.project.local(TAKEN_IN)):
            follow_inbox(self.project)


def _restore_folder(project: Project) -> None:
    """Give a new or cleaned work tree a place for its caches, if it can have one."""
    with contextlib.suppress(OSError, OnwardError):
        prepare(project)


def _substance(situation: Situation) -> str:
    """A digest of what a briefing would say, leaving aside ages and unsaved sessions."""
    parts = [
        situation.state.latest,
        situation.branch,
        *(note.id for note in situation.notes),
        *situation.state.facts,
        *(f"{status.name} {status.state} {status.next_run}" for status in situation.statuses),
        *(quote.text for quote in situation.quotes),
        *situation.problems,
    ]
    return digest("\n".join(parts).encode(errors="replace"))
