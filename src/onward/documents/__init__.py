"""Markdown files that people and onward both write: notes, the history and session notes."""
