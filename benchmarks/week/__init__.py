"""A developer's real week, rebuilt from a public repository as it stood at one moment."""
