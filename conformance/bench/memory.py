"""rouse's own memory, in a fresh process for each round. The kernel's sockets are not counted."""

import time
from dataclasses import dataclass
from functools import partial

from .client import get
from .cpus import as_load
from .crowd import GET, POST_BYTES, connections_to, read_answer
from .report import Figure, Table, spread
from .rounds import take_turns
from .setting import Setting
from .sleeper import running_sleeper

SUMMARY = "Memory when idle, for an idle connection, for a held request, and after a flood"
CONNECTIONS = 5000
FLOOD = 9000
UNFINISHED_HEAD = b"GET /body HTTP/1.1\r\nHost: localhost\r\nCookie: " + b"x" * 60_000
SETTLING_S = 3
# PSS also moves when other programs map the same libraries, so growth is taken from this.
OWN = "Anonymous"


@dataclass(frozen=True)
class Memory:
    idle_pss_mib: float
    idle_rss_mib: float
    connection_kib: float
    held_kib: float
    after_flood_mib: float

    def __str__(self) -> str:
        return (
            f"{self.idle_pss_mib:.1f} MiB, {self.connection_kib:.2f} and {self.held_kib:.2f} KiB, "
            f"{self.after_flood_mib:.1f} MiB"
        )


def held_kib(setting: Setting) -> float:
    with running_sleeper(setting, CONNECTIONS) as rouse:
        get(rouse.admin_port, "/metrics")  # What the first scrape sets up is no cost of a request.
        before = rouse.server.memory_kib(OWN)
        with connections_to(rouse.port, CONNECTIONS) as connections:
            rouse.hold(connections)
            return (rouse.server.memory_kib(OWN) - before) / CONNECTIONS


def after_flood_mib(setting: Setting) -> float:
    with running_sleeper(setting, FLOOD) as rouse:
        get(rouse.admin_port, "/metrics")
        before = rouse.server.memory_kib(OWN)
        with connections_to(rouse.port, FLOOD) as connections:
            for connection in connections:
                connection.sendall(UNFINISHED_HEAD)
            rouse.server.wait_until(
                "read the flood",
                lambda: (
                    (rouse.server.memory_kib(OWN) - before) * 1024 > FLOOD * len(UNFINISHED_HEAD)
                ),
            )
        time.sleep(SETTLING_S)
        return (rouse.server.memory_kib(OWN) - before) / 1024


def measure(setting: Setting) -> Memory:
    with running_sleeper(setting, CONNECTIONS) as rouse:
        rouse.wake()
        get(rouse.admin_port, "/metrics")
        pss, rss, before = map(rouse.server.memory_kib, ("Pss", "Rss", OWN))
        with connections_to(rouse.port, CONNECTIONS) as connections:
            for connection in connections:
                connection.sendall(GET)
                read_answer(connection)
            connection_kib = (rouse.server.memory_kib(OWN) - before) / CONNECTIONS
    return Memory(
        pss / 1024, rss / 1024, connection_kib, held_kib(setting), after_flood_mib(setting)
    )


def run(setting: Setting) -> Table:
    with as_load():
        rounds = take_turns(setting.rounds, {"rouse": partial(measure, setting)})["rouse"]
    pss = [each.idle_pss_mib for each in rounds]
    connection = [each.connection_kib for each in rounds]
    held = [each.held_kib for each in rounds]
    flood = [each.after_flood_mib for each in rounds]
    return Table(
        ["what", "memory"],
        [
            ["idle with one service: PSS, MiB", spread(pss)],
            [
                "the same with all of its libraries: RSS, MiB",
                spread([r.idle_rss_mib for r in rounds]),
            ],
            [
                f"each of {CONNECTIONS:,} connections, idle after a request, KiB",
                spread(connection, 2),
            ],
            [
                f"each of {CONNECTIONS:,} held {POST_BYTES}-byte POSTs with its connection, KiB",
                spread(held, 2),
            ],
            [
                f"left {SETTLING_S} s after {FLOOD:,} unfinished heads of 60 KB have closed, MiB",
                spread(flood),
            ],
        ],
        [
            Figure("idle with one service (PSS)", pss, unit="MiB"),
            Figure("an idle connection", connection, unit="KiB"),
            Figure("a held request with a small body", held, unit="KiB"),
            Figure("left after a flood", flood, unit="MiB"),
        ],
    )
