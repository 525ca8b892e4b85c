"""Other tools that hold state: Beads and GBrain."""
