"""What the user said lately, in any of a project's sessions. An agent judges which of it still binds."""

from onward.model.state import State
from onward.model.text import clip, size
from onward.model.times import WEEK
from onward.project.identity import identity
from onward.project.root import Project
from onward.sessions.account.digest import Digest, Event
from onward.sessions.account.quoting import shorten
from onward.sessions.store import Session
from onward.sessions.update import READING_SECONDS, Updater

_SHORTEST = 12  # bytes. "yes" and "go on" say nothing outside their session
_SHORTEST_ANSWER = 30
_PROMPT_BYTES = 440


def said_lately(project: Project, state: State, now: float, asking: Session) -> list[Event]:
    """The prompts of the last week in which there were any, newest first, and each text once.

    The caller has had the other sessions digested, which helps only where digests are kept.
    """
    updater = Updater(project, state, now)
    if updater.digests.is_lasting and (not asking.id or asking.owner == identity(project)):
        updater.card_of(asking)
    else:
        updater.catch_up(READING_SECONDS)
    digests = updater.digests
    cards = digests.newest_first()
    prompts = []
    for card in cards:
        if cards[0].time - card.time < WEEK:
            prompts += Digest(digests.load(card.handle).get("digest")).of("prompt")
    by_text: dict[str, Event] = {}
    for prompt in sorted(prompts, key=lambda prompt: -prompt.time):
        is_bare_command = prompt.state == "command" and len(prompt.text.split()) < 3
        shortest = _SHORTEST_ANSWER if prompt.detail else _SHORTEST
        if size(prompt.text) >= shortest and not is_bare_command:
            by_text.setdefault(prompt_text(prompt), prompt)
    return list(by_text.values())


def prompt_text(prompt: Event) -> str:
    """A prompt on one line, after what it answers. Of a long one, both ends: its middle is often pasted."""
    text = shorten(prompt.text, _PROMPT_BYTES, 0.5)
    return f'(to "{clip(prompt.detail, 120)}") {text}' if prompt.detail else text
