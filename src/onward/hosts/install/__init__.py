"""Editing hosts' settings, so that disconnecting gives back the original bytes."""
