"""Separating what a person typed from the text that hosts and other apps inject as prompts."""

from __future__ import annotations

from collections.abc import Iterator

from onward.hosts.hook_wire import without_blocks
from onward.hosts.transcripts.entries import written_plan
from onward.model.transcript import Entry, Mark, Message, MessageKind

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
)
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
    if rest and f"{opening.rstrip()}\n".startswith(_BEFORE_PLAN):
        plan, _, feedback = rest.partition(_FEEDBACK)
        yield written_plan(time, plan.partition(_AFTER_PLAN)[0], "accepted", plan_file)
        yield Message(role="user", time=time, text=feedback, key=key)
    elif skill:
        yield slash_command(time, skill, text.removeprefix(skill), key)
    elif not text.startswith(_GENERATED):
        yield Message(role="user", time=time, text=text, key=key, kind=kind)
    elif kind != "queued":
        yield Mark(time=time, kind="woken")


def slash_command(time: float, name: str, arguments: str, key: str) -> Entry:
    """A slash command or a skill that starts a turn. Only its arguments are the person's words."""
    if arguments.strip():
        return Message(role="user", time=time, text=arguments, key=key, kind="command", about=name)
    return Mark(time=time, kind="woken")


def user_answer(time: float, question: str, answer: str, key: str) -> Message:
    """The user's answer to a question that the agent asked through a tool."""
    answer = answer.replace(" (Recommended)", "")
    return Message(role="user", time=time, text=answer, key=key, kind="answer", about=question)


def _skill_called(text: str) -> str:
    """The `/name` or `$name` that opens a prompt. A plain `/tmp` or `$x` with words after it is not one."""
    if not text.startswith(("/", "$", "[$")):
        return ""
    word = text.split(maxsplit=1)[0]
    name = word.lstrip("[")[1:].partition("](")[0]  # Codex's app links a skill's name to its file
    if not name.islower() or not name.replace("-", "").replace(":", "").isalnum():
        return ""
    is_plain_word = name.isalnum() and not word.startswith("[")
    if is_plain_word and word != text:
        return ""
    return word
