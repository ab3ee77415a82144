"""What intercepted Services cost the chart's two replicas, and their callers.

One Service has a pod that can run. Each of the others has a Deployment at zero.
"""

import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from ipaddress import IPv4Network

from .api import Api, calling_api
from .client import get
from .cluster import IMAGE, SLOW_APP, Cluster, running_cluster
from .processes import output_of, wait_for
from .report import BenchError, Table, progress, spread
from .rouse import time_of
from .setting import ROOT, ROUSE, Setting
from .slices import Slices

SUMMARY = "A first call, memory, idle cost and a rolling update, with many intercepted Services"

SERVICES = 1000
NAMESPACES = 50
MORE_ADDRESSES = IPv4Network("10.97.0.0/20")  # The test cluster has too few of its own.
IDLE_S = 20
SETTLING_S = 5  # The replicas strike those that have gone from their record.
ADMIN_PORT = 9901
COUNTS: dict[str, tuple[str, dict[str, object]]] = {  # By flow schema.
    "rouse-lease": ("for the Lease", {"resources": ["leases"]}),
    "rouse-watch": ("to renew a watch", {"verbs": ["watch"]}),
    "rouse": ("for anything else", {}),
}
REPLICAS = "/api/v1/namespaces/rouse/pods?labelSelector=app.kubernetes.io/component%3Dproxy"


def install_chart(cluster: Cluster, setting: Setting) -> None:
    progress("installing the chart")
    archive = str(setting.folder / "rouse.tar")
    output_of([str(ROOT / "dev"), "image", "--binary", ROUSE, "--output", archive])
    output_of([*cluster.script, "load-image", archive])
    helm = [*cluster.inside, "helm", "--namespace=rouse"]
    image = "--set=image.repository=localhost/rouse,image.tag=dev,image.pullPolicy=Never"
    output_of([*helm, "install", "rouse", str(ROOT / "deploy/chart"), "--create-namespace", image])
    await_rollout(cluster)


def await_rollout(cluster: Cluster) -> None:
    cluster.kubectl("--namespace=rouse", "rollout", "status", "deployment/rouse", "--timeout=5m")


def create_app(api: Api, namespace: str, name: str, address: str = "") -> None:
    labels = {"app": name}
    app = {"name": "app", "image": IMAGE, "imagePullPolicy": "Never"} | SLOW_APP
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [app]}}
    deployment = {"replicas": 0, "selector": {"matchLabels": labels}, "template": pod}
    api.create(f"/apis/apps/v1/namespaces/{namespace}/deployments", name, spec=deployment)
    service = {
        "clusterIP": address,
        "selector": labels | {"rouse/intercept": "true"},
        "ports": [{"name": "http", "port": 80, "targetPort": 8080}],
    }
    annotations = {"rouse/scale.retention": "2s", "rouse/busy": "false"}
    metadata = {"name": name, "annotations": annotations}
    api.create(f"/api/v1/namespaces/{namespace}/services", name, metadata=metadata, spec=service)


def metric(address: str, name: str) -> float:
    text = get(ADMIN_PORT, "/metrics", address=address).decode()
    return float(re.findall(rf"^{name} (\S+)$", text, re.MULTILINE)[0])


