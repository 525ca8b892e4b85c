"""Work that a session did and never saved."""
