"""Detect filler prompts such as "ok", and make titles. The word lists are mostly English."""

from __future__ import annotations

from onward.model.text import clip, word_set
from onward.sessions.account.prose import sentences, wordiness, words

_COURTESIES = word_set("""
    hi hello hey yo morning afternoon evening good there thanks thank thx ty you cheers bye goodbye
    night see later tomorrow ciao hola hallo bonjour gracias danke merci exit quit all for now
    that's thats today how are claude codex gemini hermes much so very a lot 你好 谢谢 こんにちは ありがとう
    привет спасибо
""")
_ASSENTS = word_set("""
    y yes yeah yep yup ya ok okay k sure fine right correct agreed great nice cool perfect awesome lgtm sounds
    looks please pls plz do it this that them both go going ahead on continue proceed carry keep resume next
    just until done try again retry let's lets and then the with n no nope nah stop wait to me i we us is
    where were was left off up pick from what's whats what status save handoff progress our your work session
    ja oui si sí 好 好的 是 继续 はい 続けて да
""")
_QUESTION_WORDS = word_set(
    "what what's whats why how where when which who is are does did was were should explain"
)
_ORDERS = word_set(
    "fix add change update remove delete rename rewrite refactor implement make run rerun deploy revert"
)
_CHORES = word_set("""
    commit commits committed push pushed create open make a pr pull request changes change all everything
    can could you also now ship merge update draft new branch these those my latest main run tests lint
    rebase fix failing ci actions verify review
""")
_LEAD_INS = word_set("""
    ok, okay, ok okay so, so hey, hi, now please pls can could would you we i i'd want need like to let's lets
    help me
""")
_FILLERS = _COURTESIES | _ASSENTS | {"onward"}
_VAGUE = word_set("""
    can could would add implement patch fix now also so a an of in be if but or think like want need maybe
    these those there something one more bit give take look check i'd it's
""")
_TITLE_BYTES = 64


def is_courtesy(text: str) -> bool:
    """Whether this is only a greeting, thanks or a farewell."""
    return len(text) < 80 and bool(words(text)) and set(words(text)) <= _COURTESIES


def says_something(text: str) -> bool:
    """Whether a prompt makes sense to someone who did not see what it answers."""
    if text.startswith(("/onward", "$onward")):
        return False
    if len(text) >= 80:
        return True
    scrambled = [sorted(word) for word in ("again", "continue", "please", "proceed", "thanks")]  # "agian"
    return any(
        word not in _FILLERS and not word.isdigit() and sorted(word) not in scrambled for word in words(text)
    )


def is_question(text: str) -> bool:
    """Whether a prompt asks to be told something, rather than for something to be done."""
    opening = words(text[:80])[:2]
    if opening[1:] in (["you"], ["we"]) and opening[0] in ("can", "could", "would", "will"):
        return False
    follow_ups = [words(part)[:2] for part in text[:400].split("? ")[1:]]  # "Why? Please fix it."
    if any(word in _ORDERS for opening in follow_ups for word in opening):
        return False
    return text.rstrip().endswith(("?", "？")) or any(word in _QUESTION_WORDS for word in opening[:1])


def is_chore(text: str) -> bool:
    """Whether a prompt, such as "commit and push", could come from any session."""
    return len(text) < 80 and set(words(text.replace("/", " "))) <= _FILLERS | _CHORES


def substance(text: str) -> int:
    """Roughly how many words say something. "Yes, let's do that" has none."""
    if not text.isascii() and " " not in text.strip():
        return len(text) // 2
    return sum(word not in _FILLERS and word not in _VAGUE for word in words(text))


def title(text: str) -> str:
    """A few words to know a session by, or nothing if the text has none that would do."""
    for sentence in sentences(text)[:40]:
        shortened = " ".join(map(_short_name, _without_lead_in(sentence.split())))
        if says_something(sentence) and (wordiness(shortened) >= 0.5 or sentence == text.strip()):
            return clip(shortened, _TITLE_BYTES).rstrip(".:")
    return ""


def _without_lead_in(tokens: list[str]) -> list[str]:
    start = next((at for at, token in enumerate(tokens) if token.lower() not in _LEAD_INS), 0)
    is_request = start and tokens[start - 1].lower() not in ("i", "we", "can", "could", "would", "need")
    return [tokens[start][:1].upper() + tokens[start][1:], *tokens[start + 1 :]] if is_request else tokens


def _short_name(token: str) -> str:
    """What tells one address or path from another is its end."""
    if len(token) < 30 or "/" not in token:
        return token
    parts = token.partition("?")[0].rstrip("/").split("/")
    return "/".join(parts[-2:] if len(parts[-1]) < 12 else parts[-1:]) or token
