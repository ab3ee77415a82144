"""Samples contenders side by side until their ratios are known well enough. Lower is better."""

import time
from collections.abc import Callable, Mapping, Sequence

from .intervals import Interval, ratio, ratio_to_best
from .report import BenchError, Ratio, progress
from .setting import Setting

LEAST_SAMPLES = 3  # For any verdict. The time limit gives way to it.
# A few samples can agree by luck, and to stop at that would give too narrow an interval.
LEAST_TO_STOP_EARLY = 12
DROP_RISK = 0.005  # Small, since the question is asked after every sample.
MOST_SPOILT = 10

# Measures those named once, side by side. It gives nothing if the sample was spoilt.
Sampler = Callable[[Sequence[str]], Mapping[str, float]]


class Race:
    """The subject is compared with the best of the rivals."""

    def __init__(self, subject: str, rivals: Sequence[str]) -> None:
        self.subject = subject
        self.rivals = list(rivals)  # Those that may yet be the best.
        self.samples: dict[str, list[float]] = {name: [] for name in (subject, *rivals)}

    @property
    def count(self) -> int:
        return len(self.samples[self.subject])

    def add(self, sample: Mapping[str, float]) -> None:
        for name, value in sample.items():
            self.samples[name].append(value)
        if self.count >= LEAST_SAMPLES:
            best = self.samples[self.best_rival()]
            self.rivals = [
                name for name in self.rivals if ratio(self.samples[name], best, DROP_RISK).low <= 1
            ]

    def against(self, rival: str) -> Interval:
        return ratio(self.samples[self.subject], self.samples[rival])

    def best_rival(self) -> str:
        return max(self.rivals, key=lambda name: self.against(name).middle)

    def interval(self) -> Interval:
        rivals = [self.samples[name] for name in self.rivals]
        return ratio_to_best(self.samples[self.subject], rivals)

    def is_within(self, margin: float) -> bool:
        """Only the width counts. To stop at a pleasing ratio would bias it."""
        return self.count >= LEAST_TO_STOP_EARLY and self.interval().margin <= margin

    def figure(self, what: str) -> Ratio:
        return Ratio(what, self.interval(), self.best_rival(), self.count)

    def run(self, setting: Setting, sampler: Sampler) -> None:
        deadline = time.monotonic() + setting.seconds
        spoilt = 0
        while self.count < LEAST_SAMPLES or (
            time.monotonic() < deadline and not self.is_within(setting.margin)
        ):
            if sample := sampler([self.subject, *self.rivals]):
                self.add(sample)
                progress(f"{self.count}: " + "; ".join(f"{n} {v:.2f}" for n, v in sample.items()))
            elif (spoilt := spoilt + 1) > MOST_SPOILT:
                raise BenchError("the machine is too busy")
