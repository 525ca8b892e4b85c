"""One package per host. Nothing outside this package names a host."""
