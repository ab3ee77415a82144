"""One request. As a program, `client PORT HOST` prints when its answer came."""

import contextlib
import http.client
import sys
import time

from .report import BenchError


def get(port: int, path: str = "/", host: str = "localhost", address: str = "127.0.0.1") -> bytes:
    with contextlib.closing(http.client.HTTPConnection(address, port, timeout=60)) as client:
        client.request("GET", path, headers={"Host": host})
        response = client.getresponse()
        if response.status != http.client.OK:
            reason = response.getheader("Rouse-Reason", response.reason)
            raise BenchError(f"GET {host}{path} gave {response.status} {reason}")
        return response.read()


if __name__ == "__main__":
    get(int(sys.argv[1]), host=sys.argv[2])
    print(time.monotonic_ns())
