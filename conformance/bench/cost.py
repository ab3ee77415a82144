"""CPU a request, of rouse and of its peers.

The proxy has one CPU, and the load and the origin share another. Theirs fills first, so requests a
second say little about a fast proxy. A machine's speed drifts, so the proxies take turns in short
rounds, and a ratio is taken within each round.
"""

import contextlib
import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .client import get
from .processes import Server, accepts, free_port, output_of, running
from .proxies import PROXIES, Hop, nginx_command
from .report import BenchError, SkipError, Table, progress, spread
from .setting import Setting
from .workloads import Workload

WARM_UP_S = 0.8  # Connections, pools and heaps are set up before the count starts.


@dataclass(frozen=True)
class Round:
    requests: float
    cpu_seconds: float
    seconds: float

    @property
    def microseconds(self) -> float:
        return self.cpu_seconds / self.requests * 1e6


def on_cpu(index: int) -> list[str]:
    return ["taskset", "--cpu-list", str(sorted(os.sched_getaffinity(0))[index])]


@contextlib.contextmanager
def serving(setting: Setting, name: str, command: Sequence[str], port: int) -> Iterator[Server]:
    with running(command, setting.folder / f"{name}.log") as server:
        server.wait_until("listen", lambda: accepts(port))
        yield server


def body_of(work: Workload) -> str:
    return "x" * work.body_bytes


def origin_command(setting: Setting, work: Workload, port: int) -> list[str]:
    (setting.folder / "body").write_text(body_of(work))
    answer = f"root {setting.folder};" if work.large else f"return 200 {body_of(work)};"
    http = f"""
        sendfile on;
        server {{
            listen 127.0.0.1:{port} backlog=4096;
            location = /body {{ {answer} }}
            location = /count {{ stub_status; }}
        }}
    """
    return nginx_command(setting.folder / "origin", http)


def requests_served(origin: int) -> int:
    return int(re.findall(rb"requests\s+\d+ \d+ (\d+)", get(origin, "/count"))[0])


def make_identity(file: Path) -> None:
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", "-"]
    file.write_text(output_of(["openssl", "req", "-x509", "-subj", "/CN=localhost", *key]))


def check_answer(name: str, hop: Hop) -> None:
    flag, version = ("--http1.1", "1.1")
    if hop.work.http2:
        flag, version = ("--http2" if hop.work.tls else "--http2-prior-knowledge", "2")
    answer = output_of(["curl", "-sSk", "--noproxy", "*", flag, "-w%{http_version}", hop.url])
    if answer != body_of(hop.work) + version:
        raise BenchError(f"{name} did not give the body over HTTP/{version}")


def measure(name: str, hop: Hop) -> Round:
    setting = hop.setting
    with serving(setting, name, [*on_cpu(0), *PROXIES[name](hop)], hop.port) as proxy:
        check_answer(name, hop)

        def counters() -> tuple[float, ...]:
            return requests_served(hop.origin), proxy.cpu_seconds(), time.monotonic()

        with hop.work.load(on_cpu(-1), hop.url, WARM_UP_S + setting.seconds + 0.2):
            time.sleep(WARM_UP_S)
            before = counters()
            time.sleep(setting.seconds)
            after = counters()
    return Round(*(end - start for start, end in zip(before, after, strict=True)))


def row(name: str, rounds: Sequence[Round], ours: Sequence[Round]) -> list[str]:
    ratios = [a.microseconds / b.microseconds for a, b in zip(ours, rounds, strict=True)]
    return [
        name,
        spread([r.microseconds for r in rounds]),
        "" if rounds is ours else spread(ratios, 2),
        f"{median(r.requests / r.seconds for r in rounds):,.0f}",
        f"{median(r.cpu_seconds / r.seconds for r in rounds):.0%}",
    ]


def run(work: Workload, setting: Setting) -> Table:
    if on_cpu(0) == on_cpu(-1):
        raise SkipError("it needs two CPUs")
    rounds: dict[str, list[Round]] = {name: [] for name in PROXIES}
    order = list(rounds)
    origin = free_port()
    make_identity(Path(Hop(setting, work, 0, origin).identity))
    with serving(setting, "origin", [*on_cpu(-1), *origin_command(setting, work, origin)], origin):
        for turn in range(1, setting.rounds + 1):
            for name in order:
                rounds[name].append(measure(name, Hop(setting, work, free_port(), origin)))
                progress(f"{turn}/{setting.rounds}: {name}: {rounds[name][-1].microseconds:.1f} µs")
            order.append(order.pop(0))
    return Table(
        ["proxy", "CPU a request, µs", "rouse / this", "requests a second", "its CPU busy"],
        [row(name, samples, rounds["rouse"]) for name, samples in rounds.items()],
    )
