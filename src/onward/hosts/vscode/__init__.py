"""VS Code's own harness, which reads Copilot's hook file. Written from its documents: it has not been run."""

from onward.hosts.copilot_cli import parse, render

__all__ = ["parse", "render"]
