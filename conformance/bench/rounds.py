"""A fixed number of rounds. A machine's speed drifts, so contenders take turns."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from .report import BenchError, progress

Sample = TypeVar("Sample")


def take_turns(rounds: int, turns: Mapping[str, Callable[[], Sample]]) -> dict[str, list[Sample]]:
    samples: dict[str, list[Sample]] = {name: [] for name in turns}
    order = list(turns)
    for number in range(1, rounds + 1):
        for name in order:
            try:
                samples[name].append(turns[name]())
            except (BenchError, OSError) as error:
                raise BenchError(f"{name}: {error}") from error
        progress(f"{number}/{rounds}: " + "; ".join(f"{n}: {s[-1]}" for n, s in samples.items()))
        order.append(order.pop(0))
    return samples
