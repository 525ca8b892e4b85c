"""A project on disk: its root, config, git, handoffs and documents."""
