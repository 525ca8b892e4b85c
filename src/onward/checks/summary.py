from onward.checks.rules import advise  # FORWARD

__all__ = ["advise"]
