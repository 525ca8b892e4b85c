"""Detect filler prompts such as "ok", and shorten prompts and replies. The word lists are English."""

from __future__ import annotations

from collections.abc import Sequence

from onward.core.redact import redact
from onward.core.text import clip, one_line, size

_COURTESIES = """
    hi hello hey yo morning afternoon evening good there thanks thank thx ty you cheers bye goodbye
    night see later tomorrow ciao hola hallo bonjour gracias danke merci exit quit all for now
    that's thats today how are claude codex gemini hermes much so very a lot 你好 谢谢 こんにちは ありがとう
    привет спасибо
"""
_ASSENTS = """
    y yes yeah yep yup ya ok okay k sure fine right correct agreed great nice cool perfect awesome lgtm sounds
    looks please pls plz do it this that them both go going ahead on continue proceed carry keep resume next
    just until done try again retry let's lets and then the with n no nope nah stop wait to me i we us is
    where were was left off up pick from what's whats what status save handoff progress our your work session
    ja oui si sí 好 好的 是 继续 はい 続けて да
"""
_QUESTION_WORDS = "what what's whats why how where when which who is are does did was were should explain"
_ORDERS = "fix add change update remove delete rename rewrite refactor implement make run rerun deploy revert"
_LOOKING = """
    cd ls cat head tail grep rg find fd sed awk wc echo printf which test [ diff sort stat pwd nl true
    set export source
"""
_RUNNERS = "sudo time env timeout npx bunx uv uvx poetry pnpm npm yarn run exec python python3 -m bash sh -c"
_NEXT_SIGNS = ("next", "remain", "still ", "todo", "not yet", "left to", "want me", "should i", "shall i")
_PUNCTUATION = str.maketrans(dict.fromkeys('.,!?;:()"*~-…。，！？、👍🙏', " ") | {"’": "'"})

_LONGEST_READ = 20_000
_REQUEST_BYTES = 400
_REPLY_BYTES = 320
_TITLE_BYTES = 48
_FULL_REPLY = 100


def is_courtesy(text: str) -> bool:
    """Whether this is only a greeting, thanks or a farewell."""
    return len(text) < 80 and bool(_words(text)) and set(_words(text)) <= set(_COURTESIES.split())


def says_something(text: str) -> bool:
    """Whether a prompt makes sense to someone who did not see what it answers."""
    if text.startswith(("/onward", "$onward")):
        return False
    if len(text) >= 80:
        return True
    empty = (_COURTESIES + _ASSENTS + "onward").split()
    scrambled = [sorted(word) for word in ("again", "continue", "please", "proceed", "thanks")]  # "agian"
    return any(
        word not in empty and not word.isdigit() and sorted(word) not in scrambled for word in _words(text)
    )


def is_question(text: str) -> bool:
    """Whether a prompt asks to be told something, rather than for something to be done."""
    opening = _words(text[:80])[:2]
    if opening[1:] in (["you"], ["we"]) and opening[0] in ("can", "could", "would", "will"):
        return False
    follow_ups = [_words(part)[:2] for part in text[:400].split("? ")[1:]]  # "Why? Please fix it."
    if any(word in _ORDERS.split() for opening in follow_ups for word in opening):
        return False
    return text.rstrip().endswith(("?", "？")) or any(word in _QUESTION_WORDS.split() for word in opening[:1])


def brief(text: str, limit: int) -> str:
    """The text redacted, on one line and within so many bytes."""
    return clip(_safe(text), limit)


def title(text: str) -> str:
    """A few words to know a session by."""
    return brief(text.strip().partition("\n")[0].partition(". ")[0], _TITLE_BYTES).rstrip(".:")


def request(text: str) -> str:
    """A request in its own words. Of a long one both ends stay: the point often follows a pasted log."""
    safe = _safe(text)
    if size(safe) <= _REQUEST_BYTES:
        return safe
    last_line = text.rstrip().rpartition("\n")[2]
    is_prose = len(text) <= _LONGEST_READ and 20 < len(last_line) < len(text) and last_line[0].isalpha()
    ending = _sentences(safe[-len(last_line) :])[-1] if is_prose else ""
    if not 0 < size(ending) < _REQUEST_BYTES // 2:
        return clip(safe, _REQUEST_BYTES)
    return f"{clip(safe, _REQUEST_BYTES - size(ending) - 1)} {ending}"


