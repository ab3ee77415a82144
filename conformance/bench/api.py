"""Direct calls to the test cluster's API server, and a control plane without nodes."""

import contextlib
import ctypes
import http.client
import json
import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from .cluster import Cluster
from .processes import accepts, free_port, output_of, running
from .report import BenchError, SkipError, progress
from .setting import Setting

CLONE_NEWNET = 0x40000000


@dataclass(frozen=True)
class Api:
    port: int
    authority: Path

    def call(self, method: str, path: str, body: Mapping[str, object] | None = None) -> str:
        with contextlib.closing(
            http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        ) as client:
            client.request(
                method,
                path,
                json.dumps(body) if body else None,
                {"Content-Type": "application/json"},
            )
            response = client.getresponse()
            text = response.read().decode()
        if response.status >= http.client.MULTIPLE_CHOICES:
            raise BenchError(f"{method} {path} gave {response.status}: {text[:500]}")
        return text

    def create(self, path: str, name: str, **members: object) -> None:
        self.call("POST", path, {"metadata": {"name": name}} | members)

    def count_requests(self, name: str, namespace: str, only: Mapping[str, object] = {}) -> None:
        """Has the server count those of the account `rouse` apart, by a flow schema.

        `only` narrows its rule, and takes those requests away from a schema without.
        """
        account = {"name": "rouse", "namespace": namespace}
        everything: dict[str, object] = {
            key: ["*"] for key in ["verbs", "apiGroups", "resources", "namespaces"]
        }
        rule: dict[str, object] = {
            "subjects": [{"kind": "ServiceAccount", "serviceAccount": account}],
            "resourceRules": [everything | dict(only, clusterScope=True)],
        }
        if not only:
            rule["nonResourceRules"] = [{"verbs": ["*"], "nonResourceURLs": ["*"]}]
        spec = {
            "priorityLevelConfiguration": {"name": "workload-low"},
            "matchingPrecedence": 900 if only else 1000,
            "rules": [rule],
        }
        self.create("/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas", name, spec=spec)

    def requests_counted(self, name: str) -> int:
        series = (
            rf'^apiserver_flowcontrol_dispatched_requests_total\{{flow_schema="{name}".* (\d+)$'
        )
        counts = re.findall(series, self.call("GET", "/metrics"), re.MULTILINE)
        if not counts:
            raise BenchError(f"the API server has counted no request under {name}")
        return sum(map(int, counts))


def join_network(descriptor: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, CLONE_NEWNET) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextlib.contextmanager
def within_network(path: str) -> Iterator[None]:
    with Path("/proc/self/ns/net").open("rb") as own, Path(path).open("rb") as other:
        join_network(other.fileno())
        try:
            yield
        finally:
            join_network(own.fileno())


@contextlib.contextmanager
def calling_api(cluster: Cluster, setting: Setting) -> Iterator[Api]:
    """Meanwhile this process, and those that it starts, are in the cluster's network."""
    with within_network(output_of([*cluster.script, "network"]).strip()):
        port = free_port()
        command = [*cluster.inside, "kubectl", "proxy", f"--port={port}"]
        with running(command, setting.folder / "kubectl.log") as proxy:
            proxy.wait_until("listen", lambda: accepts(port))
            yield Api(port, cluster.state / "run/pki/ca.crt")


@contextlib.contextmanager
def running_control_plane(setting: Setting) -> Iterator[Api]:
    cluster = Cluster(setting.folder / "cluster")
    check = subprocess.run([*cluster.script, "check"], capture_output=True, text=True, check=False)
    if check.returncode != 0:
        raise SkipError(check.stderr.strip())
    try:
        progress("starting the control plane")
        output_of([*cluster.script, "up", "control-plane"])
        with calling_api(cluster, setting) as api:
            yield api
    finally:
        output_of([*cluster.script, "down"])
