"""When to remind an agent to save. It gets one line, once for each reason, until it does."""

import re

from onward.hooks.call import Call
from onward.hooks.edits import unsaved_files
from onward.model.text import count

MANY_TURNS = 15
MANY_FILES = 8
RULE_REMINDERS = 2  # in a session

# A sign-off ends the message, give or take a few parting words; "say goodbye to the old API" is none.
_SIGN_OFFS = """
    bye, goodbye, goodnight, good night, see you, see ya, talk later, talk tomorrow, talk to you,
    signing off, logging off, gotta go, got to go, have to go, heading out, i m off, off to bed,
    call it a day, call it a night, calling it a day, that s all, that is all, that s it for,
    enough for today, done for today, done for now, done for the day, done for the night,
    stop here, stop for today, stop for now, wrap up, wrap it up, wrapping up,
    continue tomorrow, up tomorrow, until tomorrow, restart you, restarting you
"""
_PARTING_WORDS = """
    a again all and day everyone for friday good great here in later lot monday morning much next night
    now ok please session so soon thank thanks the then there this time today tomorrow tonight week work you
"""
# These only prompt the agent, which judges. Most rules use none of them, and the footer speaks for those.
_SIGNS_OF_A_RULE = """
    always, never, ever, from now on, from here on, going forward, in future, in the future, next time,
    every time, each time, whenever, as a rule, the rule, a rule, policy, convention, remember, memorize,
    keep in mind, i told you, i said, i prefer, we prefer, how many times, you keep, stop using, stop adding,
    please dont, please do not, dont forget, dont use, do not use, dont touch, do not touch, we dont,
    we do not, should not, shouldnt, must not, not allowed, off limits, no more, anymore, until i say,
    until further notice, without asking, ask me
"""
# What lies between a long prompt's two ends was most likely pasted.
_TYPED_CHARACTERS = 500


def reason_to_save(call: Call) -> str:
    """Count the turn, and say why the session should save now, if it has not been told so yet."""
    if not call.is_counting_turns():
        return ""
    session = call.session
    edited = unsaved_files(session)
    earlier_turns = session.turns
    session.turns += 1
    if _is_leaving(call):
        if session.saved and not earlier_turns and not edited:
            return ""  # it has only just saved
        session.reminded = [*session.reminded, "leaving"]
        return "The user seems to be signing off"
    if session.reminded:
        return ""
    if edited >= MANY_FILES:
        backlog = f"{count(edited, 'file')} edited"
    elif earlier_turns >= MANY_TURNS:
        backlog = count(earlier_turns, "turn")
    else:
        return ""
    session.reminded = ["backlog"]
    return f"{backlog} since the last handoff"


def should_ask_for_rule(call: Call) -> bool:
    """Whether to say that this prompt may hold a rule. In a group chat, anybody could give one."""
    session = call.session
    if not call.is_counting_turns() or session.shared or session.rule_reminders >= RULE_REMINDERS:
        return False
    if not looks_like_rule(call.event.prompt):
        return False
    session.rule_reminders += 1
    return True


def looks_like_rule(prompt: str) -> bool:
    """Whether the user may be giving a rule or a correction. English only."""
    prose = " ".join(prompt.split("```")[::2])
    ends = f"{prose[:_TYPED_CHARACTERS]} {prose[-_TYPED_CHARACTERS:]}"
    words = re.findall("[a-z]+", ends.lower().replace("'", "").replace("’", ""))
    text = f" {' '.join(words)} "
    return any(f" {sign.strip()} " in text for sign in _SIGNS_OF_A_RULE.split(","))


def is_sign_off(prompt: str) -> bool:
    """Whether the user seems to be leaving. English only."""
    if prompt.rstrip().endswith(("?", "`", '"')):
        return False
    words = re.findall("[a-z]+", prompt[-200:].lower())
    phrases = tuple(f" {phrase.strip()}" for phrase in _SIGN_OFFS.split(","))
    while words:
        if f" {' '.join(words)}".endswith(phrases):
            return True
        if words.pop() not in _PARTING_WORDS.split():
            break
    return False


def _is_leaving(call: Call) -> bool:
    return "leaving" not in call.session.reminded and is_sign_off(call.event.prompt)
