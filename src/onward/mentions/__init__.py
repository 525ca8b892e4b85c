"""Which decisions, findings and dead ends concern a file."""
