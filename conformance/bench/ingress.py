"""What sleeping services cost the Ingress controller.

Each has a Deployment at zero, a Service, an annotated Ingress and a TLS Secret. rouse follows the
Secrets only in the row in which it has a TLS listener.
"""

import contextlib
import http.client
import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from .api import Api, running_control_plane
from .client import get
from .processes import Server, free_port, output_of, running, wait_for
from .report import BenchError, Table, progress, spread
from .rouse import rouse_command
from .setting import Setting

SUMMARY = "Memory, idle cost and the time to follow a change, with many sleeping Ingresses"

ROWS = [(100, False), (1000, False), (1000, True)]  # Services, and whether with TLS.
IDLE_S = 20

CORE = "/api/v1/namespaces/default"
APPS = "/apis/apps/v1/namespaces/default"
INGRESSES = "/apis/networking.k8s.io/v1/namespaces/default/ingresses"
SLICES = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices"


def status_of(port: int, path: str, host: str = "localhost") -> int | None:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as client:
        try:
            client.request("GET", path, headers={"Host": host})
        except ConnectionRefusedError:
            return None
        return client.getresponse().status


def create_account(api: Api, folder: Path) -> Path:
    """Gives its kubeconfig."""
    account = {"name": "rouse", "namespace": "default"}
    api.create(f"{CORE}/serviceaccounts", "rouse")
    api.create(
        "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
        "rouse",
        roleRef={"kind": "ClusterRole", "name": "cluster-admin"},
        subjects=[{"kind": "ServiceAccount"} | account],
    )
    api.count_requests("rouse", "default")
    grant = json.loads(api.call("POST", f"{CORE}/serviceaccounts/rouse/token", {"spec": {}}))
    server = {"server": "https://127.0.0.1:6443", "certificate-authority": str(api.authority)}
    kubeconfig = {
        "current-context": "bench",
        "contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "rouse"}}],
        "clusters": [{"name": "bench", "cluster": server}],
        "users": [{"name": "rouse", "user": {"token": grant["status"]["token"]}}],
    }
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    return folder / "kubeconfig"


def create_key_pair(folder: Path) -> dict[str, str]:
    files = {"cert": str(folder / "own.pem"), "key": str(folder / "own.key")}
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj"]
    output_of([*command, "/CN=localhost", "-out", files["cert"], "-keyout", files["key"]])
    certificate = output_of([*command[:3], "-key", files["key"], "-subj", "/CN=*.bench.test"])
    return {"tls.crt": certificate, "tls.key": Path(files["key"]).read_text()}


def create_workload(api: Api, name: str) -> None:
    labels = {"app": name}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    deployment = {"replicas": 0, "selector": {"matchLabels": labels}, "template": pod}
    api.create(f"{APPS}/deployments", name, spec=deployment)
    # The test cluster has too few addresses to give each one.
    service = {"clusterIP": "None", "selector": labels, "ports": [{"port": 80}]}
    api.create(f"{CORE}/services", name, spec=service)


def create_ingress(api: Api, name: str, service: str, annotations: Mapping[str, str]) -> None:
    host = f"{name}.bench.test"
    backend = {"service": {"name": service, "port": {"number": 80}}}
    paths = [{"path": "/", "pathType": "Prefix", "backend": backend}]
    spec = {
        "ingressClassName": "rouse",
        "tls": [{"hosts": [host], "secretName": service}],
        "rules": [{"host": host, "http": {"paths": paths}}],
    }
    api.create(INGRESSES, name, metadata={"name": name, "annotations": annotations}, spec=spec)


def grow(api: Api, numbers: range, key_pair: Mapping[str, str]) -> None:
    progress(f"creating {len(numbers)} services")
    for number in numbers:
        name = f"app-{number}"
        create_workload(api, name)
        api.create(f"{CORE}/secrets", name, type="kubernetes.io/tls", stringData=key_pair)
        create_ingress(api, name, name, {"rouse/scale.retention": f"{number + 1}m"})

    def settled() -> bool:
        deployments = json.loads(api.call("GET", f"{APPS}/deployments"))["items"]
        slices = json.loads(api.call("GET", SLICES))["items"]
        observed = all("observedGeneration" in each["status"] for each in deployments)
        return observed and len(slices) >= len(deployments)

    wait_for("Kubernetes' controllers", settled, 3)


