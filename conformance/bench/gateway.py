"""What many HTTPRoutes on one Gateway cost a replica, and how soon it follows a change.

The cluster has no nodes, so requests go straight to the private port that the Gateway's Service
leads to. Every Service leads to the same test backend.
"""

import contextlib
import http.client
import json
import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from .api import Api, running_control_plane
from .cluster import Cluster
from .ingress import CORE, SLICES, create_account, status_of
from .processes import Server, accepts, free_port, running, wait_for
from .report import BenchError, SkipError, Table, progress, spread
from .rouse import rouse_command
from .setting import BACKEND, Setting

SUMMARY = "Memory, the time until a new route works, and requests while many HTTPRoutes change"

ROUTES = 5000
SERVICES = 50
TURNS = 60  # Of three changes each.
CLIENTS = 4
ADDRESS = "10.244.1.1"  # It is local, and an EndpointSlice takes it.
GROUP = "/apis/gateway.networking.k8s.io/v1"
GATEWAYS = f"{GROUP}/namespaces/default/gateways"
HTTP_ROUTES = f"{GROUP}/namespaces/default/httproutes"
CONTROLLER = "rouse/gateway-controller"


def kind(name: str) -> dict[str, str]:
    return {"apiVersion": "gateway.networking.k8s.io/v1", "kind": name}


def create_gateway(api: Api, backend_port: int) -> None:
    spec: dict[str, object] = {"controllerName": CONTROLLER}
    api.create(f"{GROUP}/gatewayclasses", "rouse", spec=spec, **kind("GatewayClass"))
    listener = {"name": "http", "protocol": "HTTP", "port": 80}
    spec = {"gatewayClassName": "rouse", "listeners": [listener]}
    api.create(GATEWAYS, "bench", spec=spec, **kind("Gateway"))
    for name in (f"app-{number}" for number in range(SERVICES)):
        api.create(f"{CORE}/services", name, spec={"clusterIP": "None", "ports": [{"port": 80}]})
        api.create(
            SLICES,
            name,
            metadata={"name": name, "labels": {"kubernetes.io/service-name": name}},
            addressType="IPv4",
            ports=[{"port": backend_port}],
            endpoints=[{"addresses": [ADDRESS]}],
        )


def route_spec(name: str, service: int) -> dict[str, object]:
    return {
        "parentRefs": [{"name": "bench"}],
        "hostnames": [f"{name}.bench.test"],
        "rules": [{"backendRefs": [{"name": f"app-{service % SERVICES}", "port": 80}]}],
    }


def create_route(api: Api, name: str, service: int = 0) -> None:
    api.create(HTTP_ROUTES, name, spec=route_spec(name, service), **kind("HTTPRoute"))


def await_statuses(api: Api) -> None:
    def written() -> bool:
        routes = json.loads(api.call("GET", HTTP_ROUTES))["items"]
        return all("status" in each for each in routes)

    wait_for("the status of every route", written, 5)


@contextlib.contextmanager
def running_replica(api: Api, setting: Setting) -> Iterator[tuple[Server, int]]:
    """Gives the process, and the private port of the Gateway."""
    cluster = {
        "kubeconfig": str(create_account(api, setting.folder)),
        "advertise": ADDRESS,
        "gateway_controller": CONTROLLER,
        "gateway_service_type": "ClusterIP",
    }
    admin_port = free_port()
    admin = {"address": f"127.0.0.1:{admin_port}"}
    command = rouse_command(setting, workers=2, admin=admin, cluster=cluster)

    def ports() -> list[int]:
        selected = f"{SLICES}?labelSelector=kubernetes.io/service-name%3Drouse-bench"
        slices = json.loads(api.call("GET", selected))["items"]
        return [port["port"] for each in slices for port in each["ports"] or []]

    with running(command, setting.folder / "rouse.log") as rouse:
        rouse.wait_until("get ready", lambda: status_of(admin_port, "/readyz") == HTTPStatus.OK)
        rouse.wait_until("serve the Gateway", ports)
        yield rouse, ports()[0]


