"""Handoffs, state, the briefing, findings and redaction. Pure: no I/O, no clock."""
