"""What onward does when a host's hook calls."""

from __future__ import annotations

import os

from onward.core.ids import digest, session_handle
from onward.core.record import replace
from onward.hosts.events import Reply
from onward.hosts.registry import HOSTS
from onward.project.root import find_project
from onward.project.session_log import (
    Session,
    load_session,
    prune_sessions,
    store_session,
    with_session_locked,
)
from onward.project.store import load_state, make_safe_copies
from onward.runtime import background
from onward.system import hook_log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from onward.core.briefing.inputs import Situation
    from onward.hosts.events import Event
    from onward.project.root import Project

# Hosts cut what a hook prints at 10,000 characters.
_LARGEST_BUDGET = 9000
# More copies than this are left to the background run.
_COPIES_IN_A_HOOK = 20
# Counting edited files means reading the transcript, so most prompts go without.
_TURNS_THAT_COUNT_FILES = (1, 2, 4, 8, 12)


def respond(event: Event, now: float) -> Reply:
    """Answer one event. In a project that has not opted in, nothing is written."""
    if not os.path.isdir(event.folder) or event.kind in ("file", "subagent"):
        return Reply()
    project = find_project(event.folder)
    if not project.is_opted_in():
        if event.kind == "start" and event.cause == "startup" and os.path.isdir(project.path("handoffs")):
            return Reply(
                notice="onward: this project has handoffs. If you trust it, `onward init` turns them on."
            )
        return Reply()
    handle = session_handle(event.host, event.session)
    reply, after_reply = with_session_locked(project, handle, lambda: _Call(project, event, now).answer())
    for step in (lambda: hook_log.record_run(event.host, event.name), *after_reply):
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
        self.loaded = load_state(project, quick=True)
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
        handlers = {"start": self.start, "prompt": self.prompt, "turn-end": self.turn_end, "end": self.end}
        reply = handlers[self.event.kind]()
        if self.event.session:
            store_session(self.project, self.session)
        return reply, self.after_reply

    def start(self) -> Reply:
        self.session.ending = None
        if self.event.deferred:
            self.session.waiting = self.event.cause
            return Reply()
        return self._brief(self.event.cause)

    def prompt(self) -> Reply:
        event, session = self.event, self.session
        session.ending, session.mid_turn = None, True
        reply = Reply(context=session.briefing if event.replay else "")
        if event.context is not None and session.briefed_on and session.context != event.context:
            reply = self._brief("compact" if event.cause == "startup" else event.cause)
        elif event.context is not None and (session.waiting or not session.briefed_on):
            reply = self._brief(session.waiting or "startup")
        if line := self._reminder():
            reply.context = f"{reply.context}\n{line}".lstrip()
        return reply

    def turn_end(self) -> Reply:
        from onward.project.git.refs import head

        self.session.ending, self.session.mid_turn = self.event.ending, False
        self.session.branch = head(self.project).branch
        self.after_reply = [self._make_safe_copies, self._record_allowance, self._share]
        return Reply()

    def end(self) -> Reply:
        session = self.session
        session.ending = session.ending or (
            "interrupted" if session.mid_turn else self.event.ending or "closed"
        )
        session.mid_turn = False
        self.after_reply = [self._make_safe_copies, self._record_allowance, self._refresh]
        return Reply()

    def _brief(self, cause: str) -> Reply:
        from onward.core.briefing.render import SMALLEST_BUDGET, brief
        from onward.runtime.gather import Gatherer, after_briefing
        from onward.system.processes import calling_process

        event, session = self.event, self.session
        gatherer = Gatherer(self.project, self.loaded, session, self.now, quick=True)
        budget = min(max(gatherer.config.budget, SMALLEST_BUDGET), _LARGEST_BUDGET)
        situation = gatherer.situation(budget, own_work=cause == "compact", name_project=event.elsewhere)
        session.process = calling_process(event.host.partition("-")[0])
        session.context, session.waiting = event.context, ""
        substance = _substance(situation)
        if cause == "resume" and session.briefed_on == substance:
            return Reply(context=session.briefing if event.replay else "")

        briefing = brief(situation, budget)
        self.session = after_briefing(session, situation, briefing)
        self.session.briefed_on = substance
        self.session.briefing = briefing.text if event.replay else ""
        self.after_reply = [self._make_safe_copies, self._refresh, lambda: prune_sessions(self.project)]
        return Reply(context=briefing.text, notice=f"onward: {briefing.headline}")

    def _reminder(self) -> str:
        """One line, once for each reason until the session saves."""
        from onward.runtime.reminder import backlog, is_sign_off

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
        files = self._unsaved_files() if session.turns in _TURNS_THAT_COUNT_FILES else 0
        return self._remind(reason, "backlog") if (reason := backlog(earlier_turns, files)) else ""

    def _remind(self, reason: str, kind: str) -> str:
        from onward.runtime.reminder import reminder, save_command

        self.session.reminded = [*self.session.reminded, kind]
        return reminder(reason, save_command(self.project, self.session, name_project=self.event.elsewhere))

    def _unsaved_files(self) -> int:
        from onward.recall.recovery.scan import unsaved_edits

        return unsaved_edits(self.session, self.loaded.state)

    def _share(self) -> None:
        background.start_if_sharing(self.project, self.loaded.state, self.now)

    def _refresh(self) -> None:
        background.start_if_due(self.project, self.loaded, self.session, self.now)

    def _record_allowance(self) -> None:
        host = HOSTS.get(self.event.host)
        reader = host.reader() if host and host.logs_limits else None
        if reader and (source := reader.locate(self.session.id, self.session.transcript)):
            from onward.core.transcript import Limit
            from onward.recall import rate_limits

            rate_limits.record(entry for entry in reader.skim(source) if isinstance(entry, Limit))

    def _make_safe_copies(self) -> None:
        make_safe_copies(self.project, self.loaded, most=_COPIES_IN_A_HOOK)
        self.loaded.uncopied = self.loaded.uncopied[_COPIES_IN_A_HOOK:]


def _restore_folder(project: Project) -> None:
    """Give a new or cleaned work tree a place for its caches, if it can have one."""
    from onward.core.errors import OnwardError
    from onward.project.prepare import prepare

    try:
        prepare(project)
    except (OSError, OnwardError):
        pass


def _substance(situation: Situation) -> str:
    """A digest of what a briefing would say, leaving aside the ages in it."""
    parts = [
        situation.state.latest,
        situation.branch,
        *(note.id for note in situation.notes),
        *situation.state.facts,
        *(work.id for work in situation.recovery.unsaved),
        *(f"{status.name} {status.state} {status.next_run}" for status in situation.statuses),
        *(quote.text for quote in situation.quotes),
        *situation.problems,
    ]
    return digest("\n".join(parts).encode(errors="replace"))
