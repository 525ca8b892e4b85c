"""VS Code's own harness, which reads Copilot's hook file. Written from its documents: it has not been run."""
