from onward.hosts.hermes import HOST, home, homes  # FORWARD

__all__ = ["HOST", "home", "homes"]
