"""How soon a client is answered by a pod that starts on the test cluster.

The pod and the client read the same monotonic clock, since both run on this machine.
"""

import contextlib
import json
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from .processes import output_of
from .report import SkipError, Table, progress, spread
from .rouse import running_rouse, time_of
from .setting import BACKEND, ROOT, Setting

SUMMARY = "From the first answer that a pod could give until the client has its answer"

SCRIPT = ROOT / "conformance/cluster/cluster.sh"
IMAGE = "localhost/test-backend:bench"
APP_START_MS = 2000
PROBE_PERIOD_S = 10
SLOW_APP = {
    "args": ["--bind", "0.0.0.0", "--listen-delay", str(APP_START_MS), "--journal", "-"],
    "readinessProbe": {"httpGet": {"port": 8080}, "periodSeconds": PROBE_PERIOD_S},
}
DIRECT = {"direct": True, "kubelet": False}  # Each workload's `ready.direct`.


class Cluster:
    def __init__(self, state: Path) -> None:
        self.state = state
        self.script = ["env", f"CLUSTER_STATE={state}", str(SCRIPT)]
        self.inside = [*self.script, "exec"]

    def kubectl(self, *arguments: str, given: str = "") -> str:
        return output_of([*self.inside, "kubectl", *arguments], given)


@contextlib.contextmanager
def running_cluster(setting: Setting) -> Iterator[Cluster]:
    cluster = Cluster(setting.folder / "cluster")
    check = subprocess.run([*cluster.script, "check"], capture_output=True, text=True, check=False)
    if check.returncode != 0:
        raise SkipError(check.stderr.strip())
    image = setting.folder / "image"
    image.mkdir()
    shutil.copy(BACKEND, image)
    try:
        progress("starting the cluster")
        output_of([*cluster.script, "up", "full"])
        output_of([*cluster.script, "load-image", IMAGE, str(image), "/test_backend"])
        yield cluster
    finally:
        output_of([*cluster.script, "down"])


def manifest(name: str, container: Mapping[str, object], **pod: object) -> str:
    """A Service and a Deployment at zero, whose pods run the test backend."""
    labels = {"app": name}
    app: dict[str, object] = {"name": "app", "image": IMAGE, "imagePullPolicy": "Never"}
    pod["containers"] = [app | dict(container)]
    deployment = {
        "replicas": 0,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    service = {"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]}
    return "\n".join(
        json.dumps({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
        for version, kind, spec in [
            ("apps/v1", "Deployment", deployment),
            ("v1", "Service", service),
        ]
    )


def time_wake(cluster: Cluster, port: int, name: str) -> float:
    client = [sys.executable, "-m", f"{__package__}.client", str(port), name]
    answered = int(output_of([*cluster.inside, *client]))
    journal = cluster.kubectl("logs", f"deployment/{name}")
    cluster.kubectl("wait", "--for=delete", "pod", f"--selector=app={name}", "--timeout=60s")
    return (answered - time_of("ready", journal)) / 1e6


def run(setting: Setting) -> Table:
    services = {
        name: {
            "kubernetes": {},
            "ready": {"direct": direct},
            "scale": {"retention": "3s"},
            "busy": False,
        }
        for name, direct in DIRECT.items()
    }
    lags: dict[str, list[float]] = {name: [] for name in DIRECT}
    with running_cluster(setting) as cluster:
        for name in DIRECT:
            cluster.kubectl("apply", "--filename=-", given=manifest(name, SLOW_APP))
        with running_rouse(setting, services, cluster.inside) as (_, port):
            # A kubelet younger than a probe's period delays first probes at random.
            time.sleep(PROBE_PERIOD_S)
            for turn in range(1, setting.rounds + 1):
                for name, samples in lags.items():
                    time.sleep(random.random())  # Out of step with the kubelet's own second.
                    samples.append(time_wake(cluster, port, name))
                    progress(f"{turn}/{setting.rounds}: {name}: {samples[-1]:.1f} ms")
    return Table(
        ["app's start", "probe period", "`ready.direct`", "wakes", "until the answer, ms"],
        [
            [
                f"{APP_START_MS / 1000:g} s",
                f"{PROBE_PERIOD_S} s",
                json.dumps(DIRECT[name]),
                str(len(samples)),
                spread(samples),
            ]
            for name, samples in lags.items()
        ],
    )
