"""How a session ended, and when its notice goes."""

import os
from collections.abc import Sequence

from onward.model.handoff import Handoff
from onward.model.state import State
from onward.model.text import words_in
from onward.model.times import HOUR, MINUTE, WEEK
from onward.model.transcript import Ending
from onward.project.root import Project
from onward.sessions.account.card import Card
from onward.sessions.account.work_trees import Files
from onward.sessions.store import Session
from onward.sessions.update import Updater
from onward.system import files
from onward.system.processes import is_alive

_PRESUMED_ALIVE = 3 * MINUTE
_OPEN_WHILE_IDLE = HOUR  # past this, a live process may be only a service that outlasts its sessions
_SAME = 0.005  # seconds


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


def is_closed(card: Card, state: State) -> bool:
    """Whether somebody closed a session's notice, and the session has not worked since."""
    return state.dismissed.get(f"u{card.handle}", 0) >= int(card.time)  # handoffs are dated in seconds


def is_carried_on(card: Card, cards: Sequence[Card]) -> bool:
    """Whether a fork went on from where a session stopped, or it only made a plan that another took up."""
    for other in cards:
        is_fork = other.handle != card.handle and other.inherited_until
        if is_fork and abs(other.inherited_until - card.clock) < _SAME:
            return True
    if "plan" not in card.loose_ends or card.edits or not card.plan:
        return False
    return any(other.plan == card.plan and other.time > card.time for other in cards)


def is_finished(card: Card, edits: Files, cards: Sequence[Card]) -> bool:
    """Whether a session left nothing for a successor, or later work has settled what it left."""
    if not edits.are_settled or edits.under_way:
        return False
    if card.is_concluded:
        return True
    if not any(commit.time > card.clock for commit in edits.commits):
        return False
    if card.stop in ("finished", "replied") and list(card.loose_ends) == ["question"]:
        return True
    successors = [other for other in cards if other.time > card.time and other.is_concluded]
    return any(not other.edits.keys().isdisjoint(card.edits) for other in successors)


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
        if not card or card.time > shown or now - card.time >= WEEK or is_closed(card, state):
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
