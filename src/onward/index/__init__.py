"""Searching and browsing past sessions, and counting their tokens."""