@dataclass(frozen=True)
class Controller:
    server: Server
    port: int
    admin_port: int
    ready_s: float

    def resident_mib(self) -> float:
        status = Path(f"/proc/{self.server.process.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024


@contextlib.contextmanager
def running_controller(setting: Setting, kubeconfig: Path, tls: bool) -> Iterator[Controller]:
    port, admin_port = free_port(), free_port()
    listeners: list[dict[str, object]] = [{"address": f"127.0.0.1:{port}"}]
    if tls:
        own = {"cert": "own.pem", "key": "own.key"}
        listeners.append({"address": "127.0.0.1:0", "tls": {"certificates": [own]}})
    cluster = {
        "kubeconfig": str(kubeconfig),
        "ingress_class": "rouse",
        "publish": {"address": "192.0.2.1"},
    }
    admin = {"address": f"127.0.0.1:{admin_port}"}
    command = rouse_command(setting, listeners=listeners, admin=admin, cluster=cluster)
    began = time.monotonic()
    with running(command, setting.folder / "rouse.log") as server:
        server.wait_until("get ready", lambda: status_of(admin_port, "/readyz") == HTTPStatus.OK)
        yield Controller(server, port, admin_port, time.monotonic() - began)


def time_new_ingress(api: Api, port: int) -> float:
    """From sending it to the API server. It redirects, which shows the route and wakes nothing."""

    def gives(status: int) -> Callable[[], bool]:
        return lambda: status_of(port, "/", "new.bench.test") == status

    annotations = {"rouse/scale.retention": "1m", "rouse/redirect_https": "true"}
    began = time.monotonic()
    create_ingress(api, "new", "spare", annotations)
    wait_for("the new route", gives(HTTPStatus.PERMANENT_REDIRECT), 0.001)
    took = time.monotonic() - began
    api.call("DELETE", f"{INGRESSES}/new")
    wait_for("the route to go", gives(HTTPStatus.NOT_FOUND), 0.1)
    time.sleep(0.5)  # So that the next is a lone change too.
    return took * 1000


def measure(api: Api, setting: Setting, kubeconfig: Path, count: int, tls: bool) -> list[str]:
    def published() -> bool:
        ingresses = json.loads(api.call("GET", INGRESSES))["items"]
        return all(each["status"]["loadBalancer"] for each in ingresses)

    progress(f"{count} services{' with TLS' if tls else ''}")
    with running_controller(setting, kubeconfig, tls) as rouse:
        wait_for("the status of every Ingress", published, 2)
        requests, cpu_s = api.requests_counted("rouse"), rouse.server.cpu_seconds()
        time.sleep(IDLE_S)
        cpu_s = rouse.server.cpu_seconds() - cpu_s
        requests = api.requests_counted("rouse") - requests
        routed_ms = [time_new_ingress(api, rouse.port) for _ in range(setting.rounds)]
        resident_mib = rouse.resident_mib()
        services = json.loads(get(rouse.admin_port, "/v1/services"))["services"]
        asleep = sum(each["state"] == "asleep" for each in services if "/app-" in each["name"])
        if asleep != count:
            raise BenchError(f"{asleep} of {count} services are asleep")
    ready_s = []
    for _ in range(setting.rounds):
        with running_controller(setting, kubeconfig, tls) as rouse:
            ready_s.append(rouse.ready_s)
    return [
        f"{count:,}{', each with a Secret' if tls else ''}",
        f"{resident_mib:.1f}",
        f"{100 * cpu_s / IDLE_S:.3f}",
        str(requests),
        spread(ready_s, 2),
        spread(routed_ms, 0),
    ]


def run(setting: Setting) -> Table:
    rows = []
    with running_control_plane(setting) as api:
        kubeconfig = create_account(api, setting.folder)
        key_pair = create_key_pair(setting.folder)
        create_workload(api, "spare")
        api.create(f"{CORE}/secrets", "spare", type="kubernetes.io/tls", stringData=key_pair)
        created = 0
        for count, tls in ROWS:
            grow(api, range(created, count), key_pair)
            created = count
            rows.append(measure(api, setting, kubeconfig, count, tls))
    header = [
        "sleeping services",
        "resident, MiB",
        "idle CPU, % of a core",
        f"API requests in {IDLE_S} idle s",
        "ready after, s",
        "a new Ingress is routed after, ms",
    ]
    return Table(header, rows)
