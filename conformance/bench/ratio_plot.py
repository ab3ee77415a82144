"""Ratios as an SVG: a row for each, with its confidence interval."""

import math
from collections.abc import Iterator, Sequence

from .intervals import Interval
from .plot import document, label
from .report import Ratio

WIDTH = 940
NAMES, LEFT, RIGHT = 16, 460, WIDTH - 170
TOP = 62
ROW_HEIGHT = 24
AXIS_HEIGHT = 50
LEAST, MOST = 0.4, 1.4  # Fixed, so that plots compare and one wide interval squeezes no other row.
TICK = 0.2

STYLE = """
.name { fill: var(--ink); }
.even { stroke: var(--faint); }
.interval { stroke: var(--line); stroke-width: 4; opacity: 0.5; }
.middle, .value { fill: var(--line); }
"""


def x_of(ratio: float) -> float:
    share = (min(max(ratio, LEAST), MOST) - LEAST) / (MOST - LEAST)
    return round(LEFT + (RIGHT - LEFT) * share, 1)


def draw_interval(interval: Interval, y: int) -> Iterator[str]:
    yield f'<path class="interval" d="M{x_of(interval.low)} {y}H{x_of(interval.high)}"/>'
    if interval.low < LEAST:
        yield label(LEFT - 6, y + 4, "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}", "end")
    if interval.high > MOST:
        yield label(RIGHT + 6, y + 4, "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}")
    yield f'<circle class="middle" cx="{x_of(interval.middle)}" cy="{y}" r="3"/>'


def draw_row(name: str, figure: Ratio, y: int) -> Iterator[str]:
    yield label(NAMES, y + 4, name, style="name")
    yield label(NAMES + 80, y + 4, figure.what)
    yield from draw_interval(figure.interval, y)
    yield label(RIGHT + 48, y + 4, f"{figure.interval.middle:.2f}", "end", "value")
    yield label(RIGHT + 64, y + 4, figure.against)


def draw_ratios(figures: Sequence[tuple[str, Ratio]]) -> str:
    top, bottom = TOP - ROW_HEIGHT // 2, TOP + ROW_HEIGHT * len(figures) - ROW_HEIGHT // 2
    parts = [
        label(NAMES, 28, "What rouse costs, as a ratio; lower is better", style="title"),
        label(RIGHT + 64, 28, "against"),
    ]
    for tick in range(round(LEAST / TICK), round(MOST / TICK) + 1):
        ratio = tick * TICK
        style = "even" if math.isclose(ratio, 1) else "grid"
        parts.append(f'<path class="{style}" d="M{x_of(ratio)} {top}V{bottom}"/>')
        parts.append(label(x_of(ratio), bottom + 18, f"{ratio:.1f}", "middle"))
    parts.append(label((LEFT + RIGHT) / 2, bottom + 37, "with 95% confidence intervals", "middle"))
    for row, (name, figure) in enumerate(figures):
        parts += draw_row(name, figure, TOP + ROW_HEIGHT * row)
    return document("What rouse costs, as ratios", parts, WIDTH, bottom + AXIS_HEIGHT, STYLE)
