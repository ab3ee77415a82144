"""A loopback with Linux's default congestion control, whatever the machine's is.

BBR paces each connection by timers, whose time is charged to whoever is running. Under it, the cost
of a large response varies by 15% from one set of connections to the next, and under CUBIC by 3%.
"""

import contextlib
import ctypes
import os
from collections.abc import Iterator
from pathlib import Path

from .processes import output_of
from .report import progress

CLONE_NEWNET = 0x40000000


@contextlib.contextmanager
def cubic_loopback() -> Iterator[None]:
    """For this thread and what it starts: a network namespace, if it has the right to one."""
    libc = ctypes.CDLL(None, use_errno=True)
    with Path("/proc/self/ns/net").open("rb") as original:
        if libc.unshare(CLONE_NEWNET) != 0:
            control = Path("/proc/sys/net/ipv4/tcp_congestion_control").read_text().strip()
            progress(f"without the right to a network namespace, TCP uses the machine's {control}")
            yield
            return
        try:
            output_of(["ip", "link", "set", "lo", "up"])
            for to in ("127.0.0.0/8", "127.0.0.1"):
                output_of(f"ip route replace local {to} dev lo table local congctl cubic".split())
            yield
        finally:
            if libc.setns(original.fileno(), CLONE_NEWNET) != 0:
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
