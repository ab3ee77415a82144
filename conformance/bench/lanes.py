"""A proxy with an origin of its own behind it, which counts the requests that got through."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from . import tls
from .cpus import on_proxy_cpus
from .nginx import origin_command, requests_served
from .processes import Server, accepts, free_port, output_of, serving
from .proxies import Command, Hop
from .report import BenchError
from .setting import Setting
from .workloads import Workload


@dataclass
class Lane:
    name: str
    hop: Hop
    proxy: Server
    asked: int = 0  # The origin counts the requests for its count too.

    def served(self) -> int:
        self.asked += 1
        return requests_served(self.hop.origin) - self.asked

    def check_answer(self) -> None:
        work, folder = self.hop.work, self.hop.setting.folder
        flag, version = ("--http1.1", "1.1")
        if work.http2:
            flag, version = ("--http2" if work.tls else "--http2-prior-knowledge", "2")
        head = folder / "head"
        curl = ["curl", "-sSk", "-m30", "--noproxy", "*", "-HHost: localhost", f"-D{head}"]
        curl += ["-w%{http_code} %{http_version}", *(f"-H{header}" for header in work.headers)]
        if work.upload:
            curl += ["-HExpect:", "--data-binary", "@-"]
        answer = output_of([*tls.wrapper(folder), *curl, flag, self.hop.url], given=work.upload)
        if answer != f"{work.body}200 {version}":
            raise BenchError(f"{self.name} did not give the body over HTTP/{version}")
        if work.grpc and "grpc-status: 0" not in head.read_text().partition("\n\n")[2]:
            raise BenchError(f"{self.name} did not give the trailers")


@contextlib.contextmanager
def running_lane(setting: Setting, work: Workload, name: str, command: Command) -> Iterator[Lane]:
    folder = setting.folder / "".join(filter(str.isalnum, name))
    folder.mkdir(exist_ok=True)
    origin = free_port()
    with serving(origin_command(folder, work, origin), folder / "origin.log", origin) as server:
        hop = Hop(replace(setting, folder=folder), work, free_port(), origin, server)
        pinned = [*on_proxy_cpus(work.cpus), *command(hop)]
        with serving(pinned, folder / f"{name}.log", hop.port) as proxy:
            proxy.wait_until("have an origin", lambda: accepts(origin))
            yield Lane(name, hop, proxy)
