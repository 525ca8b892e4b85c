"""Cursor's editor and CLI. Written from its documents and others' captures: it has not been run."""
