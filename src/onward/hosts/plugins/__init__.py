"""What the hosts share that take a JavaScript plugin in place of command hooks."""
