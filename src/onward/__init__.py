"""Continuity for AI agents. The names here are the Python API; see docs/integrations.md.

>>> import onward
>>> onward.save("The gateway swallows 429s, so retry in the client.", active=["Retries"])
>>> print(onward.resume().text)

Every hook imports this package, so a function is loaded on first use. `__init__.pyi` gives their types.
"""

from importlib import import_module

from onward.model.errors import OnwardError

__all__ = [
    "OnwardError",
    "check",
    "close",
    "dive",
    "edit",
    "init",
    "log",
    "private",
    "resume",
    "save",
    "search",
    "show",
    "status",
    "undo",
    "usage",
    "why",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'onward' has no attribute {name!r}")
    return getattr(import_module(f"onward.actions.{name}"), name)
