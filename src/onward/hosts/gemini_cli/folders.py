"""Where Gemini CLI keeps things."""

import os

from onward.system import user_dirs


def home(*parts: str) -> str:
    """A path in what the host takes for the home folder."""
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or user_dirs.home(), *parts)
