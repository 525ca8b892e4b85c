from onward.hosts.gemini_cli import home  # FORWARD

__all__ = ["home"]
