"""What sleeping services cost the Ingress controller.

Each has a Deployment at zero, a Service, and an Ingress whose annotation differs from all others.
rouse follows their Secrets only in the row in which it has a TLS listener.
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
from .cluster import Cluster
from .copies import MODEL, store_copies
from .processes import Server, free_port, output_of, running, wait_for
from .report import BenchError, Table, progress, spread
from .rouse import rouse_command
from .setting import Setting

SUMMARY = "Memory, idle cost and the time to follow a change, with many sleeping Ingresses"

ROWS = [(100, False), (1000, False), (1000, True), (10_000, False)]  # Services, and with TLS.
OF_A_NAMESPACE = 1000
PUBLISHED = "192.0.2.1"
PAUSE_S = 1.5  # After a change, so that the next is a lone one too.
SETTLE_S = 4  # Until rouse has given back the memory that the last change took.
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


def create_ingress(api: Api, path: str, name: str, service: str, **annotations: str) -> None:
    host = f"{name}.bench.test"
    backend = {"service": {"name": service, "port": {"number": 80}}}
    paths = [{"path": "/", "pathType": "Prefix", "backend": backend}]
    spec = {
        "ingressClassName": "rouse",
        "tls": [{"hosts": [host], "secretName": service}],
        "rules": [{"host": host, "http": {"paths": paths}}],
    }
    own = {f"rouse/{key}": value for key, value in annotations.items()}
    api.create(path, name, metadata={"name": name, "annotations": own}, spec=spec)


def create_models(api: Api, key_pair: Mapping[str, str]) -> None:
    """And waits until Kubernetes' controllers have done their part."""
    labels = {"app": MODEL}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    deployment = {"replicas": 0, "selector": {"matchLabels": labels}, "template": pod}
    api.create(f"{APPS}/deployments", MODEL, spec=deployment)
    # The test cluster has too few addresses to give each one.
    service = {"clusterIP": "None", "selector": labels, "ports": [{"port": 80}]}
    api.create(f"{CORE}/services", MODEL, spec=service)
    api.create(f"{CORE}/secrets", MODEL, type="kubernetes.io/tls", stringData=key_pair)

    def settled() -> bool:
        status = json.loads(api.call("GET", f"{APPS}/deployments/{MODEL}"))["status"]
        return "conditions" in status and MODEL in api.call("GET", SLICES)

    wait_for("Kubernetes' controllers", settled, 0.2)


def describe(number: int) -> dict[str, object]:
    return {"name": f"app-{number}", "namespace": f"team-{number // OF_A_NAMESPACE}"}


def describe_ingress(number: int) -> dict[str, object]:
    return describe(number) | {"annotations": {"rouse/scale.retention": f"{number + 1}m"}}


def grow(api: Api, numbers: range) -> None:
    progress(f"creating {len(numbers):,} services")
    for number in numbers:
        if number % OF_A_NAMESPACE == 0:
            api.create("/api/v1/namespaces", str(describe(number)["namespace"]))
    store_copies(api, f"{APPS}/deployments", "deployments", numbers, describe)
    store_copies(api, f"{CORE}/services", "services/specs", numbers, describe)
    store_copies(api, SLICES, "endpointslices", numbers, describe)

    # This model is there only while rouse is not, or it would be one more service.
    create_ingress(api, INGRESSES, MODEL, MODEL, **{"scale.retention": "1m"})
    model = json.loads(api.call("GET", f"{INGRESSES}/{MODEL}"))
    model["status"] = {"loadBalancer": {"ingress": [{"ip": PUBLISHED}]}}
    api.call("PUT", f"{INGRESSES}/{MODEL}/status", model)
    store_copies(api, INGRESSES, "ingress", numbers, describe_ingress)
    api.call("DELETE", f"{INGRESSES}/{MODEL}")


@dataclass(frozen=True)
class Controller:
    server: Server
    port: int
    admin_port: int
    ready_s: float


