"""`onward-hook HOST`: the hosts' entry point. It reads a payload on stdin, and always exits 0."""

import gc
import json
import os
import sys
import time

# Above what hosts send: one includes the whole conversation.
MAX_PAYLOAD_BYTES = 64 * 1024 * 1024
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def main() -> None:
    """Answer one call. Any fault is logged for `onward doctor`, and the session goes on."""
    gc.disable()  # this process is over before a collection could pay for itself
    arguments = sys.argv[1:]
    try:
        _answer(arguments)
    except BaseException as error:
        _report(arguments[0] if arguments else "", error)
    # Skips the interpreter's clean-up, which is a tenth of the hook's time and can still change the status.
    os._exit(0)


def _answer(arguments: list[str]) -> None:
    from onward.hosts.registry import host_named

    if not arguments or arguments[0].startswith("-"):
        _write(f"{__doc__}\n`onward connect` sets it up.\n")
        return
    host = host_named(arguments[0])
    received = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES)
    if "--status-line" in arguments and (status_line := host.status_line()):
        from onward.sessions import rate_limits

        status_line.relay(received)
        sys.stdout.flush()
        rate_limits.record(status_line.limits(json.loads(received), time.time()))
    elif event := host.wire().parse(
        json.loads(received.removeprefix(_BYTE_ORDER_MARK).decode(errors="replace"))
    ):
        from onward.hooks.handler import respond

        _write(host.wire().render(event, respond(event, time.time())))


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()


def _report(host: str, error: BaseException) -> None:
    try:
        from onward.system.hook_log import record_error

        print(f"onward-hook: {record_error(host, error).message}", file=sys.stderr, flush=True)
    except BaseException:  # there is nowhere left to tell
        pass
