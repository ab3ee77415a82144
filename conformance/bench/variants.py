"""CPU a request, of rouse against itself with a simpler configuration."""

import json
import random
from collections.abc import Mapping
from functools import partial

from .cost import compare
from .nginx import origin_command
from .proxies import Hop, rouse, static_service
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
THREADED = Workload("h1 with 2 workers", cpus=2)
CHAT = Workload(
    "a 1 KiB POST routed by model",
    upload=chat_request(),
    headers=["Content-Type: application/json"],
)


def with_process(hop: Hop) -> list[str]:
    """This rouse runs the origin itself, so the one that is there makes way."""
    hop.origin_server.process.kill()
    hop.origin_server.process.wait()
    command = origin_command(hop.setting.folder, hop.work, hop.origin)
    process = {"command": command, "port": hop.origin}
    return rouse(hop, {"process": process, "scale": {"limit": LIMIT, "min": 1}})


def with_routes(hop: Hop) -> list[str]:
    routes = [{"host": host, "path": path} for host, path in hop.work.targets]
    return rouse(hop, static_service(hop) | {"routes": routes})


def with_route(route: Mapping[str, str], hop: Hop) -> list[str]:
    return rouse(hop, static_service(hop) | {"routes": [route]})


def run_limit(setting: Setting) -> Table:
    return compare(setting, LIMITED, ("process", with_process), {"static": rouse})


def run_routes(setting: Setting) -> Table:
    return compare(setting, ROUTED, (f"{ROUTES:,} routes", with_routes), {"1 route": rouse})


def run_models(setting: Setting) -> Table:
    by_model = partial(with_route, {"path": CHAT.path, "model": MODEL})
    by_path = partial(with_route, {"path": CHAT.path})
    return compare(setting, CHAT, ("by model", by_model), {"by path": by_path})


def run_workers(setting: Setting) -> Table:
    """Both may use two CPUs. On a machine with no more, the second is also that of the load."""
    return compare(setting, THREADED, ("2 workers", partial(rouse, workers=2)), {"1 worker": rouse})
