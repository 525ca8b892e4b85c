"""Files, processes and folders. Nothing here knows what a handoff is."""
