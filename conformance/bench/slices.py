"""Following rouse's EndpointSlices, as a node does."""

import contextlib
import http.client
import json
import threading
from collections.abc import Mapping
from typing import Any

from .api import Api
from .processes import accepts
from .report import BenchError

SLICES = (
    "/apis/discovery.k8s.io/v1/endpointslices"
    "?labelSelector=endpointslice.kubernetes.io/managed-by%3Drouse"
)
HTTP_PORT = 8080  # A replica closes this together with its private ports.


def ready_in(listing: Mapping[str, Any]) -> frozenset[str]:
    endpoints = listing.get("endpoints") or []
    return frozenset(each["addresses"][0] for each in endpoints if each["conditions"]["ready"])


class Slices:
    """The ready addresses in each slice, by its uid. The watch ends with the cluster."""

    def __init__(self, api: Api) -> None:
        first = json.loads(api.call("GET", SLICES))
        self.ready = {each["metadata"]["uid"]: ready_in(each) for each in first["items"]}
        watch = f"{SLICES}&watch=true&resourceVersion={first['metadata']['resourceVersion']}"
        self.thread = threading.Thread(target=self.follow, args=[api.port, watch], daemon=True)
        self.thread.start()

    def follow(self, port: int, watch: str) -> None:
        client = http.client.HTTPConnection("127.0.0.1", port)
        with contextlib.closing(client), contextlib.suppress(OSError, http.client.HTTPException):
            client.request("GET", watch)
            for line in client.getresponse():
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise BenchError(event["object"]["message"])
                ready = frozenset() if event["type"] == "DELETED" else ready_in(event["object"])
                self.ready[event["object"]["metadata"]["uid"]] = ready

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
