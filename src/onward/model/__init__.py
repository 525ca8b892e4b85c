"""Handoffs, the state that they fold to, and the transcript model. Pure: no I/O, no clock."""
