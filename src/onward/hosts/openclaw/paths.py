from onward.hosts.openclaw import HOST, agents, database, key_parts, state  # FORWARD

__all__ = ["HOST", "agents", "database", "key_parts", "state"]