@contextlib.contextmanager
def connected(port: int) -> Iterator[http.client.HTTPConnection]:
    with contextlib.closing(http.client.HTTPConnection(ADDRESS, port, timeout=60)) as client:
        yield client


def status_for(client: http.client.HTTPConnection, route: str) -> int:
    client.request("GET", "/", headers={"Host": f"{route}.bench.test"})
    response = client.getresponse()
    response.read()
    return response.status


def time_new_route(api: Api, port: int) -> float:
    """From sending it to the API server until its backend has answered."""
    with connected(port) as client:
        began = time.monotonic()
        create_route(api, "new")
        wait_for("the new route", lambda: status_for(client, "new") == HTTPStatus.OK, 0.001)
        took = time.monotonic() - began
        api.call("DELETE", f"{HTTP_ROUTES}/new")
        wait_for("the route to go", lambda: status_for(client, "new") == HTTPStatus.NOT_FOUND, 0.1)
    time.sleep(2)  # So that the next is a lone change too.
    return took * 1000


def change_routes(api: Api) -> None:
    """Moves the route under load from Service to Service, while others come and go."""
    for number in range(TURNS):
        route = json.loads(api.call("GET", f"{HTTP_ROUTES}/route-0"))
        route["spec"] = route_spec("route-0", number + 1)
        # rouse may have written its status meanwhile, and the next turn moves it anyway.
        try:
            api.call("PUT", f"{HTTP_ROUTES}/route-0", route)
        except BenchError as error:
            if f"gave {HTTPStatus.CONFLICT:d}" not in str(error):
                raise
        create_route(api, "passing", number)
        time.sleep(0.1)
        api.call("DELETE", f"{HTTP_ROUTES}/passing")


def count_requests_during_changes(api: Api, port: int) -> int:
    """It fails if any request does."""
    done = threading.Event()

    def send() -> int:
        count = 0
        with connected(port) as client:
            while not done.is_set():
                if (status := status_for(client, "route-0")) != HTTPStatus.OK:
                    raise BenchError(f"a request got {status} while routes changed")
                count += 1
        return count

    progress("changing routes under load")
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(send) for _ in range(CLIENTS)]
        try:
            change_routes(api)
        finally:
            done.set()
        return sum(each.result() for each in clients)


def measure(api: Api, setting: Setting) -> list[list[str]]:
    with running_replica(api, setting) as (rouse, port):
        progress("waiting for every status")
        await_statuses(api)
        resident_mib = rouse.memory_kib("Rss") / 1024
        routed_ms = [time_new_route(api, port) for _ in range(setting.rounds)]
        answered = count_requests_during_changes(api, port)
        return [
            ["resident, MiB", f"{resident_mib:.1f}"],
            ["a new route works after, ms", spread(routed_ms, 0)],
            ["requests while routes changed, of which none failed", f"{answered:,}"],
            ["resident after those, MiB", f"{rouse.memory_kib('Rss') / 1024:.1f}"],
        ]


def run(setting: Setting) -> Table:
    definitions = os.environ.get("GATEWAY_API_CRDS")
    if not definitions:
        raise SkipError("GATEWAY_API_CRDS is not set; see conformance/cluster/README.md")
    with running_control_plane(setting) as api:
        cluster = Cluster(setting.folder / "cluster")
        cluster.kubectl("apply", "--server-side", "--filename", definitions)
        cluster.kubectl("wait", "--for=condition=Established", "crds", "--all")
        port = free_port()
        command = [BACKEND, "--bind", ADDRESS, "--port", str(port)]
        with running(command, setting.folder / "backend.log") as backend:
            backend.wait_until("listen", lambda: accepts(port, ADDRESS))
            create_gateway(api, port)
            progress(f"creating {ROUTES:,} routes")
            for number in range(ROUTES):
                create_route(api, f"route-{number}", number)
            rows = measure(api, setting)
    return Table([f"with {ROUTES:,} routes to {SERVICES} Services", "measured"], rows)
