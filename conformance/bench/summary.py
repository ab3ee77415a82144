"""The end of a run: every figure in one table, and a plot of those that are ratios."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from .ratio_plot import draw_ratios
from .report import Ratio, Table, progress, spread
from .results import Result

HEADER = ["benchmark", "what", "rouse", "against", "samples"]


def rows(name: str, result: Result) -> Iterator[list[str]]:
    if not result.figures:
        yield [f"`{name}`", "failed or skipped", "", "", ""]
    for figure in result.figures:
        if isinstance(figure, Ratio):
            cells = [figure.interval, figure.against, figure.samples]
        else:
            cells = [f"{spread(figure.samples, 2)} {figure.unit}", "", len(figure.samples)]
        yield [f"`{name}`", figure.what, *map(str, cells)]


def summarise(results: Mapping[str, Result], plot: Path) -> list[str]:
    """Gives paragraphs of Markdown."""
    ratios = [(n, each) for n in results for each in results[n].figures if isinstance(each, Ratio)]
    if ratios:
        plot.write_text(draw_ratios(ratios))
        progress(f"the plot is in {plot}")
    body = [row for name, result in results.items() for row in rows(name, result)]
    used = [column for column in zip(HEADER, *body, strict=True) if any(column[1:])]
    header, *lines = zip(*used, strict=True)
    measured: dict[str, list[str]] = {}
    for name, result in results.items():
        measured.setdefault(result.programs, []).append(name)
    return [
        "### Summary",
        "A ratio is of CPU time per request unless its row says otherwise, with its 95% confidence "
        "interval in brackets. The other proxy is the best one for that row.",
        Table(header, lines).markdown(),
        *(f"Versions for {', '.join(names)}: {programs}." for programs, names in measured.items()),
    ]