@dataclass(frozen=True)
class Release:
    cluster: Cluster
    api: Api
    slices: Slices

    def replicas(self) -> frozenset[str]:
        """The addresses of those that still run."""
        pods = json.loads(self.api.call("GET", REPLICAS))["items"]
        return frozenset(
            each["status"]["podIP"] for each in pods if each["status"]["phase"] == "Running"
        )

    def await_slices(self, count: int) -> None:
        wait_for("the slices", lambda: self.slices.count_listing(self.replicas()) == count, 0.5)

    def grow(self) -> None:
        progress(f"creating {SERVICES:,} Services")
        spec = {"cidrs": [str(MORE_ADDRESSES)]}
        self.api.create("/apis/networking.k8s.io/v1/servicecidrs", "more", spec=spec)
        self.cluster.kubectl("wait", "--for=condition=Ready", "servicecidr/more")
        for number in range(NAMESPACES):
            self.api.create("/api/v1/namespaces", f"team-{number}")
        for number in range(1, SERVICES):
            address = str(MORE_ADDRESSES[number])
            create_app(self.api, f"team-{number % NAMESPACES}", f"app-{number}", address)
        self.await_slices(SERVICES)

        def settled() -> bool:
            deployments = json.loads(self.api.call("GET", "/apis/apps/v1/deployments"))["items"]
            return all("observedGeneration" in each["status"] for each in deployments)

        wait_for("Kubernetes' controllers", settled, 3)

    def time_first_calls(self, rounds: int) -> str:
        service = json.loads(self.api.call("GET", "/api/v1/namespaces/default/services/api"))
        lags_ms = []
        for turn in range(1, rounds + 1):
            time.sleep(random.random())  # Out of step with the kubelet's own second.
            get(80, address=service["spec"]["clusterIP"])
            answered = time.monotonic_ns()
            journal = self.cluster.kubectl("logs", "deployment/api")
            lags_ms.append((answered - time_of("ready", journal)) / 1e6)
            progress(f"{turn}/{rounds}: first call: {lags_ms[-1]:.1f} ms")
            self.cluster.kubectl("wait", "--for=delete", "pod", "--all", "--timeout=60s")
        return spread(lags_ms)

    def largest_resident_mib(self) -> str:
        most = max(metric(each, "process_resident_memory_bytes") for each in self.replicas())
        return f"{most / 2**20:.1f}"

    def requests_while_idle(self) -> dict[str, int]:
        progress("idling")
        time.sleep(SETTLING_S)
        before = {name: self.api.requests_counted(name) for name in COUNTS}
        time.sleep(IDLE_S)
        return {name: self.api.requests_counted(name) - before[name] for name in COUNTS}

    def update(self) -> None:
        """Ends when the old replicas have gone, and every slice lists just the new ones."""
        old = self.replicas()
        self.cluster.kubectl("--namespace=rouse", "rollout", "restart", "deployment/rouse")
        await_rollout(self.cluster)
        wait_for("the old replicas to end", lambda: old.isdisjoint(self.replicas()), 0.5)
        self.await_slices(SERVICES)

    def time_update(self) -> float:
        progress("updating rouse")
        stranded: set[str] = set()
        began = time.monotonic()
        with ThreadPoolExecutor() as pool:
            update = pool.submit(self.update)
            while not update.done():
                stranded |= self.slices.stranded()
                time.sleep(0.1)
            update.result()
        took = time.monotonic() - began
        if stranded:
            raise BenchError(f"in an update of {took:.0f} s, {len(stranded)} slices had no replica")
        return took


def run(setting: Setting) -> Table:
    rows = []

    def note(what: str, figure: str) -> None:
        progress(f"{what}: {figure}")
        rows.append([what, figure])

    with running_cluster(setting) as cluster, calling_api(cluster, setting) as api:
        for name, (_, only) in COUNTS.items():
            api.count_requests(name, "rouse", only)
        create_app(api, "default", "api")
        install_chart(cluster, setting)
        release = Release(cluster, api, Slices(api))
        release.await_slices(1)
        note("the larger replica with 1 Service, resident MiB", release.largest_resident_mib())
        release.grow()
        note(
            "from when the pod could answer until a first call's answer, ms",
            release.time_first_calls(setting.rounds),
        )
        note("the larger replica, resident MiB", release.largest_resident_mib())
        note("a rolling update of rouse, s", f"{release.time_update():.0f}")
        for name, count in release.requests_while_idle().items():
            note(f"API requests of both replicas in {IDLE_S} idle s {COUNTS[name][0]}", str(count))
        note("the larger replica after the update, resident MiB", release.largest_resident_mib())
    return Table([f"with {SERVICES:,} Services", "measured"], rows)
