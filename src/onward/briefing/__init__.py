"""What goes into a briefing, in what order, and within how many bytes."""
