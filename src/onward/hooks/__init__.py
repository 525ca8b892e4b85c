"""What onward does when a host's hook calls."""
