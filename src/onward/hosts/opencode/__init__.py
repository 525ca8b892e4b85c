"""OpenCode, both version 1 and version 2."""
