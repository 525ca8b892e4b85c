"""The command line: each module parses, calls one action and prints."""
