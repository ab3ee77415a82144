"""Progress on standard error, and results as Markdown."""

import os
import platform
import re
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .intervals import Interval


class SkipError(Exception):
    """This machine cannot run the benchmark."""


class BenchError(Exception):
    """The benchmark went wrong, so its figures would mean nothing."""


@dataclass(frozen=True)
class Figure:
    """A row of the summary: one sample for each round."""

    what: str
    samples: Sequence[float]
    unit: str


@dataclass(frozen=True)
class Ratio:
    """A row of the summary and of its plot."""

    what: str
    interval: Interval
    against: str
    samples: int


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Sequence[Figure | Ratio] = ()

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def spread(samples: Sequence[float], decimals: int = 1) -> str:
    """The median, and the range in brackets."""
    form = f".{decimals}f"
    return f"{statistics.median(samples):{form}} ({min(samples):{form}} to {max(samples):{form}})"


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"Linux {platform.release()}, load average {os.getloadavg()[0]:.1f} at the start. "
        "A ratio has its 95% confidence interval in brackets. Any other figure is the median, with "
        "the range in brackets."
    )
