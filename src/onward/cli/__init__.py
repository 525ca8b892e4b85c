"""The command line: one module for each section of the help. A command parses, calls one action and prints.

A command imports its action, and whatever else only it needs, where it is used. So `--help` loads no
action, and `save` does not wait for the libraries of `mirror`. The functions that print a result name its
type as `actions.VERB.Type`, in annotations that are checked but never evaluated.
"""
