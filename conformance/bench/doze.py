"""How soon a Node server with a large heap answers: started cold, frozen, and paged out."""

import contextlib
import ctypes
import json
import os
import re
import shutil
import time
import urllib.request
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from .client import get
from .processes import Server
from .report import BenchError, SkipError, Table, progress, spread
from .rouse import running_rouse
from .setting import Setting

SUMMARY = "The first answer of a Node server with a heap of 256 MiB, after a sleep and after a doze"

# It builds its records before it listens, and each request reads one of them.
SERVER = """
const records = [];
while (process.memoryUsage().heapUsed < 256 * 2 ** 20) {
  for (let i = 0; i < 20000; i++) {
    const id = records.length;
    records.push({id, name: "record " + id, tags: [id % 7, id % 11, id % 13]});
  }
}
require("http").createServer((request, response) => {
  const record = records[Math.floor(Math.random() * records.length)];
  response.end(JSON.stringify({pid: process.pid, record}));
}).listen(process.env.PORT, "127.0.0.1");
"""
ADMIN = re.compile(r"admin.* http://127\.0\.0\.1:(\d+)")
MAPPING = re.compile(r"^([0-9a-f]+)-([0-9a-f]+) .*?^Swap: +(\d+)", re.MULTILINE | re.DOTALL)
WITHOUT_THE_RIGHT = ["setpriv", "--inh-caps=-sys_nice"] + (
    ["--bounding-set=-sys_nice"] if os.geteuid() == 0 else []
)


@dataclass(frozen=True)
class Sample:
    answer_ms: float
    resident_percent: float = 0
    cached_percent: float = 0


def kib_in(file: str, key: str) -> int:
    return int(re.findall(rf"^{key}:\s*(\d+)", Path(file).read_text(), re.MULTILINE)[0])


def empty_swap_cache(pid: int) -> None:
    """Reads a process's swapped pages and pages them out again. Being clean, they then go."""
    process_madvise, page_out = 440, 21
    libc = ctypes.CDLL(None)
    smaps = Path(f"/proc/{pid}/smaps").read_text()
    with (
        os.fdopen(os.pidfd_open(pid), "rb", buffering=0) as handle,
        Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory,
    ):
        for first, end, swapped in MAPPING.findall(smaps):
            start, size = int(first, 16), int(end, 16) - int(first, 16)
            if int(swapped) > 0 and size <= 2**29:  # Larger ones are reserves, nearly empty.
                os.pread(memory.fileno(), size, start)
                span = (ctypes.c_size_t * 2)(start, size)
                libc.syscall(process_madvise, handle.fileno(), span, 1, page_out, 0)


@dataclass(frozen=True)
class Stage:
    rouse: Server
    port: int

    def admin(self, action: str = "") -> str:
        port = ADMIN.findall(self.rouse.log.read_text())[0]
        url = f"http://127.0.0.1:{port}/v1/services/node{action}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(url, b"" if action else None, timeout=60) as answer:
            return str(answer.read().decode())

    def wait_for_state(self, state: str) -> None:
        self.rouse.wait_until(f"get {state}", lambda: json.loads(self.admin())["state"] == state)

    def ask(self) -> tuple[float, int]:
        """The time to the answer, on a new connection, and the process that gave it."""
        began = time.monotonic()
        body = get(self.port, host="node")
        return (time.monotonic() - began) * 1000, json.loads(body)["pid"]

    def cold(self) -> Sample:
        self.admin("/sleep")
        self.wait_for_state("asleep")
        return Sample(self.ask()[0])

    def dozed(self, *, from_disk: bool = False) -> Sample:
        pid = self.ask()[1]
        status = f"/proc/{pid}/status"
        cached = kib_in("/proc/meminfo", "SwapCached")
        self.wait_for_state("dozing")
        resident = -1
        while resident != (resident := kib_in(status, "RssAnon")):
            time.sleep(1)
        if from_disk:
            empty_swap_cache(pid)
            time.sleep(1)
            resident = kib_in(status, "RssAnon")
        total = resident + kib_in(status, "VmSwap")
        cached = max(0, kib_in("/proc/meminfo", "SwapCached") - cached)
        answer_ms, answerer = self.ask()
        if answerer != pid:
            raise BenchError("the server was started afresh, and not resumed")
        return Sample(answer_ms, 100 * resident / total, 100 * cached / total)


@contextlib.contextmanager
def staged(setting: Setting, name: str, wrapper: Sequence[str] = ()) -> Iterator[Stage]:
    folder = setting.folder / name
    folder.mkdir()
    node = {"process": {"command": ["node", "-e", SERVER]}, "doze": {"after": "1s"}, "busy": False}
    with running_rouse(replace(setting, folder=folder), {"node": node}, wrapper) as (rouse, port):
        yield Stage(rouse, port)


def row(name: str, samples: Sequence[Sample], cold: Sequence[Sample]) -> list[str]:
    times = [each.answer_ms for each in samples]
    if samples is cold:
        return [name, spread(times), "", "", ""]
    return [
        name,
        spread(times),
        f"{median(each.answer_ms for each in cold) / median(times):.0f}",
        spread([each.resident_percent for each in samples]),
        spread([each.cached_percent for each in samples]),
    ]


def run(setting: Setting) -> Table:
    if not shutil.which("node"):
        raise SkipError("it needs Node.js")
    unpaged = "" if kib_in("/proc/meminfo", "SwapTotal") else "this machine has no swap"
    cold, frozen, paged, on_disk = [], [], [], []
    with (
        staged(setting, "frozen", WITHOUT_THE_RIGHT) as freezing,
        staged(setting, "paged") as paging,
    ):
        for number in range(1, setting.rounds + 1):
            cold.append(freezing.cold())
            frozen.append(freezing.dozed())
            if not unpaged:
                paging.cold()
                paged.append(paging.dozed())
                paging.cold()
                on_disk.append(paging.dozed(from_disk=True))
                unpaged = "rouse lacks CAP_SYS_NICE" if "CAP_SYS_NICE" in paging.admin() else ""
            progress(f"{number}/{setting.rounds}: frozen, {frozen[-1].answer_ms:.1f} ms")
    swapped = (
        [["paged out", f"not measured: {unpaged}", "", "", ""]]
        if unpaged
        else [row("paged out", paged, cold), row("only on disk", on_disk, cold)]
    )
    return Table(
        [
            "the server was",
            "first answer, ms",
            "times sooner than cold",
            "anonymous memory resident, %",
            "and in the swap cache, %",
        ],
        [row("stopped", cold, cold), row("frozen", frozen, cold), *swapped],
    )
