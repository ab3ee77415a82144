"""CPU a request, of rouse and of its peers.

The proxy has one CPU, and the load and the origin share another. Theirs fills first, so requests a
second say little about a fast proxy. All proxies run throughout, but only one has load at a time.
"""

import contextlib
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from . import tls
from .cpus import as_load, on_proxy_cpus
from .loads import sending
from .nginx import origin_command, requests_served
from .processes import Server, free_port, output_of, serving
from .proxies import Command, Hop, peers_for, rouse
from .report import BenchError, Figure, Table, spread
from .rounds import ratios, take_turns
from .setting import Setting
from .workloads import Workload

# Connections and backend pools are set up before the count starts.
WARM_UP_S = 0.2
TLS_WARM_UP_S = 0.5
OVERRUN_S = 0.1  # The load outlasts the count.


@dataclass(frozen=True)
class Round:
    requests: float
    cpu_seconds: float
    seconds: float

    @property
    def microseconds(self) -> float:
        return self.cpu_seconds / self.requests * 1e6

    @property
    def rate(self) -> float:
        return self.requests / self.seconds

    def __str__(self) -> str:
        return f"{self.microseconds:.1f} µs"


@dataclass(frozen=True)
class Proxy:
    hop: Hop
    server: Server

    def counters(self) -> tuple[float, ...]:
        return requests_served(self.hop.origin), self.server.cpu_seconds(), time.monotonic()

    def measure(self) -> Round:
        work, setting = self.hop.work, self.hop.setting
        warm_up = TLS_WARM_UP_S if work.tls else WARM_UP_S
        with sending(work, self.hop.url, warm_up + setting.seconds + OVERRUN_S, setting.folder):
            time.sleep(warm_up)
            before = self.counters()
            time.sleep(setting.seconds)
            after = self.counters()
        counted = Round(*(end - start for start, end in zip(before, after, strict=True)))
        if counted.requests <= work.connections:
            raise BenchError(f"only {counted.requests} requests were answered in a round")
        return counted


def check_answer(name: str, hop: Hop) -> None:
    work = hop.work
    flag, version = ("--http1.1", "1.1")
    if work.http2:
        flag, version = ("--http2" if work.tls else "--http2-prior-knowledge", "2")
    curl = ["curl", "-sSk", "-m10", "--noproxy", "*", "-HHost: localhost", "-w%{http_version}"]
    curl += [f"-H{header}" for header in work.headers]
    if work.upload:
        curl += ["-HExpect:", "--data-binary", "@-"]
    command = [*tls.wrapper(hop.setting.folder), *curl, flag, hop.url]
    if output_of(command, given=work.upload) != work.body + version:
        raise BenchError(f"{name} did not give the body over HTTP/{version}")


@contextlib.contextmanager
def running_origin(setting: Setting, work: Workload) -> Iterator[int]:
    port = free_port()
    with serving(origin_command(setting.folder, work, port), setting.folder / "origin.log", port):
        yield port


@contextlib.contextmanager
def running_proxies(
    setting: Setting, work: Workload, origin: int, commands: Mapping[str, Command], cpus: int = 1
) -> Iterator[dict[str, Proxy]]:
    proxies = {}
    with contextlib.ExitStack() as stack:
        for name, command in commands.items():
            folder = Path(tempfile.mkdtemp(dir=setting.folder))
            hop = Hop(replace(setting, folder=folder), work, free_port(), origin)
            pinned = [*on_proxy_cpus(cpus), *command(hop)]
            server = stack.enter_context(serving(pinned, folder / f"{name}.log", hop.port))
            check_answer(name, hop)
            proxies[name] = Proxy(hop, server)
        yield proxies


def compare(setting: Setting, work: Workload, proxies: Mapping[str, Proxy]) -> Table:
    """The first proxy against the others. Its figure is against the one that does best."""
    rounds = take_turns(setting.rounds, {name: proxy.measure for name, proxy in proxies.items()})
    costs = {name: [each.microseconds for each in samples] for name, samples in rounds.items()}
    ours, *others = costs
    shares = {name: ratios(costs[ours], costs[name]) for name in others}
    best = max(others, key=lambda name: median(shares[name]))

    def row(name: str, samples: Sequence[Round]) -> list[str]:
        return [
            name,
            spread(costs[name]),
            "" if name == ours else spread(shares[name], 2),
            f"{median(each.rate for each in samples):,.0f}",
            f"{median(each.cpu_seconds / each.seconds for each in samples):.0%}",
        ]

    return Table(
        ["proxy", "CPU a request, µs", f"{ours} / this", "requests a second", "its CPU busy"],
        [row(name, samples) for name, samples in rounds.items()],
        [Figure(work.summary, shares[best], against=best)],
    )


def run_among(
    commands: Mapping[str, Command], work: Workload, setting: Setting, cpus: int = 1
) -> Table:
    with (
        as_load(),
        running_origin(setting, work) as origin,
        running_proxies(setting, work, origin, commands, cpus) as proxies,
    ):
        return compare(setting, work, proxies)


def run(work: Workload, setting: Setting) -> Table:
    return run_among({"rouse": rouse, **peers_for(work)}, work, setting)
