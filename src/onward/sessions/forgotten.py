"""FORWARD."""

from onward.sessions.privacy import HANDOFF, is_forgotten, mark_forgotten
from onward.sessions.privacy import may_keep as may_keep_text

__all__ = ["HANDOFF", "is_forgotten", "mark_forgotten", "may_keep_text"]
