"""How long a crowd of held requests takes once the backend is ready, against an awake service.

Each turn has a fresh rouse and backend. All clients have connected before the clock starts.
"""

import random
import time
from collections.abc import Sequence
from itertools import zip_longest

from .cpus import as_load
from .crowd import POST, connections_to, read_answer
from .race import Race
from .report import Table, spread
from .setting import Setting
from .sleeper import running_sleeper

REQUESTS = 10_000
SUMMARY = f"From a ready backend until {REQUESTS:,} held requests are answered, against warm ones"
# Sent all at once, each warm request would open a backend connection, and be too easy to beat.
WARM_AT_ONCE = 256


def held(setting: Setting) -> float:
    with (
        running_sleeper(setting, REQUESTS) as rouse,
        connections_to(rouse.port, REQUESTS) as connections,
    ):
        rouse.hold(connections)
        start = time.monotonic()
        rouse.let_wake()
        for connection in connections:
            read_answer(connection)
        return (time.monotonic() - start) * 1000


def warm(setting: Setting) -> float:
    with running_sleeper(setting, REQUESTS) as rouse:
        rouse.wake()
        with connections_to(rouse.port, REQUESTS) as connections:
            rouse.wait_for("process_open_fds", REQUESTS)
            start = time.monotonic()
            for connection in connections[:WARM_AT_ONCE]:
                connection.sendall(POST)
            for connection, later in zip_longest(connections, connections[WARM_AT_ONCE:]):
                read_answer(connection)
                if later:
                    later.sendall(POST)
            return (time.monotonic() - start) * 1000


def run(setting: Setting) -> Table:
    def sample(names: Sequence[str]) -> dict[str, float]:
        turns = {"held": held, "warm": warm}
        return {name: turns[name](setting) for name in random.sample(names, len(names))}

    race = Race("held", ["warm"])
    with as_load():
        race.run(setting, sample)
    return Table(
        ["requests", "until the last answer, ms"],
        [[name, spread(samples, 0)] for name, samples in race.samples.items()],
        [race.figure(f"time to answer {REQUESTS:,} held requests")],
    )
