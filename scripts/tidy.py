#!/usr/bin/env python3
"""Runs clang-tidy on FILE..., as one translation unit for each library together with its tests.

    tidy.py BUILD_FOLDER FILE...

Most of clang-tidy's time goes into the library headers, so this is many times faster than a run
for each file.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Unit:
    name: str
    sources: list[Path] = field(default_factory=list)
    options: list[tuple[str, ...]] = field(default_factory=list)

    def size(self) -> int:
        return sum(source.stat().st_size for source in self.sources)


def options_of(command: str) -> list[tuple[str, ...]]:
    """A compile command's options, each with its value, less those that name its files."""
    words = iter(shlex.split(command)[1:])
    options = [(w, next(words)) if w in {"-isystem", "-o", "-c"} else (w,) for w in words]
    return [option for option in options if option[0] not in {"-o", "-c"}]


def units_of(build: Path, files: set[Path]) -> list[Unit]:
    units: dict[str, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source in files:
            target = re.findall(r"CMakeFiles/([^/]+)\.dir/", entry["command"])[-1]
            name = target.removeprefix("rouse_").removesuffix("_test")
            unit = units.setdefault(name, Unit(name))
            if source not in unit.sources:
                unit.sources.append(source)
            unit.options += [o for o in options_of(entry["command"]) if o not in unit.options]
    return sorted(units.values(), key=Unit.size, reverse=True)


def passes(build: Path, unit: Unit) -> bool:
    # The analyzer looks into included .cpp files only if the includer's name has "UnifiedSource".
    unified = build / f"UnifiedSource-{unit.name}.cpp"
    unified.write_text(
        "".join(f'#include "{s}"  // NOLINT(bugprone-suspicious-include)\n' for s in unit.sources)
    )
    options = [word for option in unit.options for word in option]
    began = time.monotonic()
    result = subprocess.run(
        ["clang-tidy-19", "--quiet", str(unified), "--", "-fno-caret-diagnostics", *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    verdict = "passed" if result.returncode == 0 else "FAILED"
    print(f"{result.stdout}{unit.name} {verdict} in {time.monotonic() - began:.0f} s", flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1])
    sources = {Path(name).resolve() for name in sys.argv[2:] if name.endswith(".cpp")}
    units = units_of(build, sources)
    unbuilt = sources.difference(*(unit.sources for unit in units))
    for source in sorted(unbuilt):
        print(f"{source}: no target builds this file")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: passes(build, unit), units))
    return 0 if all(results) and not unbuilt else 1


if __name__ == "__main__":
    sys.exit(main())
