#!/usr/bin/env python3
"""Runs clang-tidy on FILE..., as one translation unit for each library together with its tests.

    tidy.py BUILD_FOLDER FILE...

Much of clang-tidy's time goes into parsing library headers, so this is many times faster than
a run for each file.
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

TEST_FOLDERS = {"conformance", "fuzz", "simulation", "testing"}
OTHER_CHECKS = "bugprone cert concurrency cppcoreguidelines misc modernize performance readability"
ONLY_THE_ANALYZER = ",".join(f"-{group}-*" for group in OTHER_CHECKS.split())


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
            name = target.removeprefix("rouse_").removesuffix("_test").removesuffix("_testing")
            if (name, source.name) == ("simulation", "main.cpp"):
                # bugprone-exception-escape would take minutes to follow every call from there.
                name = "simulation_main"
            unit = units.setdefault(name, Unit(name))
            if source not in unit.sources:
                unit.sources.append(source)
            unit.options += [o for o in options_of(entry["command"]) if o not in unit.options]
    return sorted(units.values(), key=Unit.size, reverse=True)


@dataclass(frozen=True)
class Pass:
    name: str
    with_tests: bool
    checks: str  # Added to those of .clang-tidy.
    analyzer_steps: int  # For each function.


# Each assertion doubles the paths through a test, so every test uses up whatever steps the analyzer
# is given. It gets few where there are tests, and then looks deeper at the product alone.
PASSES = [
    Pass("all", with_tests=True, checks="", analyzer_steps=4_000),
    Pass("deep", with_tests=False, checks=ONLY_THE_ANALYZER, analyzer_steps=15_000),
]


def brief(output: str) -> str:
    """The findings, with only those notes that are about this project's files."""
    keep = re.compile(rf": (fatal error|error|warning): |^{re.escape(str(Path.cwd()))}/")
    return "".join(line for line in output.splitlines(keepends=True) if keep.search(line))


def is_for_tests(source: Path) -> bool:
    folders = source.relative_to(Path.cwd()).parts
    return source.stem.endswith("_test") or not TEST_FOLDERS.isdisjoint(folders)


def succeeds(build: Path, unit: Unit, how: Pass) -> bool:
    sources = [s for s in unit.sources if how.with_tests or not is_for_tests(s)]
    if not sources:
        return True
    # The analyzer looks into included .cpp files only if the includer's name has "UnifiedSource".
    unified = build / f"UnifiedSource-{unit.name}-{how.name}.cpp"
    unified.write_text(
        "".join(f'#include "{s}"  // NOLINT(bugprone-suspicious-include)\n' for s in sources)
    )
    command = ["clang-tidy-22", "--quiet", f"--checks={how.checks}", str(unified), "--"]
    command += ["-Xclang", "-analyzer-config", "-Xclang", f"max-nodes={how.analyzer_steps}"]
    command += [word for option in unit.options for word in option]
    began = time.monotonic()
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    verdict = "passed" if result.returncode == 0 else "FAILED"
    findings = "" if result.returncode == 0 else brief(result.stdout) + result.stderr
    seconds = time.monotonic() - began
    print(f"{findings}{unit.name} ({how.name}) {verdict} in {seconds:.0f} s", flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1])
    sources = {Path(name).resolve() for name in sys.argv[2:] if name.endswith(".cpp")}
    units = units_of(build, sources)
    unbuilt = sources.difference(*(unit.sources for unit in units))
    for source in sorted(unbuilt):
        print(f"{source}: no target builds this file")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        runs = [pool.submit(succeeds, build, unit, how) for how in PASSES for unit in units]
    return 0 if all(run.result() for run in runs) and not unbuilt else 1


if __name__ == "__main__":
    sys.exit(main())
