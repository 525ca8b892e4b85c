"""The command line. Each verb's module parses, calls one action and prints.

`main` starts it, and `verbs` lists the verbs for click. `plain/` runs `save` and `search` without click.
"""