def memory_mib(server: Server, kind: str) -> float:
    """`kind` is a line of the process's status, such as VmHWM."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(rf"{kind}:\s*(\d+)", status)[0]) / 1024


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
        "publish": {"address": PUBLISHED},
    }
    admin = {"address": f"127.0.0.1:{admin_port}"}
    command = rouse_command(setting, listeners=listeners, admin=admin, cluster=cluster)
    began = time.monotonic()

    def is_ready() -> bool:
        # To ask all the time would take a tenth of a core from rouse and the API server.
        time.sleep((time.monotonic() - began) / 100)
        return status_of(admin_port, "/readyz") == HTTPStatus.OK

    with running(command, setting.folder / "rouse.log") as server:
        server.wait_until("get ready", is_ready)
        yield Controller(server, port, admin_port, time.monotonic() - began)


def time_new_ingress(api: Api, port: int) -> float:
    """From sending it to the API server. It redirects, which shows the route and wakes nothing."""

    def gives(status: int) -> Callable[[], bool]:
        return lambda: status_of(port, "/", "new.bench.test") == status

    path = INGRESSES.replace("/default/", "/team-0/")
    began = time.monotonic()
    create_ingress(api, path, "new", "app-0", redirect_https="true")
    wait_for("the new route", gives(HTTPStatus.PERMANENT_REDIRECT), 0.001)
    took = time.monotonic() - began
    api.call("DELETE", f"{path}/new")
    wait_for("the route to go", gives(HTTPStatus.NOT_FOUND), 0.1)
    time.sleep(PAUSE_S)
    return took * 1000


def measure(api: Api, setting: Setting, kubeconfig: Path, count: int, tls: bool) -> list[str]:
    progress(f"{count:,} services{' with TLS' if tls else ''}")
    with running_controller(setting, kubeconfig, tls) as rouse:
        ready_s = [rouse.ready_s]
        time.sleep(PAUSE_S)
        routed_ms = [time_new_ingress(api, rouse.port) for _ in range(setting.rounds)]
        time.sleep(SETTLE_S)
        requests, cpu_s = api.requests_counted("rouse"), rouse.server.cpu_seconds()
        time.sleep(IDLE_S)
        cpu_s = rouse.server.cpu_seconds() - cpu_s
        requests = api.requests_counted("rouse") - requests
        resident_mib, peak_mib = (memory_mib(rouse.server, kind) for kind in ("VmRSS", "VmHWM"))
        services = json.loads(get(rouse.admin_port, "/v1/services"))["services"]
        asleep = sum(each["state"] == "asleep" for each in services)
        if asleep != count:
            raise BenchError(f"{asleep} of {count} services are asleep")
    for _ in range(setting.rounds - 1):
        with running_controller(setting, kubeconfig, tls) as rouse:
            ready_s.append(rouse.ready_s)
    return [
        f"{count:,}{', each with a Secret' if tls else ''}",
        f"{resident_mib:.1f}",
        f"{peak_mib:.1f}",
        f"{100 * cpu_s / IDLE_S:.3f}",
        str(requests),
        spread(ready_s, 2),
        spread(routed_ms, 0),
    ]


def run(setting: Setting) -> Table:
    rows = []
    with running_control_plane(setting) as api:
        kubeconfig = create_account(api, setting.folder)
        create_models(api, create_key_pair(setting.folder))
        # It would make a ReplicaSet for each copy, which rouse does not read.
        output_of([*Cluster(setting.folder / "cluster").script, "stop", "kube-controller-manager"])
        created = 0
        for count, tls in [(size, False) for size in setting.sizes] or ROWS:
            if count > created:
                grow(api, range(created, count))
                created = count
            if tls:
                store_copies(api, f"{CORE}/secrets", "secrets", range(count), describe)
            rows.append(measure(api, setting, kubeconfig, count, tls))
    header = [
        "sleeping services",
        "resident, MiB",
        "at its peak, MiB",
        "idle CPU, % of a core",
        f"API requests in {IDLE_S} idle s",
        "ready after, s",
        "a new Ingress is routed after, ms",
    ]
    return Table(header, rows)
