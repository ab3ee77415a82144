"""The kinds of traffic under which CPU a request is compared. Each is a benchmark of that name."""

import contextlib
import re
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from .report import BenchError

# (wrapper command, URL, least seconds): sends load while entered, and fails if a request does.
Load = Callable[[Sequence[str], str, float], contextlib.AbstractContextManager[None]]


@dataclass(frozen=True)
class Workload:
    summary: str
    body_bytes: int
    load: Load
    http2: bool = False
    tls: bool = False

    @property
    def large(self) -> bool:
        return self.body_bytes > 4096


@contextlib.contextmanager
def wrk(connections: int, wrapper: Sequence[str], url: str, seconds: float) -> Iterator[None]:
    command = [*wrapper, "wrk", "-t1", f"-c{connections}", f"-d{seconds + 5:.0f}s", url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
        try:
            yield
        finally:
            client.send_signal(signal.SIGINT)
            report = client.communicate()[0]
    if not re.search(r"[1-9]\d* requests in", report) or re.search("Non-2xx|errors", report):
        raise BenchError(f"requests failed: {' '.join(report.split())}")


@contextlib.contextmanager
def h2load(wrapper: Sequence[str], url: str, seconds: float) -> Iterator[None]:
    # It reports only when its time is up.
    command = [*wrapper, "h2load", "-t1", "-c8", "-m16", f"-D{seconds * 1000:.0f}ms", url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
        try:
            yield
        finally:
            report = client.communicate()[0]
    if not re.search(r"[1-9]\d* succeeded, 0 failed", report):
        raise BenchError(f"requests failed: {' '.join(report.split())}")


H1 = Workload("HTTP/1.1, 128-byte responses, 64 connections", 128, partial(wrk, 64))
H2 = Workload("HTTP/2, 128-byte responses, 8 connections of 16 streams", 128, h2load, http2=True)

WORKLOADS = {
    "h1": H1,
    "h2": H2,
    "tls": replace(H1, summary="h1 over TLS 1.3", tls=True),
    "h2tls": replace(H2, summary="h2 over TLS 1.3", tls=True),
    "big": Workload("HTTP/1.1, 1 MiB responses, 8 connections", 1 << 20, partial(wrk, 8)),
}
