"""Continuity for AI agents. The names here are the Python API; see docs/integrations.md.

>>> import onward
>>> onward.save("The gateway swallows 429s, so retry in the client.", active=["Retries"])
>>> print(onward.resume().text)
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onward.actions.check import check
    from onward.actions.close import close
    from onward.actions.dive import dive
    from onward.actions.edit import edit
    from onward.actions.init import init
    from onward.actions.log import log
    from onward.actions.private import private
    from onward.actions.resume import resume
    from onward.actions.save import save
    from onward.actions.search import search
    from onward.actions.show import show
    from onward.actions.status import status
    from onward.actions.undo import undo
    from onward.actions.usage import usage
    from onward.actions.why import why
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
    # Loaded on first use, because every hook imports this package.
    if name not in __all__:
        raise AttributeError(f"module 'onward' has no attribute {name!r}")
    from importlib import import_module

    return getattr(
        import_module("onward.model.errors" if name == "OnwardError" else f"onward.actions.{name}"), name
    )
