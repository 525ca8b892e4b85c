"""The `onward` command. It loads click only where it must: that takes longer than a whole save."""

import gc
import io
import signal
import sys


def main() -> None:
    """Run the command line, speaking UTF-8 even where pipes default to a legacy code page."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    if sys.platform != "win32":  # where a parent ignores it, git's exit status would be lost
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Loading modules makes many objects and no garbage, and a collection at exit frees nothing useful.
    gc.set_threshold(50_000)
    try:
        _run(sys.argv[1:])
    finally:
        gc.freeze()


def _run(words: list[str]) -> None:
    from onward.cli.plain import exit_if_plain

    exit_if_plain(words)
    from onward.cli.verbs import cli

    cli(prog_name="onward", windows_expand_args=False)  # a `*` or `%PATH%` in a note is text


def __getattr__(name: str) -> object:
    # The first release defined both in this module.
    if name not in ("cli", "SECTIONS"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from onward.cli import verbs

    return getattr(verbs, name)