def last_word(replies: Sequence[str]) -> str:
    """The gist of a turn's last reply. A bare "Now the tests:" gets the remarks that led up to it."""
    gists: list[str] = []
    for reply in reversed(replies[-3:]):
        gist = _gist(reply)
        if gists and size(" ".join([gist, *gists])) > _REPLY_BYTES:
            break
        gists.insert(0, gist)
        if size(" ".join(gists)) >= _FULL_REPLY:
            break
    return " ".join(gists).strip()


def purposes(command: str) -> list[str]:
    """What a command runs, as "pytest" or "git push". Of a script, its first line that runs anything."""
    return next(filter(None, map(_programs, _script_lines(command))), [])


def script(command: str, limit: int) -> str:
    """A command on one line, with its steps still apart."""
    return brief("; ".join(_script_lines(redact(_head(command)))), limit)


def _script_lines(command: str) -> list[str]:
    """A command's lines, without comments and the text of here-documents."""
    lines, terminator = [], ""
    for line in map(str.strip, command[:_LONGEST_READ].replace("\\\n", " ").split("\n")):
        if terminator:
            terminator = "" if line == terminator else terminator
        elif line and not line.startswith("#"):
            lines.append(line)
            opener = line.replace("<<<", "").partition("<<")[2].split()
            terminator = opener[0].strip("-'\"") if opener else ""
    return lines


def _programs(line: str) -> list[str]:
    """What a line runs, leaving out what only looks at things."""
    found = []
    for part in line[:2000].replace("&&", ";").replace("||", ";").split(";"):
        named = [w for w in part.partition("|")[0].split() if "=" not in w and w not in _RUNNERS.split()]
        if named and named[0] not in _LOOKING.split():
            verbs = [word for word in named[1:3] if word.isalpha() and word != "run"][:1]
            found.append(" ".join([named[0].rpartition("/")[2], *verbs]))
    return found


def _safe(text: str) -> str:
    # Again once printable: a colour code can hide a secret.
    return redact(one_line(redact(_head(text))))


def _head(text: str) -> str:
    """As much as is worth reading. A secret that is cut could pass unseen, so the last word goes."""
    return text if len(text) <= _LONGEST_READ else text[:_LONGEST_READ].rpartition(" ")[0] + "…"


def _words(text: str) -> list[str]:
    return text.casefold().translate(_PUNCTUATION).split()


def _sentences(text: str) -> list[str]:
    return text.replace(". ", ".\n").replace("? ", "?\n").replace("! ", "!\n").split("\n")


def _gist(reply: str) -> str:
    """A reply's prose: how it opens, and the last sentence that looks ahead."""
    lines = _prose(redact(_head(reply)))
    whole = _safe(" ".join(lines))
    if size(whole) <= _REPLY_BYTES:
        return whole
    closing = [sentence for line in lines[-3:] for sentence in _sentences(_safe(line))]
    ahead = [s for s in closing if s.endswith("?") or any(sign in s.lower() for sign in _NEXT_SIGNS)]
    ending = clip(ahead[-1], _REPLY_BYTES // 2) if ahead else ""
    opening = _opening(whole, _REPLY_BYTES - size(ending) - 1)
    return _opening(whole, _REPLY_BYTES) if ending[:30] in opening else f"{opening} {ending}"


def _opening(text: str, limit: int) -> str:
    """The start of a text, in whole sentences where that loses little."""
    cut = clip(text, limit)
    ends = [
        at + 1
        for at in range(len(cut) // 2, len(cut))
        if cut.startswith(". ", at) and not cut[at - 1].isdigit()
    ]
    return cut[: ends[-1]] if ends else cut


def _prose(markdown: str) -> list[str]:
    """The lines outside code blocks and tables, without their markup."""
    lines = []
    for line in _unlinked("\n…\n".join(markdown.split("```")[::2])).split("\n"):
        bare = line.strip().lstrip("#>").strip().removeprefix("- ").removeprefix("* ").replace("**", "")
        if bare.strip("-=*") and not bare.startswith("|"):
            closer = ":" if line.startswith("#") else ";" if line.lstrip().startswith(("- ", "* ")) else ""
            lines.append(bare if bare[-1] in ".:;?!" else bare + closer)
    return lines or [markdown]


def _unlinked(markdown: str) -> str:
    """Each link as its text alone."""
    pieces = markdown.split("](")
    for index in range(1, len(pieces)):
        before, _, label = pieces[index - 1].rpartition("[")
        pieces[index - 1], pieces[index] = before + label, pieces[index].split(")", 1)[-1]
    return "".join(pieces)
