"""The programs that send a workload as fast as it is answered."""

import contextlib
import ctypes
import json
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from . import tls
from .cpus import on_load_cpu
from .proxies import Hop
from .report import BenchError
from .workloads import STREAMS, Workload

TIMEOUT_S = 10  # For a program to report, once its time is up.


def wrk_script(work: Workload) -> str:
    if work.upload:
        return f'wrk.method = "POST"\nwrk.body = {json.dumps(work.upload)}\n'
    if work.targets:
        requests = (f"GET {path} HTTP/1.1\r\nHost: {host}\r\n\r\n" for host, path in work.targets)
        return f"""
            local requests, last = {{ {", ".join(map(json.dumps, requests))} }}, 0
            function request()
                last = last % #requests + 1
                return requests[last]
            end
        """
    return ""


def wrk(work: Workload, url: str, folder: Path) -> list[str]:
    script = folder / "wrk.lua"
    script.write_text(wrk_script(work))
    headers = [*work.headers, *(["Connection: close"] if work.reconnects else [])]
    return [
        *("wrk", "-t1", f"-c{work.connections}", "-d60s", f"-T{TIMEOUT_S}s", f"-s{script}"),
        *(f"-H{header}" for header in headers),
        url,
    ]


def h2load(work: Workload, url: str, seconds: float, folder: Path) -> list[str]:
    upload = folder / "upload"
    upload.write_text(work.upload)
    return [
        *("h2load", "-t1", f"-c{work.connections}", f"-m{STREAMS}", f"-D{seconds * 1000:.0f}ms"),
        *([f"-d{upload}"] if work.upload else []),
        *(f"-H{header}" for header in work.headers),
        *(f"--groups={tls.GROUP}", f"--tls13-ciphers={tls.CIPHER}", url),
    ]


def load_command(work: Workload, url: str, seconds: float, folder: Path) -> list[str]:
    if work.http2:
        return h2load(work, url, seconds, folder)
    if work.tls and work.reconnects:
        program = str(Path(__file__).with_name("handshakes.py"))
        return [sys.executable, "-IS", program, url, tls.CIPHER, str(work.connections)]
    return wrk(work, url, folder)


def succeeded(work: Workload, report: str) -> bool:
    if work.http2:
        # A failed gRPC call has the status 200 too, but no body.
        found = re.search(r"([1-9]\d*) succeeded, 0 failed.*\((\d+)\) data", report, re.DOTALL)
        return found is not None and int(found[2]) >= int(found[1]) * work.body_bytes
    return bool(re.search(r"[1-9]\d* requests in", report)) and not re.search(
        "Non-2xx|errors", report
    )


@dataclass(frozen=True)
class Load:
    process: "subprocess.Popen[str]"

    def run_for(self, seconds: float) -> float:
        """Gives the time that it really had. Its connections stay open afterwards."""
        start = time.monotonic()
        self.process.send_signal(signal.SIGCONT)
        time.sleep(seconds)
        self.process.send_signal(signal.SIGSTOP)
        return time.monotonic() - start

    def interrupt(self) -> None:
        """Its main thread, since wrk sleeps on if another thread takes the signal."""
        ctypes.CDLL(None).tgkill(self.process.pid, self.process.pid, signal.SIGINT)

    def check(self, name: str, work: Workload) -> None:
        try:
            report = self.process.communicate(timeout=TIMEOUT_S)[0]
        except subprocess.TimeoutExpired as error:
            raise BenchError(f"{name} left requests unanswered") from error
        if not succeeded(work, report):
            raise BenchError(f"requests to {name} failed: {' '.join(report.split())[-900:]}")


@contextlib.contextmanager
def stopped_loads(hops: Mapping[str, Hop], seconds: float) -> Iterator[dict[str, Load]]:
    """A load for each hop. One of HTTP/2 ends after `seconds`. No request may fail."""
    loads = {}
    with contextlib.ExitStack() as stack:
        for name, hop in hops.items():
            folder = hop.setting.folder
            command = load_command(hop.work, hop.url, seconds, folder)
            process = subprocess.Popen(
                [*on_load_cpu(), *tls.wrapper(folder), *command],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            process.send_signal(signal.SIGSTOP)
            loads[name] = Load(process)
        yield loads
        for name, load in loads.items():
            if not hops[name].work.http2:  # h2load reports only when its time is up.
                load.interrupt()
            load.process.send_signal(signal.SIGCONT)
        for name, load in loads.items():
            load.check(name, hops[name].work)
