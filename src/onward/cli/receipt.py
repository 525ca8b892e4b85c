"""Saying what a save, close, edit or undo did."""

from onward.actions.save import Saved
from onward.cli.output import say, say_json
from onward.model.handoff import Handoff
from onward.model.ids import short
from onward.model.kinds import KINDS
from onward.model.text import count


def say_saved(saved: Saved, as_json: bool) -> None:
    """Say what was written, retired and restored."""
    if as_json:
        say_json(saved)
        return
    handoff = saved.handoff
    if handoff and handoff.undoes:
        say(f"Undid [{short(handoff.undoes)}]. To reverse this: onward undo {short(handoff.id)}")
    elif handoff and (contents := _contents(handoff)):
        say(f"Saved [{short(handoff.id)}]: {contents}. {saved.path}")
    if saved.edited:
        say(f"Edited {saved.edited}")
    for target in saved.retired:
        verb = "Would close" if not handoff else "Retired" if target.kind == "note" else "Closed"
        say(f"{'Removed' if handoff and handoff.undoes else verb} {target}".rstrip())
    for target in saved.restored:
        say(f"Restored {target}")
    for advice in saved.advice:
        say(advice)


def _contents(handoff: Handoff) -> str:
    kinds = [f"{item.status or item.scope} {KINDS[item.kind].noun}".lstrip() for item in handoff.items]
    parts = [
        *(["a note"] if handoff.summary else []),
        *(count(kinds.count(k), k) for k in dict.fromkeys(kinds)),
    ]
    return ", ".join([*parts, *{f"until {item.until}" for item in handoff.items if item.until}])
