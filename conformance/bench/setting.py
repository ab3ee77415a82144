"""What every benchmark is given."""

import os
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ROUSE = os.environ.get("ROUSE_UNDER_TEST", str(ROOT / "build/release/rouse"))
BACKEND = str(ROOT / "build/release/test_backend")


@dataclass(frozen=True)
class Setting:
    name: str  # Of the benchmark.
    folder: Path  # Empty, and removed afterwards.
    rounds: int  # For a figure that is no ratio.
    seconds: float  # The time limit for a ratio.
    margin: float  # A ratio is done once it is known to within this share.
    plot: Path
    baseline: Path | None  # An older rouse, which takes the place of a ratio's other side.
    count: bool  # Instructions and system calls, in place of CPU time.
    sizes: tuple[int, ...] = ()  # Ascending, in place of a benchmark's own numbers of objects.
