"""Where Gemini CLI keeps things."""

import os

from onward.project import user


def home(*parts: str) -> str:
    """A path in what the host takes for the home folder."""
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or user.home(), *parts)
