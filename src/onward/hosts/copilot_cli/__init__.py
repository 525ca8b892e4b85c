"""GitHub Copilot CLI, whose engine also runs the Copilot harness in VS Code."""
