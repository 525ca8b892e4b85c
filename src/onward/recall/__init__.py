"""Past sessions: recovery, the index, search and usage."""
