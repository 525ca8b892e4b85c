"""How a session ended, and which threads a save takes over."""

import os

from onward.model.handoff import Handoff
from onward.model.state import State
from onward.model.text import words_in
from onward.model.times import HOUR, MINUTE
from onward.model.transcript import Ending
from onward.project.root import Project
from onward.sessions.account.card import Card
from onward.sessions.store import Session
from onward.sessions.update import Updater
from onward.system import files
from onward.system.processes import is_alive

_PRESUMED_ALIVE = 3 * MINUTE
_OPEN_WHILE_IDLE = HOUR  # past this, a live process may be only a service that outlasts its sessions


def ending_of(card: Card, session: Session | None, now: float) -> Ending:
    """How a session ended, by its transcript and by what its hooks saw, if any ran."""
    for cut_short in ("limit", "throttled", "error", "interrupted"):
        if card.stop == cut_short:
            return cut_short
    if session and session.ending and card.modified < session.seen + MINUTE:  # else it went on with no hook
        return session.ending
    quiet = now - max(card.modified, session.seen if session else 0)
    # Where no hook has told of a turn's end, only the transcript can.
    mid_turn = card.stop == "working" or (
        (not session or session.mid_turn) and card.stop not in ("finished", "")
    )
    alive = is_alive(session.process) if session else None
    if mid_turn:
        return "running" if alive or (alive is None and quiet < _PRESUMED_ALIVE) else "died"
    return "running" if alive and quiet < _OPEN_WHILE_IDLE else "closed"


def is_running(session: Session, card: Card | None, now: float) -> bool:
    """Whether a session goes on. A scheduled run ends with its turn, though its gateway lives on."""
    if card and not session.unattended:
        return ending_of(card, session, now) == "running"
    return session.mid_turn and bool(is_alive(session.process))


def taken_over(project: Project, state: State, author: Session, handoff: Handoff, now: float) -> list[str]:
    """The notices that a save ends: its author was shown them, edited their files, and leaves a note."""
    if not (handoff.summary and author.notices):
        return []
    updater = Updater(project, state, now)
    own_card = updater.card_of(author)
    edited = own_card.edits if own_card else {}
    ended = []
    for key, branch, shown in author.notices:
        card = updater.digests.cards.get(key[1:])
        if not card or card.time > shown or state.dismissed.get(key, 0) >= int(card.time):
            continue
        is_taken = any(path in edited for path in card.edits)
        # An edit through the shell is in no transcript. On another branch, a checkout would look like one.
        if branch in ("", handoff.branch):
            is_taken |= any(files.modified(os.path.join(project.root, path)) > shown for path in card.edits)
        if is_taken or (not card.edits and _is_about(handoff.summary, card)):
            ended.append(key)
    return ended


def _is_about(note: str, card: Card) -> bool:
    """A session that edited nothing has no files to go by, only the longer words of its title."""
    subject = {word for word in words_in(card.title) if len(word) > 3}
    return 2 * len(subject & words_in(note)) >= max(len(subject), 2)
