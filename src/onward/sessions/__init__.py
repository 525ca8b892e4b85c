"""Sessions: whose each is, whether it is private, how it ended and what it left."""
