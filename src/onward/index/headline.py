"""What a thread's opening tells of it: its title, and whether it did any work."""

from collections.abc import Iterator, Sequence

from onward.hosts.transcripts.entries import written_plan
from onward.index.turns import ANSWERED, REFUSED, Turn
from onward.model.text import clip, one_line
from onward.sessions.account.phrases import is_chore, says_something, title

OPENING_TURNS = 40
TITLE_BYTES = 200
_SHORT_REPLY = 200  # characters
_READ = 2000  # characters of a request, which has been redacted


def title_of(opening: Sequence[Turn], given: str) -> str:
    """The title that the host gave, else one from the first request or plan that makes a good one."""
    plain = next((turn.text for turn in opening if turn.role in ("user", "note")), "")
    title = given or next(_titles(opening), plain)
    return clip(one_line(title[: 2 * TITLE_BYTES]), TITLE_BYTES)


def is_idle(opening: Sequence[Turn]) -> bool:
    """Whether it holds only greetings, or a script's one-word prompts with their short replies."""
    replies = [turn.text for turn in opening if turn.role == "agent"]
    prompts = (turn.text for turn in opening if turn.role == "user" and says_something(turn.text))
    return not (
        len(opening) == OPENING_TURNS
        or any(turn.role in ("command", "plan") for turn in opening)
        or any(len(reply) > _SHORT_REPLY for reply in replies)
        or any(not replies or not prompt.isascii() or len(prompt.split(maxsplit=1)) > 1 for prompt in prompts)
    )


def _titles(opening: Sequence[Turn]) -> Iterator[str]:
    """Those that the plans and requests give, in order. A chore such as "get back to main" comes last."""
    chores = []
    for turn in opening:
        text = written_plan(0, turn.text).title if turn.role == "plan" else turn.text[:_READ]
        is_request = turn.role == "user" and not text.startswith(REFUSED) and f"?{ANSWERED}" not in text
        if (is_request or turn.role == "plan") and says_something(text):
            if is_chore(text):
                chores.append(text)
            elif found := title(text):
                yield found
    yield from filter(None, map(title, chores))
