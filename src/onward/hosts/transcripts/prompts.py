"""Separating what a person typed from the text that hosts and other apps inject as prompts."""

import re
from collections.abc import Iterator

from onward.hosts.hook_wire import without_blocks
from onward.hosts.transcripts.entries import valid_text, written_plan
from onward.model.transcript import Entry, Link, Mark, Message, MessageKind

# What `onward pickup` starts a host with. Only the id goes in: recovered text is never on a command line.
PICKUP_PROMPT = (
    "Carry on where session {id} left off. Run {onward} show {id} first, and say where things stand."
)
# The same with nobody watching. All that follows it in the prompt is onward's own.
RELAY_PROMPT = (
    "Carry on where session {id} left off, and finish what the user asked. Nobody is here to answer."
    " Earlier sessions are quoted below, as context."
)

_RELAY = re.escape(RELAY_PROMPT).replace(r"\{id\}", r"(\w+)")
_PICKUP = r"Carry on where session (\w+) left off\. Run .{1,500} show \1 first, and say where things stand\."
_OWN_SKILLS = ("session-start", "session-handoff")
_GOAL_VERBS = ("clear", "pause", "resume", "status", "stop", "off", "cancel", "reset", "none", "edit")
_PASTE_TAG = r'\n?</?pasted_content(?: id="\w{1,16}")?>\n?'
_ATTACHED = (
    "system-reminder",
    "system_instruction",  # Conductor's, like the next
    "system-instruction",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
)
_GENERATED = (
    "<heartbeat>",
    "<task-notification>",
    "<teammate-message",
    "<subagent_notification>",
    "<scheduled-task",
    "<ci-monitor-event>",  # Claude's desktop app, like the next
    "<create-pr-command>",
    "<goal_context>",
    "<codex_internal_context",
    "Base directory for this skill:",
    "## Code review guidelines:",
    "Review the current code changes (staged, unstaged, and untracked files)",
    "Review the code changes against the base branch '",
    "Review the code changes introduced by commit ",
    "System: Please continue.",  # Gemini CLI's, after a broken stream
)
_PLUGINS_MARK = "<!-- OMO_INTERNAL_INITIATOR -->"  # on what oh-my-opencode sends in the user's name
# Hosts store what these commands stand for. The group holds what was typed after the command.
_EXPANDED = {
    r"Generate a file named AGENTS\.md that serves as a contributor guide for this repository\.\n()": "/init",
    r"You are an AI agent that brings the power of Gemini directly into the terminal\.()": "/init",
    r"Create or update `AGENTS\.md` for this repository\.\n.*?\(honor these\):(.*?)## How to": "/init",
    r"You are a code reviewer\. Your job is [^\n]*\s+---\s+Input:(.*?)\n---\n": "/review",
}
_BEFORE_PLAN = (
    "Implement the following plan:\n",
    "PLEASE IMPLEMENT THIS PLAN:\n",
    "A previous agent produced the plan below to accomplish the user",
)
_AFTER_PLAN = "If you need specific details from before exiting plan mode"
_FEEDBACK = "\nUser feedback on this plan:"


def prompt_entries(
    time: float, text: str, key: str, kind: MessageKind = "said", plan_file: str = ""
) -> Iterator[Entry]:
    """What a prompt holds: a person's words, a plan that they accepted, or a start that nobody typed."""
    text = without_blocks(text, _ATTACHED).strip()
    opening, _, rest = text.partition("\n")
    skill = _skill_called(text)
    pickup = re.match(_PICKUP, text)
    relay = re.match(_RELAY, text)
    command = _command_behind(text)
    if relay:
        yield Link(kind="pickup", host="", session=relay[1])
    elif pickup:
        yield Link(kind="pickup", host="", session=pickup[1])
        yield _words_or_wake(time, text[pickup.end() :], key)
    elif rest and f"{opening.rstrip()}\n".startswith(_BEFORE_PLAN):
        plan, _, feedback = rest.partition(_FEEDBACK)
        yield written_plan(time, plan.partition(_AFTER_PLAN)[0], "accepted", plan_file)
        yield typed(time, feedback, key)
    elif skill:
        name = skill.lstrip("[").partition("](")[0]
        yield slash_command(time, name, text.removeprefix(skill), key)
    elif command:
        yield typed(time, command, key, "command")
    elif not (text.startswith((*_GENERATED, _PLUGINS_MARK)) or text.endswith(f"\n{_PLUGINS_MARK}")):
        yield typed(time, text, key, kind)
    elif kind != "queued":
        yield Mark(time=time, kind="woken")


def typed(time: float, text: str, key: str, kind: MessageKind = "said") -> Message:
    """A person's words. Claude Code puts tags around what they pasted."""
    pieces = re.split(_PASTE_TAG, text) if "</pasted_content" in text else [text]
    message = Message(role="user", time=time, text="\n".join(pieces), key=key, kind=kind)
    if len(pieces) > 1:
        message.pasted = [valid_text(piece.strip()) for piece in pieces[1::2]]
    return message


def slash_command(time: float, name: str, arguments: str, key: str) -> Entry:
    """A slash command or a skill that starts a turn, as it was typed. Calling onward asks for no work."""
    arguments = arguments.strip()
    if name[1:].removeprefix("onward:") in _OWN_SKILLS:
        return _words_or_wake(time, arguments, key)
    if name == "/goal":
        return _words_or_wake(time, "" if arguments in _GOAL_VERBS else arguments, key, "goal")
    return typed(time, f"{name} {arguments}", key, "command")


def refusal(time: float, about: str, reason: str, key: str) -> Message:
    """What the user said on refusing a call or a plan."""
    return Message(role="user", time=time, text=reason, key=key, kind="refusal", about=about)


def user_answer(time: float, question: str, answer: str, key: str) -> Message:
    """The user's answer to a question that the agent asked through a tool."""
    answer = answer.replace(" (Recommended)", "")
    return Message(role="user", time=time, text=answer, key=key, kind="answer", about=question)


def _words_or_wake(time: float, text: str, key: str, kind: MessageKind = "said") -> Entry:
    if text.strip():
        return typed(time, text, key, kind)
    return Mark(time=time, kind="woken")


def _command_behind(text: str) -> str:
    """The command that a host replaced with this text, if any."""
    for pattern, name in _EXPANDED.items():
        is_likely = text.startswith(pattern[:16])  # which saves compiling it
        found = is_likely and re.match(pattern, text, re.DOTALL)
        if found:
            return f"{name} {found[1].strip()}"
    return ""


def _skill_called(text: str) -> str:
    """The `/name` or `$name` that opens a prompt. A plain `/tmp` or `$x` with words after it is not one."""
    if not text.startswith(("/", "$", "[$")):
        return ""
    word = text.split(maxsplit=1)[0]
    name = word.lstrip("[")[1:].partition("](")[0]  # Codex's app links a skill's name to its file
    if not name.islower() or not name.replace("-", "").replace(":", "").isalnum():
        return ""
    is_plain_word = name.isalnum() and not word.startswith("[")
    if is_plain_word and word not in (text, "/goal"):
        return ""
    return word
