"""CPU a request, of rouse against itself with a simpler configuration."""

import json
import random
from collections.abc import Mapping
from functools import partial

from .cost import compare, run_among, running_proxies
from .cpus import as_load
from .nginx import origin_command
from .processes import free_port
from .proxies import Command, Hop, rouse, static_service
from .report import Table
from .setting import Setting
from .workloads import Workload

LIMIT = 100  # More than the connections, so slots are counted but no request waits for one.
ROUTES = 10_000
MODEL = "llama-3"
CHAT_BYTES = 1024


def route_targets() -> list[tuple[str, str]]:
    """Half are hosts of their own, and half are paths of one host."""
    numbers = range(ROUTES // 2)
    targets = [(f"app-{n}.bench.test", "/") for n in numbers]
    targets += [("localhost", f"/app-{n}") for n in numbers]
    random.Random(1).shuffle(targets)
    return targets


def chat_request() -> str:
    """Nine messages, and then the model, in the order that OpenAI's Python client writes them."""
    text = 'What does "scale to zero" mean?\nAnswer in two lines, please.'
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n in range(9)]
    request = {"messages": messages, "model": MODEL, "stream": True, "temperature": 0.7}
    messages[0]["content"] += "." * (CHAT_BYTES - len(json.dumps(request)))
    return json.dumps(request)


LIMITED = Workload(f"h1 to a process service with limit: {LIMIT}")
ROUTED = Workload(f"h1 spread over {ROUTES:,} routes", targets=route_targets(), path="/app-0")
THREADED = Workload("h1 with 2 workers")
CHAT = Workload(
    "a 1 KiB POST routed by model",
    upload=chat_request(),
    headers=["Content-Type: application/json"],
)


def with_process(hop: Hop) -> list[str]:
    command = origin_command(hop.setting.folder, hop.work, hop.origin)
    process = {"command": command, "port": hop.origin}
    return rouse(hop, {"process": process, "scale": {"limit": LIMIT, "retention": "never"}})


def with_routes(hop: Hop) -> list[str]:
    routes = [{"host": host, "path": path} for host, path in hop.work.targets]
    return rouse(hop, static_service(hop) | {"routes": routes})


def with_route(route: Mapping[str, str], hop: Hop) -> list[str]:
    return rouse(hop, static_service(hop) | {"routes": [route]})


def run_limit(setting: Setting) -> Table:
    # The first wakes the origin, which the second then uses too.
    commands: dict[str, Command] = {"process": with_process, "static": rouse}
    with as_load(), running_proxies(setting, LIMITED, free_port(), commands) as proxies:
        return compare(setting, LIMITED, proxies)


def run_routes(setting: Setting) -> Table:
    return run_among({f"{ROUTES:,} routes": with_routes, "1 route": rouse}, ROUTED, setting)


def run_models(setting: Setting) -> Table:
    commands: dict[str, Command] = {
        "by model": partial(with_route, {"path": CHAT.path, "model": MODEL}),
        "by path": partial(with_route, {"path": CHAT.path}),
    }
    return run_among(commands, CHAT, setting)


def run_workers(setting: Setting) -> Table:
    """Both may use two CPUs. On a machine with no more, the second is also that of the load."""
    commands: dict[str, Command] = {"2 workers": partial(rouse, workers=2), "1 worker": rouse}
    return run_among(commands, THREADED, setting, cpus=2)
