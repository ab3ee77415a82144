"""A Jupyter Server extension that answers rouse's busy check at /busy. See jupyter.yaml."""
# mypy: disable-error-code="import", allow-subclassing-any, allow-untyped-decorators

import os
from datetime import UTC, datetime, timedelta

from jupyter_server.auth.decorator import allow_unauthenticated
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.serverapp import ServerApp

# rouse is told to overlook what cells and terminals send back over their WebSockets.
RECENT = timedelta(seconds=float(os.environ.get("JUPYTER_BUSY_SECONDS", "900")))


class Cells:
    """Follows one kernel's running cells.

    Jupyter's own `execution_state` will not do: it turns idle when a widget has been answered,
    even while a cell runs.
    """

    def __init__(self, server: ServerApp, kernel_id: str) -> None:
        kernel = server.kernel_manager.get_kernel(kernel_id)
        self.session = kernel.session.clone()
        self.sender = ""
        self.running: set[str] = set()
        self.stream = kernel.connect_iopub()
        self.stream.on_recv(self.note)

    def note(self, parts: list[bytes]) -> None:
        message = self.session.deserialize(self.session.feed_identities(parts)[1])
        if message["msg_type"] != "status":
            return
        if self.sender != message["header"]["session"]:  # The kernel has been restarted.
            self.sender, self.running = message["header"]["session"], set()
        cause = message["parent_header"]
        if message["content"]["execution_state"] != "busy":
            self.running.discard(cause.get("msg_id"))
        elif cause.get("msg_type") == "execute_request":
            self.running.add(cause["msg_id"])


CELLS: dict[str, Cells] = {}


class Busy(JupyterHandler):
    @allow_unauthenticated
    def get(self) -> None:
        kernels = self.kernel_manager.list_kernels()
        terminals = self.settings.get("terminal_manager")
        uses = [
            datetime.fromisoformat(each["last_activity"])
            for each in kernels + (terminals.list() if terminals else [])
        ]
        working = any(kernel["execution_state"] == "busy" for kernel in kernels)
        running = any(cells.running for cells in CELLS.values())
        used = any(datetime.now(UTC) - use < RECENT for use in uses)
        self.finish("busy" if working or running or used else "idle")


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: ServerApp) -> None:
    server.web_app.add_handlers(".*", [("/busy", Busy)])
    kernels = server.kernel_manager
    start, stop = kernels.start_watching_activity, kernels.stop_watching_activity

    def start_watching(kernel_id: str) -> None:
        start(kernel_id)
        CELLS[kernel_id] = Cells(server, kernel_id)

    def stop_watching(kernel_id: str) -> None:
        stop(kernel_id)
        if cells := CELLS.pop(kernel_id, None):
            cells.stream.close()

    kernels.start_watching_activity, kernels.stop_watching_activity = start_watching, stop_watching
