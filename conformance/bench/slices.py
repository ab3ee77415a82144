"""Following rouse's EndpointSlices, as a node does."""

import contextlib
import http.client
import json
import threading

from .api import Api
from .processes import accepts
from .report import BenchError

WATCH = (
    "/apis/discovery.k8s.io/v1/endpointslices"
    "?watch=true&labelSelector=endpointslice.kubernetes.io/managed-by%3Drouse"
)
HTTP_PORT = 8080  # A replica closes this together with its private ports.


class Slices:
    """Its watch ends with the cluster."""

    def __init__(self, api: Api) -> None:
        self.ready: dict[str, frozenset[str]] = {}  # The addresses in each slice, by its uid.
        self.thread = threading.Thread(target=self.follow, args=[api.port], daemon=True)
        self.thread.start()

    def follow(self, port: int) -> None:
        client = http.client.HTTPConnection("127.0.0.1", port)
        with contextlib.closing(client), contextlib.suppress(OSError, http.client.HTTPException):
            client.request("GET", WATCH)
            for line in client.getresponse():
                event = json.loads(line)
                endpoints = [] if event["type"] == "DELETED" else event["object"]["endpoints"]
                self.ready[event["object"]["metadata"]["uid"]] = frozenset(
                    each["addresses"][0] for each in endpoints or [] if each["conditions"]["ready"]
                )

    def now(self) -> dict[str, frozenset[str]]:
        if not self.thread.is_alive():
            raise BenchError("the watch of the slices has ended")
        return self.ready.copy()

    def count_listing(self, addresses: frozenset[str]) -> int:
        """Those that list exactly these."""
        return sum(listed == addresses for listed in self.now().values())

    def stranded(self) -> set[str]:
        """Those that list no replica that accepts connections."""
        slices = self.now()
        alive = {each for each in frozenset().union(*slices.values()) if accepts(HTTP_PORT, each)}
        return {uid for uid, listed in slices.items() if not listed & alive}
