"""A file of the figures so far, so that a run can be made in pieces."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .intervals import Interval
from .report import BenchError, Figure, Ratio

VERSION = 1


@dataclass(frozen=True)
class Result:
    figures: Sequence[Figure | Ratio]  # None, if the benchmark failed or was skipped.
    programs: str  # What was measured.


def read_figure(fields: dict[str, Any]) -> Figure | Ratio:
    if "interval" not in fields:
        return Figure(**fields)
    return Ratio(interval=Interval(**fields.pop("interval")), **fields)


def load(file: Path) -> dict[str, Result]:
    if not file.exists():
        return {}
    try:
        stored = json.loads(file.read_text())
        if stored["version"] != VERSION:
            raise BenchError(f"{file} has results of version {stored['version']}, not {VERSION}")
        return {
            name: Result([read_figure(each) for each in result["figures"]], result["programs"])
            for name, result in stored["results"].items()
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise BenchError(f"{file} is not a file of results: {error!r}") from error


def save(file: Path, results: Mapping[str, Result]) -> None:
    stored = {"version": VERSION, "results": {n: asdict(each) for n, each in results.items()}}
    draft = file.with_name(f"{file.name}.new")
    draft.write_text(json.dumps(stored, indent=1))
    draft.replace(file)
