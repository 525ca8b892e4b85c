"""The account of a session: its conversation in order, shortened, and then the state of things.

`digest` folds a transcript into events, with `quoting` for words and `commands` for the shell. `card` sums
a digest up for lists. Both are stored. `work_trees` asks git how the files stand now, and `telling` fits
all of it into a number of bytes.
"""
