"""How soon a held request reaches a local backend. Both times are the backend's own."""

import itertools
import random
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .client import get
from .report import Table, progress, spread
from .rouse import running_rouse, time_of
from .setting import BACKEND, Setting

SUMMARY = "From a local backend's first good answer until it has the held request"

# What the backend does while it starts, and the flag that makes the test backend do so.
MANNERS = {"refuses connections": "--listen-delay", "answers 503": "--warm-up"}
START_MS = [(10, 100), (100, 1000), (1000, 4000)]


@dataclass(frozen=True)
class Wake:
    row: tuple[str, str]
    flag: str
    delay_ms: int


def plan(rounds: int) -> dict[str, Wake]:
    # Delays are drawn at random, so that none keeps step with rouse's probes.
    draw = random.Random(1)
    cases = itertools.product(range(rounds), MANNERS.items(), START_MS)
    return {
        f"wake{number}": Wake((manner, f"{least} to {most}"), flag, draw.randint(least, most))
        for number, (_, (manner, flag), (least, most)) in enumerate(cases)
    }


def service(name: str, wake: Wake) -> dict[str, object]:
    command = [BACKEND, wake.flag, str(wake.delay_ms), "--journal", f"{name}.journal"]
    return {"process": {"command": command}}


def is_ready(journal: Path) -> bool:
    """That line has the right time, but another thread writes it, perhaps after the answer."""
    return " ready" in journal.read_text()


def run(setting: Setting) -> Table:
    wakes = plan(setting.rounds)
    services = {name: service(name, wake) for name, wake in wakes.items()}
    lags: dict[tuple[str, str], list[float]] = {}
    with running_rouse(setting, services) as (rouse, port):
        for number, (name, wake) in enumerate(wakes.items(), 1):
            get(port, host=name)
            file = setting.folder / f"{name}.journal"
            rouse.wait_until("get a ready backend", partial(is_ready, file))
            journal = file.read_text()
            lag = (time_of("request", journal) - time_of("ready", journal)) / 1e6
            lags.setdefault(wake.row, []).append(lag)
            progress(f"{number}/{len(wakes)}: {wake.row[0]} for {wake.delay_ms} ms: {lag:.2f} ms")
    lags["**all**", ""] = list(itertools.chain(*lags.values()))
    return Table(
        ["while it starts, the backend", "start, ms", "wakes", "until it has the request, ms"],
        [[*row, str(len(samples)), spread(samples, 2)] for row, samples in lags.items()],
    )
