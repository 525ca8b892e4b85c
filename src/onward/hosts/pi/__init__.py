"""pi, which takes an extension in place of command hooks."""
