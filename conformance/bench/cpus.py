"""Who runs where: the proxy on the first CPU, and the load and the origin on the last."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from .report import SkipError

CPUS = sorted(os.sched_getaffinity(0))


def on_proxy_cpus(count: int = 1) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, CPUS[:count]))]


def on_load_cpu() -> list[str]:
    return ["taskset", "--cpu-list", str(CPUS[-1])]


@contextlib.contextmanager
def as_load() -> Iterator[None]:
    """Keeps this program, which sends load or watches it, off the proxy's CPU."""
    if CPUS[0] == CPUS[-1]:
        raise SkipError("it needs two CPUs")
    os.sched_setaffinity(0, CPUS[-1:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, CPUS)


@contextlib.contextmanager
def kernel_thread_clock() -> Iterator[Callable[[], float]]:
    """The CPU seconds of the threads to which the kernel defers work on the proxy's CPU."""
    name = re.compile(rf"(ksoftirqd|kworker|rcuc)/{CPUS[0]}\b")
    seconds: dict[int, float] = {}  # By open file. A thread that has ended keeps its last value.

    def read() -> float:
        for file in seconds:
            with contextlib.suppress(ProcessLookupError):
                seconds[file] = int(os.pread(file, 100, 0).split()[0]) / 1e9
        return sum(seconds.values())

    with contextlib.ExitStack() as stack:
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if name.match((process / "comm").read_text(errors="replace")):
                    seconds[stack.enter_context((process / "schedstat").open()).fileno()] = 0
        yield read
