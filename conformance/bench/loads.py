"""The programs that send a workload as fast as it is answered."""

import contextlib
import json
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from . import tls
from .cpus import on_load_cpu
from .report import BenchError
from .workloads import Workload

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


def wrk(work: Workload, url: str, seconds: float, folder: Path) -> list[str]:
    script = folder / "wrk.lua"
    script.write_text(wrk_script(work))
    headers = [*work.headers, *(["Connection: close"] if work.reconnects else [])]
    return [
        *("wrk", "-t1", f"-c{work.connections}", f"-d{seconds + 5:.0f}s", f"-s{script}"),
        *(f"-H{header}" for header in headers),
        url,
    ]


def h2load(work: Workload, url: str, seconds: float) -> list[str]:
    return [
        *("h2load", "-t1", f"-c{work.connections}", "-m16", f"-D{seconds * 1000:.0f}ms"),
        *(f"--groups={tls.GROUP}", f"--tls13-ciphers={tls.CIPHER}", url),
    ]


def load_command(work: Workload, url: str, seconds: float, folder: Path) -> list[str]:
    if work.http2:
        return h2load(work, url, seconds)
    if work.tls and work.reconnects:
        program = str(Path(__file__).with_name("handshakes.py"))
        return [sys.executable, "-IS", program, url, tls.CIPHER, str(work.connections)]
    return wrk(work, url, seconds, folder)


def succeeded(work: Workload, report: str) -> bool:
    if work.http2:
        return bool(re.search(r"[1-9]\d* succeeded, 0 failed", report))
    return bool(re.search(r"[1-9]\d* requests in", report)) and not re.search(
        "Non-2xx|errors", report
    )


@contextlib.contextmanager
def sending(work: Workload, url: str, seconds: float, folder: Path) -> Iterator[None]:
    """Sends load while entered, which may be for `seconds`. It fails if any request does."""
    command = [*on_load_cpu(), *tls.wrapper(folder), *load_command(work, url, seconds, folder)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as client:
        try:
            yield
            if not work.http2:  # h2load reports only when its time is up.
                client.send_signal(signal.SIGINT)
            report = client.communicate(timeout=TIMEOUT_S)[0]
        except subprocess.TimeoutExpired as error:
            raise BenchError("requests were left unanswered") from error
        finally:
            client.kill()
    if not succeeded(work, report):
        raise BenchError(f"requests failed: {' '.join(report.split())[-600:]}")
