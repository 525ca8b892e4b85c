"""Separating what a person typed from what Hermes 0.19 injects as user messages."""

SUMMARY_OPENINGS = ("[CONTEXT COMPACTION", "[PRIOR CONTEXT", "[CONTEXT SUMMARY")

_WHOLE_NOTICES = (
    *SUMMARY_OPENINGS,
    "[Your active task list",
    "[IMPORTANT: Background process",
    "[Continuing toward your standing goal",
    "You've reached the maximum number of tool-calling iterations",
)
_AFTER_OTHERS = "\n\n[New message]\n"  # what a channel said before the agent was called on
_PREFACES = ("[IMPORTANT: You are running", "[IMPORTANT: MCP", "[System:", "[System note:", "[Note: model")
_SKILL = "[IMPORTANT: The user has invoked the "
_SKILL_REQUEST = "alongside the skill invocation: "


def text_of(content: object) -> str:
    """A message's text, whether that is all of it or comes in parts beside images."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if isinstance(part, dict) and part.get("text"))
    return content if isinstance(content, str) else ""


def typed(text: str) -> str:
    """The person's own part of a user message."""
    if text.startswith(_SKILL):
        return text.partition(_SKILL_REQUEST)[2]
    text = text.rpartition(_AFTER_OTHERS)[2]
    for _ in _PREFACES:
        text = text.partition("]\n\n")[2] if text.startswith(_PREFACES) else text
    is_hang_up = text.removeprefix("received signal ").isdigit() and not text.isdigit()
    return "" if is_hang_up or text.startswith(_WHOLE_NOTICES) else text
