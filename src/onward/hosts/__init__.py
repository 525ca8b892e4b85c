"""One package for each host, as `protocols` describes. Nothing outside this package names a host."""
