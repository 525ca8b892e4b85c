"""The search index: one SQLite file for each user."""
