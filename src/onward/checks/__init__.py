"""What `onward check` finds and repairs."""
