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
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from .api import Api, running_control_plane
from .cluster import Cluster
from .copies import MODEL, store_copies
from .ingress import CORE, SLICES, create_account, memory_mib, status_of
from .processes import Server, accepts, free_port, running, wait_for
from .report import BenchError, SkipError, Table, progress, spread
from .rouse import rouse_command
from .setting import BACKEND, Setting

SUMMARY = "Memory, the time until a new route works, and requests while many HTTPRoutes change"

ROUTES = 5000
SERVICES = 50
SERIES = 20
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


def create_routes(api: Api, numbers: range) -> None:
    progress(f"creating {len(numbers):,} routes")
    folder = "gateway.networking.k8s.io/httproutes"
    models = f"{HTTP_ROUTES}?fieldSelector=metadata.name%3D{MODEL}"
    for service in range(SERVICES):
        create_route(api, MODEL, service)
        own = numbers[service::SERVICES]
        store_copies(api, models, folder, own, lambda number: {"name": f"route-{number}"})
        api.call("DELETE", f"{HTTP_ROUTES}/{MODEL}")


def await_statuses(api: Api, count: int) -> None:
    def written() -> bool:
        routes = json.loads(api.call("GET", HTTP_ROUTES))["items"]
        return all("status" in each for each in routes)

    # They are written by name, and to list them all takes the API server a while.
    last = f"{HTTP_ROUTES}/{max(f'route-{number}' for number in range(count))}"
    wait_for("the last route's status", lambda: "status" in json.loads(api.call("GET", last)), 0.5)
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


def time_new_routes(api: Api, port: int, count: int) -> list[float]:
    """Each from sending it to the API server until its backend has answered. Then the next goes."""

    def gives(name: str, status: int) -> Callable[[], bool]:
        return lambda: status_for(client, name) == status

    names = [f"new-{number}" for number in range(count)]
    took_ms = []
    time.sleep(2)  # So that the first is a lone change.
    with connected(port) as client:
        for name in names:
            began = time.monotonic()
            create_route(api, name)
            wait_for("the new route", gives(name, HTTPStatus.OK), 0.001)
            took_ms.append((time.monotonic() - began) * 1000)
        for name in names:
            api.call("DELETE", f"{HTTP_ROUTES}/{name}")
        wait_for("the routes to go", gives(names[-1], HTTPStatus.NOT_FOUND), 0.1)
    return took_ms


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


def measure(api: Api, setting: Setting, count: int) -> list[list[str]]:
    with running_replica(api, setting) as (rouse, port):
        progress("waiting for every status")
        await_statuses(api, count)
        resident_mib = memory_mib(rouse, "VmRSS")
        lone_ms = [time_new_routes(api, port, 1)[0] for _ in range(setting.rounds)]
        series_ms = time_new_routes(api, port, SERIES)
        answered = count_requests_during_changes(api, port)
        return [
            ["resident, MiB", f"{resident_mib:.1f}"],
            ["a new route works after, ms", spread(lone_ms, 0)],
            [f"each of {SERIES} new routes in a row works after, ms", spread(series_ms, 0)],
            ["requests while routes changed, of which none failed", f"{answered:,}"],
            ["resident at its peak, MiB", f"{memory_mib(rouse, 'VmHWM'):.1f}"],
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
            count = max(setting.sizes, default=ROUTES)
            create_routes(api, range(count))
            rows = measure(api, setting, count)
    return Table([f"with {count:,} routes to {SERVICES} Services", "measured"], rows)
