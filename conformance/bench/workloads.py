"""The kinds of traffic under which CPU a request is compared. Each is a benchmark of that name."""

import contextlib
import re
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from .report import BenchError

# (wrapper command, URL, most seconds): sends load while it is entered, and fails if a request does.
Load = Callable[[Sequence[str], str, int], contextlib.AbstractContextManager[None]]


@dataclass(frozen=True)
class Workload:
    summary: str
    body_bytes: int
    load: Load
    peers: tuple[str, ...]

    @property
    def large(self) -> bool:
        return self.body_bytes > 4096


@contextlib.contextmanager
def wrk(connections: int, wrapper: Sequence[str], url: str, seconds: int) -> Iterator[None]:
    command = [*wrapper, "wrk", "-t1", f"-c{connections}", f"-d{seconds}s", url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
        try:
            yield
        finally:
            client.send_signal(signal.SIGINT)
            report = client.communicate()[0]
    if not re.search(r"[1-9]\d* requests in", report) or re.search("Non-2xx|errors", report):
        raise BenchError(f"requests failed: {' '.join(report.split())}")


WORKLOADS = {
    "h1": Workload(
        "HTTP/1.1, 128-byte responses, 64 connections", 128, partial(wrk, 64), ("nginx", "haproxy")
    ),
    "big": Workload(
        "HTTP/1.1, 1 MiB responses, 8 connections", 1 << 20, partial(wrk, 8), ("nginx", "haproxy")
    ),
}
