"""The command line: picks benchmarks, runs each in a folder of its own, and prints their tables."""

import argparse
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable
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
    results,
    sleepers,
    variants,
    wake,
)
from .proxies import packages_for, versions
from .report import BenchError, SkipError, Table, describe_machine, progress
from .setting import ROOT, Setting
from .summary import summarise
from .workloads import WORKLOADS


@dataclass(frozen=True)
class Benchmark:
    summary: str
    run: Callable[[Setting], Table]
    servers: tuple[str, ...] = ()  # Programs that ./dev must provide.


LEAST_SECONDS, MOST_SECONDS = 1, 3600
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
    "sleepers": Benchmark(sleepers.SUMMARY, sleepers.run),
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


def percentage(text: str) -> float:
    if not 0 <= float(text) <= 100:
        raise argparse.ArgumentTypeError("must be from 0 to 100")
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
    parser.add_argument(
        "--rounds",
        type=positive,
        default=7,
        help="samples for a figure that is no ratio; default 7",
    )
    parser.add_argument(
        "--seconds", type=duration, default=35, help="the time limit for a ratio; default 35"
    )
    parser.add_argument(
        "--within",
        type=percentage,
        default=1.5,
        metavar="PERCENT",
        help="a ratio is done once its interval is this narrow either way; default 1.5",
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
        help="an older rouse, with which to compare in place of the other proxies",
    )
    parser.add_argument(
        "--count",
        action="store_true",
        help="count rouse's instructions and system calls, in place of its CPU time",
    )
    parser.add_argument(
        "--results",
        type=Path,
        metavar="FILE",
        help="keep the figures of `cost` in this file, and sum up all that it has",
    )
    parser.add_argument(
        "--summary", action="store_true", help="run nothing, and only sum up --results"
    )
    parser.add_argument(
        "--size",
        type=positive,
        action="append",
        default=[],
        metavar="COUNT",
        help="of services for `ingress`, a row each time it is given, or of routes for `gateway`",
    )
    parser.add_argument("--list-servers", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    if not arguments.plot.parent.is_dir():
        parser.error(f"--plot: there is no folder {arguments.plot.parent}")
    # The default's folder comes with the build, which may be yet to run.
    if arguments.cost_plot != COST_PLOT and not arguments.cost_plot.parent.is_dir():
        parser.error(f"--cost-plot: there is no folder {arguments.cost_plot.parent}")
    if arguments.results and not arguments.results.parent.is_dir():
        parser.error(f"--results: there is no folder {arguments.results.parent}")
    if arguments.summary and not (arguments.results and arguments.results.exists()):
        parser.error("--summary needs --results, with a file from an earlier run")
    if arguments.count and arguments.results:
        parser.error("--results does not keep the figures of --count")
    groups = [COSTS if name == COST_GROUP else [name] for name in arguments.names or BENCHMARKS]
    arguments.names = list(dict.fromkeys(name for group in groups for name in group))
    for name in arguments.names:
        if name not in BENCHMARKS:
            parser.error(f"no benchmark '{name}': there are {', '.join([*BENCHMARKS, COST_GROUP])}")
    if arguments.summary:
        arguments.names = []
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if arguments.list_servers:
        print(
            *{server for name in arguments.names for server in BENCHMARKS[name].servers}, sep="\n"
        )
        return 0

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    report = [describe_machine()] if arguments.names else []
    status = 0
    kept = results.load(arguments.results) if arguments.results else {}
    start = time.monotonic()
    for number, name in enumerate(arguments.names, 1):
        heading = f"### {name}\n\n{BENCHMARKS[name].summary}."
        progress(
            f"== {name}: {number} of {len(arguments.names)}, {time.monotonic() - start:.0f} s in"
        )
        with tempfile.TemporaryDirectory(prefix="rouse-bench-") as folder:
            setting = Setting(
                name,
                Path(folder),
                arguments.rounds,
                arguments.seconds,
                arguments.within / 100,
                arguments.plot,
                arguments.baseline,
                arguments.count,
                tuple(sorted(set(arguments.size))),
            )
            table = Table([], [])
            try:
                table = BENCHMARKS[name].run(setting)
                report += [heading, table.markdown()]
            except SkipError as reason:
                report += [heading, f"Skipped: {reason}"]
            except (BenchError, OSError) as error:
                report += [heading, f"Failed: {error}"]
                progress(report[-1])
                status = 1
        if name in COSTS and not arguments.count:
            kept[name] = results.Result(table.figures, versions())
            if arguments.results:
                results.save(arguments.results, kept)
    if in_order := {name: kept[name] for name in COSTS if name in kept}:
        report += summarise(in_order, arguments.cost_plot)
    progress(f"done in {time.monotonic() - start:.0f} s")
    print("", *report, sep="\n\n")
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(130)
