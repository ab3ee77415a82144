"""Latency at a fixed rate.

Requests are due at even intervals whatever becomes of earlier ones, and each is timed from when it
was due, so a stall counts for every request that it delays. wrk, h2load and hey do not work so.
"""

import collections
import contextlib
import random
import select
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median, quantiles

from . import cost
from .cpus import as_load
from .crowd import BODY, GET, TIMEOUT_S, connections_to, read_answer, read_more
from .lanes import running_lane
from .network import cubic_loopback
from .proxies import Command, baseline_of, nginx, rouse
from .race import Race
from .report import BenchError, Table, progress, spread
from .setting import Setting
from .workloads import H1

SUMMARY = "99th percentile latency of h1, at half of nginx's highest rate"
WARM_UP_S = 0.02
TURN_S = 0.1  # Some thousand requests, so that dozens lie beyond the percentile.
RATE_SAMPLES = 3


@dataclass(frozen=True)
class Latency:
    median_us: float
    p99_us: float


def send_evenly(connections: Sequence[socket.socket], rate: float, count: int) -> list[float]:
    """Gives the seconds that each request took, in the order of the answers."""
    by_descriptor = {connection.fileno(): connection for connection in connections}
    free = collections.deque(by_descriptor)
    under_way: dict[int, tuple[float, bytes]] = {}  # When it was due, and its answer so far.
    taken: list[float] = []
    sent = 0
    with select.epoll() as poller:
        for descriptor in free:
            poller.register(descriptor, select.EPOLLIN)
        start = due = time.monotonic()
        while len(taken) < count:
            while free and sent < count and due <= time.monotonic():
                under_way[free[0]] = (due, b"")
                by_descriptor[free.popleft()].sendall(GET)
                sent += 1
                due = start + sent / rate
            pause = max(0, due - time.monotonic()) if free and sent < count else TIMEOUT_S
            # epoll's own timeout is in whole milliseconds.
            if not select.select([poller], [], [], pause)[0] and pause == TIMEOUT_S:
                raise BenchError(f"a request had no answer in {TIMEOUT_S} s")
            for descriptor, _ in poller.poll(0):
                began, answer = under_way.get(descriptor, (0, b""))
                answer = read_more(by_descriptor[descriptor], answer)
                under_way[descriptor] = (began, answer)
                if answer.endswith(BODY):
                    taken.append(time.monotonic() - began)
                    free.append(descriptor)
    return taken


def measure(port: int, rate: float) -> Latency:
    with connections_to(port, H1.connections) as connections:
        for connection in connections:  # All at once, which fills the pool of backend connections.
            connection.sendall(GET)
        for connection in connections:
            read_answer(connection)
        warm_up = round(rate * WARM_UP_S)
        taken = send_evenly(connections, rate, warm_up + round(rate * TURN_S))[warm_up:]
    return Latency(median(taken) * 1e6, quantiles(taken, n=100)[-1] * 1e6)


def highest_rate(setting: Setting) -> float:
    with running_lane(setting, H1, "nginx", nginx) as lane:
        samples = [cost.measure({"nginx": lane}) for _ in range(RATE_SAMPLES)]
    if not any(samples):
        raise BenchError("the machine is too busy")
    return max(sample["nginx"].rate for sample in samples if sample)


def run(setting: Setting) -> Table:
    rivals = {"baseline": baseline_of(rouse)} if setting.baseline else {"nginx": nginx}
    ours: dict[str, Command] = {"rouse": rouse}
    race = Race("rouse", list(rivals))
    latencies = collections.defaultdict(list)

    def sample(names: Sequence[str]) -> dict[str, float]:
        with contextlib.ExitStack() as stack:
            hops = {
                name: stack.enter_context(running_lane(setting, H1, name, command)).hop
                for name, command in {**ours, **rivals}.items()
            }
            ports = {name: hop.port for name, hop in hops.items()} | {"none": hops[names[0]].origin}
            for name in random.sample(list(ports), len(ports)):
                latencies[name].append(measure(ports[name], rate))
        return {name: latencies[name][-1].p99_us for name in names}

    with as_load(), cubic_loopback():
        rate = highest_rate(setting) / 2
        progress(f"{rate:,.0f} requests a second")
        race.run(setting, sample)
    return Table(
        ["proxy", "requests a second", "median, µs", "99th percentile, µs"],
        [
            [
                name,
                f"{rate:,.0f}",
                spread([each.median_us for each in latencies[name]], 0),
                spread([each.p99_us for each in latencies[name]], 0),
            ]
            for name in (*race.samples, "none")
        ],
        [race.figure("p99 at half of nginx's highest rate")],
    )
