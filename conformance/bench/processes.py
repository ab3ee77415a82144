"""Starting, watching and ending the programs that a benchmark needs."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .report import BenchError


def output_of(command: Sequence[str], given: str = "") -> str:
    result = subprocess.run(command, input=given, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise BenchError(f"`{' '.join(command)}` said: {result.stderr.strip()}")
    return result.stdout


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def accepts(port: int, address: str = "127.0.0.1") -> bool:
    with socket.socket() as connection:
        connection.settimeout(2)
        return connection.connect_ex((address, port)) == 0


def wait_for(what: str, done: Callable[[], bool], pause_s: float) -> None:
    deadline = time.monotonic() + 600
    while not done():
        if time.monotonic() > deadline:
            raise BenchError(f"gave up waiting for {what}")
        time.sleep(pause_s)


@dataclass(frozen=True)
class Server:
    process: "subprocess.Popen[bytes]"
    log: Path

    def wait_until(self, what: str, done: Callable[[], object]) -> None:
        deadline = time.monotonic() + 60
        while not done():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"{self.log.stem} did not {what}: {self.log.read_text()[-1000:]}")
            time.sleep(0.005)

    def cpu_seconds(self) -> float:
        """Of all its threads, in the kernel too. That includes ended ones."""
        # What clock_getcpuclockid(3) gives, which Python lacks.
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def memory_kib(self, kind: str) -> int:
        """`kind` is a line of smaps_rollup, such as Pss."""
        rollup = Path(f"/proc/{self.process.pid}/smaps_rollup").read_text()
        return int(re.findall(rf"^{kind}:\s*(\d+)", rollup, re.MULTILINE)[0])


@contextlib.contextmanager
def running(command: Sequence[str], log: Path) -> Iterator[Server]:
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield Server(process, log)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def serving(command: Sequence[str], log: Path, port: int) -> Iterator[Server]:
    with running(command, log) as server:
        server.wait_until("listen", lambda: accepts(port))
        yield server
