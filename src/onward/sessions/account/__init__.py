"""The account of a session: what it was asked, what it did and what it left."""
