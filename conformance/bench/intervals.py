"""Confidence intervals for ratios of paired samples."""

import bisect
import functools
import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# That the truth lies beyond one given end of an interval. For 95% it would be 0.025, but a run that
# stops when its interval is narrow tends to stop on a lucky streak, and the rest pays for that.
RISK = 0.015
TRIMMED = 0.2  # The share of the samples that is left out at each end.
STEPS = 20_000


@dataclass(frozen=True)
class Interval:
    middle: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        """Half of the width, as a share: 0.02 is about 2% either way."""
        return math.log(self.high / self.low) / 2

    def __str__(self) -> str:
        return f"{self.middle:.3f} ({self.low:.3f} to {self.high:.3f})"


@functools.cache
def student_t(risk: float, freedom: int) -> float:
    """The value that Student's t exceeds with the probability `risk`."""
    # With t = sqrt(freedom) * tan(angle), the angle's density is a power of its cosine.
    step = math.pi / 2 / STEPS
    density = (math.cos((n + 0.5) * step) ** (freedom - 1) for n in range(STEPS))
    areas = list(itertools.accumulate(density))
    angle = (bisect.bisect(areas, (1 - 2 * risk) * areas[-1]) + 0.5) * step
    return math.sqrt(freedom) * math.tan(angle)


def ratio(ours: Sequence[float], theirs: Sequence[float], risk: float = RISK) -> Interval:
    """The trimmed mean of the pairs' log ratios, with Tukey and McLaughlin's interval.

    It needs two pairs. A series that has ended early is paired with the start of the other.
    """
    logs = sorted(math.log(a / b) for a, b in zip(ours, theirs, strict=False))
    cut = int(TRIMMED * len(logs))
    kept = logs[cut : len(logs) - cut]
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    centre = statistics.fmean(winsorized)
    squares = sum((each - centre) ** 2 for each in winsorized)
    margin = student_t(risk, len(kept) - 1) * math.sqrt(squares / len(kept) / (len(kept) - 1))
    middle = statistics.fmean(kept)
    return Interval(math.exp(middle), math.exp(middle - margin), math.exp(middle + margin))


def ratio_to_best(ours: Sequence[float], rivals: Sequence[Sequence[float]]) -> Interval:
    """Against whichever rival is truly the lowest, which the samples may not show.

    The upper end holds if that one rival's does. The lower end could be lifted by any rival's
    luck, so they share its risk.
    """
    each = [ratio(ours, theirs) for theirs in rivals]
    return Interval(
        max(interval.middle for interval in each),
        max(ratio(ours, theirs, RISK / len(rivals)).low for theirs in rivals),
        max(interval.high for interval in each),
    )
