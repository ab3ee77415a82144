"""Instructions and system calls a request: for steps that are too small to show in a time."""

import contextlib
import re
import shutil
import signal
import time
from collections.abc import Callable, Mapping

from .cpus import as_load
from .lanes import Lane, running_lane
from .loads import stopped_loads
from .network import cubic_loopback
from .processes import output_of, running
from .proxies import Command, Hop
from .report import BenchError, SkipError, Table, progress
from .setting import ROOT, Setting
from .workloads import Workload

LOAD_S = 2  # Of warm-up, and then as much again is counted.
SETTLE_S = 0.3
SPARE_S = 1
PROFILES = ROOT / "build/callgrind"
CALLS = re.compile(r"^ *(\d+) (\w+)$", re.MULTILINE)


def send_load(lane: Lane, start: Callable[[], object], stop: Callable[[], object]) -> int:
    """Gives the number of requests between the two calls, at both of which the proxy is idle."""
    lane.check_answer()
    served = []
    with stopped_loads({lane.name: lane.hop}, 2 * (LOAD_S + SETTLE_S) + SPARE_S) as loads:
        for mark in (start, stop):
            loads[lane.name].run_for(LOAD_S)
            time.sleep(SETTLE_S)
            served.append(lane.served())
            mark()
    requests = served[1] - served[0]
    if min(served[0], requests) <= lane.hop.work.at_once:
        raise BenchError(f"{lane.name} forwarded too few requests")
    return requests


def instructions(setting: Setting, work: Workload, name: str, command: Command) -> str:
    pipes, output = f"--vgdb-prefix={setting.folder}/vgdb", setting.folder / "profile"

    def under_callgrind(hop: Hop) -> list[str]:
        children = ["--trace-children=yes", "--trace-children-skip=*/taskset"]  # Not an origin.
        options = [*children, pipes, f"--callgrind-out-file={output}"]
        return ["valgrind", "--tool=callgrind", *options, *command(hop)]

    with running_lane(setting, work, name, under_callgrind) as lane:
        vgdb = ["vgdb", pipes, f"--pid={lane.proxy.process.pid}"]
        requests = send_load(
            lane, lambda: output_of([*vgdb, "zero"]), lambda: output_of([*vgdb, "dump"])
        )
    profile = PROFILES / f"{setting.name}.{lane.hop.setting.folder.name}"
    shutil.move(f"{output}.1", profile)
    progress(f"{profile} is the profile of {requests:,} requests")
    total = re.findall(r"^totals: (\d+)", profile.read_text(), re.MULTILINE)[0]
    return f"{int(total) / requests:,.0f}"


def system_calls(setting: Setting, work: Workload, name: str, command: Command) -> list[str]:
    """By strace, since under valgrind each reading of the clock is a system call."""
    with running_lane(setting, work, name, command) as lane, contextlib.ExitStack() as stack:
        log = setting.folder / "strace.log"
        tracers = []

        def attach() -> None:
            strace = ["strace", "-fc", "-Ucalls,name", "-Scalls", f"-p{lane.proxy.process.pid}"]
            tracers.append(stack.enter_context(running(strace, log)))
            tracers[0].wait_until("attach", lambda: "attached" in log.read_text())

        def detach() -> None:
            tracers[0].process.send_signal(signal.SIGINT)
            tracers[0].process.wait()

        requests = send_load(lane, attach, detach)
    each = {call: int(count) / requests for count, call in CALLS.findall(log.read_text())}
    total = each.pop("total")
    return [f"{total:.2f}", ", ".join(f"{call} {n:.2f}" for call, n in each.items() if n >= 0.01)]


def compare(setting: Setting, work: Workload, commands: Mapping[str, Command]) -> Table:
    if not shutil.which("valgrind") or not shutil.which("strace"):
        raise SkipError("it needs valgrind and strace")
    PROFILES.mkdir(parents=True, exist_ok=True)
    with as_load(), cubic_loopback():
        rows = [
            [
                name,
                instructions(setting, work, name, command),
                *system_calls(setting, work, name, command),
            ]
            for name, command in commands.items()
        ]
    return Table(["proxy", "instructions a request", "system calls a request", "which"], rows)
