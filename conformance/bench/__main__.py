"""The command line: picks benchmarks, runs each in a folder of its own, and prints their tables."""

import argparse
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import (
    burst,
    cluster,
    cost,
    doze,
    gateway,
    held,
    ingress,
    intercept,
    latency,
    memory,
    options,
    variants,
    wake,
)
from .proxies import packages_for
from .report import BenchError, Figure, SkipError, Table, describe_machine, progress
from .setting import ROOT, Setting
from .summary import summarise
from .workloads import WORKLOADS


@dataclass(frozen=True)
class Benchmark:
    summary: str
    run: Callable[[Setting], Table]
    servers: tuple[str, ...] = ()  # Programs that ./dev must provide.


LEAST_SECONDS, MOST_SECONDS = 0.1, 60
NGINX = ("nginx",)  # The origin.
COST_GROUP = "cost"
COST_PLOT = ROOT / "build/cost.svg"
COSTS = {
    name: Benchmark(f"CPU a request: {work.summary}", partial(cost.run, work), packages_for(work))
    for name, work in WORKLOADS.items()
} | {
    "latency": Benchmark(latency.SUMMARY, latency.run, NGINX),
    "limit": Benchmark(f"CPU a request: {variants.LIMITED.summary}", variants.run_limit, NGINX),
    "routes": Benchmark(f"CPU a request: {variants.ROUTED.summary}", variants.run_routes, NGINX),
    "models": Benchmark(f"CPU a request: {variants.CHAT.summary}", variants.run_models, NGINX),
    "workers": Benchmark(
        f"CPU a request: {variants.THREADED.summary}", variants.run_workers, NGINX
    ),
    "options": Benchmark(options.SUMMARY, options.run, NGINX),
    "memory": Benchmark(memory.SUMMARY, memory.run, NGINX),
    "held": Benchmark(held.SUMMARY, held.run, NGINX),
}
BENCHMARKS = {
    "wake": Benchmark(wake.SUMMARY, wake.run),
    "doze": Benchmark(doze.SUMMARY, doze.run),
    "cluster": Benchmark(cluster.SUMMARY, cluster.run),
    "burst": Benchmark(burst.SUMMARY, burst.run),
    "ingress": Benchmark(ingress.SUMMARY, ingress.run),
    "intercept": Benchmark(intercept.SUMMARY, intercept.run),
    "gateway": Benchmark(gateway.SUMMARY, gateway.run),
} | COSTS


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def duration(text: str) -> float:
    if not LEAST_SECONDS <= float(text) <= MOST_SECONDS:
        raise argparse.ArgumentTypeError(f"must be from {LEAST_SECONDS} to {MOST_SECONDS}")
    return float(text)


def program(text: str) -> Path:
    path = Path(text).resolve()
    if not path.is_file() or not os.access(path, os.X_OK):
        raise argparse.ArgumentTypeError(f"there is no program {path}")
    return path


def list_benchmarks() -> str:
    lines = [f"  {name:10} {BENCHMARKS[name].summary}" for name in BENCHMARKS if name not in COSTS]
    lines.append(f"  {COST_GROUP:10} All of these, which need no cluster:")
    lines += [f"    {name:10} {bench.summary}" for name, bench in COSTS.items()]
    return "\n".join(lines)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        epilog=list_benchmarks(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="from the list below; default all")
    parser.add_argument("--rounds", type=positive, default=7, help="samples for a row; default 7")
    parser.add_argument(
        "--seconds", type=duration, default=0.5, help="of load in a round; default 0.5"
    )
    parser.add_argument(
        "--plot",
        type=Path,
        default=ROOT / "docs/images/burst.svg",
        metavar="FILE",
        help="for burst's plot, from the repository's root; default docs/images/burst.svg",
    )
    parser.add_argument(
        "--cost-plot",
        type=Path,
        default=COST_PLOT,
        metavar="FILE",
        help="for the plot of the summary's ratios; default build/cost.svg",
    )
    parser.add_argument(
        "--baseline",
        type=program,
        metavar="FILE",
        help="an older rouse, with which `options` compares a route without options",
    )
    parser.add_argument("--list-servers", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    if not arguments.plot.parent.is_dir():
        parser.error(f"--plot: there is no folder {arguments.plot.parent}")
    # The default's folder comes with the build, which may be yet to run.
    if arguments.cost_plot != COST_PLOT and not arguments.cost_plot.parent.is_dir():
        parser.error(f"--cost-plot: there is no folder {arguments.cost_plot.parent}")
    groups = [COSTS if name == COST_GROUP else [name] for name in arguments.names or BENCHMARKS]
    arguments.names = list(dict.fromkeys(name for group in groups for name in group))
    for name in arguments.names:
        if name not in BENCHMARKS:
            parser.error(f"no benchmark '{name}': there are {', '.join([*BENCHMARKS, COST_GROUP])}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if arguments.list_servers:
        print(
            *{server for name in arguments.names for server in BENCHMARKS[name].servers}, sep="\n"
        )
        return 0

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    report = [describe_machine()]
    status = 0
    figures: dict[str, Sequence[Figure]] = {name: () for name in arguments.names if name in COSTS}
    start = time.monotonic()
    for number, name in enumerate(arguments.names, 1):
        heading = f"### {name}\n\n{BENCHMARKS[name].summary}."
        progress(
            f"== {name}: {number} of {len(arguments.names)}, {time.monotonic() - start:.0f} s in"
        )
        with tempfile.TemporaryDirectory(prefix="rouse-bench-") as folder:
            setting = Setting(
                Path(folder),
                arguments.rounds,
                arguments.seconds,
                arguments.plot,
                arguments.baseline,
            )
            try:
                table = BENCHMARKS[name].run(setting)
                report += [heading, table.markdown()]
                if name in figures:
                    figures[name] = table.figures
            except SkipError as reason:
                report += [heading, f"Skipped: {reason}"]
            except (BenchError, OSError) as error:
                report += [heading, f"Failed: {error}"]
                progress(report[-1])
                status = 1
    if figures:
        report += summarise(figures, arguments.rounds, arguments.cost_plot)
    progress(f"done in {time.monotonic() - start:.0f} s")
    print("", *report, sep="\n\n")
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
