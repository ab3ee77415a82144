"""What many sleeping services from the file cost: memory, and the size and time of a scrape."""

import gzip
import re
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .client import get
from .processes import Server, free_port, output_of, serving
from .report import BenchError, Table, progress, spread
from .rouse import rouse_command
from .setting import ROUSE, Setting

SERVICES = 10_000
SUMMARY = f"Memory and scrapes with {SERVICES:,} sleeping services from the file"
WORKERS = (2, 64)
SCRAPES = 4
SETTLING_S = 3  # rouse gives freed memory back after a second.


def write_config(
    setting: Setting, workers: int, ports: tuple[int, int], retention: str
) -> list[str]:
    """Gives the command that runs it."""
    return rouse_command(
        setting,
        workers=workers,
        listeners=[{"address": f"127.0.0.1:{ports[0]}"}],
        admin={"address": f"127.0.0.1:{ports[1]}"},
        services={
            f"preview-{number}": {
                "routes": [{"host": f"preview-{number}.example.com"}],
                "process": {"command": ["sleep", "1000"]},
                "scale": {"retention": retention},
            }
            for number in range(SERVICES)
        },
    )


def resident_mib(rouse: Server) -> str:
    time.sleep(SETTLING_S)
    return f"{rouse.memory_kib('Rss') / 1024:.1f}"


def peak_mib(rouse: Server) -> str:
    status = Path(f"/proc/{rouse.process.pid}/status").read_text()
    return f"{int(re.findall(r'VmHWM:.*?([0-9]+)', status)[0]) / 1024:.1f}"


def scrape(port: int, coding: str) -> tuple[bytes, float]:
    """Gives the body as it was sent, and the seconds that it took."""
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/metrics", headers={"Accept-Encoding": coding}
    )
    began = time.monotonic()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(request, timeout=60) as response:
        return response.read(), time.monotonic() - began


def stall_ms(port: int) -> float:
    """The longest wait for /healthz during a scrape. The control loop answers it."""
    longest = 0.0
    with ThreadPoolExecutor() as pool:
        scraping = pool.submit(scrape, port, "gzip")
        while not scraping.done():
            began = time.monotonic()
            get(port, "/healthz")
            longest = max(longest, time.monotonic() - began)
            time.sleep(0.002)
        scraping.result()
    return longest * 1000


def measure(setting: Setting, workers: int) -> dict[str, str]:
    progress(f"{workers} workers")
    ports = free_port(), free_port()
    admin = ports[1]
    command = write_config(setting, workers, ports, "5m")
    with serving(command, setting.folder / "rouse.log", admin) as rouse:
        get(admin, "/readyz")
        figures = {"resident after the start, MiB": resident_mib(rouse)}
        pages = [scrape(admin, "identity") for _ in range(SCRAPES)]
        figures[f"after {SCRAPES} scrapes, MiB"] = resident_mib(rouse)

        write_config(setting, workers, ports, "10m")
        for order in ("reload", "status"):
            output_of([ROUSE, order, "--admin", f"127.0.0.1:{admin}"])
        get(admin, "/v1/services?brief=true")
        figures["after a reload, `rouse status` and a dashboard's poll, MiB"] = resident_mib(rouse)
        figures["the peak of all that, MiB"] = peak_mib(rouse)

        page = pages[0][0]
        if len(re.findall(rb'state="asleep"} 1$', page, re.MULTILINE)) != SERVICES:
            raise BenchError("a scrape does not show every service asleep")
        packed, _ = scrape(admin, "gzip")
        if b"rouse_build_info" not in gzip.decompress(packed):
            raise BenchError("the compressed scrape has no metrics")
        return figures | {
            "a scrape, MB": f"{len(page) / 1e6:.1f}",
            "with gzip, MB": f"{len(packed) / 1e6:.2f}",
            "a scrape takes, ms": spread([seconds * 1000 for _, seconds in pages], 0),
            "the longest wait for the control loop during one, ms": spread(
                [stall_ms(admin) for _ in range(setting.rounds)]
            ),
        }


def run(setting: Setting) -> Table:
    columns = [measure(setting, workers) for workers in WORKERS]
    return Table(
        ["what", *(f"{workers} workers" for workers in WORKERS)],
        [[what, *(column[what] for column in columns)] for what in columns[0]],
    )
