"""Continuity for AI agents."""
