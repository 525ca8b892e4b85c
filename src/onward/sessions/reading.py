"""FORWARD."""

from onward.project.identity import identity
from onward.sessions import lookup
from onward.sessions.account.unsaved import Unsaved
from onward.sessions.store import Session
from onward.sessions.update import Updater


def read_session(updater: Updater, place: tuple[str, str, str]) -> Unsaved | None:
    return updater.account(Session(host=place[0], id=place[1], transcript=place[2]))


def find_session(updater: Updater, typed: str) -> tuple[str, str, str] | None:
    found = lookup.find_session(typed, updater.project)
    return (
        (found.host, found.id, found.transcript)
        if found and found.owner == identity(updater.project)
        else None
    )
