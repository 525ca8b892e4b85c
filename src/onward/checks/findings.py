from onward.checks.rules import Finding  # FORWARD

__all__ = ["Finding"]
