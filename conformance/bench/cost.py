"""CPU a request, of rouse and of its peers.

The proxy has one CPU, and the load and the origin share another. Theirs fills first, so requests a
second say little about a fast proxy.

A machine's speed changes from one moment to the next, so the proxies take very short turns: each
has a load of its own, and all loads but one are stopped. A process also keeps the luck of its
memory layout for life, so each sample has fresh ones.
"""

import contextlib
import math
import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from . import counts
from .cpus import as_load, kernel_thread_clock
from .lanes import Lane, running_lane
from .loads import Load, stopped_loads
from .network import cubic_loopback
from .proxies import Command, baseline_of, peers_for, rouse
from .race import Race
from .report import BenchError, Table
from .setting import Setting
from .workloads import Workload

TURN_S = 0.01  # Shorter turns are steadier yet, but more of each is spent on cold caches.
ROUNDS = 25  # In a sample.
# h2load must be told in advance how long to last. It gets this for each proxy, warm-up included.
H2LOAD_S = 0.35
SETTLE_S = 0.005  # For the requests that are under way when a load stops.
LAST_ROUND_S = 0.1


@dataclass(frozen=True)
class Usage:
    requests: float
    cpu_seconds: float
    seconds: float  # Under load.

    @property
    def microseconds(self) -> float:
        return self.cpu_seconds / self.requests * 1e6

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


def warm_up(lanes: Mapping[str, Lane], loads: Mapping[str, Load]) -> None:
    """Until every connection is set up, and every pool of backend connections is full."""
    deadline = time.monotonic() + 10
    while cold := [n for n, lane in lanes.items() if lane.served() < 4 * lane.hop.work.at_once]:
        if time.monotonic() > deadline:
            raise BenchError(f"{cold[0]} forwards hardly any requests")
        for name in cold:
            loads[name].run_for(TURN_S)
    for load in loads.values():
        load.run_for(TURN_S)


def read_counters(lanes: Mapping[str, Lane]) -> dict[str, tuple[int, float]]:
    time.sleep(SETTLE_S)
    return {name: (lane.served(), lane.proxy.cpu_seconds()) for name, lane in lanes.items()}


def measure(lanes: Mapping[str, Lane]) -> dict[str, Usage]:
    """One sample. It gives nothing if the machine was too slow to finish in h2load's time."""
    length = H2LOAD_S * len(lanes) + LAST_ROUND_S
    hops = {name: lane.hop for name, lane in lanes.items()}
    end = time.monotonic() + length if any(hop.work.http2 for hop in hops.values()) else math.inf
    loaded, in_kernel = dict.fromkeys(lanes, 0.0), dict.fromkeys(lanes, 0.0)
    with stopped_loads(hops, length) as loads, kernel_thread_clock() as kernel_seconds:
        warm_up(lanes, loads)
        before = read_counters(lanes)
        for _ in range(ROUNDS):
            if time.monotonic() + TURN_S * len(lanes) + LAST_ROUND_S > end:
                break
            for name in random.sample(list(lanes), len(lanes)):
                start = kernel_seconds()
                loaded[name] += loads[name].run_for(TURN_S)
                in_kernel[name] += kernel_seconds() - start
        after = read_counters(lanes)
        late = time.monotonic() > end
    usages = {
        n: Usage(after[n][0] - before[n][0], after[n][1] - before[n][1] + in_kernel[n], loaded[n])
        for n in lanes
    }
    return (
        {} if late or any(u.requests <= hops[n].work.at_once for n, u in usages.items()) else usages
    )


def tabulate(work: Workload, race: Race, usages: Mapping[str, Sequence[Usage]]) -> Table:
    def row(name: str, samples: Sequence[Usage]) -> list[str]:
        return [
            name,
            f"{median(each.microseconds for each in samples):.1f}",
            "" if name == race.subject else str(race.against(name)),
            f"{median(each.rate for each in samples):,.0f}",
            f"{median(each.cpu_seconds / each.seconds for each in samples):.0%}",
            str(len(samples)),
        ]

    ratio = f"{race.subject} / this"
    return Table(
        ["proxy", "CPU a request, µs", ratio, "requests a second", "its CPU busy", "samples"],
        [row(name, samples) for name, samples in usages.items()],
        [race.figure(work.summary)],
    )


def compare(
    setting: Setting,
    work: Workload,
    subject: tuple[str, Command],
    rivals: Mapping[str, Command],
) -> Table:
    """The subject, with its name, against the best rival or else the baseline's build of it."""
    ours, command = subject
    if setting.baseline:
        rivals = {"baseline": baseline_of(command)}
    if setting.count:
        return counts.compare(
            setting, work, {ours: command, **(rivals if setting.baseline else {})}
        )
    commands = {ours: command, **rivals}
    race = Race(ours, list(rivals))
    usages: dict[str, list[Usage]] = {name: [] for name in commands}

    def sample(names: Sequence[str]) -> dict[str, float]:
        with contextlib.ExitStack() as stack:
            lanes = {
                name: stack.enter_context(running_lane(setting, work, name, commands[name]))
                for name in random.sample(names, len(names))
            }
            if not race.count:
                for lane in lanes.values():
                    lane.check_answer()
            measured = measure(lanes)
        for name, usage in measured.items():
            usages[name].append(usage)
        return {name: measured[name].microseconds for name in names if measured}

    with as_load(), cubic_loopback():
        race.run(setting, sample)
    return tabulate(work, race, usages)


def run(work: Workload, setting: Setting) -> Table:
    return compare(setting, work, ("rouse", rouse), peers_for(work))
