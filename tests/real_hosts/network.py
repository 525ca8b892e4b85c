"""What `unshare -n` does, for the thread that runs a test and for all that it starts."""

import ctypes
import os
import socket
import struct
import sys
import warnings
from contextlib import contextmanager

CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1


@contextmanager
def loopback_only():
    """Leave the test no network but a loopback of its own, where the system allows that."""
    if sys.platform != "linux":
        warnings.warn("Only on Linux are the hosts cut off from the network.", stacklevel=1)
        yield
        return
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as before:
        if libc.unshare(CLONE_NEWNET):
            reason = os.strerror(ctypes.get_errno())
            advice = "Once they are installed, use `unshare -rn make test-hosts`."
            warnings.warn(f"The hosts can reach the network ({reason}). {advice}", stacklevel=1)
            yield
            return
        try:
            _bring_loopback_up()
            yield
        finally:
            assert libc.setns(before.fileno(), CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())


def _bring_loopback_up():
    import fcntl

    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
