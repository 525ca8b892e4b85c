"""The static mirror site."""
