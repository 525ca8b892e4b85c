"""Exchanging handoffs through a ref on a git remote."""
