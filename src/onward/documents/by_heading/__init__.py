"""Reading a hand-kept document by its headings and labels."""
